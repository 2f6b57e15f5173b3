"""Budgets: dollars, tokens or runs in a day or a month, for an agent, a goal or the workspace."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    ActionKind,
    Agent,
    Budget,
    Goal,
    Period,
    Run,
    Severity,
    replace,
)
from loopx.kernel.model.state import State, Transaction, placeholders
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import goals

_WARN_AT = 0.8
_ROUNDING = 1e-9  # sums of dollars are floats


class Amounts(NamedTuple):
    usd: float | None = None
    tokens: int | None = None
    runs: int | None = None


class Spending(NamedTuple):
    """A run that hasn't said what it cost counts at its cap, unless it ended well."""

    usd: float
    tokens: int
    runs: int
    start: datetime
    end: datetime


def change(
    tx: Transaction, agent: str | None, goal_id: str | None, per: Period, amounts: Amounts
) -> Budget:
    """Set the amounts that are given and keep the others. With none at all, remove the budget."""
    tx.actor.require_person("set a budget")
    scope = "workspace"
    if agent is not None:
        scope = f"agent {tx.require(Agent, agent).name}"
    elif goal_id is not None:
        scope = f"goal {tx.require(Goal, goal_id).goal_id}"
    key = f"{scope} per {per}"
    before = tx.get(Budget, key) or Budget(key, per, tx.now, agent, goal_id)
    usd, tokens, count = amounts
    budget = replace(
        before,
        usd=before.usd if usd is None else limits.dollars(usd, "the budget"),
        tokens=before.tokens if tokens is None else limits.token_count(tokens),
        runs=before.runs if count is None else limits.number(count, "the runs"),
    )
    if amounts == Amounts():
        tx.remove(budget)
    elif budget != tx.get(Budget, key):
        budget = tx.put(replace(budget, set_at=tx.now, warned_for=None))
    else:
        return budget
    alerts.close(tx, About.BUDGET.subject(key), "the budget was changed")
    warn(tx)
    return budget


def period(per: Period, now: datetime) -> tuple[datetime, datetime]:
    """The calendar day or month, in UTC."""
    start = now.replace(hour=0, minute=0, second=0, microsecond=0)
    if per is Period.DAY:
        return start, start + timedelta(days=1)
    start = start.replace(day=1)
    return start, (start + timedelta(days=32)).replace(day=1)


def spending(state: State, budget: Budget, reserved: bool = True) -> Spending:
    start, end = period(budget.per, state.now)
    where, params = "true", []
    if budget.agent:
        where, params = "agent = ?", [budget.agent]
    elif budget.goal_id:
        params = goals.subtree(state, budget.goal_id)
        where = f"goal_id IN ({placeholders(params)})"
    dollars = "charged_usd" if reserved else "CASE WHEN ended_at IS NOT NULL THEN charged_usd END"
    ((usd, tokens, count),) = state.select(
        f"SELECT coalesce(sum({dollars}), 0), coalesce(sum(tokens), 0), count(*) FROM runs "
        f"WHERE charged_at >= ? AND {where}",
        start,
        *params,
    )
    return Spending(round(usd, 6), tokens, count, start, end)


def applicable(state: State, goal_id: str | None, agent: Agent | None) -> Iterator[Budget]:
    every = state.every(Budget)
    above = {goal.goal_id for goal in goals.chain(state, goal_id)} if goal_id and every else set()
    for budget in every:
        if budget.agent in (None, agent and agent.name) and budget.goal_id in (None, *above):
            yield budget


def obstacle(state: State, goal_id: str | None, agent: Agent | None) -> Reason | None:
    """Why no new run may start. A run that is under way has been counted, and may go on."""
    own = state.get(Run, state.actor.run)
    counted = list(applicable(state, own.goal_id, agent)) if own else []
    for budget in applicable(state, goal_id, agent):
        spent = spending(state, budget)
        if budget not in counted and (unit := _used_up(budget, spent, cap(state, goal_id, agent))):
            detail = f"the budget of {budget.key} has no {unit} left for another run"
            return Reason("budget", detail, "loopx budget show", spent.end)
    return None


def cap(state: State, goal_id: str | None, agent: Agent | None) -> float | None:
    """What one run may spend: the agent's cap, or a whole budget where that is less."""
    if agent is None or agent.run_cap_usd is None:
        return None
    whole = (budget.usd for budget in applicable(state, goal_id, agent) if budget.usd is not None)
    return min([agent.run_cap_usd, *whole])


def charged_to(state: State, run: Run, goal_id: str, agent: Agent) -> Run:
    """A run that began outside any goal, with no higher a cap than this one has let in."""
    allowed = cap(state, goal_id, agent)
    lower = None if allowed is None or run.cap_usd is None else min(allowed, run.cap_usd)
    return replace(run, goal_id=goal_id, cap_usd=lower)


def _used_up(budget: Budget, spent: Spending, next_run: float | None) -> str | None:
    if budget.runs is not None and spent.runs >= budget.runs:
        return "runs"
    if budget.tokens is not None and spent.tokens >= budget.tokens:
        return "tokens"
    if (
        budget.usd is not None
        and spent.usd + max(next_run or 0, 2 * _ROUNDING) > budget.usd + _ROUNDING
    ):
        return "dollars"
    return None


def _shares(budget: Budget, spent: Spending) -> dict[str, tuple[float, float]]:
    """What is used and what is allowed, for each limit that the budget has."""
    allowed = {unit: getattr(budget, unit) for unit in Amounts._fields}
    return {
        unit: (getattr(spent, unit), most) for unit, most in allowed.items() if most is not None
    }


def format_spending(budget: Budget, spent: Spending) -> str:
    return ", ".join(
        f"${used:,.2f} of ${most:,.2f}" if unit == "usd" else f"{used:,} of {most:,} {unit}"
        for unit, (used, most) in _shares(budget, spent).items()
    )


def warn(tx: Transaction) -> None:
    """Tell a person at 80%, once in each period. What is only reserved may never be spent."""
    for budget in tx.every(Budget):
        spent = spending(tx, budget, reserved=False)
        if budget.warned_for == spent.start:
            continue
        alerts.close(tx, About.BUDGET.subject(budget.key), "a new period has begun")
        shares = _shares(budget, spent).values()
        if any(most and used >= most * _WARN_AT - _ROUNDING for used, most in shares):
            reason = f"the budget of {budget.key} has reached {format_spending(budget, spent)}"
            subject = About.BUDGET.subject(budget.key)
            alerts.open_alert(tx, subject, ActionKind.ESCALATE, reason, None, Severity.MEDIUM)
            tx.put(replace(budget, warned_for=spent.start))


def last_renewed(state: State, goal_id: str, agent: Agent) -> list[datetime]:
    found = list(applicable(state, goal_id, agent))
    starts = [period(budget.per, state.now)[0] for budget in found]
    return [*starts, *(budget.set_at for budget in found)]
