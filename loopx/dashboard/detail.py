"""One todo at length: what it asks, its work, why it moves or not, its neighbours and thread."""

from typing import NamedTuple

from loopx.dashboard import actions, activity, asks, work
from loopx.kernel.model.records import Decision, Goal, Hold, Note, NoteKind, Plan
from loopx.kernel.model.state import State
from loopx.kernel.planning import plans
from loopx.kernel.todos import documents
from loopx.views import cards, graph, timeline, why
from loopx.views.cards import Card
from loopx.views.parts import Part


class Detail(NamedTuple):
    card: Card
    version: str
    goal: Goal
    is_held: bool
    """By a hold of its own."""
    asks: list[asks.Ask]
    """Its own or, for a gate that was rejected, those of the todos that this has stopped."""
    work: work.Work
    plan: Note | None
    why: why.Why
    related: dict[str, Part[Card]]
    runs: list[activity.RunSpan]
    thread: list[timeline.Entry]
    entries: int
    """How many the whole thread has."""


def of(state: State, todo_id: str, limit: int) -> Detail:
    card = cards.of(state, todo_id)
    todo, hold = card.todo, state.get(Hold, todo_id)
    is_rejected, has_plan = todo.decision is Decision.REJECTED, state.get(Plan, todo_id)

    parts = state.select("SELECT key FROM todos WHERE parent_id = ?", todo_id)
    is_met = todo.unblocks_dependants and not is_rejected
    behind = [] if is_met else graph.waiting_for(state, todo_id)
    related = {
        "Depends on": graph.blockers(todo),
        "Holds up": behind,
        "Part of": [todo.parent_id] if todo.parent_id else [],
        "Parts": [key for (key,) in parts],
    }
    return Detail(
        card,
        actions.version(state, todo),
        state.require(Goal, todo.goal_id),
        bool(hold and not hold.lifted_at),
        asks.about(state, state.todos(behind[: limit or None]) if is_rejected else [todo]),
        work.of(state, todo),
        documents.get(state, todo_id, NoteKind.DOCUMENT, plans.DOCUMENT) if has_plan else None,
        why.of(state, todo_id),
        {
            name: Part([cards.of(state, key) for key in keys[: limit or None]], len(keys))
            for name, keys in related.items()
            if keys
        },
        [activity.span(state, run) for run in work.runs(state, todo_id, limit)],
        *timeline.entries(state, todo_id, limit),
    )
