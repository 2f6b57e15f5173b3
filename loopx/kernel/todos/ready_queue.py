"""Finding todos in order, priority then age, without looking at those that can't be wanted."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Todo
from loopx.kernel.model.schema import LANE, Stand
from loopx.kernel.model.state import State, marks
from loopx.kernel.runs import runs
from loopx.kernel.todos import conditions, readiness

_ORDER = "priority, created_at, seq"
_PAGE = 256
_IN_LANE = " AND ".join(f"q.{column} = c.{column}" for column in LANE)


class Place(NamedTuple):
    """A todo's place in the order."""

    priority: int
    created_at: str
    seq: int
    todo_id: str
    footprint: str


class LaneKey(NamedTuple):
    stand: str
    owner: str
    goal_id: str
    needs: str


class Lane(NamedTuple):
    head: Place
    size: int
    stand: str
    owner: str
    goal_id: str
    needs: str

    @property
    def key(self) -> LaneKey:
        return LaneKey(self.stand, self.owner, self.goal_id, self.needs)

    @property
    def capabilities(self) -> list[str]:
        return self.needs.split("\n") if self.needs else []


def lanes(
    state: State,
    stands: Collection[Stand],
    agent: Agent | None = None,
    goal_ids: Collection[str] | None = None,
) -> list[Lane]:
    """The lanes with these stands that `agent` could have a part in, by their first todo."""
    owners = ("", agent.name) if agent else ()
    rows = state.select(
        f"""SELECT h.priority, h.created_at, h.seq, h.key, h.footprint, c.* FROM (
            SELECT sum(n), {", ".join(LANE)} FROM queue_counts WHERE stand IN ({marks(stands)})
            {f"AND owner IN ({marks(owners)})" if agent else ""} GROUP BY {", ".join(LANE)}
        ) AS c JOIN queue h
        ON h.key = (SELECT q.key FROM queue q WHERE {_IN_LANE} ORDER BY {_ORDER} LIMIT 1)""",
        *stands,
        *owners,
    )
    found = (Lane(Place(*row[:5]), *row[5:]) for row in rows)
    return sorted(lane for lane in found if goal_ids is None or lane.goal_id in goal_ids)


def places(state: State, lane: Lane, skipped: Collection[str] = ()) -> Iterator[Place]:
    """A lane in order, less the footprints in `skipped`, which may grow along the way."""
    page, size = [lane.head], 8
    while page:
        yield from (place for place in page if place.footprint not in skipped)
        known = list(skipped)[:100]
        rows = state.select(
            f"SELECT {_ORDER}, key, footprint FROM queue "
            f"WHERE ({', '.join(LANE)}) = (?, ?, ?, ?) AND ({_ORDER}) > (?, ?, ?) "
            f"{f'AND footprint NOT IN ({marks(known)})' if known else ''} "
            f"ORDER BY {_ORDER} LIMIT {size}",
            *lane.key,
            *page[-1][:3],
            *known,
        )
        page, size = [Place(*row) for row in rows], min(size * 4, 2048)


def waiting_since(state: State, lane: Lane, time: datetime) -> tuple[int, Iterator[str]]:
    """How many of a lane's todos have stood as they do since `time` or longer, and which."""
    those = f"FROM queue WHERE ({', '.join(LANE)}) = (?, ?, ?, ?) AND since <= ?"

    def ids() -> Iterator[str]:
        for offset in range(0, size, _PAGE):
            page = f"SELECT key {those} ORDER BY {_ORDER} LIMIT {_PAGE} OFFSET {offset}"
            yield from (key for (key,) in state.select(page, *lane.key, time))

    size: int = state.value(f"SELECT count(*) {those}", *lane.key, time)
    return size, ids()


def in_order(state: State, among: Iterable[Lane]) -> Iterable[Place]:
    return heapq.merge(*(places(state, lane) for lane in among))


class Search:
    """The todos that are ready for an agent, best first. With no agent: ready for any.

    `passed` collects why others were passed over, once for each lane or footprint.
    """

    def __init__(
        self, state: State, agent: Agent | None, goal_ids: Collection[str] | None = None
    ) -> None:
        self._state, self._agent, self._goal_ids = state, agent, goal_ids
        self._overlapping: set[str] = set()
        self.passed: list[tuple[Todo, Reason]] = []

    def __iter__(self) -> Iterator[Todo]:
        state, agent = self._state, self._agent
        queued = lanes(state, [Stand.QUEUED], agent, self._goal_ids)
        in_turn = heapq.merge(self._freed_by_time(), *map(self._walk, queued))
        for place in chain(in_turn, self._armed()):
            if place.footprint in self._overlapping:
                continue
            todo = state.need(Todo, place.todo_id)
            reason = readiness.obstacle(state, todo, agent)
            if reason is None:
                yield conditions.as_of_now(state, todo)
                continue
            self.passed.append((todo, reason))
            if reason.code == "scope_overlap":
                self._overlapping.add(place.footprint)

    def first(self) -> Todo | None:
        return next(iter(self), None)

    def _walk(self, lane: Lane) -> Iterator[Place]:
        """The head goes unchecked, so that a lane costs nothing until its turn comes."""
        rest = places(self._state, lane, self._overlapping)
        if lane.head.footprint not in self._overlapping:
            yield next(rest)
        if not stopped(self._state, lane, self._agent):
            yield from rest

    def _freed_by_time(self) -> list[Place]:
        """Todos that the index can't know to be free: their run is lost, or their time has come."""
        state, agent = self._state, self._agent
        running = [
            todo.key
            for run in runs.lost(state, agent.name if agent else None)
            for todo in runs.held(state, run)
        ]
        left = in_order(state, lanes(state, [Stand.LOST], agent, self._goal_ids))
        lost = [*running, *(place.todo_id for place in left)]
        due, *params = conditions.due_sql(state)
        rows = state.select(
            f"SELECT {_ORDER}, key, footprint, goal_id FROM todos "
            f"WHERE ({due}) OR key IN ({marks(lost)})",
            *params,
            *lost,
        )
        wanted = (row for row in rows if self._goal_ids is None or row[-1] in self._goal_ids)
        return sorted(Place(*row[:-1]) for row in wanted)

    def _armed(self) -> Iterator[Place]:
        """Work whose monitor is due comes last here, so that waiting can't starve the rest."""
        rows = self._state.select(
            f"SELECT {_ORDER}, key, footprint, goal_id, owner FROM queue "
            f"WHERE due_at <= ? AND +stand = ? ORDER BY {_ORDER}",
            self._state.now,
            Stand.ARMED,
        )
        for *place, goal_id, owner in rows:
            is_theirs = self._agent is None or self._agent.name == owner
            if is_theirs and (self._goal_ids is None or goal_id in self._goal_ids):
                yield Place(*place)

    def soonest(self) -> datetime | None:
        """When something that was passed over may become ready by itself."""
        times = (reason.until for _, reason in self.passed if reason.until)
        return min((time for time in times if time > self._state.now), default=None)


def stopped(state: State, lane: Lane, agent: Agent | None) -> Reason | None:
    """What stops every todo in the lane."""
    agent = agent or state.get(Agent, lane.owner or None)
    return next(readiness.of_lane(state, lane.goal_id, lane.capabilities, agent), None)
