"""A model's provider turns an agent down. It waits that out, or is paused for a person to mend."""

from datetime import datetime, timedelta

from loopx.kernel.model import settings
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Mode, Refusal, Run, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import on_the_clock
from loopx.kernel.team import allowances, circuit_breaker

_WAITS = {
    Refusal.RATE_LIMIT: ("rate_limit_wait", "rate limit"),
    Refusal.OUTAGE: ("outage_wait", "outage"),
}
_FOR_A_PERSON = {
    Refusal.LOGIN: "its login failed. Log its program in again",
    Refusal.BILLING: "its provider reports a billing problem. Check that account",
}
_SHORTEST, _LONGEST = timedelta(minutes=1), timedelta(days=8)
"""A reset time outside these is a wrong clock, or a wrong unit."""


def record(tx: Transaction, run: Run, refusal: Refusal, resets_at: datetime | None = None) -> Run:
    """Returns the run, which is about to end, as one that costs its todo nothing."""
    agent = replace(tx.require(Agent, run.agent), refusal=refusal)
    wait = _SHORTEST
    if refusal in _FOR_A_PERSON:
        circuit_breaker.pause(tx, replace(agent, limited_until=None), _FOR_A_PERSON[refusal], run)
    else:
        asked = resets_at - tx.now if resets_at else settings.duration(tx, _WAITS[refusal][0])
        wait = min(run.retry_after or max(asked, _SHORTEST), _LONGEST)
        tx.put(replace(agent, limited_until=tx.now + wait))
    did_nothing = not (run.cost_usd or run.tokens or run.last_call)
    if run.by_heartbeat and did_nothing and wait >= _SHORTEST:  # or asking to wait would buy runs
        allowances.spend(tx, run, -1)
    return replace(run, excused=True, refusal=refusal)


def obstacle(state: State, agent: Agent) -> Reason | None:
    if not (agent.limited_until and agent.limited_until > state.now):
        return None
    _, cause = _WAITS.get(agent.refusal or Refusal.RATE_LIMIT, _WAITS[Refusal.RATE_LIMIT])
    summary = f"agent {agent.name} is waiting out its provider's {cause}"
    detail = f"{summary}, until {on_the_clock(agent.limited_until, state.now)}"
    return Reason("rate_limit", detail, "loopx status", agent.limited_until, summary)


def is_refused(state: State, agent: Agent) -> bool:
    is_paused_for_it = agent.mode is Mode.PAUSED and agent.refusal in _FOR_A_PERSON
    return is_paused_for_it or obstacle(state, agent) is not None
