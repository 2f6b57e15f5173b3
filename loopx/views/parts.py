"""Lists that are too long to show whole."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Part(NamedTuple, Generic[T]):
    """The first of a list, and how many it has in all."""

    items: list[T]
    total: int


def shares(sizes: Sequence[int], room: int) -> list[int]:
    """How many rows each list gets. They take turns, so that a long one doesn't hide the others."""
    turns = sorted((rank, n) for n, size in enumerate(sizes) for rank in range(min(size, room)))
    takers = [n for _, n in turns[:room]]
    return [takers.count(n) for n in range(len(sizes))]
