"""A long list, a page at a time."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from loopx.kernel.model.errors import BadInput

T = TypeVar("T")

SIZE = 50


class Page(NamedTuple):
    number: int = 1

    @property
    def start(self) -> int:
        return self.end - SIZE

    @property
    def end(self) -> int:
        return self.number * SIZE

    @property
    def sql(self) -> str:
        return f"LIMIT {SIZE} OFFSET {self.start}"

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.start : self.end]


def number(typed: str, what: str, least: int = 0) -> int:
    """One that an address holds."""
    if not (typed.isascii() and typed.isdigit() and len(typed) < 10 and int(typed) >= least):
        raise BadInput(f"{what} {typed[:40]!r} is not a number from {least} up")
    return int(typed)
