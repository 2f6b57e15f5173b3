"""Every todo, narrowed by words and filters, a page at a time."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from loopx.dashboard import board, paging
from loopx.dashboard.paging import Page
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Goal, Todo
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.views import cards, search
from loopx.views.cards import Card, Phase
from loopx.views.listings import in_goals
from loopx.views.search import Match
from loopx.views.text import dumps

SHOWS = {
    "open": "Open",
    **{str(phase): title for phase, title in board.TITLES.items()},
    "queue": "In the queue",
    "stranded": "Stuck",
    "cancelled": "Cancelled",
    "gates": "Questions",
    "monitors": "Monitors",
}
_TESTS = {
    "open": "queue_state <> 'finished'",
    "done": board.DONE,
    "queue": "key IN (SELECT key FROM todos WHERE in_flight = 1)",
    "cancelled": "status = 'cancelled'",
    "gates": "task_class = 'user_gate'",
    "monitors": "task_class = 'continuous_monitor'",
}
_ORDER = "queue_state = 'finished', CASE WHEN queue_state = 'finished' THEN since END DESC"


class Wanted(NamedTuple):
    """As the address has it. What is empty lets everything through."""

    q: str = ""
    show: str = ""
    goal: str = ""
    agent: str = ""
    priority: str = ""
    awaits: str = ""
    """A todo or a gate that they wait for."""


class Found(NamedTuple):
    todos: list[tuple[Card, list[Match]]]
    total: int
    goals: list[Goal]
    """Those that hold the words."""
    named: Card | None
    """The todo whose id the words are."""


def wanted(query: Mapping[str, str]) -> Wanted:
    return Wanted(*(query.get(name, "").strip() for name in Wanted._fields))


def find(state: State, wanted: Wanted, page: Page) -> Found:
    """Open todos by priority, and then the latest finished. A search has an order of its own."""
    tests = list(_tests(state, wanted))
    matching = f"FROM queue WHERE {' AND '.join(test for test, *_ in tests)}"
    params = [param for _, *own in tests for param in own]
    if not (phrases := _phrases(wanted.q)):
        keys = state.select(
            f"SELECT key {matching} ORDER BY {_ORDER}, priority, created_at, seq {page.sql}",
            *params,
        )
        total = state.value(f"SELECT count(*) {matching}", *params)
        return Found([(cards.of(state, key), []) for (key,) in keys], total, [], None)
    is_narrowed = wanted.show or wanted.agent or wanted.priority or wanted.awaits
    only = {k for (k,) in state.select(f"SELECT key {matching}", *params)} if is_narrowed else None
    results = search.search(state, phrases, wanted.goal or None, paging.SIZE, page.start, only)
    return Found(
        [(cards.of(state, todo.key), matches) for todo, matches in results.todos],
        results.total,
        [goal for goal, _ in results.goals],
        cards.of(state, wanted.q) if state.get(Todo, wanted.q) else None,
    )


def _phrases(typed: str) -> list[str]:
    """Words, and phrases in double quotes: straight, or as a phone types them."""
    pairs = re.findall(r'["“„]([^"“”]*)["“”]|(\S+)', typed)
    return [phrase for pair in pairs if (phrase := "".join(pair).strip())]


def _tests(state: State, wanted: Wanted) -> Iterator[tuple[str, ...]]:
    """Each is SQL, and then its parameters."""
    under = goals.under(state, wanted.goal or None)
    yield in_goals(under)
    if wanted.agent:
        yield "key IN (SELECT key FROM todos WHERE claimed_by = ?)", wanted.agent
    if wanted.awaits:
        yield "key IN (SELECT key FROM todos_awaits WHERE value = ?)", wanted.awaits
    if wanted.priority:
        yield (f"priority = {limits.priority(paging.number(wanted.priority, 'the priority'))}",)
    if wanted.show in _TESTS:
        yield (_TESTS[wanted.show],)
    elif wanted.show == "stranded":
        keys = [key for some in Liveness(state).stranded(under) for key in some.todo_ids]
        yield "key IN (SELECT value FROM json_each(?))", dumps(keys).decode()
    elif wanted.show in SHOWS:
        todos, *params = board.open_todos(state, under)[Phase(wanted.show)]
        yield f"key IN (SELECT key FROM ({todos}))", *params
    elif wanted.show:
        raise BadInput(f"there is no list {wanted.show[:40]!r}", f"try {', '.join(SHOWS)}")
