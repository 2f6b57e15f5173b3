"""Records to JSON and back. Empty fields are left out, so adding one rewrites nothing."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import datetime, timedelta
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

from loopx_state import Fields, stamp

T = TypeVar("T")

_NUMBERS = (int, float)


def encode(record: object) -> dict[str, Any]:
    return {
        name: value if type(value) is str else plain(value)
        for name, value in vars(record).items()
        if value is not None and (value or type(value) in _NUMBERS)
    }


def plain(value: object) -> Any:
    """Any kernel value as JSON: times as stamps, durations as seconds."""
    match value:
        case Enum():
            return value.value
        case str() | int() | float() | None:
            return value
        case datetime():
            return stamp(value)
        case timedelta():
            return int(value.total_seconds())
        case tuple() | list():
            return [plain(item) for item in value]
        case dict():
            return {key: plain(item) for key, item in value.items()}
    return encode(value)


def decode(kind: type[T], record: Fields) -> T:
    plain_kind: type = kind
    readers = _readers(plain_kind)
    return kind(**{k: readers[k](v) if k in readers else v for k, v in record.items()})


@cache
def _readers(kind: Any) -> dict[str, Callable[[Any], object]]:
    return {field.name: read for field in fields(kind) if (read := _reader(field.type))}


def _reader(kind: Any) -> Callable[[Any], object] | None:
    if isinstance(kind, UnionType):
        return _reader(get_args(kind)[0])
    if get_origin(kind) is tuple:
        item = _reader(get_args(kind)[0])
        return (lambda values: tuple(map(item, values))) if item else tuple
    if kind is datetime:
        return datetime.fromisoformat
    if kind is timedelta:
        return lambda seconds: timedelta(seconds=seconds)
    if isinstance(kind, type) and is_dataclass(kind):
        return lambda record: decode(kind, record)
    return kind if isinstance(kind, type) and issubclass(kind, Enum) else None
