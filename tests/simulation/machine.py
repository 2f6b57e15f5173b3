"""The machine under loopx: a clock, processes and a disk that do as the simulation says."""

import os
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from unittest.mock import patch

from loopx.kernel import processes
from loopx.kernel.processes import Life
from loopx_state import disk

_LIVES = {True: Life.ALIVE, False: Life.GONE, None: Life.UNKNOWN}


class Killed(BaseException):
    """Like a signal, it passes every handler of errors."""


class Machine:
    def __init__(self):
        self.now = datetime(2030, 1, 30, 12, tzinfo=UTC)  # a month is about to end
        self.processes = {}
        """By pid: True while it lives, False once it is dead, and None on another host."""
        self.on_append = None
        """Called with the file, the bytes and the real `append`, in its place."""
        self._pids = count(1)

    def spawn(self, is_remote=False):
        pid = next(self._pids)
        self.processes[pid] = None if is_remote else True
        return pid

    def kill(self, pid):
        if self.processes.get(pid):
            self.processes[pid] = False

    @contextmanager
    def running(self):
        """Flushing is switched off, since only a power cut could tell."""
        real = disk.append

        def append(file, data):
            return self.on_append(Path(file), data, real) if self.on_append else real(file, data)

        with (
            patch.object(disk, "append", append),
            patch.object(os, "fsync", lambda descriptor: None),
            patch.object(processes, "probe", lambda process: _LIVES[self.processes[process.pid]]),
        ):
            yield
