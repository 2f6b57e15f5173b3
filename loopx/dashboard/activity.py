"""The latest runs on a time axis: a row for each agent, and more where its runs overlap."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.dashboard.paging import Page
from loopx.kernel.model.records import Run, Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import runs
from loopx.views import outcomes
from loopx.views.listings import in_goals

_RUNS = 100
_LONGEST, _SHORTEST = timedelta(hours=24), timedelta(minutes=5)
_TICKS = 6
_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240)


class RunSpan(NamedTuple):
    run: Run
    todo: Todo | None
    outcome: str
    """What came of it, in words."""
    end: datetime

    @property
    def tone(self) -> str:
        if self.outcome.startswith(("lost", "returned", "ended without")):
            return "bad"
        return self.run.status


class Activity(NamedTuple):
    spans: list[RunSpan]
    """Those that go on, and then the latest first."""
    start: datetime
    end: datetime

    def percent(self, time: datetime) -> float:
        return round(100 * max((time - self.start) / (self.end - self.start), 0), 2)

    def rows(self) -> dict[str, list[list[RunSpan]]]:
        rows: dict[str, list[list[RunSpan]]] = {}
        for span in sorted(self.spans, key=lambda s: (s.run.agent, s.run.started_at, s.end)):
            own = rows.setdefault(span.run.agent, [])
            if free := next((row for row in own if row[-1].end <= span.run.started_at), None):
                free.append(span)
            else:
                own.append([span])
        return rows

    def ticks(self) -> list[datetime]:
        """Round times on the local clock."""
        steps = (timedelta(minutes=n) for n in _MINUTES)
        step = next(step for step in steps if step * _TICKS >= self.end - self.start)
        midnight = self.start.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        first = self.start + (midnight - self.start) % step
        return [first + n * step for n in range((self.end - first) // step + 1)]


def latest(state: State, under: Collection[str] | None) -> Activity | None:
    """The day that ends with the last run, or as much of it as the latest runs take."""
    here, *goal_ids = in_goals(under)
    found = [
        *state.find(Run, f"live IS NOT NULL AND {here}", *goal_ids, limit=_RUNS),
        *state.find(Run, f"live IS NULL AND {here}", *goal_ids, order="seq DESC", limit=_RUNS),
    ]
    if not found:
        return None
    found.sort(key=lambda run: runs.active_until(state, run), reverse=True)
    end = runs.active_until(state, found[0])
    shown = [span(state, r) for r in found[:_RUNS] if runs.active_until(state, r) > end - _LONGEST]
    first = min(span.run.started_at for span in shown)
    return Activity(shown, min(max(first, end - _LONGEST), end - _SHORTEST), end)


def listed(state: State, under: Collection[str] | None, page: Page) -> tuple[list[RunSpan], int]:
    """Of all the runs that there have been, the newest first."""
    here, *goal_ids = in_goals(under)
    keys = state.select(
        f"SELECT key FROM runs WHERE {here} ORDER BY seq DESC {page.sql}", *goal_ids
    )
    total = state.value(f"SELECT count(*) FROM runs WHERE {here}", *goal_ids)
    return [span(state, state.require(Run, key)) for (key,) in keys], total


def span(state: State, run: Run) -> RunSpan:
    todo = state.get(Todo, run.todo_id)
    return RunSpan(run, todo, outcomes.of_run(state, run), runs.active_until(state, run))
