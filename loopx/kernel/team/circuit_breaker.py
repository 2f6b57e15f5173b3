"""An agent whose runs fail on one todo after another is itself what is broken."""

from loopx.kernel.model import settings
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import ActionKind, Agent, Mode, Run, RunStatus, replace
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About


def count(tx: Transaction, run: Run, is_clean: bool) -> None:
    """After a run that the heartbeat started. It is clean if it left no todo to be retried."""
    if run.status is RunStatus.SUCCEEDED and is_clean:
        tx.put(replace(tx.require(Agent, run.agent), failed_on=()))
    elif run.status in (RunStatus.FAILED, RunStatus.TIMED_OUT):
        fail(tx, run)


def fail(tx: Transaction, run: Run) -> None:
    if not (run.by_heartbeat and run.todo_id) or run.excused:
        return
    agent = tx.require(Agent, run.agent)
    failed_on = distinct(*agent.failed_on, run.todo_id)
    if len(failed_on) < settings.number(tx, "failure_streak"):
        tx.put(replace(agent, failed_on=failed_on))
        return
    pause(tx, replace(agent, refusal=None), f"its runs failed on {', '.join(failed_on)}", run)


def pause(tx: Transaction, agent: Agent, cause: str, run: Run) -> None:
    tx.put(replace(agent, failed_on=(), mode=Mode.PAUSED, mode_since=tx.now))
    reason = f"agent {agent.name} is paused, since {cause}; see: loopx run logs {run.run_id}"
    alerts.open_alert(tx, About.FAILING.subject(agent.name), ActionKind.ESCALATE, reason, None)
