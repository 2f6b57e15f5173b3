"""Lets whoever waits for long work see how far it has come."""

from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

watcher: ContextVar[Callable[[str, float | None], None] | None] = ContextVar("", default=None)
"""Is told what is being done, and the share of it that is over, if that is known."""

OVER = ""
"""Is told when the store is let go of, since nothing long is under way outside it."""

_STRIDE = 1000


def tell(what: str, done: int = 0, total: Callable[[], int] | None = None) -> None:
    """The total is worked out only if someone watches."""
    if watch := watcher.get():
        whole = total() if total else 0
        watch(what, done / whole if whole >= max(done, 1) else None)


def through(what: str, items: Collection[T]) -> Iterator[T]:
    watch = watcher.get()
    for done, item in enumerate(items, 1):
        if watch and not done % _STRIDE:
            watch(what, done / len(items))
        yield item
