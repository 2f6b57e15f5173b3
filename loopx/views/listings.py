"""Todos, listed and one at a time."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    Agent,
    Note,
    NoteKind,
    Run,
    RunStatus,
    Status,
    TaskClass,
    Todo,
)
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.team import goals
from loopx.kernel.todos import conditions, readiness, ready_queue, thread

_COMMENTS = 50


class Filter(NamedTuple):
    goal_id: str | None = None
    statuses: Sequence[Status] = ()
    task_class: TaskClass | None = None


def in_goals(under: Collection[str] | None, column: str = "goal_id") -> tuple[str, ...]:
    """An SQL test for what `goals.under` lets through, and then its parameters."""
    return ("true",) if under is None else (f"{column} IN ({placeholders(under)})", *under)


def todos(state: State, wanted: Filter, limit: int) -> tuple[list[Todo], int]:
    """The first `limit` todos, or with 0 all of them, and how many there are."""
    due, *due_params = conditions.due_sql(state)
    status = f"CASE WHEN key IN (SELECT key FROM todos WHERE {due}) THEN 'todo' ELSE status END"
    here, *params = in_goals(goals.under(state, wanted.goal_id))
    tests = [here]
    if wanted.statuses:
        tests.append(f"{status} IN ({placeholders(wanted.statuses)})")
        params += [*due_params, *wanted.statuses]
    if wanted.task_class:
        tests.append("task_class = ?")
        params.append(wanted.task_class)
    matching = f"FROM queue WHERE {' AND '.join(tests)}"
    keys = state.select(
        f"SELECT key {matching} ORDER BY status IN ('done', 'cancelled'), priority, created_at, seq"
        + (f" LIMIT {limit}" if limit else ""),
        *params,
    )
    found = [conditions.as_of_now(state, state.require(Todo, key)) for (key,) in keys]
    return found, state.value(f"SELECT count(*) {matching}", *params)


def ready(state: State, wanted: Filter, limit: int) -> tuple[list[Todo], int]:
    """What the calling agent could claim now or, with no agent, what some agent could."""
    agent = state.require(Agent, state.actor.agent) if state.actor.agent else None
    under = goals.under(state, wanted.goal_id)
    found = (
        todo
        for todo in ready_queue.Search(state, agent, under)
        if todo.status in (wanted.statuses or Status)
        and wanted.task_class in (None, todo.task_class)
    )
    shown = list(islice(found, limit or None))
    return shown, len(shown) + sum(1 for _ in found)


def monitored(
    state: State, goal_id: str | None, statuses: Sequence[Status], limit: int
) -> tuple[list[Todo], int]:
    """Monitors and armed work: the soonest due first, and retired monitors last."""
    under = goals.under(state, goal_id)
    rows = state.select(
        "SELECT m.key, q.goal_id, q.status FROM monitors m JOIN queue q ON q.key = m.key "
        "WHERE m.due_at IS NOT NULL OR q.task_class = 'continuous_monitor' "
        "ORDER BY q.queue_state = 'finished', m.due_at IS NULL, m.due_at, m.seq"
    )
    keys = [
        key
        for key, goal, status in rows
        if (under is None or goal in under) and (not statuses or status in statuses)
    ]
    return state.todos(keys[: limit or None]), len(keys)


def runs(
    state: State, statuses: Sequence[RunStatus], todo_id: str | None, limit: int
) -> tuple[list[Run], int]:
    """The calling agent's runs, or everyone's, newest first."""
    wanted: dict[str, Sequence[str]] = {
        "status": statuses,
        "agent": [state.require(Agent, state.actor.agent).name] if state.actor.agent else [],
        "todo_id": [state.require(Todo, todo_id).todo_id] if todo_id else [],
    }
    tests = [f"{name} IN ({placeholders(values)})" for name, values in wanted.items() if values]
    where, params = " AND ".join(tests) or "true", [v for values in wanted.values() for v in values]
    found = state.find(Run, where, *params, order="seq DESC", limit=limit)
    return found, state.value(f"SELECT count(*) FROM runs WHERE {where}", *params)


def one(state: State, todo_id: str) -> tuple[Todo, list[Reason], list[Note]]:
    """A todo, why it isn't ready, and its newest comments."""
    todo = conditions.as_of_now(state, state.require(Todo, todo_id))
    reasons = list(readiness.obstacles(state, todo, state.get(Agent, state.actor.agent)))
    return (
        todo,
        reasons,
        thread.newest(state, todo_id, NoteKind.COMMENT, _COMMENTS)[::-1],
    )
