"""One todo at length: why it is or isn't moving, the todos next to it, and its thread."""

from typing import NamedTuple

from loopx.kernel.model.records import Goal
from loopx.kernel.model.state import State
from loopx.views import cards, graph, timeline, why
from loopx.views.cards import Card

_MAX_RELATED = 12


class Related(NamedTuple):
    cards: list[Card]
    total: int


class Detail(NamedTuple):
    card: Card
    goal: Goal
    why: why.Why
    related: dict[str, Related]
    thread: list[timeline.Entry]
    entries: int
    """How many the whole thread has."""


def of(state: State, todo_id: str, limit: int) -> Detail:
    card = cards.of(state, todo_id)

    def selected(source: str) -> list[str]:
        return [key for (key,) in state.select(f"SELECT key FROM {source} = ?", todo_id)]

    related = {
        "Depends on": graph.blockers(card.todo),
        "Holds up": [] if card.todo.unblocks_dependants else selected("todos_awaits WHERE value"),
        "Part of": [card.todo.parent_id] if card.todo.parent_id else [],
        "Parts": selected("todos WHERE parent_id"),
    }
    return Detail(
        card,
        state.require(Goal, card.todo.goal_id),
        why.of(state, todo_id),
        {
            name: Related([cards.of(state, key) for key in keys[:_MAX_RELATED]], len(keys))
            for name, keys in related.items()
            if keys
        },
        *timeline.entries(state, todo_id, limit),
    )
