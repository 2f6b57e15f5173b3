"""The latest runs on a time axis: a row for each agent, and more where its runs overlap."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel.model.records import Run, Todo
from loopx.kernel.model.state import State, placeholders
from loopx.kernel.runs import runs

_RUNS = 200
_LONGEST, _SHORTEST = timedelta(hours=24), timedelta(minutes=5)
_TICKS = 6
_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 240)


class RunSpan(NamedTuple):
    run: Run
    todo: Todo | None
    outcome: str
    """Its status, or `lost` if it is over and nothing has recorded that."""
    end: datetime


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
    goal_ids = list(under or ())
    here = f"goal_id IN ({placeholders(goal_ids)})" if goal_ids else "true"
    found = [
        *state.find(Run, f"live IS NOT NULL AND {here}", *goal_ids, limit=_RUNS),
        *state.find(Run, f"live IS NULL AND {here}", *goal_ids, order="seq DESC", limit=_RUNS),
    ]
    spans = sorted((_span(state, run) for run in found), key=lambda s: s.end, reverse=True)
    if not spans:
        return None
    end = spans[0].end
    shown = [span for span in spans[:_RUNS] if span.end > end - _LONGEST]
    first = min(span.run.started_at for span in shown)
    return Activity(shown, min(max(first, end - _LONGEST), end - _SHORTEST), end)


def _span(state: State, run: Run) -> RunSpan:
    is_lost = not run.ended_at and not runs.is_live(state, run)
    outcome = "lost" if is_lost else run.status
    return RunSpan(run, state.get(Todo, run.todo_id), outcome, runs.active_until(state, run))
