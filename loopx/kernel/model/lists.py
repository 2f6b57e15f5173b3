"""Lists that hold each value once."""

from typing import TypeVar

T = TypeVar("T")


def distinct(*values: T) -> tuple[T, ...]:
    """In the order of their first appearance."""
    return tuple(dict.fromkeys(values))
