"""What runs have cost, against each budget and quota, and day by day."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from loopx.kernel.model.records import Budget, Period
from loopx.kernel.model.state import State
from loopx.kernel.model.times import format_duration, relative
from loopx.kernel.runs import quota
from loopx.kernel.team import budgets, goals
from loopx.kernel.team.budgets import Amounts
from loopx.views.listings import in_goals
from loopx.views.text import dollars

_DAYS = 14
_SIZES = ((10**9, "G"), (10**6, "M"), (10**3, "k"), (1, ""))


class Meter(NamedTuple):
    name: str
    unit: str
    used: float
    most: float
    note: str
    warned: bool = False


class Days(NamedTuple):
    unit: str
    """Dollars or, where runs report none, tokens or the runs themselves."""
    amounts: dict[date, float]
    most: float | None
    """What the daily budget allows."""

    def percent(self, amount: float) -> float:
        return round(100 * amount / max(*self.amounts.values(), self.most or 0), 2)


def meters(state: State, goal_id: str | None) -> Iterator[Meter]:
    """For a goal, the limits of goals that are neither above it nor below it are left out."""
    among = goals.open_goals(state)
    if goal_id:
        related = {*goals.subtree(state, goal_id), *(g.key for g in goals.chain(state, goal_id))}
        among = [goal for goal in among if goal.key in related]
    for budget in state.find(Budget):
        if budget.goal_id in (None, *(goal.key for goal in among)):
            spent = budgets.spending(state, budget)
            note = f"resets {relative(spent.end, state.now)}"
            for unit in Amounts._fields:
                if (most := getattr(budget, unit)) is not None:
                    warned = budget.warned_for == spent.start
                    yield Meter(budget.key, unit, getattr(spent, unit), most, note, warned)
    for goal in among:
        if usage := quota.usage(state, goal):
            note = f"free {relative(usage.free_at, state.now)}" if usage.free_at else "rolling"
            name = f"goal {goal.key} per {format_duration(usage.window)}"
            yield Meter(name, "minutes", usage.used, usage.slots, note)


def days(state: State, goal_id: str | None) -> Days | None:
    """The last days as budgets count them: in UTC, with a run at its cap until it reports."""
    first = budgets.period(Period.DAY, state.now)[0] - timedelta(days=_DAYS - 1)
    here, *goal_ids = in_goals(goals.under(state, goal_id))
    rows = state.select(
        "SELECT substr(charged_at, 1, 10), total(charged_usd), total(tokens), count(*) FROM runs "
        f"WHERE charged_at >= ? AND {here} GROUP BY 1",
        first,
        *goal_ids,
    )
    daily = (b for b in state.find(Budget) if b.per is Period.DAY and not b.agent)
    budget = next((b for b in daily if b.goal_id == goal_id), None)
    for n, unit in enumerate(Amounts._fields, 1):
        known = {date.fromisoformat(row[0]): row[n] for row in rows}
        every = (first.date() + timedelta(days=k) for k in range(_DAYS))
        amounts = {day: known.get(day, 0) for day in every}
        if any(amounts.values()):
            return Days(unit, amounts, getattr(budget, unit, None))
    return None


def amount(value: float, unit: str) -> str:
    return dollars(value) if unit == "usd" else f"{value:,.0f}"


def brief(value: float, unit: str) -> str:
    """Short enough to stand above a bar."""
    if unit == "usd" and value < 1:
        return dollars(value)
    size, mark = next(pair for pair in _SIZES if value >= pair[0] or not pair[1])
    digits = 1 if value < 10 * size else 0
    number = f"{round(value / size, digits):g}{mark}"
    return f"${number}" if unit == "usd" else number
