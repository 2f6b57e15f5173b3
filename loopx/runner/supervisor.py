"""One run, from its launch to the record of its end, in a process of its own.

That process outlives a heartbeat that is killed, so the run keeps its log, its timeout and its
lock.
"""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import timedelta

from loopx.git import worktrees
from loopx.git.working_trees import CheckoutError
from loopx.kernel import processes
from loopx.kernel.model import settings
from loopx.kernel.model.records import Agent, Process, Run, RunStatus, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.model.times import format_duration
from loopx.kernel.work import dispatch
from loopx.kernel.work.dispatch import Outcome
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing.checkouts import Unusable
from loopx.runner import environment, forks, logs, places, prompts
from loopx.runner.adapters.protocol import CommandLine
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.adapters.transcript import Transcript
from loopx.runner.output import Output
from loopx.runner.places import Place
from loopx.system import process_groups
from loopx.system.locks import Stopped
from loopx.system.process_groups import Child
from loopx.system.secrets import Redactor
from loopx.system.signals import Signals
from loopx_state import StoreError

_LOOK = 0.5
"""Seconds between looks at whether the run is still wanted."""
_ANSWER = 2000
_INTERRUPTED = Outcome(RunStatus.CANCELLED, "its heartbeat was interrupted", interrupted=True)


def fork(workspace: Workspace, run: Run) -> int:
    """Start supervising a queued run, and return the supervisor's pid."""
    return forks.start(workspace, lambda signals: _Supervisor(workspace, run, signals).run())


class _Supervisor:
    def __init__(self, workspace: Workspace, run: Run, signals: Signals) -> None:
        self._workspace, self._home, self._run = workspace, workspace.store.home, run
        self._signals = signals
        with workspace.read() as state:
            self._agent = state.require(Agent, run.agent)
            self._todo = state.require(Todo, run.todo_id or "")
            self._secrets = environment.secrets(state)
            self._timeout = dispatch.timeout(state, self._agent)
            self._grace = settings.duration(state, "kill_grace")
            silence = settings.duration(state, "silence_suspicious")
        self._renewal = min(run.ttl / 3, silence / 4).total_seconds()
        self._place = Place(environment.directory(workspace.project, self._agent))
        self._output_at: float | None = None
        """By the monotonic clock, since this host's own may differ from the store's."""

    def run(self) -> None:
        try:
            self._place = places.for_run(self._workspace, self._run, self._signals.is_stopping)
            outcome = adapter_for(self._agent).start(self._run, self)
        except (CheckoutError, Unusable) as error:
            self._report_unusable(str(error) if isinstance(error, CheckoutError) else None)
            return
        except Stopped:
            outcome = _INTERRUPTED
        except Exception as error:
            outcome = Outcome(RunStatus.FAILED, f"it couldn't be supervised: {error!r}")
        if outcome:
            clean = Redactor(self._secrets).clean
            said = outcome._replace(
                summary=clean(outcome.summary), answer=clean(outcome.answer)[:_ANSWER]
            )
            self._settle(said)

    def _report_unusable(self, action: str | None) -> None:
        is_made = worktrees.existing(self._home, self._todo.todo_id) is not None
        with self._writing() as tx:
            dispatch.report_unusable_directory(
                tx, self._run.run_id, self._todo.todo_id, action, is_made
            )

    def _settle(self, outcome: Outcome) -> None:
        """Only this process knows what the run cost, so it waits for a store that is away."""
        end, pause = time.monotonic() + self._run.ttl.total_seconds(), _LOOK
        while True:
            with suppress(StoreError):
                tree = places.leave(self._workspace, self._run, self._place)
                with self._writing() as tx:
                    dispatch.record_outcome(tx, self._run.run_id, outcome, tree)
                return
            if time.monotonic() > end or self._signals.stop:
                return
            self._signals.wait(pause := min(pause * 2, self._renewal))

    def run_remotely(self, send: Callable[[str], str | None]) -> Outcome | None:
        prompt = self._prompt()
        if not self._launched(None, None):
            return Outcome(RunStatus.CANCELLED, "it was never started")
        failure = send(prompt)
        return Outcome(RunStatus.FAILED, failure) if failure else None

    def run_process(self, command_line: CommandLine, transcript: Transcript) -> Outcome:
        agent, run, directory = self._agent, self._run, self._place.directory
        name, *words = command_line(directory, [self._home, *self._place.writable])
        variables = environment.variables(self._home, run, directory) | (
            self._place.variables or {}
        )
        command = [environment.executable(self._workspace.project, agent, name) or name, *words]
        log = logs.Log(logs.file_of(self._home, run.run_id))
        child = Child(command, directory, variables, self._prompt())
        output = Output(child, log, transcript, self._secrets, self._signals)
        try:
            stopped = self._watch(child, output)
        finally:
            # Whatever it left running goes too: a background script is no next step.
            process_groups.end_group(child.process.pid, self._grace, output.read)
        output.drain()
        return _outcome(child.process.wait(), transcript, stopped)

    def _watch(self, child: Child, output: Output) -> Outcome | None:
        """Let the process start, and wait for its end, or for a reason to stop it."""
        me, pid = processes.identify(os.getpid()), child.process.pid
        if not self._launched(processes.identify(pid), me):
            return Outcome(RunStatus.CANCELLED, "it was never started")
        child.release()
        started = renewed = time.monotonic()
        version = None
        while child.process.poll() is None:
            if self._signals.stop:
                return _INTERRUPTED
            left = started + self._timeout.total_seconds() - time.monotonic()
            if left <= 0:
                return Outcome(
                    RunStatus.TIMED_OUT,
                    f"it ran past its timeout of {format_duration(self._timeout)}",
                )
            if output.read(min(_LOOK, left, self._renewal)):
                self._output_at = time.monotonic()
            with suppress(StoreError):  # a busy or broken store is no reason to end the work
                if time.monotonic() - renewed >= self._renewal:
                    renewed = time.monotonic()
                    with self._writing() as tx:
                        dispatch.keep_alive(tx, self._run.run_id, self._since_output())
                if version != (version := self._workspace.store.version()) and self._is_cancelled():
                    return Outcome(RunStatus.CANCELLED, "it was cancelled")
        return None

    def _since_output(self) -> timedelta | None:
        return timedelta(seconds=time.monotonic() - self._output_at) if self._output_at else None

    def _is_cancelled(self) -> bool:
        with self._workspace.read() as state:
            run = state.require(Run, self._run.run_id)
        return run.cancelled_by is not None or run.status is RunStatus.CANCELLED

    def _launched(self, process: Process | None, supervisor: Process | None) -> bool:
        with self._writing() as tx:
            return dispatch.record_launch(
                tx, self._run.run_id, process, supervisor, self._place.checkout
            )

    def _prompt(self) -> str:
        return prompts.of(self._workspace, self._run, self._place)

    def _writing(self) -> AbstractContextManager[Transaction]:
        return self._workspace.transaction(NOBODY, "heartbeat")


def _outcome(code: int, transcript: Transcript, stopped: Outcome | None) -> Outcome:
    ended = f"exit {code}" if code >= 0 else f"killed by signal {-code}"
    if stopped is None and (code or transcript.error):
        summary = f"{ended}: {transcript.error}" if transcript.error else ended
        stopped = Outcome(RunStatus.FAILED, summary, rate_limited=transcript.rate_limited)
    return (stopped or Outcome(RunStatus.SUCCEEDED, ended))._replace(
        answer=transcript.answer,
        cost_usd=transcript.cost_usd,
        tokens=transcript.tokens,
        resets_at=transcript.resets_at,
    )
