"""The heartbeat's passes over the merge queues. Each has a process, so no check holds up a run."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import inf
from tempfile import TemporaryFile
from typing import IO

from loopx.kernel.model.steps import Step
from loopx.kernel.workspace import Workspace
from loopx.landing import passes
from loopx.runner import forks
from loopx.system.locks import Stopped
from loopx.system.signals import Signals

_RETRY = 50
"""Seconds until the same work is tried again: a checkout that was in the way may be clean now."""

_RECHECK = 600
"""The same for what takes a run of the set-up or the checks."""


@dataclass
class _Lander:
    """That of one repository."""

    pid: int | None = None
    steps: IO[bytes] | None = None
    read: int = 0
    seen: object = None
    """What there was to do when its last pass began."""
    tried_at: float = -inf
    rechecked_at: float = -inf


class Landers:
    def __init__(self, workspace: Workspace, report: Callable[[Step], None], waits: bool) -> None:
        """With `waits`, a pass waits for another process's. Otherwise it leaves the work to it."""
        self._workspace, self._report, self._waits = workspace, report, waits
        self._by_name: dict[str, _Lander] = {}

    @property
    def pids(self) -> list[int]:
        return [lander.pid for lander in self._by_name.values() if lander.pid]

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
            is_due = to_do and (
                (repository, to_do) != lander.seen or now - lander.tried_at > _RETRY
            )
            if not to_do:
                lander.seen = None
            if not lander.pid and (is_due or rechecks):
                lander.seen, lander.tried_at = (repository, to_do), inf
                lander.rechecked_at = now if rechecks else lander.rechecked_at
                lander.steps, lander.read = TemporaryFile(buffering=0), 0  # noqa: SIM115
                work = partial(self._pass, repository.name, lander.steps, rechecks)
                lander.pid = forks.start(self._workspace, work)

    def reap(self) -> None:
        """Report what the passes have done so far."""
        for lander in self._by_name.values():
            if not (lander.pid and lander.steps):
                continue
            has_ended = os.waitpid(lander.pid, os.WNOHANG)[0]
            size = os.fstat(lander.steps.fileno()).st_size
            *lines, rest = os.pread(lander.steps.fileno(), size - lander.read, lander.read).split(
                b"\n"
            )
            lander.read = size - len(rest)
            for line in lines:
                self._report(Step(*json.loads(line)))
            if has_ended:
                lander.steps.close()
                lander.pid, lander.tried_at = None, time.monotonic()

    def _pass(self, name: str, steps: IO[bytes], rechecks: bool, signals: Signals) -> None:
        def report(step: Step) -> None:
            steps.write(json.dumps(step).encode() + b"\n")

        try:
            with suppress(Stopped):
                passes.run(
                    self._workspace, name, report, signals.is_stopping, rechecks, self._waits
                )
        except Exception as error:
            report(Step("error", f"the merge queue of {name} stopped: {error!r}"))
