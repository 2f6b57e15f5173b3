"""Which goals, todos and blockers a graph shows. Nothing here recurses: chains have no limit."""

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from loopx.kernel.model.records import Decision, Goal, Status, Todo
from loopx.kernel.model.schema import QueueState, at_or_above, at_or_below
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.kernel.todos import conditions, readiness, ready_queue
from loopx.views import cards, serializers
from loopx.views.cards import Card
from loopx.views.listings import in_goals

_ACTIVE_STATES = (
    QueueState.RUNNING,
    QueueState.LOST,
    QueueState.GATE,
    QueueState.REVIEW,
    QueueState.PERSON_REVIEW,
    QueueState.BLOCKED_ON_AGENT,
    QueueState.BLOCKED_ON_PERSON,
)
_IDLE_STATES = [
    queue_state
    for queue_state in QueueState
    if queue_state not in (*_ACTIVE_STATES, QueueState.PARKED, QueueState.FINISHED)
]
_NEIGHBOURS = 12
"""How many todos one may bring along, so that a hub doesn't take all the room."""

Edges = Callable[[str], Iterable[str]]


class Link(NamedTuple):
    todo_id: str
    on: str
    met: bool


class Graph(NamedTuple):
    goals: list[tuple[Goal, int]]
    """Each with its depth, and followed by those below it."""
    cards: dict[str, Card]
    """By id, blockers first."""
    awaited: dict[str, list[str]]
    """What still holds each todo up, whether that is shown or not."""
    left_out: int
    goals_left_out: int = 0
    centre: str | None = None

    @property
    def links(self) -> list[Link]:
        return [
            Link(key, on, on not in self.awaited[key] and _lets_through(self.cards[on].todo))
            for key, card in self.cards.items()
            for on in blockers(card.todo)
            if on in self.cards
        ]

    def unseen(self, todo_id: str) -> int:
        """How many of the todos that hold this one up aren't shown."""
        return sum(key not in self.cards for key in self.awaited[todo_id])

    def fields(self) -> serializers.Shape:
        return {
            "goals": [serializers.goal(goal) for goal, _ in self.goals],
            "todos": [serializers.listed(c.todo) | {"phase": c.phase} for c in self.cards.values()],
            "links": [link._asdict() for link in self.links],
            "total": len(self.cards) + self.left_out,
            "goals_total": len(self.goals) + self.goals_left_out,
        }


def whole(state: State, goal_id: str | None, finished: bool, limit: int) -> Graph:
    """What runs or asks first, then the rest by priority, each with the todos next to it."""
    every = state.find(Goal)
    under = {goal.key for goal in every} if goal_id is None else set(goals.subtree(state, goal_id))
    near = _neighbours(state)

    def wanted(key: str) -> Iterator[str]:
        return (t.key for t in state.todos(near(key)) if t.goal_id in under and t.is_open)

    groups = (
        _ACTIVE_STATES,
        _IDLE_STATES,
        [QueueState.PARKED],
        [QueueState.FINISHED] if finished else [],
    )
    partitions = [ready_queue.partitions(state, stands, None, under) for stands in groups]
    seeds = (place.todo_id for group in partitions for place in ready_queue.in_order(state, group))
    total = sum(partition.size for group in partitions for partition in group)
    keys = _gathered(seeds, wanted, limit) if 0 < limit < total else list(seeds)
    # What is cancelled, or in another goal, explains why the work waits.
    beyond = dict.fromkeys(
        other.key
        for key in keys
        for other in state.todos(_holding_up(state, key))
        if other.goal_id not in under or (other.status is Status.CANCELLED and not finished)
    )
    listed = [g.key for g in every if g.key in under and (finished or not g.closed_at)]
    return _graph(state, [*keys, *beyond][: limit or None], total + len(beyond), listed, limit)


def around(state: State, todo_id: str, finished: bool, limit: int) -> Graph:
    """All that a todo waits for, all that waits for it, its parents and its children."""
    state.require(Todo, todo_id)
    former = defaultdict(list)
    if finished:  # the index forgets what a finished todo waited for
        for todo in state.find(Todo, "status IN ('done', 'cancelled')"):
            for blocker in blockers(todo):
                former[blocker].append(todo.key)

    def before(key: str) -> list[str]:
        return blockers(state.require(Todo, key)) if finished else _holding_up(state, key)

    def after(key: str) -> list[str]:
        return [*waiting_for(state, key), *former.get(key, ())]

    def kin(ids: str) -> list[str]:
        sql = f"SELECT id FROM ({ids}) CROSS JOIN queue ON key = id WHERE ? OR +queue_state <> ?"
        return [key for (key,) in state.select(sql, todo_id, finished, QueueState.FINISHED)]

    ways = [
        _walk(todo_id, before),
        _walk(todo_id, after),
        kin(at_or_above("?")),
        kin(at_or_below("?")),
    ]
    ranked = sorted((rank, n, key) for n, way in enumerate(ways) for rank, key in enumerate(way))
    keys = list(dict.fromkeys(key for *_, key in ranked))
    return _graph(state, keys[: limit or None], len(keys))._replace(centre=todo_id)


def dependencies(state: State, goal_id: str | None, limit: int) -> Graph:
    """The open todos that have blockers, which alone are counted, and those blockers."""
    under = goals.under(state, goal_id)
    here, *goal_ids = in_goals(under, "q.goal_id")
    blocked = "FROM (SELECT DISTINCT key FROM todos_awaits) a CROSS JOIN queue q ON q.key = a.key"
    blocked += f" WHERE {here}"
    first = state.select(
        f"SELECT q.key {blocked} ORDER BY priority, created_at, seq LIMIT {limit}", *goal_ids
    )
    near = _neighbours(state)
    lively = islice(
        ready_queue.in_order(state, ready_queue.partitions(state, _ACTIVE_STATES, None, under)),
        limit,
    )
    seeds = chain((p.todo_id for p in lively if near(p.todo_id)), (key for (key,) in first))
    graph = _graph(state, _gathered(seeds, near, limit), 0)
    shown = sum(
        todo.is_open and bool(blockers(todo)) and (not under or todo.goal_id in under)
        for todo, *_ in graph.cards.values()
    )
    return graph._replace(left_out=state.value(f"SELECT count(*) {blocked}", *goal_ids) - shown)


def blockers(todo: Todo) -> list[str]:
    after = conditions.awaited_todo(todo.resume_when)
    return list(dict.fromkeys(filter(None, (*todo.blocked_by, *todo.gates, after))))


def _holding_up(state: State, key: str) -> list[str]:
    return [blocker for blocker, _ in readiness.awaited(state, key)]


def waiting_for(state: State, key: str, limit: int = -1) -> list[str]:
    """The open todos that this todo or gate holds up directly."""
    sql = "SELECT key FROM todos_awaits WHERE value = ? LIMIT ?"
    return [waiter for (waiter,) in state.select(sql, key, limit)]


def _neighbours(state: State) -> Callable[[str], list[str]]:
    def near(key: str) -> list[str]:
        todo = state.require(Todo, key)
        settled = blockers(todo) if todo.is_open else []
        before = list(dict.fromkeys([*_holding_up(state, key), *settled]))[:_NEIGHBOURS]
        return [*before, *waiting_for(state, key, _NEIGHBOURS)]

    return near


def _walk(start: str, edges: Edges) -> Iterator[str]:
    """All that can be reached, the nearest first."""
    seen, pending = {start}, deque([start])
    while pending:
        yield (key := pending.popleft())
        for other in edges(key):
            if other not in seen:
                seen.add(other)
                pending.append(other)


def _gathered(seeds: Iterable[str], edges: Edges, limit: int) -> list[str]:
    keys: dict[str, None] = {}
    for seed in seeds:
        keys.update(dict.fromkeys(islice(_walk(seed, edges), _NEIGHBOURS)))
        if len(keys) >= limit:
            break
    return list(keys)[:limit]


def _graph(
    state: State, keys: list[str], total: int, goal_ids: Collection[str] = (), limit: int = 0
) -> Graph:
    shown = {key: cards.of(state, key) for key in _blockers_first(state, keys)}
    used = (card.todo.goal_id for card in shown.values())
    tree = _goal_tree(state, [*used, *islice(goal_ids, limit or None)])
    return Graph(
        tree,
        shown,
        {key: _holding_up(state, key) for key in shown},
        total - len(shown),
        len(set(goal_ids) - {goal.key for goal, _ in tree}),
    )


def _blockers_first(state: State, keys: list[str]) -> Iterator[str]:
    unvisited = set(keys)
    path = [("", iter(keys))]
    while path:
        key = next((key for key in path[-1][1] if key in unvisited), None)
        if key is not None:
            unvisited.remove(key)
            path.append((key, iter(blockers(state.require(Todo, key)))))
        elif finished := path.pop()[0]:
            yield finished


def _goal_tree(state: State, goal_ids: Iterable[str]) -> list[tuple[Goal, int]]:
    wanted: set[str | None] = set(goal_ids)
    children = defaultdict(list)
    for goal in reversed(state.find(Goal)):  # children come after their parents
        if goal.key in wanted:
            wanted.add(goal.parent_id)
            children[goal.parent_id].append(goal)
    tree, pending = [], [(goal, 0) for goal in children[None]]
    while pending:
        goal, depth = pending.pop()
        tree.append((goal, depth))
        pending += [(child, depth + 1) for child in children[goal.key]]
    return tree


def _lets_through(todo: Todo) -> bool:
    return not todo.is_open and todo.decision is not Decision.REJECTED
