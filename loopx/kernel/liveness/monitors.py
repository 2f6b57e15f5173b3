"""Monitor todos, the subjects that they list, and which monitors are due."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from loopx.kernel.model import limits, settings
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Monitor, Status, TaskClass, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import modes
from loopx.kernel.todos import authority, blocking, closing, creation, holds, readiness, statuses

STAND_IN = "product:"
"""Starts the key of a monitor that lists products only until some agent takes them up."""


def ensure(tx: Transaction, new: creation.NewTodo, key: str, cadence: timedelta | None) -> Todo:
    """The owner's open monitor with this key in this goal, which is made if there is none."""
    asked = creation.build(tx, new)
    if asked.blocked_by or new.resume_when or new.authority:
        raise BadInput("a monitor has no blockers, condition or permissions")
    for todo in _keyed(tx, asked.goal_id, asked.claimed_by, key):
        monitor = tx.require(Monitor, todo.todo_id)
        if cadence and cadence != monitor.cadence:
            due_at = monitor.due_at and min(monitor.due_at, tx.now + cadence)
            tx.put(replace(monitor, cadence=cadence, due_at=due_at))
        return todo
    cadence = cadence or settings.duration(tx, "monitor_cadence")
    tx.put(Monitor(asked.todo_id, cadence, tx.now + cadence))
    kind = TaskClass.CONTINUOUS_MONITOR
    return tx.put(replace(asked, task_class=kind, proposal_key=key, authority=(), reviewers=()))


def disarm(tx: Transaction, todo: Todo) -> None:
    if monitor := tx.get(Monitor, todo.todo_id):
        tx.put(replace(monitor, due_at=None))


def obstacle_to_attending(state: State, todo: Todo, agent: Agent | None) -> Reason | None:
    """What keeps an agent even from looking at a todo."""
    return modes.obstacle_to_observing(state, todo.goal_id, agent) or holds.obstacle(state, todo)


def obstacle_to_polling(state: State, todo: Todo, agent: Agent | None) -> Reason | None:
    return obstacle_to_attending(state, todo, agent) or readiness.incapable(
        state, todo.required_capabilities, agent
    )


def retire(tx: Transaction, todo_id: str, reason: str = "") -> Todo:
    todo = _changeable(tx, todo_id)
    if not todo.is_open:
        return todo
    if todo.route:
        blocking.require_may_lift(tx, todo.route)
    return _close(tx, todo, limits.text(reason, "the reason"))


def _close(tx: Transaction, todo: Todo, reason: str) -> Todo:
    todo = statuses.move(tx, todo, Status.TODO)  # one that has run out may be blocked
    return closing.close(tx, replace(todo, reason=reason), Status.DONE)


def _changeable(state: State, todo_id: str) -> Todo:
    todo = state.require(Todo, todo_id)
    if not todo.is_monitor:
        raise BadInput(f"{todo_id} is not a monitor", "loopx monitor list")
    authority.require_may_change(state, todo)
    return todo


def due(state: State, agent: str | None = None) -> list[Monitor]:
    """The monitors that are due, of one agent or of all, the longest due first."""
    where, params = ("owner = ?", [agent]) if agent else ("true", [])
    keys = state.select(
        f"SELECT key FROM queue WHERE due_at <= ? AND {where} ORDER BY due_at", state.now, *params
    )
    return [state.require(Monitor, key) for (key,) in keys]


def next_due(state: State, agent: str) -> datetime | None:
    soonest = state.value(
        "SELECT due_at FROM queue WHERE due_at > ? AND +owner = ? ORDER BY due_at LIMIT 1",
        state.now,
        agent,
    )
    return datetime.fromisoformat(soonest) if soonest else None


def watching(state: State, subject: str) -> Todo | None:
    """The one open monitor that lists a subject."""
    about = state.todos_listing("subjects", subject)
    return next((todo for todo in about if todo.is_monitor and todo.is_open), None)


def caring_for(state: State, subject: str) -> Todo | None:
    """The same, unless it only stands in."""
    todo = watching(state, subject)
    return None if not todo or (todo.proposal_key or "").startswith(STAND_IN) else todo


def watch(tx: Transaction, todo: Todo, subjects: Sequence[str]) -> Todo:
    """Move subjects to this monitor from whichever lists them now."""
    new = [subject for subject in subjects if subject not in todo.subjects]
    for subject in new:
        unwatch(tx, subject)
    return tx.put(replace(todo, subjects=(*todo.subjects, *new)))


def unwatch(tx: Transaction, subject: str) -> None:
    """Take a subject off its monitor, which is done once it lists none."""
    if todo := watching(tx, subject):
        rest = tuple(other for other in todo.subjects if other != subject)
        todo = tx.put(replace(todo, subjects=rest))
        if not rest:
            _close(tx, todo, "nothing is left to watch")


def _keyed(state: State, goal_id: str, owner: str | None, key: str) -> list[Todo]:
    """An owner's open monitors with this proposal key."""
    return state.find(
        Todo,
        "proposal_key = ? AND goal_id = ? AND claimed_by = ? AND status IN ('todo', 'blocked') "
        "AND task_class = 'continuous_monitor'",
        key,
        goal_id,
        owner,
    )


def merge_duplicate(tx: Transaction, todo: Todo) -> Todo:
    """After a change of owner: one monitor for each key, so it takes over the owner's own."""
    for twin in _keyed(tx, todo.goal_id, todo.claimed_by, todo.proposal_key or ""):
        if twin.todo_id != todo.todo_id:
            todo = watch(tx, todo, twin.subjects)
            retire(tx, twin.todo_id, f"merged into {todo.todo_id}")
    return todo
