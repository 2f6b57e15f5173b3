"""Agents: a name, and what it is able to do."""

from collections.abc import Sequence
from dataclasses import replace

from loopx.kernel.model import limits, settings
from loopx.kernel.model.errors import BadInput, Refused
from loopx.kernel.model.records import Agent, Run
from loopx.kernel.model.state import State, Transaction


def add(tx: Transaction, name: str, capabilities: Sequence[str] = ()) -> Agent:
    """Add an agent or bring a retired one back. Capabilities, if given, replace those it had."""
    tx.actor.refuse_agent("add or change agents")
    agent = tx.get(Agent, limits.identifier(name, "the agent's name")) or Agent(name, tx.now)
    able = parse_capabilities(capabilities)
    return tx.put(replace(agent, capabilities=able or agent.capabilities, retired=False))


def add_if_new(tx: Transaction, name: str) -> Agent:
    """An agent can only go on under a name that a person has added."""
    if not (tx.actor.is_agent or tx.get(Agent, name)):
        add(tx, name)
    return require_active(tx, name)


def parse_capabilities(capabilities: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(limits.tokens(capabilities, "capability")))


def retire(tx: Transaction, name: str) -> Agent:
    """The agent keeps its todos, and status asks a person to pass them on."""
    tx.actor.refuse_agent("retire agents")
    return tx.put(replace(tx.require(Agent, name), retired=True))


def require_active(state: State, name: str) -> Agent:
    agent = state.require(Agent, name)
    if agent.retired:
        raise Refused(f"agent {name} is retired", f"loopx agent add {name}", "agent_retired")
    return agent


def active(state: State) -> list[Agent]:
    return [agent for agent in state.find(Agent) if not agent.retired]


def if_active(state: State, name: str | None) -> str | None:
    """The name, unless its agent has retired."""
    agent = state.get(Agent, name)
    return agent.name if agent and not agent.retired else None


def current(state: State) -> Agent:
    """The agent that makes this call."""
    if state.actor.agent:
        return state.require(Agent, state.actor.agent)
    if state.actor.run:
        state.require(Run, state.actor.run)  # a known run would have implied its agent
    raise BadInput("this command needs an agent", "add --agent NAME, or set LOOPX_AGENT")


def max_runs(state: State, agent: Agent) -> int:
    return agent.max_runs or settings.number(state, "max_runs")
