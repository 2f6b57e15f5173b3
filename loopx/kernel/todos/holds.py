"""Holds: a person pauses a subtree, children added later included, without touching statuses."""

from collections.abc import Sequence

from loopx.kernel.model import limits
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Hold, Todo, replace
from loopx.kernel.model.schema import at_or_above, at_or_below
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.todos import statuses


def place(tx: Transaction, todo_id: str, reason: str) -> Hold:
    tx.actor.require_person("place a hold")
    statuses.require_open(tx.require(Todo, todo_id))
    return tx.put(Hold(todo_id, limits.title(reason, "the reason"), tx.actor.label))


def lift(tx: Transaction, todo_id: str) -> Todo:
    tx.actor.require_person("lift a hold")
    todo, hold = tx.require(Todo, todo_id), tx.get(Hold, todo_id)
    if hold and not hold.lifted_at:
        tx.put(replace(hold, lifted_at=tx.now))
    elif reason := obstacle(tx, todo):
        raise reason.error(f"{todo_id} has no hold of its own")
    return todo


def covering(state: State, todo: Todo) -> list[Hold]:
    """The holds on a todo and its parents, lifted ones too."""
    if not state.value("SELECT 1 FROM holds LIMIT 1"):
        return []
    return state.find(Hold, f"key IN ({at_or_above('?')})", todo.todo_id)


def obstacle(state: State, todo: Todo) -> Reason | None:
    for hold in covering(state, todo):
        if not hold.lifted_at:
            whose = "" if hold.todo_id == todo.todo_id else f" with {hold.todo_id}"
            summary, hint = f"on hold{whose}, by {hold.placed_by}", f"loopx unhold {hold.todo_id}"
            return Reason("hold", f"{summary}: {hold.reason}", hint, summary=summary)
    return None


def cover_all(state: State, todos: Sequence[Todo]) -> bool:
    return bool(todos) and all(obstacle(state, todo) for todo in todos)


def members(state: State, todo_id: str) -> list[str]:
    """The open todos that a hold here covers."""
    rows = state.select(
        f"SELECT key FROM queue WHERE key IN ({at_or_below('?')}) AND queue_state <> 'finished' "
        "ORDER BY +seq",
        todo_id,
    )
    return [key for (key,) in rows]
