"""The words in which people and trackers write a status, a priority or a time."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

from loopx.kernel.model.records import Status

T = TypeVar("T")


@lru_cache
def squeezed(text: str) -> str:
    """Without case, spacing, punctuation or pictures."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def meanings(spellings: dict[T, str]) -> dict[str, T]:
    return {squeezed(word): meant for meant, text in spellings.items() for word in text.split(",")}


_STATUSES = meanings(
    {
        # Work that was begun elsewhere is `todo` too: nothing here holds it.
        Status.TODO: "to do, open, new, ready, not started, unstarted, not done, pending, planned,"
        "next, reopened, selected for development, in progress, started, doing, active, wip,"
        "in review, under review, review, code review, testing, qa, incomplete, false, no, n",
        Status.BACKLOG: "backlog, triage, icebox, deferred, parked, paused, on hold, later,"
        "someday, draft",
        Status.BLOCKED: "blocked, waiting",
        Status.DONE: "done, closed, complete, completed, finished, resolved, fixed, shipped,"
        "released, merged, true, yes, y, x",
        Status.CANCELLED: "cancelled, canceled, won't do, won't fix, not planned, duplicate,"
        "rejected, declined, dropped, abandoned, obsolete, invalid, cannot reproduce",
    }
)
_PRIORITIES = meanings(
    {
        0: "highest, urgent, blocker, critical, very high",
        1: "high",
        2: "medium, med, normal, major",
        3: "low, minor",
        4: "lowest, trivial, very low",
    }
)
TICKS = "✓✔✅☑"
_TIMES = ("%d/%b/%y %I:%M %p", "%d/%b/%y %H:%M", "%d/%b/%Y %I:%M %p", "%a %b %d %Y %H:%M:%S GMT%z")
"""Beside ISO 8601: Jira's, and Linear's. None leaves open which number is the month."""
_NO_TIME = "0001-01-01t00:00:00z"
"""As Go writes it."""


@lru_cache
def is_blank(text: str) -> bool:
    """Whether a cell only says that it has no value."""
    nothing = ("", "none", "n/a", "#n/a", "na", "null", "nan", "no priority", _NO_TIME)
    return text.casefold().strip("-\N{EN DASH}— ") in nothing


def status(text: str) -> Status | None:
    if text.rstrip("\ufe0f") in tuple(TICKS):
        return Status.DONE
    return _STATUSES.get(squeezed(text))


@lru_cache
def priority(text: str) -> int | None:
    """`1`, `1.0`, `P1`, `High` or `P1 - High`."""
    text = unicodedata.normalize("NFKC", text)
    if numbered := re.fullmatch(r"(?:p[ -]?)?0?([0-4])(?:[.,]0+)?(\W+[a-z][a-z )]*)?", text, re.I):
        return int(numbered[1])
    return _PRIORITIES.get(squeezed(text))


def time(text: str) -> datetime | None:
    """A time without a zone is local."""
    text = text[:100].partition(" (")[0].strip()
    for form in (None, *_TIMES) if text else ():
        with suppress(ValueError, OverflowError, OSError):
            if text.isdigit() and len(text) in (10, 13):
                return datetime.fromtimestamp(float(f"{text[:10]}.{text[10:]}"), UTC)
            if form:
                return datetime.strptime(text, form).astimezone(UTC)
            found = datetime.fromisoformat(text)
            return found.astimezone(UTC) if 1 < found.year < 9999 else None
    return None
