"""Ways for a run to stop before the work is done, leaving its next step in the open."""

from collections.abc import Sequence

from loopx.kernel.liveness import retries
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import NoteKind, Route, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import evidence, runs
from loopx.kernel.team import agents
from loopx.kernel.todos import blocking, dependencies, gates, readiness, thread

_REMEMBERED = 5
"""The last handoffs that a new one has to differ from, so that taking turns is no news."""


def hand_off(
    tx: Transaction,
    todo_id: str | None,
    summary: str,
    next_step: str,
    to: str | None = None,
    checkout: Checkout | None = None,
) -> Todo:
    """Let the todo go, still in progress, for a fresh run of this agent or of another."""
    call = ("handoff", summary, next_step, to)
    if todo := runs.replayed(tx, todo_id, *call):
        return todo
    todo = runs.require_holding(tx, todo_id)
    todo = evidence.record_new_commit(tx, todo, checkout)
    said = limits.statement(summary, "the summary"), limits.statement(next_step, "the next step")
    earlier = thread.newest(tx, todo.todo_id, NoteKind.HANDOFF, _REMEMBERED)
    if said not in [(note.text, note.next_step) for note in earlier]:
        todo = evidence.record(tx, todo.todo_id)
    thread.post(tx, replace(thread.draft(tx, todo, NoteKind.HANDOFF, summary), next_step=next_step))
    if to is not None and to != todo.claimed_by:
        heir = agents.require_active(tx, to)
        unfit = readiness.incapable(tx, todo.required_capabilities, heir)
        if repositories.of(tx, todo):
            unfit = unfit or readiness.as_reviewer(todo.reviewers, heir, todo.todo_id)
        refuse(unfit, f"{todo.todo_id} can't go")
        wakes.drop(tx, todo)
        todo = replace(todo, claimed_by=to)
        wakes.wake_owner(tx, todo, WakeReason.HANDED_OFF)
    todo = runs.release_locks(tx, replace(todo, moved_at=tx.now), f"handed off {todo.todo_id}")
    runs.record_call(tx, todo, *call)
    retries.count_idle_release(tx, todo)
    return tx.require(Todo, todo.todo_id)


def unblock(tx: Transaction, todo_id: str, comment: str | None = None) -> Todo:
    """Agents that block and unblock a todo between them, to no effect, are letting it go."""
    was_asked = tx.require(Todo, todo_id).route is not None
    todo = blocking.unblock(tx, todo_id)
    if was_asked and tx.actor.is_agent and todo.status is Status.TODO:
        retries.count_idle_release(tx, todo)
    if comment is not None:
        thread.comment(tx, todo_id, comment, once=True)
    return tx.require(Todo, todo_id)


def block(tx: Transaction, todo_id: str, on: Sequence[str], route: Route | None) -> Todo:
    """Wait for blockers or a named owner or, with neither, for an open gate or a proposed plan."""
    call = ("block", list(on), route)
    if todo := runs.replayed(tx, todo_id, *call):
        return todo
    if tx.actor.run:
        runs.current(tx)
    todo = tx.require(Todo, todo_id)
    if not tx.actor.is_person:
        runs.require_not_held_by_other(tx, todo)
    todo = dependencies.depend(tx, todo_id, on)
    if todo.status is Status.BACKLOG:
        raise Conflict(f"{todo_id} is in the backlog", f"loopx todo unpark {todo_id}", "status")
    if not (route or on or todo.route):
        route = blocking.waiting_route(tx, todo)
    todo = blocking.request_block(tx, todo, route)
    runs.record_call(tx, todo, *call)
    return todo


def ask_and_wait(
    tx: Transaction, todo_id: str, question: str, scope: str | None, options: Sequence[str] = ()
) -> Todo:
    """Open a gate and let the todo go. If that has been approved already, the run keeps it."""
    if gates.open_gate(tx, question, [todo_id], scope, options).is_open:
        block(tx, todo_id, (), None)
    return tx.require(Todo, todo_id)
