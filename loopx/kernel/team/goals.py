"""Goals: a tree whose roots are missions."""

import re

from loopx.kernel.model import graphs, limits
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.records import Budget, Goal, Grant, Routine, replace
from loopx.kernel.model.state import State, Transaction, placeholders

_SLUG_LENGTH = 24


def add(
    tx: Transaction,
    title: str,
    goal_id: str | None = None,
    parent_id: str | None = None,
    description: str = "",
) -> Goal:
    limits.title(title)
    limits.text(description, "the description")
    if parent_id is None:
        tx.actor.refuse_agent("add a root goal")
    if goal_id is None:
        for goal in open_goals(tx):
            if (goal.title, goal.parent_id) == (title, parent_id):
                return goal
    elif first := tx.get(Goal, limits.identifier(goal_id, "the goal's id")):
        if (first.title, first.parent_id, first.description) != (title, parent_id, description):
            raise Conflict(
                f"goal {goal_id} exists with other content",
                f"loopx goal show {goal_id}",
                "id_taken",
            )
        return first
    if parent_id is not None:
        graphs.check_depth(len(chain(tx, require_open(tx, parent_id).goal_id)))
    return tx.put(
        Goal(goal_id or _name(tx, title), title, tx.now, description, parent_id, tx.actor.label)
    )


def _name(tx: Transaction, title: str) -> str:
    """An id made from the title, since people type it often."""
    slug = "-".join(re.findall(r"[a-z0-9]+", title.lower()))
    if len(slug) > _SLUG_LENGTH:
        slug = slug[: _SLUG_LENGTH + 1].rpartition("-")[0]
    usable = slug and title.isascii() and not tx.get(Goal, slug)
    return slug if usable else tx.new_id(Goal, "g")


def close(tx: Transaction, goal_id: str, outcome: str | None = None) -> Goal:
    goal = tx.require(Goal, goal_id)
    if goal.parent_id is None:
        tx.actor.refuse_agent("close a root goal")
    if goal.closed_at:
        return goal
    if child := tx.first(Goal, "parent_id = ? AND closed_at IS NULL", goal_id):
        raise Conflict(
            f"goal {goal_id} has the open sub-goal {child.goal_id}",
            f"loopx goal close {child.goal_id}",
            "goal_not_empty",
        )
    counts = todo_counts(tx, subtree(tx, goal_id))
    done, cancelled = counts.pop("done", 0), counts.pop("cancelled", 0)
    if counts:
        raise Conflict(
            f"goal {goal_id} still has open todos: {sum(counts.values())}",
            f"loopx todo list --goal {goal_id}",
            "goal_not_empty",
        )
    outcome = f"{done} done, {cancelled} cancelled" if outcome is None else outcome
    return tx.put(replace(goal, closed_at=tx.now, outcome=limits.statement(outcome, "the outcome")))


def reopen(tx: Transaction, goal_id: str) -> Goal:
    tx.actor.require_person("reopen a goal")
    for goal in chain(tx, goal_id):
        tx.put(replace(goal, closed_at=None, outcome=""))
    return tx.require(Goal, goal_id)


def remove(tx: Transaction, goal_id: str) -> Goal:
    tx.actor.refuse_agent("remove a goal")
    goal = tx.require(Goal, goal_id)
    if todo_counts(tx, [goal_id]) or tx.first(Goal, "parent_id = ?", goal_id):
        raise Conflict(
            f"goal {goal_id} has todos or sub-goals",
            f"loopx goal close {goal_id}",
            "goal_not_empty",
        )
    if any(routine.template.goal_id == goal_id for routine in tx.find(Routine)):
        raise Conflict(f"goal {goal_id} has a routine", "loopx routine list", "goal_not_empty")
    budgets = [budget for budget in tx.find(Budget) if budget.goal_id == goal_id]
    for bound in [*tx.find(Grant, "goal_id = ?", goal_id), *budgets]:
        tx.remove(bound)
    tx.remove(goal)
    return goal


def open_goals(state: State, limit: int | None = None) -> list[Goal]:
    return state.find(Goal, "closed_at IS NULL", limit=limit)


def require_open(state: State, goal_id: str) -> Goal:
    goal = state.require(Goal, goal_id)
    if goal.closed_at:
        raise Conflict(f"goal {goal_id} is closed", f"loopx goal reopen {goal_id}", "goal_closed")
    return goal


def only_open(state: State) -> Goal:
    match open_goals(state, limit=2):
        case [goal]:
            return goal
        case []:
            raise BadInput("a todo needs a goal, and none is open", "loopx goal add TITLE")
    raise BadInput("several goals are open, so name one with --goal", "loopx goal list")


def chain(state: State, goal_id: str) -> list[Goal]:
    """The goal, then its parents up to the mission."""
    goals = [state.require(Goal, goal_id)]
    while parent := state.get(Goal, goals[-1].parent_id):
        goals.append(parent)
    return goals


def subtree(state: State, goal_id: str) -> list[str]:
    """The ids of the goal and of every goal below it."""
    below = state.select(
        "WITH RECURSIVE below (key) AS (SELECT ? UNION ALL "
        "SELECT g.key FROM goals g JOIN below ON g.parent_id = below.key) SELECT key FROM below",
        state.require(Goal, goal_id).goal_id,
    )
    return [key for (key,) in below]


def under(state: State, goal_id: str | None) -> set[str] | None:
    """The goals that a `--goal` filter lets through. None, with no filter, stands for all."""
    return None if goal_id is None else set(subtree(state, goal_id))


def todo_counts(state: State, goal_ids: list[str]) -> dict[str, int]:
    return dict(
        state.select(
            f"SELECT status, sum(n) FROM queue_counts WHERE goal_id IN ({placeholders(goal_ids)}) "
            "GROUP BY status",
            *goal_ids,
        )
    )
