"""The account of a night. It counts all of it, and reads only the few records that it shows."""

from collections.abc import Collection
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from loopx.kernel.model.records import Note, Stage, Todo
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import goals
from loopx.views import inbox, outcomes, serializers
from loopx.views.items import Item

T = TypeVar("T")

SHOWN = 20


class Part(NamedTuple, Generic[T]):
    items: list[T]
    total: int


class Finished(NamedTuple):
    todo_id: str
    title: str
    outcome: str
    """Such as "landed" or "finished with no change"."""
    agent: str | None
    at: datetime | None
    commit: str | None
    files: int | None
    insertions: int | None
    deletions: int | None
    cost_usd: float | None
    """Of all the runs that it ever had. None if none of them reported a cost."""
    runs: int


class Returned(NamedTuple):
    todo_id: str
    title: str
    reason: str
    """The last one."""
    times: int
    now: str
    """What has become of it since, such as "landed"."""


class Spent(NamedTuple):
    usd: float = 0
    tokens: int = 0
    runs: int = 0
    unpriced_runs: int = 0
    """Those that reported no cost."""


class Setback(NamedTuple):
    kind: str
    """`waited` or `fell_back` for an agent, `stopped` for a goal, `budget` for a budget."""
    name: str
    detail: str


class Pull(NamedTuple):
    todo_id: str
    title: str
    url: str
    state: str


class Digest(NamedTuple):
    since: datetime
    until: datetime
    landed: Part[Finished]
    """The newest first."""
    insertions: int
    deletions: int
    finished: Part[Finished]
    """Done without landing: outside a registered repository, or with no change."""
    returned: Part[Returned]
    needs_you: Part[Item]
    """All that waits now, however old."""
    spent: Spent
    spent_by: dict[str, Spent]
    """By agent, the dearest first."""
    setbacks: list[Setback]
    pull_requests: Part[Pull]

    def fields(self) -> serializers.Shape:
        parts = {name: part for name, part in self._asdict().items() if isinstance(part, Part)}
        return (
            self._asdict()
            | {name: [item._asdict() for item in part.items] for name, part in parts.items()}
            | {
                "totals": {name: part.total for name, part in parts.items()},
                "spent": self.spent._asdict(),
                "spent_by": {agent: spent._asdict() for agent, spent in self.spent_by.items()},
                "setbacks": [setback._asdict() for setback in self.setbacks],
            }
        )


def of(state: State, since: datetime, goal_id: str | None = None, limit: int = SHOWN) -> Digest:
    """Each part lists its first `limit`, or with 0 all."""
    night = _Night(state, since, goals.under(state, goal_id), limit)
    landed, finished = night.done()
    asked, spent_by = inbox.inbox(state, goal_id, limit), night.spent_by()
    usd, *counts = map(sum, zip(Spent(), *spent_by.values(), strict=True))
    return Digest(
        since,
        state.now,
        landed,
        0,
        0,
        finished,
        night.returned(),
        Part([entry.item for entry in asked.entries], asked.total),
        Spent(round(usd, 6), *counts),
        spent_by,
        night.setbacks(),
        Part([], 0),
    )


class _Night:
    def __init__(
        self, state: State, since: datetime, under: Collection[str] | None, limit: int
    ) -> None:
        self._state, self._under, self._limit = state, under, limit or -1
        self._here = "true" if under is None else f"goal_id IN ({placeholders(under)})"
        self._params = (since, *(under or ()))

    def done(self) -> tuple[Part[Finished], Part[Finished]]:
        where = f"done_at >= ? AND task_class = 'advancement_task' AND {self._here}"
        found = self._state.find(Todo, where, *self._params, order="done_at DESC")
        landed = [t for t in found if t.delivery and t.delivery.stage is Stage.LANDED]
        other = [t for t in found if not (t.delivery and t.delivery.stage is Stage.LANDED)]
        return (
            Part([*map(self._finished, landed[:SHOWN])], len(landed)),
            Part([*map(self._finished, other[:SHOWN])], len(other)),
        )

    def _finished(self, todo: Todo) -> Finished:
        ((usd, runs),) = self._state.select(
            "SELECT sum(charged_usd), count(charged_at) FROM runs WHERE todo_id = ?", todo.key
        )
        commit = todo.delivery.landed_commit if todo.delivery else None
        about = todo.key, todo.title, outcomes.of_finished(todo), todo.claimed_by, todo.moved_at
        return Finished(*about, commit, None, None, None, usd, runs)

    def returned(self) -> Part[Returned]:
        """Those that are still open come first."""
        rows = self._state.select(
            "SELECT n.todo_id, n.key, max(n.seq), count(*), count(*) OVER () FROM notes n "
            f"CROSS JOIN todos t ON t.key = n.todo_id WHERE n.returned_at >= ? AND {self._here} "
            "GROUP BY +n.todo_id ORDER BY t.status IN ('done', 'cancelled'), 3 DESC LIMIT ?",
            *self._params,
            self._limit,
        )
        found = []
        for todo_id, note_id, _, times, _ in rows:
            todo, note = self._state.require(Todo, todo_id), self._state.require(Note, note_id)
            now = outcomes.of_finished(todo) if todo.status == "done" else todo.status.value
            found.append(Returned(todo_id, todo.title, outcomes.of_return(note), times, now))
        return Part(found, rows[0][-1] if rows else 0)

    def spent_by(self) -> dict[str, Spent]:
        rows = self._state.select(
            "SELECT agent, round(total(charged_usd), 6), coalesce(sum(tokens), 0), count(*), 0 "
            f"FROM runs WHERE charged_at >= ? AND {self._here} GROUP BY +agent ORDER BY 2 DESC, 1",
            *self._params,
        )
        return {agent: Spent(*amounts) for agent, *amounts in rows}

    def setbacks(self) -> list[Setback]:
        return [
            Setback("stopped", goal_id, alert.reason)
            for alert in alerts.all_open(self._state, About.ALLOWANCE.subject())
            if (goal_id := alerts.about(alert)[1]) in (self._under or [goal_id])
        ]
