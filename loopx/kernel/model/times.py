"""Durations and times, as people type and read them."""

import re
from datetime import UTC, datetime, timedelta

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput

_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> timedelta:
    typed = text.strip().lower()
    if not re.fullmatch(r"([0-9]{1,12}[dhms] ?){1,4}", typed):
        raise BadInput(f"{text[:40]!r} is not a duration such as 90s, 30m, 1h30m or 2d")
    seconds = sum(int(count) * _UNITS[unit] for count, unit in re.findall(r"(\d+)(\w)", typed))
    if not 0 < seconds <= limits.DURATION_DAYS * _UNITS["d"]:
        raise BadInput(f"the duration {typed} is not between 1s and {limits.DURATION_DAYS}d")
    return timedelta(seconds=seconds)


def format_duration(duration: timedelta, parts: int = len(_UNITS)) -> str:
    """The duration as it would be typed, in at most `parts` neighbouring units."""
    seconds = max(0, round(duration.total_seconds()))
    words: list[str] = []
    for unit, size in _UNITS.items():
        count, seconds = divmod(seconds, size)
        if count or words:
            words.append(f"{count}{unit}" if count else "")
    return "".join(words[:parts]) or "0s"


def relative(time: datetime, now: datetime) -> str:
    gap = abs(time - now)
    if gap > timedelta(minutes=2):
        gap = timedelta(minutes=round(gap / timedelta(minutes=1)))
    return f"in {format_duration(gap, 2)}" if time > now else f"{format_duration(gap, 2)} ago"


def on_the_clock(time: datetime, now: datetime) -> str:
    """As in "03:10 (in 2h)", in local time."""
    day = "" if abs(time - now) < timedelta(days=1) else "%Y-%m-%d "
    return f"{time.astimezone():{day}%H:%M} ({relative(time, now)})"


def parse_time(text: str) -> datetime:
    """An ISO 8601 time. Without a zone it is local."""
    try:
        return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"{text[:40]!r} is not a time such as 2030-01-31T09:00") from None
