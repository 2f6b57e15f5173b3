"""A person's answer to what recovery asked."""

from loopx.kernel.liveness import run_watchdog
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Action, Agent, Mode, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import alerts, outbox
from loopx.kernel.runs import runs
from loopx.kernel.team import circuit_breaker, modes
from loopx.kernel.todos import blocking
from loopx.kernel.work import claims, edits


def resolve(tx: Transaction, action_id: str, release: bool = False, note: str = "") -> Action:
    """Let the work go on as it is or, with `release`, put it back in the pool."""
    tx.actor.require_person("resolve a recovery action")
    action = tx.require(Action, action_id)
    if action.resolved_at:
        return action
    alerts.close(
        tx,
        action.subject,
        limits.title(note, "the note") if note else ("released" if release else "go on"),
    )
    todo = tx.get(Todo, action.todo_id)
    if action.subject.startswith(run_watchdog.SUBJECT):
        run = run_watchdog.snooze(tx, action.subject.removeprefix(run_watchdog.SUBJECT))
        for held in runs.held(tx, run) if release else ():
            claims.force_release(tx, held.todo_id)
    elif action.subject.startswith(outbox.SUBJECT):
        outbox.retry(tx, action.subject.removeprefix(outbox.SUBJECT))
    elif action.subject.startswith(circuit_breaker.SUBJECT):
        modes.change(
            tx, tx.require(Agent, action.subject.removeprefix(circuit_breaker.SUBJECT)), Mode.ACTIVE
        )
    elif (
        todo
        and todo.route
        and (todo.route.action_id == action_id or todo.route.action == action.reason)
    ):
        todo = blocking.unblock(tx, todo.todo_id)
    if release and not action.subject.startswith(run_watchdog.SUBJECT):
        if not (todo and todo.is_work and todo.is_open):
            raise BadInput(f"{action_id} is about no open work, so there is nothing to release")
        edits.assign(tx, todo.todo_id)
    return tx.require(Action, action_id)
