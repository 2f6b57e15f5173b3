"""No test waits for ever."""

import signal
import time
from contextlib import contextmanager

import pytest


class Overdue(BaseException):
    """Not an `Exception`, which the code under test might swallow and Hypothesis would retry."""


def until(condition, seconds=60, pause=0.02):
    """Poll until the condition returns something true, and return that."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > end:
            pytest.fail(f"{condition.__qualname__} still returns {value!r} after {seconds} s")
        time.sleep(pause)
    return value


@contextmanager
def deadline(seconds, on_expiry=lambda: None):
    """Interrupt whatever blocks the main thread: a pipe, a process, a thread or a socket."""

    def expire(*_):
        on_expiry()
        raise Overdue(f"not finished after {seconds} s")

    handler = signal.signal(signal.SIGALRM, expire)
    # It repeats, since a `finally` on the way out may block too.
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)
