"""How a todo ends, what follows from that in the same commit, and reopening it."""

from loopx.kernel.model import limits
from loopx.kernel.model.errors import Conflict, NeedsPerson
from loopx.kernel.model.records import (
    Delivery,
    Monitor,
    Note,
    NoteKind,
    PullState,
    Stage,
    Status,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.schema import AFTER_TODO
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.team import agents, allowances, goals, managers
from loopx.kernel.todos import authority, blocking, creation, deferrals, gates, statuses, thread


def cancel(tx: Transaction, todo_id: str, reason: str = "") -> Todo:
    todo = tx.require(Todo, todo_id)
    if todo.status is Status.CANCELLED:
        return todo
    if todo.is_gate and not tx.actor.is_person:
        raise NeedsPerson("only a person may close a gate", "loopx gate list")
    refuse_gate(todo)
    authority.require_may_change(tx, todo)
    runs.refuse_status_only(tx, "cancel a todo")
    if not tx.actor.is_person:
        runs.require_not_held_by_other(tx, todo)
    if managers.is_asked(tx, todo):
        tx.actor.require_person("give up on a todo that is stuck")
    if todo.route:
        blocking.require_may_lift(tx, todo.route)
    is_asked_about = any(gate.is_open for gate in tx.todos(todo.gates))
    if is_asked_about and tx.actor.label not in (todo.created_by, todo.owner):
        tx.actor.require_person("cancel someone else's todo while a gate asks about it")
    return close(tx, replace(todo, reason=limits.text(reason, "the reason")), Status.CANCELLED)


def refuse_gate(todo: Todo) -> None:
    if todo.is_gate:
        raise Conflict(
            f"{todo.todo_id} is a gate, which only a decision closes",
            f"loopx gate approve {todo.todo_id}, or reject it with a --reason",
            "task_class",
        )


def close(tx: Transaction, todo: Todo, status: Status) -> Todo:
    """Move a todo to done or cancelled, and free whatever that frees."""
    settling = todo.finalize_pending and status is Status.DONE
    todo = statuses.move(
        tx, replace(todo, resume_when=None, finalize_pending=settling, unwanted=False), status
    )
    todo = gates.leave_open_gates(tx, runs.release_locks(tx, todo, f"{todo.todo_id} is {status}"))
    wakes.drop(tx, todo)
    if status is Status.DONE:
        allowances.credit(tx, todo)
    free_dependants(tx, todo)
    parent = tx.get(Todo, todo.parent_id)
    if parent and parent.is_open and not has_open_children(tx, parent):
        wakes.wake_owner(tx, parent, WakeReason.CHILDREN_COMPLETED)
    return todo


def drop_if_unwanted(tx: Transaction, todo: Todo) -> Todo:
    if todo.unwanted and todo.is_open and not (runs.holder(tx, todo) or todo.awaits_a_person):
        return close(tx, replace(todo, withdrawn=True), Status.CANCELLED)
    return todo


def free_dependants(tx: Transaction, todo: Todo) -> None:
    if todo.unblocks_dependants:
        deferrals.meet(tx, AFTER_TODO + todo.todo_id)
        for dependant in _dependants_that_care(tx, todo):
            asked = gates.reconcile(tx, dependant) if dependant.is_public else dependant
            blocking.resume_if_clear(tx, asked, WakeReason.BLOCKERS_RESOLVED)


def _dependants_that_care(state: State, todo: Todo) -> list[Todo]:
    """The others have no status to change and no owner to wake: the index alone frees them."""
    return state.find(
        Todo,
        "key IN (SELECT key FROM todos_awaits WHERE value = ?) "
        "AND (status = 'blocked' OR claimed_by IS NOT NULL)",
        todo.todo_id,
    )


def has_open_children(state: State, todo: Todo) -> bool:
    return bool(state.value("SELECT 1 FROM todos WHERE open_child_of = ? LIMIT 1", todo.todo_id))


def reopen(tx: Transaction, todo_id: str, reason: str = "") -> Todo:
    tx.actor.require_person("reopen a todo")
    todo = tx.require(Todo, todo_id)
    if not todo.is_work and not todo.is_open:
        raise Conflict(
            f"{todo_id} is a {todo.task_class}: add a new one instead", code="task_class"
        )
    if todo.is_open:
        return todo
    if todo.undoes:
        raise Conflict(
            f"{todo_id} is a revert", f"loopx undo {todo.undoes} --reason TEXT", "task_class"
        )
    goals.require_open(tx, todo.goal_id)
    if revert := tx.first(Todo, "open_undo = ?", todo_id):
        detail = f"{todo_id} opens again once its revert, {revert.todo_id}, has landed"
        raise Conflict(detail, f"loopx why {revert.todo_id}", "status")
    note = thread.draft(tx, todo, NoteKind.REOPENING, limits.text(reason, "the reason"))
    return start_again(tx, todo, note, Stage.RETURNED)


def start_again(tx: Transaction, todo: Todo, why: Note, stage: Stage) -> Todo:
    """Back to `todo`. An approval was for one time, so it is asked for again."""
    if why.text:
        thread.post(tx, why)
    if monitor := tx.get(Monitor, todo.todo_id):
        tx.remove(monitor)
    last = todo.delivery
    fresh = replace(
        todo.with_retries_reset(),
        claimed_by=agents.if_active(tx, todo.claimed_by),
        gates=(),
        approved=(),
        approvals=(),
        review_rounds=None,
        finalize_pending=False,
        evidence="",
        no_followup="",
        reason="",
        withdrawn=False,
        overstepped="",
        pull=todo.pull if todo.pull and todo.pull.state is PullState.OPEN else None,
        delivery=last
        and Delivery(stage, last.target, last.commit, last.base, landed_commit=last.landed_commit),
    )
    return creation.insert(tx, statuses.move(tx, fresh, Status.TODO))
