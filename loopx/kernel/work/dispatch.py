"""The kernel's side of the heartbeat: starting a run for what should-run names, and ending it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel import processes
from loopx.kernel.delivery import guard
from loopx.kernel.model import limits, settings
from loopx.kernel.model.actors import agent_label
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.records import (
    ActionKind,
    Agent,
    Monitor,
    NoteKind,
    Process,
    Refusal,
    Run,
    RunStatus,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import leases, runs
from loopx.kernel.team import agents, allowances, budgets
from loopx.kernel.todos import blocking, thread
from loopx.kernel.work import claims, run_control
from loopx.kernel.work.should_run import Answer, Decision

_RECOVERY_WAKES = {WakeReason.SUBTREE_STOPPED, WakeReason.MONITOR_EXHAUSTED}
_MISSED_POLLS = 2
_LOOK_BACK = 20


class Outcome(NamedTuple):
    """What a supervisor saw of its run. What became of the todo is not for it to say."""

    status: RunStatus
    summary: str
    answer: str = ""
    """The agent's last words, if its adapter can tell."""
    cost_usd: float | None = None
    tokens: int | None = None
    refusal: Refusal | None = None
    resets_at: datetime | None = None
    interrupted: bool = False
    cancelled_by: str | None = None
    """Who stopped it without waiting for the store."""
    session: str | None = None


def only_agent(state: State) -> str | None:
    """The one agent that the caller's heartbeat serves, or None for all."""
    if state.actor.run:
        raise Refused("a run may not start a heartbeat", code="not_for_agents")
    return state.actor.agent and state.require(Agent, state.actor.agent).name


def start(tx: Transaction, answer: Answer, supervisor: Process) -> Run | None:
    """Queue a run for an answer that this same transaction gave, so no rival can start it too."""
    agent, todo = agents.current(tx), answer.todo
    if todo is None or not answer.should_run or answer.decision is Decision.REPAIR:
        return None
    if answer.decision is Decision.MONITOR and not answer.claims and not _fire(tx, todo):
        return None
    if answer.decision is Decision.ADVANCE and not _count_run(tx, todo):
        return None
    is_woken = answer.decision is Decision.WAKE
    wake = wakes.undelivered(tx, agent.name, todo.todo_id) if is_woken else None
    is_recovery = wake is not None and {*wake.reasons} <= _RECOVERY_WAKES
    run = replace(
        runs.start(tx, agent, None, todo.goal_id),
        status=RunStatus.QUEUED,
        todo_id=todo.todo_id,
        standalone=True,
        status_only=is_recovery and bool(agent.cheap_command or agent.cheap_model),
        reason=",".join(wake.reasons) if wake else answer.decision.value,
        wake_id=wake.wake_id if wake else None,
        supervisor=supervisor,
    )
    tx.attribute_to(tx.put(run).run_id)
    if answer.claims:
        claims.claim(tx, todo.todo_id)
    elif wake:
        wakes.deliver_at_claim(tx, todo)
    allowances.spend(tx, run)
    return tx.require(Run, run.run_id)


def _count_run(tx: Transaction, todo: Todo) -> bool:
    """A model seldom repeats itself word for word, so evidence alone can't end a loop of runs."""
    count = (todo.dispatches or 0) + 1
    if count <= settings.number(tx, "runs_per_todo"):
        tx.put(replace(todo, dispatches=count))
        return True
    with tx.as_kernel():
        reason = f"{count - 1} runs have not finished it"
        blocking.escalate(tx, replace(todo, dispatches=None), ActionKind.ESCALATE, reason)
    return False


def _fire(tx: Transaction, todo: Todo) -> bool:
    """Put a monitor off while its run checks it. If runs don't report, a person is told instead."""
    monitor = tx.require(Monitor, todo.todo_id)
    if (monitor.unreported or 0) < _MISSED_POLLS:
        unreported = (monitor.unreported or 0) + 1
        tx.put(replace(monitor, due_at=tx.now + monitor.cadence, unreported=unreported))
        return True
    tx.put(replace(monitor, due_at=None, exhausted=True, unreported=None))
    with tx.as_kernel():
        reason = f"{_MISSED_POLLS} runs for its monitor reported no poll"
        blocking.escalate(tx, todo, ActionKind.ESCALATE, reason)
    return False


def record_launch(
    tx: Transaction,
    run_id: str,
    process: Process | None,
    supervisor: Process | None,
    worktree: Checkout | None,
    confined: bool = False,
) -> bool:
    """Store who the run is, before it may do anything. False if it is no longer wanted."""
    run = tx.require(Run, run_id)
    if run.ended_at or run.cancelled_by is not None:
        return False
    run = replace(
        run, status=RunStatus.RUNNING, process=process, supervisor=supervisor, confined=confined
    )
    for todo in runs.held(tx, runs.renew(tx, run)):
        if worktree and not todo.checkout_hosts and (lease := leases.of(tx, todo)):
            guard.note_start(tx, _with_worktree(tx, todo), lease, worktree)
    return True


def _with_worktree(tx: Transaction, todo: Todo) -> Todo:
    return tx.put(replace(todo, has_worktree=True, branch_host=processes.host()))


def keep_alive(tx: Transaction, run_id: str, since_output: timedelta | None) -> None:
    """A supervisor's renewal is no sign of life from the agent. Only output is."""
    if not (run := tx.require(Run, run_id)).ended_at:
        output_at = None if since_output is None else tx.now - since_output
        heard = max(filter(None, (run.output_at, output_at)), default=None)
        tx.put(replace(run, expires_at=tx.now + run.ttl, output_at=heard))


def record_outcome(
    tx: Transaction, run_id: str, outcome: Outcome, worktree: Checkout | None
) -> Run:
    """Record how a run ended. Exit 0 is not done: the todo's fate is whatever is stored."""
    run = tx.require(Run, run_id)
    run = replace(run, cancelled_by=run.cancelled_by or outcome.cancelled_by)
    if outcome.status is RunStatus.SUCCEEDED and run.reported_status:
        outcome = outcome._replace(status=run.reported_status)
    if run.cancelled_by is not None:
        outcome = outcome._replace(
            status=RunStatus.CANCELLED, summary=run_control.cancellation_summary(run)
        )
    # What the adapter read from the provider's own stream outranks what the agent said.
    cost = run.cost_usd if outcome.cost_usd is None else outcome.cost_usd
    tokens = run.tokens if outcome.tokens is None else outcome.tokens
    run = tx.put(replace(run, cost_usd=cost, tokens=tokens, session=outcome.session or run.session))
    if not run.ended_at:
        result = run_control.RunResult(outcome.status, outcome.summary[: limits.TITLE_LENGTH])
        run = replace(run, excused=outcome.interrupted)
        run, _ = run_control.end(tx, run, result, worktree, outcome.refusal, outcome.resets_at)
    todo = tx.get(Todo, run.todo_id)
    if worktree and todo and todo.has_worktree and todo.branch_host == processes.host():
        tx.put(replace(todo, branch_commit=worktree.head))
    budgets.warn(tx)
    told = [note.run_id for note in thread.newest(tx, run.todo_id or "", NoteKind.SUMMARY, 10)]
    if (todo := tx.get(Todo, run.todo_id)) and run_id not in told:  # it may be a repeated call
        note = thread.draft(tx, todo, NoteKind.SUMMARY, outcome.answer)
        tx.put(replace(note, author=agent_label(run.agent), name=todo.status.value, run_id=run_id))
    return run


def session_to_resume(state: State, run: Run, is_confined: bool) -> str | None:
    """That of the last run on this todo, if it was the same agent's and did the same job.

    After another agent's turn, the old conversation would be about files that have changed.
    """
    earlier = state.find(Run, "todo_id = ?", run.todo_id, order="+seq DESC", limit=_LOOK_BACK)
    for last in earlier:
        if last.run_id != run.run_id and not last.wake_id and not last.is_free:
            is_same = (last.agent, last.confined) == (run.agent, is_confined) and not run.wake_id
            return last.session if is_same else None
    return None


def report_unusable_directory(
    tx: Transaction, run_id: str, todo_id: str, action: str | None, has_worktree: bool = False
) -> None:
    """Nothing was started, so nothing is counted. With no `action`, a person has been told."""
    run, todo = tx.require(Run, run_id), tx.require(Todo, todo_id)
    if has_worktree and not todo.has_worktree:
        todo = _with_worktree(tx, todo)
    if run.ended_at:
        return
    allowances.spend(tx, tx.put(replace(run, excused=True, is_free=True)), -1)
    if todo.checkout_run_id == run_id:
        claims.give_back(tx, todo_id, action)
    if not (run := tx.require(Run, run_id)).ended_at:
        runs.end(tx, run, RunStatus.CANCELLED, "it was never started")


def timeout(state: State, agent: Agent) -> timedelta:
    return agent.timeout or settings.duration(state, "run_timeout")
