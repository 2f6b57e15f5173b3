"""Calling a function in a copy of this process."""

import os
from collections.abc import Callable


def start(work: Callable[[], object]) -> int:
    """Returns its pid. However `work` ends, the copy never returns to the caller's code.

    A `multiprocessing.Process` would close `sys.stdin`, which hangs if a thread was reading it.
    """
    if pid := os.fork():
        return pid
    try:
        work()
    finally:
        os._exit(0)


def leave_streams() -> None:
    """Or it would print into a command's JSON, and cron would wait for it after its parent."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
