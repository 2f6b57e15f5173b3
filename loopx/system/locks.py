"""Locks that may be waited for a long time. The store's own is short, and is not one of these."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from loopx.kernel.model.repository_names import plain_name

Stop = Callable[[], bool]
"""Whether this process has been asked to stop."""


class Stopped(Exception):
    """The process was asked to stop while it waited."""


def never() -> bool:
    return False


def at_once() -> bool:
    """As a `Stop`, it gives up on a lock that is taken."""
    return True


def file_of(home: Path, purpose: Literal["todo", "queue", "fetch"], name: str) -> Path:
    """A todo's is held to make, change or remove its directory. The others are a repository's."""
    return home / "locks" / f"{purpose}-{plain_name(name)}"


@contextmanager
def held(file: Path, stop: Stop | None = None) -> Iterator[None]:
    from filelock import FileLock, Timeout  # slow to load

    try:
        lock = FileLock(file, fallback_to_soft=False).acquire(cancel_check=stop)
    except Timeout:
        raise Stopped from None
    with lock:
        yield
