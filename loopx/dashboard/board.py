"""The board. The index counts each column and names its first todos; only those are read."""

from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.todos import conditions, human_waits, ready_queue
from loopx.kernel.todos.ready_queue import Partition
from loopx.views import cards
from loopx.views.cards import Card, Phase

_TITLES = {
    Phase.PARKED: "Parked",
    Phase.WAITING: "Waiting",
    Phase.READY: "Ready",
    Phase.RUNNING: "Under way",
    Phase.NEEDS_YOU: "With a person",
    Phase.DONE: "Done",
}
_JOINS = {Phase.WATCHING: Phase.WAITING, Phase.LOST: Phase.RUNNING, Phase.IN_REVIEW: Phase.RUNNING}
_LIKELY = {
    QueueState.PARKED: Phase.PARKED,
    QueueState.QUEUED: Phase.READY,
    **dict.fromkeys((QueueState.RUNNING, QueueState.LOST), Phase.RUNNING),
    **dict.fromkeys((QueueState.REVIEW, QueueState.LANDING), Phase.RUNNING),
    **dict.fromkeys(human_waits.ON_BOARD, Phase.NEEDS_YOU),
}


class Column(NamedTuple):
    phase: Phase
    title: str
    cards: list[Card]
    total: int


def columns(state: State, under: Collection[str] | None, limit: int) -> list[Column]:
    """A todo that is read goes where its card says, and takes its count along."""
    partitions: dict[Phase, list[Partition]] = {phase: [] for phase in _TITLES}
    for partition in ready_queue.partitions(
        state, [s for s in QueueState if s is not QueueState.FINISHED], None, under
    ):
        partitions[_likely(state, partition)].append(partition)
    totals = Counter(
        {phase: sum(partition.size for partition in partitions[phase]) for phase in partitions}
    )
    read = {
        position.todo_id: phase
        for phase in partitions
        for position in islice(ready_queue.in_order(state, partitions[phase]), limit or None)
    }
    due, *params = conditions.due_sql(state)
    resumed = state.select(f"SELECT key, goal_id FROM todos WHERE {due}", *params)
    here = (key for key, goal_id in resumed if under is None or goal_id in under)
    read |= dict.fromkeys(islice(here, limit or None), Phase.WAITING)
    held: dict[Phase, list[Card]] = {phase: [] for phase in _TITLES}
    for key, likely in read.items():
        card = cards.of(state, key)
        phase = _JOINS.get(card.phase, card.phase)
        held[phase].append(card)
        totals[likely] -= 1
        totals[phase] += 1
    held[Phase.DONE], totals[Phase.DONE] = _done(state, under, limit)
    return [Column(p, title, held[p][: limit or None], totals[p]) for p, title in _TITLES.items()]


def _likely(state: State, partition: Partition) -> Phase:
    if partition.queue_state == QueueState.QUEUED and ready_queue.obstacle(state, partition, None):
        return Phase.WAITING
    return _LIKELY.get(QueueState(partition.queue_state), Phase.WAITING)


def _done(state: State, under: Collection[str] | None, limit: int) -> tuple[list[Card], int]:
    """The latest first."""
    goal_ids = list(under or ())
    where = "queue_state = 'finished' AND status = 'done' AND task_class = 'advancement_task'"
    if goal_ids:
        where += f" AND goal_id IN ({placeholders(goal_ids)})"
    total = state.value(f"SELECT coalesce(sum(n), 0) FROM queue_counts WHERE {where}", *goal_ids)
    latest = f"SELECT key FROM queue WHERE {where} ORDER BY since DESC LIMIT {limit or -1}"
    return [cards.of(state, key) for (key,) in state.select(latest, *goal_ids)], total
