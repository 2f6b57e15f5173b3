"""Work in a process of its own, which outlives a heartbeat that is killed."""

import json
import os
import signal
from collections.abc import Callable
from tempfile import TemporaryFile

from loopx.kernel.model.steps import Step
from loopx.kernel.workspace import Workspace
from loopx.system import forks
from loopx.system.signals import Signals

Report = Callable[[Step], None]


def start(workspace: Workspace, work: Callable[[Signals], None]) -> int:
    """Returns its pid."""

    def alone() -> None:
        os.setsid()
        with Signals() as signals:
            forks.leave_streams()
            work(signals)

    workspace.store.close()  # an SQLite connection mustn't cross a fork
    return forks.start(alone)


class Worker:
    """One that reports its steps. They go by a file, since a pipe would need its reader to live."""

    def __init__(self, workspace: Workspace, work: Callable[[Report, Signals], None]) -> None:
        self._steps, self._read = TemporaryFile(buffering=0), 0  # noqa: SIM115
        self.has_ended = False
        self.pid = start(workspace, lambda signals: work(self._write, signals))

    def _write(self, step: Step) -> None:
        self._steps.write(json.dumps(step).encode() + b"\n")

    def relay(self, report: Report) -> None:
        """Report the steps that are new, and notice if it has ended."""
        self.has_ended = self.has_ended or bool(os.waitpid(self.pid, os.WNOHANG)[0])
        file = self._steps.fileno()
        size = os.fstat(file).st_size
        *lines, rest = os.pread(file, size - self._read, self._read).split(b"\n")
        self._read = size - len(rest)
        for line in lines:
            report(Step(*json.loads(line)))

    def close(self) -> None:
        """It is killed, if it hasn't ended."""
        if not self.has_ended:
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, 0)
        self._steps.close()
