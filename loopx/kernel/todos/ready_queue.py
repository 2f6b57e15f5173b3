"""Finding todos in order, priority then age, without looking at those that can't be wanted."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Todo
from loopx.kernel.model.schema import PARTITION, QueueState
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.runs import runs
from loopx.kernel.todos import conditions, placement, readiness

_ORDER = "priority, created_at, seq"
_PAGE = 256
_IS_PARTITION = f"({', '.join(PARTITION)}) = ({placeholders(PARTITION)})"
_IN_PARTITION = " AND ".join(f"q.{column} = c.{column}" for column in PARTITION)


class Position(NamedTuple):
    """A todo's place in the order."""

    priority: int
    created_at: str
    seq: int
    todo_id: str
    scope_key: str


class PartitionKey(NamedTuple):
    queue_state: str
    owner: str
    goal_id: str
    needs: str
    barred: str
    repository: str


class Partition(NamedTuple):
    head: Position
    size: int
    queue_state: str
    owner: str
    goal_id: str
    needs: str
    barred: str
    repository: str

    @property
    def key(self) -> PartitionKey:
        return PartitionKey(*self[2:])

    @property
    def capabilities(self) -> list[str]:
        return self.needs.split("\n") if self.needs else []


def partitions(
    state: State,
    queue_states: Collection[QueueState],
    agent: Agent | None = None,
    goal_ids: Collection[str] | None = None,
) -> list[Partition]:
    """The partitions in these states that `agent` could have a part in, by their first todo."""
    owners = ("", agent.name) if agent else ()
    rows = state.select(
        f"""SELECT h.priority, h.created_at, h.seq, h.key, h.scope_key, c.* FROM (
            SELECT sum(n), {", ".join(PARTITION)} FROM queue_counts
            WHERE queue_state IN ({placeholders(queue_states)})
            {f"AND owner IN ({placeholders(owners)})" if agent else ""}
            GROUP BY {", ".join(PARTITION)}
        ) AS c JOIN queue h
        ON h.key = (SELECT q.key FROM queue q WHERE {_IN_PARTITION} ORDER BY {_ORDER} LIMIT 1)""",
        *queue_states,
        *owners,
    )
    found = (Partition(Position(*row[:5]), *row[5:]) for row in rows)
    return sorted(
        partition for partition in found if goal_ids is None or partition.goal_id in goal_ids
    )


def positions(
    state: State, partition: Partition, skipped: Collection[str] = ()
) -> Iterator[Position]:
    """A partition in order, less the scope keys in `skipped`, which may grow along the way."""
    page, size = [partition.head], 8
    while page:
        yield from (position for position in page if position.scope_key not in skipped)
        known = list(skipped)[:100]
        rows = state.select(
            f"SELECT {_ORDER}, key, scope_key FROM queue "
            f"WHERE {_IS_PARTITION} AND ({_ORDER}) > (?, ?, ?) "
            f"{f'AND scope_key NOT IN ({placeholders(known)})' if known else ''} "
            f"ORDER BY {_ORDER} LIMIT {size}",
            *partition.key,
            *page[-1][:3],
            *known,
        )
        page, size = [Position(*row) for row in rows], min(size * 4, 2048)


def waiting_since(state: State, partition: Partition, time: datetime) -> tuple[int, Iterator[str]]:
    """How many of a partition's todos have stood as they do since `time` or longer, and which."""
    those = f"FROM queue WHERE {_IS_PARTITION} AND since <= ?"

    def ids() -> Iterator[str]:
        for offset in range(0, size, _PAGE):
            page = f"SELECT key {those} ORDER BY {_ORDER} LIMIT {_PAGE} OFFSET {offset}"
            yield from (key for (key,) in state.select(page, *partition.key, time))

    size: int = state.value(f"SELECT count(*) {those}", *partition.key, time)
    return size, ids()


def in_order(state: State, among: Iterable[Partition]) -> Iterable[Position]:
    return heapq.merge(*(positions(state, partition) for partition in among))


class Search:
    """The todos that are ready for an agent, best first. With no agent: ready for any.

    `passed` collects why others were passed over, once for each partition or scope_key.
    """

    def __init__(
        self, state: State, agent: Agent | None, goal_ids: Collection[str] | None = None
    ) -> None:
        self._state, self._agent, self._goal_ids = state, agent, goal_ids
        self._overlapping: set[str] = set()
        self.passed: list[tuple[Todo, Reason]] = []

    def __iter__(self) -> Iterator[Todo]:
        state, agent = self._state, self._agent
        queued = partitions(state, [QueueState.QUEUED], agent, self._goal_ids)
        in_turn = heapq.merge(self._freed_by_time(), *map(self._walk, queued))
        for position in chain(in_turn, self._armed()):
            if position.scope_key in self._overlapping:
                continue
            todo = state.require(Todo, position.todo_id)
            reason = readiness.obstacle(state, todo, agent)
            if reason is None:
                yield conditions.as_of_now(state, todo)
                continue
            self.passed.append((todo, reason))
            if reason.code == "scope_overlap":
                self._overlapping.add(position.scope_key)

    def first(self) -> Todo | None:
        return next(iter(self), None)

    def _walk(self, partition: Partition) -> Iterator[Position]:
        """The head goes unchecked, so that a partition costs nothing until its turn comes."""
        rest = positions(self._state, partition, self._overlapping)
        if partition.head.scope_key not in self._overlapping:
            yield next(rest)
        if not obstacle(self._state, partition, self._agent):
            yield from rest

    def _freed_by_time(self) -> list[Position]:
        """Todos that the index can't know to be free: their run is lost, or their time has come."""
        state, agent = self._state, self._agent
        running = [
            todo.key
            for run in runs.lost(state, agent.name if agent else None)
            for todo in runs.held(state, run)
        ]
        left = in_order(state, partitions(state, [QueueState.LOST], agent, self._goal_ids))
        lost = [*running, *(position.todo_id for position in left)]
        due, *params = conditions.due_sql(state)
        rows = state.select(
            f"SELECT {_ORDER}, key, scope_key, goal_id FROM todos "
            f"WHERE ({due}) OR key IN ({placeholders(lost)})",
            *params,
            *lost,
        )
        wanted = (row for row in rows if self._goal_ids is None or row[-1] in self._goal_ids)
        return sorted(Position(*row[:-1]) for row in wanted)

    def _armed(self) -> Iterator[Position]:
        """Work whose monitor is due comes last here, so that waiting can't starve the rest."""
        rows = self._state.select(
            f"SELECT {_ORDER}, key, scope_key, goal_id, owner FROM queue "
            f"WHERE due_at <= ? AND +queue_state = ? ORDER BY {_ORDER}",
            self._state.now,
            QueueState.ARMED,
        )
        for *position, goal_id, owner in rows:
            is_theirs = self._agent is None or self._agent.name == owner
            if is_theirs and (self._goal_ids is None or goal_id in self._goal_ids):
                yield Position(*position)

    def soonest(self) -> datetime | None:
        """When something that was passed over may become ready by itself."""
        times = (reason.until for _, reason in self.passed if reason.until)
        return min((time for time in times if time > self._state.now), default=None)


def obstacle(state: State, partition: Partition, agent: Agent | None) -> Reason | None:
    """What stops every todo in the partition."""
    agent, first = agent or state.get(Agent, partition.owner or None), partition.head.todo_id
    return (
        next(readiness.of_partition(state, partition.goal_id, partition.capabilities, agent), None)
        or placement.obstacle(state, partition.repository, first)
        or readiness.as_reviewer(partition.barred.split(), agent, first)
    )
