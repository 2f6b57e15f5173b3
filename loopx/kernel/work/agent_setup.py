"""An agent that can't be started on this host: a person is told what it lacks."""

from collections.abc import Sequence
from dataclasses import replace

from loopx.kernel import processes
from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.records import Action, ActionKind, Agent, Route, Todo, WakeReason
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.todos import blocking, readiness
from loopx.kernel.work import should_run


def report_unstartable(
    tx: Transaction, agent: Agent, problem: str, others: Sequence[Agent]
) -> Todo | None:
    """It blocks the todo that it was wanted for, unless one of `others` will do that, and no more.

    Returns that todo.
    """
    answer = should_run.for_agent(tx, agent)
    if not answer.should_run:
        return None
    wanted = answer.todo if answer.claims else None
    if wanted and any(not readiness.obstacle(tx, wanted, other) for other in others):
        wanted = None
    subject = _setup(agent) + processes.host()
    earlier = alerts.find_open(tx, subject)
    if wanted and not earlier:
        blocking.enter(tx, wanted, Route(BOARD, problem))
    todo_id = earlier.todo_id if earlier else wanted.todo_id if wanted else None
    alerts.open_alert(tx, subject, ActionKind.RETRY, problem, todo_id)
    return wanted


def setup_alerts(state: State, agent: Agent) -> list[Action]:
    """What each host lacks for starting an agent."""
    return alerts.all_open(state, _setup(agent))


def clear_setup_alerts(tx: Transaction, agent: Agent) -> None:
    """The agent can be started here, so what it blocked goes on, whatever other hosts lack."""
    for action in setup_alerts(tx, agent):
        todo = tx.get(Todo, action.todo_id)
        if todo and todo.route and not todo.route.set_by and not todo.route.action_id:
            blocking.resume_if_clear(tx, tx.put(replace(todo, route=None)), WakeReason.UNBLOCKED)
        if action.subject == _setup(agent) + processes.host():
            alerts.close(tx, action.subject, "it is mended")
        else:
            tx.put(replace(action, todo_id=None))


def _setup(agent: Agent) -> str:
    return About.SETUP.subject(f"{agent.name}@")
