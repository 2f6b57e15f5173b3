"""Quota: a goal's slots in a rolling window. Holding a todo costs one for each started minute."""

from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from loopx.kernel.model import limits, settings
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Goal, Run, replace
from loopx.kernel.model.state import State, Transaction, placeholders
from loopx.kernel.model.times import format_duration
from loopx.kernel.runs import leases, runs
from loopx.kernel.team import goals

SLOT = timedelta(minutes=1)


class Usage(NamedTuple):
    slots: int
    window: timedelta
    used: int
    free_at: datetime | None
    """When a spent quota has room again, if nothing more is spent."""


def set_quota(
    tx: Transaction, goal_id: str, allowance: int | float | None, window: timedelta | None
) -> Goal:
    """`allowance` is slots as an int, a share of the window as a float, or None for no limit."""
    tx.actor.require_person("set a quota")
    goal = tx.require(Goal, goal_id)
    if allowance is None:
        return tx.put(replace(goal, slots=None, window=None))
    window = window or settings.duration(tx, "quota_window")
    if isinstance(allowance, float):
        if not 0 <= allowance <= 1:
            raise BadInput(f"a share is between 0 and 1, not {allowance}")
        allowance = int(round(allowance * (window / SLOT), 6))
    return tx.put(replace(goal, slots=limits.number(allowance, "slots"), window=window))


def usage(state: State, goal: Goal) -> Usage | None:
    if goal.slots is None or goal.window is None:
        return None
    opens = state.now - goal.window
    spent = sorted(
        start + minute * SLOT
        for start, end in _times_held(state, goals.subtree(state, goal.goal_id), opens)
        for minute in range(max(0, (opens - start) // SLOT + 1), max(1, ceil((end - start) / SLOT)))
    )
    full = 0 < goal.slots <= len(spent)
    return Usage(
        goal.slots, goal.window, len(spent), spent[-goal.slots] + goal.window if full else None
    )


def _times_held(
    state: State, goal_ids: list[str], since: datetime
) -> list[tuple[datetime, datetime]]:
    released = state.select(
        "SELECT taken_at, released_at FROM leases "
        f"WHERE released_at > ? AND goal_id IN ({placeholders(goal_ids)})",
        since,
        *goal_ids,
    )
    return [(datetime.fromisoformat(a), datetime.fromisoformat(b)) for a, b in released] + [
        (lease.taken_at, runs.active_until(state, state.require(Run, lease.run_id)))
        for lease in leases.unreleased(state)
        if lease.goal_id in goal_ids
    ]


def obstacle(state: State, goal_id: str) -> Reason | None:
    for goal in goals.chain(state, goal_id):
        if (quota := usage(state, goal)) and quota.used >= quota.slots:
            window = format_duration(quota.window)
            return Reason(
                "quota",
                f"goal {goal.goal_id} has spent its {quota.slots} minutes of work per {window}",
                f"loopx quota show --goal {goal.goal_id}",
                quota.free_at,
            )
    return None
