"""One run, from its launch to the record of its end, in a process of its own.

That process outlives a heartbeat that is killed, so the run keeps its log, its timeout and its
lock.
"""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from loopx.git import worktrees
from loopx.git.working_trees import CheckoutError
from loopx.kernel import processes
from loopx.kernel.delivery import issues, merge_queue
from loopx.kernel.model import repositories, settings
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Agent, Process, Run, RunStatus, Sandbox, Todo
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import confinement
from loopx.kernel.work import dispatch
from loopx.kernel.work.dispatch import Outcome
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing import remarks
from loopx.landing.checkouts import Unusable
from loopx.landing.confinement import mark_exposed
from loopx.runner import confining, environment, logins, logs, places, prompts, workers
from loopx.runner.adapters.protocol import Invocation, Launch
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.adapters.sessions import Session
from loopx.runner.adapters.transcript import Transcript
from loopx.runner.bounds import Bounds
from loopx.runner.confining import Commands
from loopx.runner.minder import Minder
from loopx.runner.output import Files, Output
from loopx.runner.places import Place
from loopx.sandbox import bubblewrap
from loopx.system import process_trees, stop_files
from loopx.system.children import Child
from loopx.system.locks import Stopped
from loopx.system.process_trees import Finder
from loopx.system.secrets import Redactor
from loopx.system.signals import Signals
from loopx.system.stop_files import Running
from loopx_state import StoreError

_FIRST_PAUSE = 0.5
_ANSWER = 2000
_INTERRUPTED = Outcome(RunStatus.CANCELLED, "its heartbeat was interrupted", interrupted=True)
_NEVER_STARTED = Outcome(RunStatus.CANCELLED, "it was never started")


def fork(workspace: Workspace, run: Run, commands: Commands, is_first: bool) -> int:
    """Start supervising a queued run, and return the supervisor's pid."""
    with workspace.read() as state:
        agent, todo = state.require(Agent, run.agent), state.require(Todo, run.todo_id or "")
        sandbox = confinement.of_run(state, agent, todo)
    served = commands if bubblewrap.applies(sandbox) else None
    if served and not is_first:
        served()  # a heartbeat that starts many runs loads them once, for all to inherit
    return workers.start(
        workspace, lambda signals: _Supervisor(workspace, run, signals, sandbox, served).run()
    )


class _Supervisor:
    def __init__(
        self,
        workspace: Workspace,
        run: Run,
        signals: Signals,
        sandbox: Sandbox,
        commands: Commands | None,
    ) -> None:
        """With `commands` for its requests, the run is confined."""
        self._sandbox, self._commands, self._is_confined = sandbox, commands, commands is not None
        self._workspace, self._home, self._run = workspace, workspace.store.home, run
        self._signals = signals
        with workspace.read() as state:
            self._agent = state.require(Agent, run.agent)
            self._todo = state.require(Todo, run.todo_id or "")
            self._secrets = environment.secrets(state)
            self._withheld = confinement.withheld(state, self._agent, self._todo)
            self._timeout = dispatch.timeout(state, self._agent)
            self._grace = settings.duration(state, "kill_grace")
            silence = settings.duration(state, "silence_suspicious")
        self._renewal = min(run.ttl / 3, silence / 4).total_seconds()
        self._place = Place(environment.directory(workspace.project, self._agent))
        self._minder = Minder(workspace, run.run_id, self._renewal)
        self._files: Files | None = None

    def run(self) -> None:
        try:
            self._ask_forge()
            self._place = places.for_run(
                self._workspace, self._run, self._is_confined, self._signals.is_stopping
            )
            outcome = adapter_for(self._agent).start(self._run, self)
        except (CheckoutError, Unusable) as error:
            self._report_unusable(str(error) if isinstance(error, CheckoutError) else None)
            return
        except Stopped:
            outcome = _INTERRUPTED
        except Exception as error:
            outcome = Outcome(RunStatus.FAILED, f"it couldn't be supervised: {error!r}")
        finally:
            self._minder.is_over.set()
        if outcome:
            clean = Redactor(self._secrets).clean
            said = outcome._replace(
                summary=" ".join(clean(outcome.summary).split()),
                answer=clean(outcome.answer)[:_ANSWER],
            )
            self._settle(said)
        if self._minder.is_alive():
            self._minder.join(_FIRST_PAUSE)

    def _ask_forge(self) -> None:
        """If its issue has been closed since the last look, the run is never launched."""
        self._remarks, is_unwanted = remarks.fetch(self._workspace, self._todo.todo_id)
        if is_unwanted and self._todo.issue:
            with self._writing() as tx:
                issues.withdraw(tx, self._todo.todo_id, f"{self._todo.issue.url} was closed")

    def _report_unusable(self, action: str | None) -> None:
        is_made = worktrees.existing(self._home, self._todo.todo_id) is not None
        with self._writing() as tx:
            dispatch.report_unusable_directory(
                tx, self._run.run_id, self._todo.todo_id, action, is_made
            )

    def _settle(self, outcome: Outcome) -> None:
        """Only this process knows what the run cost, so it waits for a store that is away."""
        end, pause = time.monotonic() + self._run.ttl.total_seconds(), _FIRST_PAUSE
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
            return _NEVER_STARTED
        failure = send(prompt)
        return Outcome(RunStatus.FAILED, failure) if failure else None

    def launch(self) -> Launch:
        place, run, is_confined = self._place, self._run, self._is_confined
        with self._workspace.read() as state:
            repository = repositories.of(state, self._todo)
            session = _session(state, run, is_confined)
        checks = merge_queue.commands(repository, [self._todo]) if repository else ()
        if is_confined:
            own = logins.home_of(self._home, run.agent)
            return Launch(run, place.directory, None, checks, own, session)
        writable = distinct(self._home, *places.written_by_git(place))
        return Launch(run, place.directory, writable, checks, Path.home(), session)

    def run_process(self, invocation: Invocation, transcript: Transcript) -> Outcome:
        place = self._place
        command = environment.command(self._workspace.project, self._agent, invocation)
        if not self._commands:
            variables = environment.inherited(self._withheld)
            variables |= environment.identity(self._home, self._run, place.directory)
            variables |= {**(place.variables or {}), **invocation.variables}
            return self._supervise(command, variables, transcript)
        if place.checkout:
            mark_exposed(place.directory)
        with confining.confined(
            self._workspace, self._run, self._sandbox, place, command, self._commands
        ) as (inside, server_pid):
            return self._supervise(
                [*inside.prefix, *command],
                {**inside.variables, **invocation.variables},
                transcript,
                [server_pid],
                inside.share_login,
            )

    def _supervise(
        self,
        command: list[str],
        variables: dict[str, str],
        transcript: Transcript,
        helpers: Sequence[int] = (),
        tend: Callable[[], None] = lambda: None,
    ) -> Outcome:
        stream = logs.file_of(self._home, self._run.run_id)
        self._files, prompt = self._files or Files(stream, transcript.has_entries), self._prompt()
        process_trees.adopt_orphans()
        child = Child(command, self._place.directory, variables, prompt)
        output = Output(child, self._files, transcript, self._secrets, self._signals)
        me, agent = processes.identify(os.getpid()), processes.identify(child.process.pid)
        find = partial(process_trees.below, me.pid, helpers)
        grace = self._grace.total_seconds()
        with stop_files.kept(self._home, self._run.run_id, agent, me, grace) as running:
            try:
                stopped = self._watch(child, output, running, find, tend)
            finally:
                # Whatever it left running goes too: a background script is no next step.
                process_trees.end(
                    lambda: [*find(), *process_trees.group(agent.pid)], self._grace, output.read
                )
        output.drain()
        return _outcome(child.process.wait(), transcript, stopped)

    def _watch(
        self, child: Child, output: Output, running: Running, find: Finder, tend: Callable[[], None]
    ) -> Outcome | None:
        """Let the process start, and wait for its end, or for a reason to stop it."""
        if not self._launched(running.process, running.supervisor):
            return _NEVER_STARTED
        bounds = Bounds(self._agent, self._timeout, find, self._is_confined)
        child.release()
        if not self._minder.ident:
            self._minder.start()
        while child.process.poll() is None:
            if self._signals.stop:
                return _INTERRUPTED
            if (who := running.stopped_by()) or self._minder.is_cancelled:
                return Outcome(RunStatus.CANCELLED, "it was cancelled", cancelled_by=who)
            if overstepped := bounds.overstepped():
                return overstepped
            if output.read(bounds.pause):
                self._minder.output_at = time.monotonic()
            process_trees.reap_orphans(child.process.pid)
            tend()
        return bounds.excess()

    def _launched(self, process: Process | None, supervisor: Process | None) -> bool:
        with self._writing() as tx:
            return dispatch.record_launch(
                tx, self._run.run_id, process, supervisor, self._place.checkout, self._is_confined
            )

    def _prompt(self) -> str:
        return prompts.of(self._workspace, self._run, self._place, self._remarks)

    def _writing(self) -> AbstractContextManager[Transaction]:
        return self._workspace.transaction(NOBODY, "heartbeat")


def _session(state: State, run: Run, is_confined: bool) -> Session | None:
    if not (name := dispatch.session_to_resume(state, run, is_confined)):
        return None
    earlier = [r for r in state.find(Run, "todo_id = ?", run.todo_id) if r.session == name]
    return Session(name, sum(r.cost_usd or 0 for r in earlier), sum(r.tokens or 0 for r in earlier))


def _outcome(code: int, transcript: Transcript, stopped: Outcome | None) -> Outcome:
    ended = f"exit {code}" if code >= 0 else f"killed by signal {-code}"
    if stopped is None and (code or transcript.error):
        summary = f"{ended}: {transcript.error}" if transcript.error else ended
        stopped = Outcome(RunStatus.FAILED, summary, refusal=transcript.refusal(code))
    outcome = stopped or Outcome(RunStatus.SUCCEEDED, ended)
    denied = ", ".join(f"`{what}`" for what in dict.fromkeys(transcript.denied))
    return outcome._replace(
        summary=f"{outcome.summary}; it was denied {denied}" if denied else outcome.summary,
        answer=transcript.answer,
        cost_usd=transcript.cost_usd,
        tokens=transcript.tokens,
        resets_at=transcript.resets_at,
        session=transcript.session,
    )
