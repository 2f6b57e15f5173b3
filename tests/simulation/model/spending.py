"""What runs have spent: budgets and slots as docs/rules.md counts them."""

from datetime import timedelta
from math import ceil

from simulation.model.facts import time

MINUTE = timedelta(minutes=1)


def binds(facts, budget, agent, goal_id):
    return budget.get("agent") in (None, agent) and (
        "goal_id" not in budget or budget["goal_id"] in facts.goal_chain(goal_id)
    )


def charged(facts, budget, now, runs=None):
    """Those of the runs, or of all, that count against a budget in the period that `now` is in."""
    period = f"{now:%Y-%m-%d}" if budget["per"] == "day" else f"{now:%Y-%m}"
    return [
        run
        for run in (facts.runs.values() if runs is None else runs)
        if run.get("started_at", "").startswith(period)
        and "is_free" not in run
        and binds(facts, budget, run["agent"], run.get("goal_id"))
    ]


def dollars(run):
    """A run counts at its cap until it reports, unless it succeeded."""
    return run.get("cost_usd", 0 if run["status"] == "succeeded" else run.get("cap_usd", 0))


def used_up(budget, runs, next_cap=0):
    """The unit of which these runs leave too little for one more, if there is one."""
    spent = {
        "runs": len(runs),
        "tokens": sum(run.get("tokens", 0) for run in runs),
        "usd": sum(map(dollars, runs)),
    }
    for unit in ("runs", "tokens", "usd"):
        if unit in budget and spent[unit] >= budget[unit]:
            return unit
    return "usd" if "usd" in budget and spent["usd"] + next_cap > budget["usd"] else None


def slots_used(facts, goal, now, but_for):
    """The started minutes of holding a todo under the goal, in its window."""
    opens, used = now - timedelta(seconds=goal["window"]), 0
    for lease in facts.ledgers["leases"].values():
        if lease is not but_for and goal["goal_id"] in facts.goal_chain(lease["goal_id"]):
            start, run = time(lease["taken_at"]), facts.runs[lease["run_id"]]
            end = now if facts.is_live(run, now) else min(now, time(run["expires_at"]))
            end = time(lease["released_at"]) if "released_at" in lease else end
            minutes = range(max(1, ceil((end - start) / MINUTE)) if end > opens else 0)
            used += sum(opens < start + minute * MINUTE <= now for minute in minutes)
    return used
