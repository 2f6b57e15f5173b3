"""Work in a process of its own, which outlives a heartbeat that is killed."""

import os
from collections.abc import Callable

from loopx.kernel.workspace import Workspace
from loopx.system.signals import Signals


def start(workspace: Workspace, work: Callable[[Signals], None]) -> int:
    """Returns its pid."""
    workspace.store.close()  # an SQLite connection mustn't cross a fork
    if pid := os.fork():
        return pid
    try:
        os.setsid()
        with Signals() as signals:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):  # or cron would wait for them after the heartbeat is gone
                os.dup2(nowhere, stream)
            work(signals)
    finally:
        os._exit(0)
