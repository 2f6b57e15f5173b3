"""Whether spending allows one more run: the provider, the budgets and the allowances."""

from datetime import datetime

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Run
from loopx.kernel.model.state import State
from loopx.kernel.team import allowances, budgets, refusals


def obstacle(
    state: State, goal_id: str | None, agent: Agent | None, is_review: bool = False
) -> Reason | None:
    """A review is how work gets finished, so a goal that has stopped still has its reviews."""
    is_new = agent and not state.get(Run, state.actor.run)
    return (
        (refusals.obstacle(state, agent) if agent and is_new else None)
        or budgets.obstacle(state, goal_id, agent)
        or (None if is_review else allowances.obstacle(state, goal_id))
    )


def last_lifted(state: State, goal_id: str, agent: Agent) -> list[datetime | None]:
    """The times at which one of them may last have let the agent go on."""
    renewed = budgets.last_renewed(state, goal_id, agent)
    return [agent.limited_until, allowances.last_renewed(state, goal_id), *renewed]
