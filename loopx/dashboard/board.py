"""The board. The index counts each column and names its first todos; only those are read."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model import settings
from loopx.kernel.model.records import Imported, Todo
from loopx.kernel.model.schema import PARTITION, QueueState
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.todos import human_waits, ready_queue
from loopx.kernel.todos.ready_queue import PartitionKey
from loopx.views import cards, sections
from loopx.views.cards import Card, Phase
from loopx.views.listings import in_goals
from loopx.views.text import dumps
from loopx_state import stamp

TITLES = {
    Phase.PARKED: "Parked",
    Phase.WAITING: "Waiting",
    Phase.READY: "Ready",
    Phase.RUNNING: "Under way",
    Phase.NEEDS_YOU: "With a person",
    Phase.DONE: "Done",
}
DONE = "queue_state = 'finished' AND status = 'done' AND task_class = 'advancement_task'"
"""SQL for the last column."""
_JOINS = {Phase.WATCHING: Phase.WAITING, Phase.LOST: Phase.RUNNING, Phase.IN_REVIEW: Phase.RUNNING}
_LIKELY = {
    QueueState.PARKED: Phase.PARKED,
    QueueState.QUEUED: Phase.READY,
    **dict.fromkeys((QueueState.RUNNING, QueueState.LOST), Phase.RUNNING),
    **dict.fromkeys((QueueState.REVIEW, QueueState.LANDING), Phase.RUNNING),
    **dict.fromkeys(human_waits.ON_BOARD, Phase.NEEDS_YOU),
}
_NEVER, _EVER = "", "~"
"""They sort before and after every time."""
_TODO = "SELECT q.key, q.priority, q.created_at, q.seq"
_LISTED = "SELECT value FROM json_each(?)"
_IN_PARTS = f"{_TODO} FROM json_each(?) j CROSS JOIN queue q WHERE " + " AND ".join(
    f"q.{test} json_extract(j.value, '$[{n}]')"
    for n, test in enumerate([*(f"{name} =" for name in PARTITION), "since >", "since <="])
)


class Column(NamedTuple):
    phase: Phase
    title: str
    cards: list[Card]
    total: int


def columns(state: State, under: Collection[str] | None, limit: int) -> list[Column]:
    """A todo that is read goes where its card says, and takes its count along."""
    held: dict[Phase, list[Card]] = {phase: [] for phase in TITLES}
    totals = Counter[Phase]()
    for likely, (todos, *params) in open_todos(state, under).items():
        first = f"SELECT key FROM ({todos}) ORDER BY priority, created_at, seq LIMIT {limit or -1}"
        totals[likely] += state.value(f"SELECT count(*) FROM ({todos})", *params)
        for (key,) in state.select(first, *params):
            card = cards.of(state, key)
            phase = _JOINS.get(card.phase, card.phase)
            held[phase].append(card)
            totals[likely] -= 1
            totals[phase] += 1
    held[Phase.DONE], totals[Phase.DONE] = _done(state, under, limit)
    return [Column(p, title, held[p][: limit or None], totals[p]) for p, title in TITLES.items()]


def open_todos(state: State, under: Collection[str] | None) -> dict[Phase, tuple[str, ...]]:
    """SQL for each column's todos, as far as the index can tell, and then its parameters."""
    resumed = dumps(sections.resumed(state, under)).decode()
    parts: dict[Phase, list[list[str]]] = {phase: [] for phase in TITLES if phase != Phase.DONE}
    for phase, partition, after, until in _parts(state, under):
        parts[phase].append([*partition, after, until])
    sql = {
        Phase.READY: f"{_IN_PARTS} UNION ALL {_TODO} FROM queue q WHERE q.key IN ({_LISTED})",
        Phase.WAITING: f"{_IN_PARTS} AND q.key NOT IN ({_LISTED})",
    }
    return {
        phase: (sql[phase], listed, resumed) if phase in sql else (_IN_PARTS, listed)
        for phase in parts
        for listed in [dumps(parts[phase]).decode()]
    }


def _parts(
    state: State, under: Collection[str] | None
) -> Iterator[tuple[Phase, PartitionKey, str, str]]:
    """Partitions, cut at a time where the todos that have waited since before it are stranded."""
    stranded_until = dict(_stranded(state, under))
    unfinished = [s for s in QueueState if s is not QueueState.FINISHED]
    for partition in ready_queue.partitions(state, unfinished, None, under):
        phase = _LIKELY.get(QueueState(partition.queue_state), Phase.WAITING)
        edge = _NEVER
        if phase is Phase.READY:
            is_stopped = ready_queue.obstacle(state, partition, None)
            edge = _EVER if is_stopped else stranded_until.get(partition.key, _NEVER)
        if edge != _NEVER:
            yield Phase.WAITING, partition.key, _NEVER, edge
        if edge != _EVER:
            yield phase, partition.key, edge, _EVER


def _stranded(state: State, under: Collection[str] | None) -> Iterator[tuple[PartitionKey, str]]:
    for some in Liveness(state).stranded(under):
        if some.partition:
            yield some.partition.key, _EVER
        elif some.code == "lapsed":
            key = sections.partition_of(state, next(some.todo_ids))
            yield key, stamp(state.now - settings.duration(state, "lapse_after"))


def finished_when(state: State, todo: Todo) -> str:
    """An import knows when it met a closed item, and not when that was closed."""
    source = state.get(Imported, todo.key)
    if source and source.status is todo.status:
        return "imported"
    return relative(todo.moved_at or todo.created_at, state.now)


def _done(state: State, under: Collection[str] | None, limit: int) -> tuple[list[Card], int]:
    """The latest first."""
    here, *goal_ids = in_goals(under)
    where = f"{DONE} AND {here}"
    total = state.value(f"SELECT coalesce(sum(n), 0) FROM queue_counts WHERE {where}", *goal_ids)
    latest = f"SELECT key FROM queue WHERE {where} ORDER BY since DESC LIMIT {limit or -1}"
    return [cards.of(state, key) for (key,) in state.select(latest, *goal_ids)], total
