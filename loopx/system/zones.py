"""This machine's time zone, by a name that means the same on any other."""

import os
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


def local_name() -> str | None:
    """None if it has no name, as with the rules that `TZ=CET-1CEST,M3.5.0,M10.5.0/3` spells out."""
    setting = os.environ.get("TZ")
    if setting is None or setting.startswith(("/", ":/")):
        name = _configured()
        return name if name and _is_zone(name) and _is_in_force(name) else None
    if _is_zone(name := setting.removeprefix(":") or "UTC"):
        return name
    # POSIX counts hours west of Greenwich, and so do the names under Etc.
    fixed = re.fullmatch(r"(?:[A-Za-z]{3,}|<[\w+-]{3,}>)([+-]?[0-9]{1,2})(?::00){0,2}", setting)
    if fixed and _is_zone(name := f"Etc/GMT{int(fixed[1]):+}" if int(fixed[1]) else "UTC"):
        return name
    return None


def _configured() -> str | None:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        return None


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def _is_in_force(name: str) -> bool:
    """Whether it agrees with the clock all year. Where tzlocal finds no name, it guesses."""
    now, zone = datetime.now(UTC), ZoneInfo(name)
    days = (now + timedelta(days=n) for n in range(366))
    return all(day.astimezone(zone).utcoffset() == day.astimezone().utcoffset() for day in days)
