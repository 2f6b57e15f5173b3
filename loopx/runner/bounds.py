"""The limits of a run. They hold with or without the sandbox."""

import time
from datetime import timedelta

from loopx.kernel.model import limits
from loopx.kernel.model.records import Agent, RunStatus
from loopx.kernel.model.times import format_duration
from loopx.kernel.work.dispatch import Outcome
from loopx.system import process_trees

_LOOK, _CLOSE_LOOK = 0.1, 0.025


class Bounds:
    def __init__(
        self, agent: Agent, timeout: timedelta, find: process_trees.Finder, is_confined: bool
    ) -> None:
        self._agent, self._timeout, self._find = agent, timeout, find
        self._deadline = time.monotonic() + timeout.total_seconds()
        self._not_its_own = 2 if is_confined else 0  # bubblewrap's
        self._counts = bool(agent.max_memory or agent.max_processes)
        self.pause = _CLOSE_LOOK if self._counts else _LOOK
        """Seconds between two looks."""

    def overstepped(self) -> Outcome | None:
        if time.monotonic() >= self._deadline:
            timeout = format_duration(self._timeout)
            return Outcome(RunStatus.TIMED_OUT, f"it ran past its timeout of {timeout}")
        return self.excess()

    def excess(self) -> Outcome | None:
        found = self._find() if self._counts else []
        if (most := self._agent.max_processes) and len(found) - self._not_its_own > most:
            return Outcome(RunStatus.FAILED, f"it started more than its limit of {most} processes")
        if (most := self._agent.max_memory) and process_trees.memory(found) > most:
            size = limits.size_name(most)
            return Outcome(RunStatus.FAILED, f"it took more than its limit of {size} of memory")
        return None
