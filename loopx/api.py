"""An agent's loop in Python. Each method is one of the commands, and calls what that calls."""

import logging
import os
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Self

from loopx.kernel import location, workspace
from loopx.kernel.delivery import completion, verdicts
from loopx.kernel.liveness import polling
from loopx.kernel.model import records, repositories
from loopx.kernel.model.actors import named
from loopx.kernel.model.errors import (
    BadInput,
    Conflict,
    LoopxError,
    NotFound,
    Refused,
    StoreFailure,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import format_duration, parse_duration
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.team import agents
from loopx.kernel.todos import blocking, conditions, creation, thread
from loopx.kernel.work import handoffs
from loopx.kernel.work.should_run import Decision, should_run
from loopx.operations import briefing, claiming, finishing, run_endings, waiting
from loopx.operations.caller import Caller
from loopx.views import primer, serializers

__all__ = [
    "Answer",
    "BadInput",
    "Claim",
    "Conflict",
    "Loop",
    "LoopxError",
    "NotFound",
    "Refused",
    "StoreFailure",
    "Todo",
]


@dataclass(frozen=True, kw_only=True)
class Todo:
    """A todo as it was when it was read. The names are those of `--json`."""

    todo_id: str
    title: str
    description: str
    status: str
    priority: int
    goal_id: str
    parent_id: str | None
    blocked_by: tuple[str, ...]
    labels: tuple[str, ...]
    action_kind: str | None
    claimed_by: str | None
    task_repository: str | None
    required_write_scopes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What `should_run` says. It is true if there is something to do now."""

    should_run: bool
    decision: str
    """`advance`, `monitor`, `wake` or `repair` for a yes; `ask_user` or `wait` for a no."""
    reason: str
    todo: Todo | None
    wake_reasons: tuple[str, ...]
    """For `wake`: why, such as `review_requested`."""
    should_claim: bool
    """The next step is to claim `todo`."""
    retry_after_seconds: int

    def __bool__(self) -> bool:
        return self.should_run


class Loop:
    """One agent in one workspace. It never acts as a person, whatever LOOPX_USER says.

    `agent` and `run` default to LOOPX_AGENT and LOOPX_RUN. `directory` is what the working
    directory is to a command: the workspace is found from it, and the guard looks at it.
    Threads may share a loop.
    """

    def __init__(
        self,
        agent: str | None = None,
        *,
        run: str | None = None,
        directory: str | os.PathLike[str] = ".",
    ) -> None:
        self._actor = named(agent, run)._replace(user=None)
        if not self._actor.is_agent:
            raise BadInput("a loop needs an agent", "name one, or set LOOPX_AGENT")
        self._directory = (location.here() / directory).resolve()
        self._local = threading.local()
        with self._read() as state:
            self._actor = self._actor._replace(agent=agents.current(state).name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close this thread's connection to the store. Claims stay as they are."""
        if opened := vars(self._local).pop("workspace", None):
            opened.store.close()

    def should_run(self, goal_id: str | None = None) -> Answer:
        """Whether there is something to do now, and what. It writes nothing."""
        with self._read() as state:
            found = should_run(state, goal_id)
            woken = found.todo if found.decision is Decision.WAKE else None
            wake = self._wake(state, woken.todo_id) if woken else None
        return Answer(
            should_run=found.should_run,
            decision=found.decision.value,
            reason=serializers.answer(found)["reason"],
            todo=_public(found.todo) if found.todo else None,
            wake_reasons=tuple(reason.value for reason in wake.reasons) if wake else (),
            should_claim=found.claims,
            retry_after_seconds=found.retry_after_seconds,
        )

    def claim(
        self,
        todo_id: str | None = None,
        *,
        goal_id: str | None = None,
        run: str | None = None,
        ttl: timedelta | str | None = None,
        pid: int | None = None,
    ) -> "Claim | None":
        """Take a todo, or the best ready one. None if nothing is ready.

        The run lasts for `ttl` after each of its writes or, with `pid`, while that process lives.
        `run` is created if it is new, so a call that names one can be repeated.
        """
        lasting = None if ttl is None else _duration(ttl)
        caller = self._caller("claim", run)
        claimed = claiming.claim(caller, self._directory, todo_id, goal_id, lasting, pid)
        return Claim(self, claimed.todo.todo_id, claimed.run.run_id) if claimed else None

    def held(self) -> "list[Claim]":
        """What `loopx prime` lists: the claims of this run or, with none, of this agent's runs."""
        with self._read() as state:
            return [Claim(self, todo.todo_id, run.run_id) for todo, run in primer.holdings(state)]

    def todo(self, todo_id: str) -> Todo:
        """A todo as it is now."""
        with self._read() as state:
            return _public(conditions.as_of_now(state, state.require(records.Todo, todo_id)))

    def context(self, todo_id: str) -> str:
        """All that a fresh agent needs to take up a todo, as Markdown of at most 8 KB."""
        warn = partial(logging.getLogger("loopx").warning, "%s")
        found = briefing.context_of(self._caller("context"), self._directory, todo_id, warn)
        return "\n".join(found.markdown()) + "\n"

    def add_todo(
        self,
        title: str,
        *,
        description: str = "",
        todo_id: str | None = None,
        goal_id: str | None = None,
        parent_id: str | None = None,
        blocked_by: Sequence[str] = (),
        priority: int | None = None,
        labels: Sequence[str] = (),
        repository: str | None = None,
        scopes: Sequence[str] = (),
    ) -> Todo:
        """Add a todo. Adding the same one twice returns the first."""
        new = creation.NewTodo(
            title,
            todo_id=todo_id,
            goal_id=goal_id,
            parent_id=parent_id,
            blocked_by=_several(blocked_by),
            priority=priority,
            description=description,
            labels=_several(labels),
            repository=repository,
            write_scopes=_several(scopes),
        )
        with self._write("todo add") as tx:
            return _public(creation.add(tx, new))

    def comment(self, todo_id: str, text: str) -> None:
        """Say something about a todo. `@name` wakes that agent. It grants nothing."""
        with self._write("comment") as tx:
            thread.comment(tx, todo_id, text)

    def acknowledge(self, todo_id: str) -> None:
        """Say that the wake about a todo has been seen. Any write to the todo does too."""
        with self._write("wake ack") as tx:
            if wake := self._wake(tx, tx.require(records.Todo, todo_id).todo_id):
                wakes.acknowledge(tx, wake.wake_id)

    def approve(self, todo_id: str, comment: str = "") -> Todo:
        """Pass this agent's review stage. After the last, the todo is done."""
        with self._write("review approve") as tx:
            return _public(verdicts.approve(tx, todo_id, comment))

    def request_changes(self, todo_id: str, comment: str) -> Todo:
        """Return a todo under review to whoever did it."""
        with self._write("review request-changes") as tx:
            return _public(verdicts.request_changes(tx, todo_id, comment))

    def unblock(self, todo_id: str, comment: str | None = None) -> Todo:
        """Say that what a blocked todo asked of this agent has been done."""
        with self._write("unblock") as tx:
            return _public(handoffs.unblock(tx, todo_id, comment))

    def poll(self, todo_id: str, *, changed: bool) -> None:
        """Report the check of a due monitor, which arms it again."""
        with self._write("monitor poll") as tx:
            polling.poll(tx, todo_id, changed)

    def recover(self) -> list[str]:
        """Deal with lost runs, and run the watchdogs. Returns a line for each step taken."""
        steps, _ = run_endings.recover(self._caller("recover"), self._directory)
        return [step.line for step in steps]

    @property
    def _workspace(self) -> workspace.Workspace:
        """A store serves one thread."""
        if not hasattr(self._local, "workspace"):
            self._local.workspace = workspace.find(self._directory)
        opened: workspace.Workspace = self._local.workspace
        return opened

    def _caller(self, command: str, run: str | None = None) -> Caller:
        return Caller(command, self._actor._replace(run=run or self._actor.run), self._workspace)

    def _read(self) -> AbstractContextManager[State]:
        return self._workspace.read(self._actor)

    def _write(self, command: str) -> AbstractContextManager[Transaction]:
        return self._caller(command).transaction()

    def _wake(self, state: State, todo_id: str) -> records.Wake | None:
        return wakes.undelivered(state, self._actor.agent, todo_id)


@dataclass(frozen=True)
class Claim:
    """A run's hold on a todo. It is only a handle, so another process can make it from the ids.

    Every method but `renew` lets the todo go, and may be repeated if its answer was lost.
    """

    loop: Loop
    todo_id: str
    run_id: str

    @property
    def todo(self) -> Todo:
        """The todo as it is now."""
        return self.loop.todo(self.todo_id)

    @property
    def directory(self) -> Path | None:
        """The todo's own checkout, if it is in a registered repository."""
        with self.loop._read() as state:
            if repositories.of(state, state.require(records.Todo, self.todo_id)):
                return repositories.checkout_directory(state.home, self.todo_id)
        return None

    def renew(self, ttl: timedelta | str | None = None) -> datetime:
        """Move the run's deadline, and return it. `Conflict` if the claim is over."""
        lasting = None if ttl is None else _duration(ttl)
        with self._write("renew") as tx:
            runs.require_holding(tx, self.todo_id)
            return runs.renew(tx, runs.current(tx), lasting).expires_at

    def done(
        self,
        evidence: str,
        *,
        products: Sequence[str] = (),
        next_title: str | None = None,
        no_followup: str | None = None,
        no_change: str | None = None,
    ) -> Todo:
        """Finish the todo, or hand it in to be reviewed or landed.

        `next_title` adds the one that follows. `no_change` says why it needed no commit.
        """
        result = completion.Result(
            evidence, _several(products), next_title, no_followup, no_change=no_change
        )
        done = finishing.done(self._caller("done"), self.loop._directory, self.todo_id, result)
        return _public(done.todo)

    def handoff(self, summary: str, next_step: str, *, to: str | None = None) -> Todo:
        """Stop, for a fresh run of this agent or of `to` to go on."""
        caller, directory = self._caller("handoff"), self.loop._directory
        return _public(claiming.hand_off(caller, directory, self.todo_id, summary, next_step, to))

    def block(
        self, *, on: Sequence[str] = (), owner: str | None = None, action: str | None = None
    ) -> Todo:
        """Wait for other todos, or for `owner` (`agent:A`, `user:U` or `board`) to do `action`."""
        with self._write("block") as tx:
            route = blocking.parse_route(tx, owner, action)
            return _public(handoffs.block(tx, self.todo_id, _several(on), route))

    def ask(self, question: str, *, scope: str | None = None, options: Sequence[str] = ()) -> Todo:
        """Open a gate, and wait for a person to answer it. Approval grants `scope`.

        Without a scope they may answer in words, or choose one of `options`.
        If they have approved it already, the todo stays held, and its status `in_progress`.
        """
        with self._write("gate open") as tx:
            return _public(handoffs.ask_and_wait(tx, self.todo_id, question, scope, options))

    def wait(self, duration: timedelta | str) -> Todo:
        """Arm a monitor: `should_run` offers the todo again after this long."""
        caller = self._caller("monitor arm")
        return _public(waiting.arm(caller, self.todo_id, _duration(duration), polling.Bounds()))

    def release(self, *, keep_owner: bool = False) -> Todo:
        """Give the todo back unfinished, for any agent to take."""
        caller, directory = self._caller("release"), self.loop._directory
        return _public(claiming.release(caller, directory, self.todo_id, keep_owner))

    def _caller(self, command: str) -> Caller:
        return self.loop._caller(command, self.run_id)

    def _write(self, command: str) -> AbstractContextManager[Transaction]:
        return self._caller(command).transaction()


def _public(todo: records.Todo) -> Todo:
    """A copy, so that the kernel's record is free to change."""
    values = {field.name: getattr(todo, field.name) for field in fields(Todo)}
    values["status"] = todo.status.value
    return Todo(**values)


def _duration(value: timedelta | str) -> timedelta:
    """Both spellings get the same bounds."""
    return parse_duration(format_duration(value) if isinstance(value, timedelta) else str(value))


def _several(values: Sequence[str]) -> list[str]:
    """To a type checker a string is a sequence of strings, but nobody means its letters."""
    return [values] if isinstance(values, str) else list(values)
