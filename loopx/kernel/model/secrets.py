"""Secrets that someone pastes into a text are taken out before it is stored for good."""

import os
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from loopx.kernel.model.records import Value, replace

V = TypeVar("V", bound=Value)

REMOVED = "[secret]"
_NAMES = r"(TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY|PRIVATE_KEY|CREDENTIAL|WEBHOOK)S?($|_)"
_SHORTEST = {(True, True): 4, (True, False): 8, (False, True): 12}
"""By whether it is declared, and named like a secret."""
_LONGEST_WORD = 12
"""`NODE_ENV=production` is no reason to lose that word."""
_TEXTS = frozenset(
    (
        *("title", "description", "text", "next_step", "evidence", "products", "options"),
        *("reason", "note", "resolution", "summary", "report", "lesson", "outcome"),
        *("no_followup", "no_change", "action", "question", "route", "delivery", "issue", "reply"),
    )
)
"""The fields that hold someone's words, or hold a value that does."""


def is_secret(variable: str) -> bool:
    """As far as its name can tell."""
    return bool(re.search(_NAMES, variable.upper()))


def values(declared: Iterable[str]) -> list[str]:
    """Those that this process knows, the longest first. A path that leads to one is none."""
    named, found = set(declared), set()
    for name, raw in os.environ.items():
        value, least = raw.strip(), _SHORTEST.get((name in named, is_secret(name)))
        if least and len(value) >= least and not os.access(value, os.F_OK):
            is_word = not is_secret(name) and value.isalpha() and len(value) < _LONGEST_WORD
            found |= set() if is_word else {value}
    return sorted(found, key=len, reverse=True)


def has_new_text(record: Value, before: Value | None) -> bool:
    own, old = vars(record), vars(before) if before else {}
    return any(own[name] and own[name] != old.get(name) for name in _TEXTS.intersection(own))


def removed(record: V, secrets: list[str]) -> V:
    own = vars(record)
    clean = {name: without(own[name], secrets) for name in _TEXTS.intersection(own) if own[name]}
    return record if clean.items() <= own.items() else replace(record, **clean)


def without(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, Value):
        return removed(value, secrets)
    if isinstance(value, tuple):
        return tuple(without(item, secrets) for item in value)
    for secret in secrets if type(value) is str else ():
        value = value.replace(secret, REMOVED)
    return value
