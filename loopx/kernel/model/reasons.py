"""Why something can't happen now. The same reason is shown, waited for, or raised."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from loopx.kernel.model.errors import Conflict, LoopxError, Refused

_CONFLICTS = {"status", "owned", "claimed", "scope_overlap", "monitor", "recovery"}
FOR_A_PERSON = {
    "gate",
    "authority",
    "capability",
    "cancelled_blocker",
    "mode",
    "hold",
    "agent_retired",
    "repository",
    "reviewer",
    "allowance",
}
"""Only a person can follow these reasons' hints."""
_NAMED = 3


class Reason(NamedTuple):
    code: str
    detail: str
    hint: str = ""
    until: datetime | None = None
    """When it may pass by itself."""
    summary: str = ""
    """Where the detail quotes someone's words, the detail without them."""

    def error(self, subject: str = "") -> LoopxError:
        kind = Conflict if self.code in _CONFLICTS else Refused
        hint = f"a person can run: {self.hint}" if self.code in FOR_A_PERSON else self.hint
        return kind(f"{subject}: {self.detail}" if subject else self.detail, hint, self.code)


def refuse(reason: Reason | None, subject: str = "") -> None:
    if reason:
        raise reason.error(subject)


def format_list(names: Iterable[str], most: int = _NAMED) -> str:
    """A list in a sentence, however long it is."""
    every = list(names)
    more = f" and {len(every) - most:,} more" if len(every) > most else ""
    return ", ".join(every[:most]) + more
