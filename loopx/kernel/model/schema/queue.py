"""The index's view of where each todo stands, which it keeps current as other rows change."""

from enum import StrEnum, auto

from loopx.kernel.model.schema.todos import BlockerWeight, at_or_above, at_or_below
from loopx_state import Column, Follow, View


class QueueState(StrEnum):
    """Where a todo stands, whoever asks and whenever. It narrows searches; readiness decides."""

    FINISHED = auto()
    GATE = auto()
    MONITOR = auto()
    SPENT = auto()
    """A monitor that has run out, and waits for its owner to say what now."""
    ARMED = auto()
    """Work that was let go until its monitor is due."""
    LOST = auto()
    FINALIZING = auto()
    HELD = auto()
    RUNNING = auto()
    REVIEW = auto()
    """An agent is to review it."""
    PERSON_REVIEW = auto()
    LANDING = auto()
    """It waits for the merge queue, to be checked or landed."""
    DEAD_END = auto()
    """It waits for something that was cancelled."""
    BEHIND_PARKED = auto()
    PARKED = auto()
    DEFERRED = auto()
    BLOCKED_ON_PERSON = auto()
    BLOCKED_ON_AGENT = auto()
    FOR_PERSON = auto()
    """A person owns it, and could start it."""
    WAITING = auto()
    GATED = auto()
    QUEUED = auto()


PARTITION = ("queue_state", "owner", "goal_id", "needs", "barred", "repository")
"""Todos that agree on these are stopped together by a work mode, a quota, a capability or a
repository.
"""

QUEUE = View(
    "queue",
    source="todos",
    columns=(
        *map(
            Column,
            (*PARTITION, "status", "task_class", "outcome", "scope_key", "due_at", "created_at"),
        ),
        Column("since"),
        Column("priority", type="INTEGER"),
        Column("seq", type="INTEGER"),
        Column("held", type="INTEGER"),
    ),
    select=f"""
        SELECT t.key,
            CASE
                WHEN t.status = 'done' AND t.blocker_weight > 0 THEN 'finalizing'
                WHEN t.status IN ('done', 'cancelled') THEN 'finished'
                WHEN t.task_class = 'user_gate' THEN 'gate'
                WHEN t.checkout_run_id IS NOT NULL THEN 'running'
                WHEN t.held THEN 'held'
                WHEN t.lost_run IS NOT NULL THEN 'lost'
                WHEN t.task_class = 'continuous_monitor' AND t.status = 'todo'
                    THEN CASE WHEN t.due_at IS NULL THEN 'spent' ELSE 'monitor' END
                WHEN t.obstacle = {BlockerWeight.CANCELLED} AND t.assignee_user IS NOT NULL
                    THEN 'for_person'
                WHEN t.obstacle = {BlockerWeight.CANCELLED} THEN 'dead_end'
                WHEN t.blocker_weight = {BlockerWeight.PARKED} THEN 'parked'
                WHEN t.status = 'in_review' AND t.routed_to = 'agent' THEN 'review'
                WHEN t.status = 'in_review' AND t.routed_to = 'person' THEN 'person_review'
                WHEN t.routed_to = 'agent' THEN 'blocked_on_agent'
                WHEN t.routed_to = 'person' THEN 'blocked_on_person'
                WHEN t.obstacle = {BlockerWeight.PARKED} AND t.assignee_user IS NOT NULL
                    THEN 'for_person'
                WHEN t.obstacle = {BlockerWeight.PARKED} THEN 'behind_parked'
                WHEN t.status = 'backlog' THEN 'deferred'
                WHEN t.obstacle = {BlockerWeight.WORK} THEN 'waiting'
                WHEN t.obstacle = {BlockerWeight.GATE} THEN 'gated'
                WHEN t.status = 'in_review' THEN 'landing'
                WHEN t.due_at IS NOT NULL THEN 'armed'
                WHEN t.assignee_user IS NOT NULL THEN 'for_person'
                WHEN t.status = 'blocked' THEN 'waiting'
                ELSE 'queued'
            END,
            t.turn, t.goal_id, t.needs, t.barred, t.repository,
            t.status, t.task_class, t.outcome, t.scope_key, t.due_at, t.created_at,
            CASE WHEN t.freed_at > t.since THEN t.freed_at ELSE t.since END,
            t.priority, t.seq, CAST(t.held AS INTEGER)
        FROM (
            SELECT key, seq, status, task_class, goal_id, turn, needs, scope_key, priority,
            created_at, since, blocker_weight, checkout_run_id, lost_run, assignee_user,
            routed_to, barred, repository, outcome, (
                SELECT max(other.blocker_weight) FROM todos_awaits a
                JOIN todos other ON other.key = a.value WHERE a.key = todos.key
            ) AS obstacle, (
                SELECT max(other.settled_at) FROM todos_awaits a
                JOIN todos other ON other.key = a.value WHERE a.key = todos.key
            ) AS freed_at,
            (SELECT m.due_at FROM monitors m WHERE m.key = todos.key) AS due_at,
            CASE WHEN EXISTS (SELECT 1 FROM holds WHERE active = 1) THEN EXISTS (
                SELECT 1 FROM ({at_or_above("todos.key")}) AS up
                CROSS JOIN holds h WHERE h.key = up.id AND +h.active = 1
            ) ELSE false END AS held
            FROM todos WHERE {{where}}
            LIMIT -1 OFFSET 0  -- or SQLite would work out each subquery again for every use
        ) AS t
    """,
    follows=(
        Follow("todos", "blocker_weight", "SELECT key FROM todos_awaits WHERE value IN ({keys})"),
        Follow("todos", "settled_at", "SELECT key FROM todos_awaits WHERE value IN ({keys})"),
        Follow("todos", "parent_id", at_or_below("{keys}")),
        Follow("holds", "active", at_or_below("{keys}")),
        Follow("monitors", "due_at", "SELECT key FROM todos WHERE key IN ({keys})"),
    ),
    counted=(*PARTITION, "status", "task_class", "outcome"),
    indexes=(
        f"{', '.join(PARTITION)}, priority, created_at, seq, scope_key, since",
        "due_at, owner",
    ),
)
