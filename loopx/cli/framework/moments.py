"""Times as people type them: a span from now, a time of day, or a date."""

import re
from datetime import UTC, datetime, time, timedelta

from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.times import parse_duration, parse_time

_EARLIEST = datetime(1970, 1, 1, tzinfo=UTC)
_SPAN = "([0-9]+) ?(days?|hours?|minutes?|mins?|seconds?|[dhms])"
_JUST_PASSED = timedelta(hours=4)
"""Whoever asks for 07:00 at 07:05, as cron may, doesn't mean tomorrow's."""


def past(typed: str, now: datetime) -> datetime:
    """So long ago, the last time that the clock showed this, or a date."""
    text = typed.strip().lower()
    if re.fullmatch(rf"-?(?:{_SPAN} ?)+(?:ago)?", text):
        return now - _span(text)
    showings = [shown for shown in _showings(text, now) if shown <= now]
    then = showings[-1] if showings else _date(typed)
    if not _EARLIEST <= then <= now:
        raise BadInput(f"{typed[:40]!r} is {'in the future' if then > now else 'before 1970'}")
    return then


def deadline(typed: str, now: datetime) -> datetime:
    """So long from now, the next time that the clock shows this, or a date. It may have passed."""
    text = typed.strip().lower()
    if re.fullmatch(rf"\+?(?:{_SPAN} ?)+", text):
        return now + _span(text)
    showings = [shown for shown in _showings(text, now) if shown > now - _JUST_PASSED]
    then = showings[0] if showings else _date(typed)
    if not _EARLIEST <= then <= now + timedelta(days=36500):
        raise BadInput(f"{typed[:40]!r} is too far from now")
    return then


def _span(text: str) -> timedelta:
    return parse_duration("".join(n + unit[0] for n, unit in re.findall(_SPAN, text)))


def _showings(text: str, now: datetime) -> list[datetime]:
    """Yesterday's, today's and tomorrow's, if the text is a time of day."""
    found = re.fullmatch(r"([0-9]{1,2})((?::[0-5][0-9]){0,2}) ?(am|pm)?", text)
    if not found or not (found[2] or found[3]):
        return []
    hour, half = int(found[1]), found[3]
    if hour not in (range(1, 13) if half else range(24)):
        return []
    hour = hour % 12 + 12 * (half == "pm") if half else hour
    today = datetime.combine(now.astimezone().date(), time.fromisoformat(f"{hour:02}{found[2]}"))
    return [(today + timedelta(days=n)).astimezone(UTC) for n in (-1, 0, 1)]


def _date(typed: str) -> datetime:
    try:
        return parse_time(typed)
    except BadInput:
        examples = "2h, 09:30, 2030-01-31 or 2030-01-31T09:30"
        raise BadInput(f"{typed[:40]!r} is not a time such as {examples}") from None
