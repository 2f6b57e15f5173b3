"""Telling from a program's error whether its model's provider turned it down, and why."""

import re

from loopx.kernel.model.records import Refusal

_STATUSES = {
    401: Refusal.LOGIN,
    402: Refusal.BILLING,
    403: Refusal.LOGIN,
    429: Refusal.RATE_LIMIT,
    **dict.fromkeys((500, 502, 503, 504, 529), Refusal.OUTAGE),
}
# In this order, since the message about a plan's limit also offers credits for sale.
_WORDS = {
    Refusal.RATE_LIMIT: r"(usage|rate).?limit|too many requests|resource.(has been )?exhausted"
    r"|exhausted your (\w+ )?(quota|capacity)",
    Refusal.BILLING: r"billing|credit balance|(out of|insufficient) credits|spend(ing)? cap"
    r"|insufficient.(quota|balance)|upgrade to plus|payment required",
    Refusal.LOGIN: r"unauthori[sz]ed|authentication.(failed|error|required)|not logged in"
    r"|(log|sign) ?in again|(invalid|incorrect|missing).(x-)?api.?key"
    r"|api.?key (is )?(not valid|missing)",
    Refusal.OUTAGE: r"overloaded|at capacity|high demand|service unavailable|internal server error"
    r"|error sending request|connection (error|refused|failed)|(unable to|cannot) connect",
}
_STATUS_NAMED = r"(?i)(?:status|API Error):? (\d{3})\b"


def named_by(message: str, status: object = None) -> Refusal | None:
    """`status` is that of the provider's HTTP answer, if the program gives it apart."""
    if isinstance(status, int) and status in _STATUSES:
        return _STATUSES[status]
    for refusal, words in _WORDS.items():
        if re.search(words, message, re.IGNORECASE):
            return refusal
    named = re.search(_STATUS_NAMED, message)
    return _STATUSES.get(int(named[1])) if named else None
