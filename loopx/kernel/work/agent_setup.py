"""An agent that can't be started on this host: a person is told what it lacks."""

from collections.abc import Sequence

from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.records import Action, ActionKind, Agent, Route, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.todos import blocking, readiness
from loopx.kernel.work import should_run


def report_unstartable(
    tx: Transaction, agent: Agent, problem: str, others: Sequence[Agent]
) -> Todo | None:
    """Tell a person, once the agent has something to do. Returns the one todo that this blocks."""
    subject = About.SETUP.here(agent.name)
    if earlier := alerts.find_open(tx, subject):
        todo = _blocked_by(tx, earlier)
    elif (answer := should_run.for_agent(tx, agent)).should_run:
        todo = answer.todo if answer.claims else None
        if todo and any(not readiness.obstacle(tx, todo, other) for other in others):
            todo = None  # another agent will do it
    else:
        return None
    alert = alerts.open_alert(tx, subject, ActionKind.RETRY, problem, todo.key if todo else None)
    return todo and blocking.enter(tx, todo, Route(BOARD, problem, action_id=alert.action_id))


def _blocked_by(state: State, alert: Action) -> Todo | None:
    todo = state.get(Todo, alert.todo_id)
    return todo if todo and alerts.blocks(alert, todo) else None


def setup_alerts(state: State, agent: Agent) -> list[Action]:
    """What each host lacks for starting an agent."""
    return alerts.all_open(state, About.SETUP.subject(f"{agent.name}@"))


def clear_setup_alerts(tx: Transaction, agent: Agent) -> None:
    """The agent can be started here, so what it blocked goes on, whatever other hosts lack."""
    for action in setup_alerts(tx, agent):
        if todo := _blocked_by(tx, action):
            blocking.resume_if_clear(tx, tx.put(replace(todo, route=None)), WakeReason.UNBLOCKED)
        if action.subject == About.SETUP.here(agent.name):
            alerts.close(tx, action.subject, "it is fixed")
        else:
            tx.put(replace(action, todo_id=None))
