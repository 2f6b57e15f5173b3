"""An agent's manager, who hears first when its work is stuck."""

from collections.abc import Iterator

from loopx.kernel.model.actors import agent_in, agent_label, user_in
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Agent, Todo, replace
from loopx.kernel.model.state import State
from loopx.kernel.team import admission, agents, modes


def with_manager(state: State, agent: Agent, party: str) -> Agent:
    """An empty `party` takes its manager away."""
    agent = replace(agent, reports_to=agents.parse_party(state, party) if party else None)
    if agent_label(agent.name) in _above(state, agent):
        raise BadInput(f"agent {agent.name} would come to report to itself", code="cycle")
    return agent


def _above(state: State, agent: Agent | None) -> Iterator[str]:
    while agent and agent.reports_to:
        yield agent.reports_to
        agent = state.get(Agent, agent_in(agent.reports_to))


def agent_over(state: State, todo: Todo) -> Agent | None:
    """The manager of the todo's agent, if that is an agent which can act now."""
    owner = state.get(Agent, todo.claimed_by)
    manager = state.get(Agent, agent_in((owner and owner.reports_to) or ""))
    if manager is None or modes.obstacle_to_observing(state, todo.goal_id, manager):
        return None
    return None if admission.obstacle(state, todo.goal_id, manager) else manager


def person_over(state: State, todo: Todo) -> str | None:
    """The nearest person above the todo's agent, as `user:U`."""
    return next(filter(user_in, _above(state, state.get(Agent, todo.claimed_by))), None)


def is_asked(state: State, todo: Todo) -> bool:
    """Whether the todo is stuck, and waits for the caller as its agent's manager."""
    return bool(todo.route and todo.route.for_manager and todo.route.owner == state.actor.label)
