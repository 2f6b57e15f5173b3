"""The one lock that writers take.

Waiters sleep in the kernel's queue. A library that polls, such as filelock, lets a busy writer take
the lock back again and again, and its waiters use the processor that the holder needs.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loopx_state.errors import Locked

_LOOK = 0.002
"""Seconds between asking whether the lock is still needed."""

_WAKING = 0.001

Question = Callable[[], bool]


class Lock:
    def __init__(self, file: Path, timeout: float) -> None:
        self._file, self._timeout = file, timeout
        self._has_waited, self._let_go_at = False, 0.0

    @contextmanager
    def held(self, unless: Question | None = None) -> Iterator[None]:
        """Hold the lock. If `unless` says yes while it waits, the block runs without."""
        descriptor = os.open(self._file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        is_over = False
        try:
            if self._acquire(descriptor, unless, lambda: is_over):
                with suppress(OSError):  # for whoever times out waiting
                    os.pwrite(descriptor, f"{os.getpid():<10}".encode(), 0)
            yield
        finally:
            is_over = True
            _close(descriptor, unlock=True)
            self._let_go_at = time.monotonic()

    def _acquire(self, descriptor: int, unless: Question | None, is_over: Question) -> bool:
        if self._has_waited:  # others want it too, and the next of them is only just waking up
            time.sleep(max(self._let_go_at + _WAKING - time.monotonic(), 0))
        self._has_waited = False
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        self._has_waited = True
        end = time.monotonic() + self._timeout
        # Whoever won't wait stays out of the queue, where it would be in the next writer's way.
        has_come = _queue(descriptor, is_over) if self._timeout else lambda _: False
        while not has_come(_LOOK if unless else min(self._timeout, 3600)):
            if unless and unless():
                return False
            if time.monotonic() >= end:
                holder = os.pread(descriptor, 10, 0).decode(errors="replace").strip()
                raise Locked(
                    f"{self._file} was still held by process {holder} "
                    f"after {self._timeout:g} seconds"
                )
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises what the thread met
        return True


def _queue(descriptor: int, is_over: Question) -> Callable[[float], bool]:
    """`flock` has no timeout, so a thread waits. If the lock comes too late, it passes it on."""
    import threading

    copy, has_come = os.dup(descriptor), threading.Event()

    def wait() -> None:
        with suppress(OSError):
            fcntl.flock(copy, fcntl.LOCK_EX)
        _close(copy, unlock=is_over())
        has_come.set()

    threading.Thread(target=wait, daemon=True).start()
    return has_come.wait


def _close(descriptor: int, unlock: bool) -> None:
    """Closing alone would leave the lock to any forked child that has the descriptor."""
    with suppress(OSError):
        if unlock:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
    os.close(descriptor)
