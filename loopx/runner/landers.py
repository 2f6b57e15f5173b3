"""The heartbeat's passes over the merge queues. Each has a process, so no check holds up a run."""

import time
from dataclasses import dataclass
from functools import partial
from math import inf

from loopx.kernel.model.steps import Step
from loopx.kernel.workspace import Workspace
from loopx.landing import passes
from loopx.runner.workers import Report, Worker
from loopx.system.locks import Stopped
from loopx.system.signals import Signals

_RETRY = 50
"""Seconds until the same work is tried again: a checkout that was in the way may be clean now."""

_RECHECK = 600
"""The same for what takes a run of the set-up or the checks."""


@dataclass
class _Lander:
    """That of one repository."""

    worker: Worker | None = None
    seen: object = None
    """What there was to do when its last pass began."""
    tried_at: float = -inf
    rechecked_at: float = -inf


class Landers:
    def __init__(self, workspace: Workspace, report: Report, waits: bool) -> None:
        """With `waits`, a pass waits for another process's. Otherwise it leaves the work to it."""
        self._workspace, self._report, self._waits = workspace, report, waits
        self._by_name: dict[str, _Lander] = {}

    @property
    def pids(self) -> list[int]:
        return [lander.worker.pid for lander in self._by_name.values() if lander.worker]

    def start(self) -> None:
        """A pass for each repository that has something new to do, or something to try again."""
        with self._workspace.read() as state:
            found = [
                (r, passes.to_do(self._workspace, state, r), bool(passes.troubles(state, r)))
                for r in passes.served(state)
            ]
        for repository, to_do, has_trouble in found:
            lander, now = self._by_name.setdefault(repository.name, _Lander()), time.monotonic()
            rechecks = has_trouble and now - lander.rechecked_at > _RECHECK
            is_new, is_old = (repository, to_do) != lander.seen, now - lander.tried_at > _RETRY
            if not to_do:
                lander.seen = None
            if not lander.worker and (rechecks or (to_do and (is_new or is_old))):
                lander.seen = repository, to_do
                lander.rechecked_at = now if rechecks else lander.rechecked_at
                work = partial(self._pass, repository.name, rechecks)
                lander.worker = Worker(self._workspace, work)

    def reap(self) -> None:
        """Report what the passes have done so far."""
        for lander in self._by_name.values():
            if worker := lander.worker:
                worker.relay(self._report)
                if worker.has_ended:
                    worker.close()
                    lander.worker, lander.tried_at = None, time.monotonic()

    def _pass(self, name: str, rechecks: bool, report: Report, signals: Signals) -> None:
        try:
            passes.run(self._workspace, name, report, signals.is_stopping, rechecks, self._waits)
        except Stopped:
            pass
        except Exception as error:
            report(Step("error", f"the merge queue of {name} stopped: {error!r}"))
