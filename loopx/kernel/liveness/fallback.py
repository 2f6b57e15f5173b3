"""While its provider refuses an agent, its todos go to its fallback. Their checkouts go along."""

from collections.abc import Iterator

from loopx.kernel.model.records import Agent, Todo, WakeReason, replace
from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import wakes
from loopx.kernel.team import budgets, modes, refusals
from loopx.kernel.todos import readiness


def pass_on(tx: Transaction) -> list[Step]:
    """Only those that could be worked on now. The others follow when they can."""
    steps = []
    for agent in tx.every(Agent):
        if not (agent.fallback and refusals.is_refused(tx, agent)):
            continue
        theirs = "key IN (SELECT key FROM queue WHERE queue_state = ? AND owner = ?)"
        heirs = list(_heirs(tx, agent))
        for todo in tx.find(Todo, theirs, QueueState.QUEUED, agent.name) if heirs else ():
            if heir := next((heir for heir in heirs if _is_fit(tx, heir, todo)), None):
                with tx.as_kernel():
                    wakes.drop(tx, todo)
                    todo = tx.put(replace(todo, claimed_by=heir.name, moved_at=tx.now))
                    wakes.wake_owner(tx, todo, WakeReason.HANDED_OFF)
                tx.put(replace(agent, fell_back_to=heir.name, fell_back_at=tx.now))
                detail = f"goes to {heir.name}, since the provider of {agent.name} is refusing runs"
                steps.append(Step("fallback", detail, todo.todo_id))
    return steps


def _heirs(state: State, agent: Agent) -> Iterator[Agent]:
    """Its fallback, that one's, and so on, less those that can't work either."""
    seen, by_heartbeat = {agent.name}, agent.is_startable
    while (heir := state.get(Agent, agent.fallback)) and heir.name not in seen:
        seen.add((agent := heir).name)
        is_stopped = refusals.is_refused(state, heir) or modes.obstacle_to_advancing(
            state, None, heir
        )
        if not is_stopped and (heir.is_startable or not by_heartbeat):
            yield heir


def _is_fit(state: State, heir: Agent, todo: Todo) -> bool:
    return not (
        readiness.incapable(state, todo.required_capabilities, heir)
        or readiness.as_reviewer(todo.reviewers, heir, todo.todo_id)
        or budgets.obstacle(state, todo.goal_id, heir)
    )
