"""A backup's checksums show that it is whole, not that loopx wrote it. So its rows are checked."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import fields
from datetime import datetime, timedelta
from enum import Enum
from functools import cache, lru_cache
from types import UnionType
from typing import Any, get_args, get_origin

from loopx.kernel.model import graphs, limits
from loopx.kernel.model.records import Goal, Message, Record, Todo, Value
from loopx_state import Fields, Row

_KINDS = {kind.ledger: kind for kind in Record.__subclasses__()}
_INDEXED: dict[type, set[str]] = {Todo: {"status", "task_class", "priority"}, Message: {"state"}}
"""Fields with a default, which the index takes as they are stored."""
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)
_LONGEST = timedelta(days=limits.DURATION_DAYS)


class RowValidator:
    def __init__(self) -> None:
        self._parents: dict[str, dict[str, tuple[str, ...]]] = {Goal.ledger: {}, Todo.ledger: {}}

    def of_row(self, row: Row) -> str | None:
        """A capability's rows are its own affair."""
        if row.record is not None and row.ledger in _KINDS and not _fits(row, row.record):
            return f"{row.key[:80]!r} in {row.ledger} is not a record that this loopx writes"
        if (parents := self._parents.get(row.ledger)) is not None:
            parents.pop(row.key, None)
            if row.record and "parent_id" in row.record:
                parents[row.key] = (row.record["parent_id"],)
        return None

    def of_all(self) -> str | None:
        """Whoever looks for the top of a circle never ends."""
        for ledger, parents in self._parents.items():
            if cycle := graphs.find_cycle(parents, defaultdict(tuple, parents).__getitem__):
                return f"the parents of {ledger} form a cycle: {graphs.format_path(cycle)}"
        return None


def _fits(row: Row, record: Fields) -> bool:
    kind: Any = _KINDS[row.ledger]
    try:
        return _test(kind)(record) and record[next(iter(kind._defaults))] == row.key
    except (ValueError, OverflowError, KeyError, TypeError, AttributeError):
        return False


@cache
def _test(kind: Any) -> Callable[[Any], bool]:
    """Whether a value is one that `codec.encode` could have written for this type."""
    if isinstance(kind, UnionType):
        return _test(get_args(kind)[0])
    if get_origin(kind) is tuple:
        item = _test(get_args(kind)[0])
        return lambda value: type(value) is list and all(map(item, value))
    if get_origin(kind) is dict:
        item = _test(get_args(kind)[1])
        return lambda value: type(value) is dict and all(map(item, value.values()))
    if issubclass(kind, Enum):
        return frozenset(member.value for member in kind).__contains__
    return _of_fields(kind) if issubclass(kind, Value) else _PLAIN[kind]


def _of_fields(kind: type[Value]) -> Callable[[Any], bool]:
    """An empty field is left out, and an older row lacks those that were added since."""
    types: dict[str, Any] = {field.name: field.type for field in fields(kind)}
    tests = {name: _test(own) for name, own in types.items()}
    needed = {name for name, factory in kind._unset.items() if not factory}
    needed |= _INDEXED.get(kind, set())
    texts = {name for name, own in types.items() if own in (str, str | None)}

    def fits(record: Any) -> bool:
        for name, value in record.items():  # most are texts, which so take no call
            if not (type(value) is str if name in texts else tests[name](value)):
                return False
        return bool(needed <= record.keys())

    return fits


@lru_cache(maxsize=64)
def _is_stamp(value: Any) -> bool:
    return bool(_STAMP.fullmatch(value) and datetime.fromisoformat(value))


_PLAIN: dict[type, Callable[[Any], bool]] = {
    str: str.__instancecheck__,
    bool: lambda value: value is True,
    int: lambda value: type(value) is int and abs(value) < 2**63,
    float: lambda value: type(value) in (int, float) and abs(value) < 2**63,
    datetime: _is_stamp,
    timedelta: lambda value: type(value) is int and 0 < timedelta(seconds=value) / _LONGEST <= 1,
}
