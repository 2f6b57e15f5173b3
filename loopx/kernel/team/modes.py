"""Work modes. The strictest of an agent's, a goal's and its parents' applies."""

from typing import TypeVar

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Goal, Mode, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import allowances, goals

Moded = TypeVar("Moded", Agent, Goal)


def change(tx: Transaction, record: Moded, mode: Mode) -> Moded:
    tx.actor.require_person("set a work mode")
    if record.mode is not mode:
        tx.put(replace(record, mode=mode, mode_since=tx.now))
    if mode is Mode.ACTIVE and isinstance(record, Agent):
        alerts.close(tx, About.FAILING.subject(record.key), "the agent was resumed")
        tx.put(replace(tx.require(Agent, record.key), refusal=None, limited_until=None))
    elif mode is Mode.ACTIVE and alerts.find_open(tx, About.ALLOWANCE.subject(record.key)):
        allowances.renew(tx, record.key)
    return tx.require(type(record), record.key)


def obstacle_to_advancing(state: State, goal_id: str | None, agent: Agent | None) -> Reason | None:
    return _obstacle(state, goal_id, agent, Mode.MONITOR_ONLY, Mode.PAUSED)


def obstacle_to_observing(state: State, goal_id: str | None, agent: Agent | None) -> Reason | None:
    return _obstacle(state, goal_id, agent, Mode.PAUSED)


def _obstacle(
    state: State, goal_id: str | None, agent: Agent | None, *modes: Mode
) -> Reason | None:
    if agent and agent.retired:
        detail = f"agent {agent.name} is retired"
        return Reason("agent_retired", detail, f"loopx agent add {agent.name}")
    if agent and agent.mode in modes:
        detail = f"agent {agent.name} is {agent.mode}"
        return Reason("mode", detail, f"loopx mode set active --agent-name {agent.name}")
    for goal in goals.chain(state, goal_id) if goal_id else ():
        if goal.mode in modes:
            detail = f"goal {goal.goal_id} is {goal.mode}"
            return Reason("mode", detail, f"loopx mode set active --goal {goal.goal_id}")
    return None
