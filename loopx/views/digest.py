"""The account of a night. It counts all of it, and reads only the few records that it shows."""

from collections.abc import Collection, Iterator
from datetime import datetime
from typing import NamedTuple

from loopx.kernel.model.records import Agent, Budget, Note, Run, Stage, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.times import on_the_clock
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import budgets, goals, refusals
from loopx.views import inbox, outcomes, serializers
from loopx.views.items import Item
from loopx.views.listings import in_goals
from loopx.views.parts import Part
from loopx.views.text import counted

SHOWN = 20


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
    """`waited`, `fell_back` or `failed` for an agent, `stopped` for a goal, or `budget`."""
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
    asked, spent_by = inbox.inbox(state, goal_id, limit), night.spent_by()
    usd, *counts = map(sum, zip(Spent(), *spent_by.values(), strict=True))
    return Digest(
        since,
        state.now,
        *night.done(),
        night.returned(),
        Part([entry.item for entry in asked.entries], asked.total),
        Spent(round(usd, 6), *counts),
        spent_by,
        [
            *night.stopped_goals(),
            *night.spent_budgets(),
            *night.refused_agents(),
            *night.failed_runs(),
        ],
        night.pull_requests(),
    )


class _Night:
    def __init__(
        self, state: State, since: datetime, under: Collection[str] | None, limit: int
    ) -> None:
        self._state, self._since, self._under, self._limit = state, since, under, limit
        self._here, *goal_ids = in_goals(under, "+goal_id")
        self._params = (since, *goal_ids)

    def done(self) -> tuple[Part[Finished], int, int, Part[Finished]]:
        """What landed, the lines that it added and removed, and what was finished otherwise."""
        where, has_landed = f"done_at >= ? AND {self._here}", f"done_as = '{Stage.LANDED}'"
        ((total, landed, insertions, deletions),) = self._state.select(
            f"SELECT count(*), count(*) FILTER (WHERE {has_landed}), "
            f"total(insertions) FILTER (WHERE {has_landed}), "
            f"total(deletions) FILTER (WHERE {has_landed}) FROM todos WHERE {where}",
            *self._params,
        )

        def part(test: str, count: int) -> Part[Finished]:
            todos = self._newest(f"{where} AND {test}", "done_at", count)
            return Part([*map(self._finished, todos)], count)

        rest = part(f"NOT {has_landed}", total - landed)
        return part(has_landed, landed), int(insertions), int(deletions), rest

    def _newest(self, where: str, time: str, count: int) -> list[Todo]:
        """Knowing how many there are saves a search for more."""
        limit = min(self._limit or count, count)
        order = f"{time} DESC"
        return (
            self._state.find(Todo, where, *self._params, order=order, limit=limit) if limit else []
        )

    def _finished(self, todo: Todo) -> Finished:
        ((usd, runs),) = self._state.select(
            "SELECT round(sum(cost_usd), 6), count(charged_at) FROM runs WHERE todo_id = ?",
            todo.key,
        )
        size = todo.delivery.size if todo.delivery and todo.delivery.commit else None
        has_landed = todo.delivery and todo.delivery.stage is Stage.LANDED
        return Finished(
            todo.key,
            todo.title,
            outcomes.of_todo(todo),
            todo.claimed_by,
            todo.moved_at,
            todo.delivery.landed_commit if todo.delivery and has_landed else None,
            size.files if size else None,
            size.insertions if size else None,
            size.deletions if size else None,
            usd,
            runs,
        )

    def returned(self) -> Part[Returned]:
        """Those that are still open come first."""
        rows = self._state.select(
            "SELECT t.key, n.last, n.times, count(*) OVER () FROM ("
            "SELECT todo_id, max(seq) AS last, count(*) AS times FROM notes "
            "WHERE returned_at >= ? GROUP BY +todo_id) n "
            f"CROSS JOIN todos t ON t.key = n.todo_id WHERE {self._here} "
            "ORDER BY t.status IN ('done', 'cancelled'), n.last DESC LIMIT ?",
            *self._params,
            self._limit or -1,
        )
        found = []
        for key, last, times, _ in rows:
            todo = self._state.require(Todo, key)
            (note,) = self._state.find(Note, "todo_id = ? AND +seq = ?", key, last)
            now = outcomes.of_todo(todo)
            found.append(Returned(key, todo.title, outcomes.of_return(note), times, now))
        return Part(found, rows[0][-1] if rows else 0)

    def pull_requests(self) -> Part[Pull]:
        where = f"pull_opened_at >= ? AND {self._here}"
        count = self._state.value(f"SELECT count(*) FROM todos WHERE {where}", *self._params)
        todos = self._newest(where, "pull_opened_at", count)
        return Part(
            [Pull(t.key, t.title, t.pull.url, t.pull.state) for t in todos if t.pull], count
        )

    def spent_by(self) -> dict[str, Spent]:
        rows = self._state.select(
            "SELECT agent, round(total(cost_usd), 6), total(tokens), count(*), count(cost_usd) "
            f"FROM runs WHERE charged_at >= ? AND {self._here} "
            "GROUP BY +agent ORDER BY 2 DESC, 4 DESC, 1",
            *self._params,
        )
        return {
            agent: Spent(usd, int(tokens), runs, runs - priced)
            for agent, usd, tokens, runs, priced in rows
        }

    def stopped_goals(self) -> Iterator[Setback]:
        for alert in alerts.all_open(self._state, About.ALLOWANCE.subject()):
            if self._covers(goal_id := alerts.about(alert)[1]):
                when = on_the_clock(alert.created_at, self._state.now)
                yield Setback("stopped", goal_id, f"the goal stopped at {when}; see {alert.key}")

    def spent_budgets(self) -> Iterator[Setback]:
        for budget in self._state.every(Budget):
            stop = budgets.obstacle(
                self._state, budget.goal_id, self._state.get(Agent, budget.agent)
            )
            is_own = stop and f" {budget.key} " in stop.detail
            if stop and is_own and (budget.goal_id is None or self._covers(budget.goal_id)):
                yield Setback("budget", budget.agent or budget.goal_id or "budget", stop.detail)

    def refused_agents(self) -> Iterator[Setback]:
        """Also those that are still waiting out an earlier refusal."""
        state = self._state
        rows = state.select(
            "SELECT agent, count(*), key, max(refused_at) FROM runs "
            f"WHERE refused_at >= ? AND {self._here} GROUP BY +agent",
            *self._params,
        )
        refused = {name: (times, state.require(Run, key)) for name, times, key, _ in rows}
        for agent in state.every(Agent):
            times, run = refused.get(agent.name, (0, None))
            wait = refusals.obstacle(state, agent)
            if not (refusal := run.refusal if run else agent.refusal if wait else None):
                continue
            told = [outcomes.REFUSED[refusal] + (f" {times:,} times" if times > 1 else "")]
            if has_heir := agent.fell_back_at and agent.fell_back_at >= self._since:
                told.append(f"{agent.fell_back_to} took over")
            if wait and wait.until:
                told.append(f"waits until {on_the_clock(wait.until, state.now)}")
            yield Setback("fell_back" if has_heir else "waited", agent.name, "; ".join(told))

    def failed_runs(self) -> Iterator[Setback]:
        """A crash leaves no other trace once its todo has been tried again."""
        rows = self._state.select(
            "SELECT agent, count(*), key, max(failed_at) FROM runs "
            f"WHERE failed_at >= ? AND {self._here} GROUP BY +agent",
            *self._params,
        )
        for agent, times, last, _ in rows:
            detail = f"{counted(times, 'run')} failed; see loopx run logs {last}"
            yield Setback("failed", agent, detail)

    def _covers(self, goal_id: str) -> bool:
        return self._under is None or goal_id in self._under
