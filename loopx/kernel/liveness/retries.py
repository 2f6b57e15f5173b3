"""After a lost run: one retry, then a person. It never completes or guesses.

It is the same whether `recover`, `claim` or `run finish` sets it off.
"""

from loopx.kernel.model import settings
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.records import (
    ActionKind,
    Decomposition,
    Run,
    RunStatus,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import wakes
from loopx.kernel.runs import evidence, runs
from loopx.kernel.team import circuit_breaker
from loopx.kernel.todos import blocking, closing, dependencies, holds, readiness


def recover_run(tx: Transaction, run: Run, checkout: Checkout | None = None) -> list[Step]:
    """Record the end of a lost run, and retry or escalate each todo that it held."""
    if run.ended_at or runs.is_live(tx, run):
        return []
    with tx.as_kernel():
        held = [evidence.record_new_commit(tx, todo, checkout) for todo in runs.held(tx, run)]
        run = runs.record_loss(tx, run)
    ended = Step("run_ended", f"{run.status}: {run.summary}", run_id=run.run_id)
    return [ended, *(step for todo in held for step in retry_or_escalate(tx, todo.todo_id))]


def recover_todo(tx: Transaction, todo: Todo, checkout: Checkout | None = None) -> list[Step]:
    run = tx.get(Run, todo.checkout_run_id)
    return recover_run(tx, run, checkout) if run else retry_or_escalate(tx, todo.todo_id)


def retry_or_escalate(tx: Transaction, todo_id: str) -> list[Step]:
    """Deal with a todo whose run ended without letting it go. A hold puts that off."""
    todo = tx.require(Todo, todo_id)
    if todo.lost_run is None or holds.obstacle(tx, todo):
        return []
    run = tx.require(Run, todo.lost_run)
    with tx.as_kernel():
        todo = closing.drop_if_unwanted(tx, tx.put(replace(todo, lost_run=None)))
        if not todo.is_open:
            return [Step("withdrawn", todo.reason, todo_id)]
        if _block_if_waiting(tx, todo, run.status is RunStatus.SUCCEEDED and not run.excused):
            return [Step("waiting", f"blocked, since run {run.run_id} left it waiting", todo_id)]
        if run.excused:
            return [Step("excused", f"run {run.run_id} is not counted: {run.summary}", todo_id)]
        if run.status_only and run.status is RunStatus.SUCCEEDED:
            return count_idle_release(tx, todo) or [
                Step("handed_back", f"by run {run.key}", todo_id)
            ]
        if run.status is RunStatus.SUCCEEDED:
            circuit_breaker.fail(tx, run)
            cause = f"run {run.run_id} ended without reporting"
            return [_count_loss(tx, todo, cause, ActionKind.ESCALATE)]
        cause = f"run {run.run_id} {run.status.replace('_', ' ')}: {run.summary}"
        return [_count_loss(tx, todo, cause, ActionKind.RETRY)]


def _block_if_waiting(tx: Transaction, todo: Todo, on_purpose: bool) -> bool:
    """A wait is a path, so it becomes a dependency and is no loss."""
    if on_purpose and not tx.first(Decomposition, "in_flight = ?", todo.todo_id):
        children = tx.select(
            "SELECT key FROM todos WHERE open_child_of = ? ORDER BY +seq", todo.key
        )
        todo = _depend(tx, todo, [key for (key,) in children if key not in todo.blocked_by])
    route = blocking.waiting_route(tx, todo) if on_purpose else None
    if not (route or any(readiness.unmet(tx, todo))):
        return False
    blocking.enter(tx, todo, route)
    return True


def _depend(tx: Transaction, todo: Todo, children: list[str]) -> Todo:
    """Wait for the children, but for those that wait for their parent themselves."""
    setters = todo.blockers_set_by | dict.fromkeys(children, todo.owner or "")
    try:
        with tx.attempt():
            waiting = replace(
                todo, blocked_by=(*todo.blocked_by, *children), blockers_set_by=setters
            )
            return dependencies.put_acyclic(tx, waiting) if children else todo
    except Refused:
        for child in children if len(children) > 1 else ():
            todo = _depend(tx, todo, [child])
        return todo


def count_idle_release(tx: Transaction, todo: Todo) -> list[Step]:
    """Letting a todo go again and again with nothing new to show is a loss."""
    if todo.has_news or todo.unwanted:
        return []
    times = (todo.idle_releases or 0) + 1
    if times < settings.number(tx, "idle_releases") or holds.obstacle(tx, todo):
        tx.put(replace(todo, idle_releases=times))
        return []
    with tx.as_kernel():
        cause = f"it was given back {times} times in a row with nothing new"
        return [_count_loss(tx, replace(todo, idle_releases=None), cause, ActionKind.ESCALATE)]


def _count_loss(tx: Transaction, todo: Todo, cause: str, kind: ActionKind) -> Step:
    if not todo.was_lost:
        todo = tx.put(replace(todo, was_lost=True, moved_at=tx.now))
        wakes.wake_owner(tx, todo, WakeReason.CONTINUATION)
        return Step("continuation", f"{cause}; it gets one more try", todo.todo_id)
    return blocking.escalate(tx, todo, kind, f"its second try failed too: {cause}")


def lost_todos(state: State, agent: str | None = None) -> list[Todo]:
    """The todos, of one agent or of all, that the retry rule has yet to deal with."""
    left = state.find(Todo, "lost_run IS NOT NULL")
    found = [todo for run in runs.lost(state, agent) for todo in runs.held(state, run)]
    found += [todo for todo in left if agent in (None, todo.claimed_by)]
    return [todo for todo in found if not holds.obstacle(state, todo)]
