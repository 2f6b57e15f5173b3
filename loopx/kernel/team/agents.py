"""Agents: a name, and what it is able to do."""

from collections.abc import Sequence

from loopx.kernel.model import limits, settings
from loopx.kernel.model.actors import agent_label, filled_in, user_label, user_name
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.records import Agent, Run, replace
from loopx.kernel.model.state import State, Transaction


def add(tx: Transaction, name: str, capabilities: Sequence[str] = ()) -> Agent:
    """Add an agent or bring a retired one back. Capabilities, if given, replace those it had."""
    tx.actor.refuse_agent("add or change agents")
    agent = tx.get(Agent, limits.identifier(name, "the agent's name")) or _new(tx, name)
    able = parse_capabilities(capabilities)
    return tx.put(replace(agent, capabilities=able or agent.capabilities, retired=False))


def _new(state: State, name: str) -> Agent:
    """Mentions ignore case, and so do some disks."""
    for other in state.every(Agent):
        if other.name.casefold() == name.casefold():
            detail = f"there is an agent {other.name}, and names may not differ only in case"
            raise Conflict(detail, f"use {other.name}, or choose another name", "id_taken")
    return Agent(filled_in(name), state.now)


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
    tx.actor.require_person("retire an agent")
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


def parse_party(state: State, party: str, also: Sequence[str] = ()) -> str:
    """`agent:A` or `user:U`."""
    kind, _, name = party.partition(":")
    if kind == "agent" and name:
        return agent_label(require_active(state, name).name)
    if kind == "user" and name:
        return user_label(user_name(name))
    if party in also:
        return party
    raise BadInput(f"{party[:80]!r} is not {' or '.join(['agent:NAME', 'user:NAME', *also])}")
