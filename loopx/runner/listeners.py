"""How the heartbeat hears people's answers: it asks for them and, if it stays, subscribes."""

import os
import time
from collections.abc import Callable
from functools import partial
from math import inf
from threading import Thread
from typing import NamedTuple

from loopx.extensions.contract import Asker, ProviderError, Reply
from loopx.extensions.isolation import described
from loopx.kernel.model.records import Extension, ProviderKind
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import outbox
from loopx.kernel.workspace import Workspace
from loopx.runner.workers import Report, Worker
from loopx.system.signals import Signals

_SHORTEST_PAUSE, _LONGEST_PAUSE = 10, 60
"""Seconds from one request for replies to the next. ntfy allows one every 5."""


class _Listener(NamedTuple):
    worker: Worker
    settings: dict[str, str]
    started_at: float


class Listeners:
    def __init__(self, workspace: Workspace, report: Report, stays: bool) -> None:
        self._workspace, self._report, self._stays = workspace, report, stays
        self._by_name: dict[str, _Listener] = {}
        self._ask_at = -inf

    def collect(self) -> None:
        """Before dispatch, so that the same beat starts what an answer lets go on."""
        with self._workspace.read() as state:
            found = [e for e in outbox.enabled(state, ProviderKind.NOTIFICATION) if e.takes_replies]
        if time.monotonic() >= self._ask_at:  # even one that stays may end after its first beat
            self._ask_at = inf if self._stays else time.monotonic() + _SHORTEST_PAUSE
            for extension in found:
                self._ask(extension)
        if self._stays:
            self._tend({extension.name: extension for extension in found})

    def close(self) -> None:
        self._tend({})

    def _ask(self, extension: Extension) -> None:
        from loopx.extensions import registry  # finding entry points is slow
        from loopx.runner import replies

        def fetch(asker: Asker, clean: Callable[[str], str]) -> list[Reply]:
            return [Reply(key, clean(text)) for key, text in asker.replies(extension.cursor, False)]

        try:
            for reply in registry.use(self._workspace, extension, fetch):
                if step := replies.take(self._workspace, extension.name, reply):
                    self._report(step)
        except ProviderError as error:
            self._report(_deaf(extension, error))

    def _tend(self, wanted: dict[str, Extension]) -> None:
        """One process for each extension. One that crashes is replaced, once a minute at most."""
        for name, (worker, settings, started_at) in list(self._by_name.items()):
            worker.relay(self._report)
            is_due = worker.has_ended and _since(started_at) > _LONGEST_PAUSE
            if is_due or name not in wanted or wanted[name].settings != settings:
                self._by_name.pop(name).worker.close()
        for name in wanted.keys() - self._by_name.keys():
            work = partial(_listen, self._workspace, wanted[name], os.getpid())
            worker = Worker(self._workspace, work)
            self._by_name[name] = _Listener(worker, wanted[name].settings, time.monotonic())


def _listen(
    workspace: Workspace, extension: Extension, heartbeat: int, report: Report, signals: Signals
) -> None:
    """It gives each answer itself. That is a commit, and any commit wakes the heartbeat."""
    from loopx.extensions import registry
    from loopx.runner import replies

    def hear(asker: Asker, clean: Callable[[str], str]) -> None:
        with workspace.read() as state:
            cursor = state.require(Extension, extension.name).cursor
        for key, text in asker.replies(cursor, True):
            if step := replies.take(workspace, extension.name, Reply(key, clean(text))):
                report(step)

    Thread(target=_end_with, args=[heartbeat, signals], daemon=True).start()
    failures = 0
    while True:
        began = time.monotonic()
        try:
            registry.use_here(extension, hear)
        except Exception as error:
            failures = 1 if _since(began) > _LONGEST_PAUSE else failures + 1
            if failures == 2:  # connections drop now and then, and an outage is told once
                report(_deaf(extension, error))
        time.sleep(max(min(_SHORTEST_PAUSE * max(failures, 1), _LONGEST_PAUSE) - _since(began), 0))


def _end_with(heartbeat: int, signals: Signals) -> None:
    """Unlike a run, a listener mustn't outlive a heartbeat that is killed."""
    while os.getppid() == heartbeat and not signals.stop:
        time.sleep(1)
    os._exit(0)


def _since(moment: float) -> float:
    return time.monotonic() - moment


def _deaf(extension: Extension, error: Exception) -> Step:
    return Step("error", f"{extension.name}: answers can't be collected: {described(error)}")
