"""A person's answer to what recovery asked."""

from loopx.kernel.liveness import run_watchdog
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Action, Agent, Mode, Todo, replace
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import alerts, outbox
from loopx.kernel.notices.alerts import About
from loopx.kernel.runs import runs
from loopx.kernel.team import allowances, modes
from loopx.kernel.todos import blocking
from loopx.kernel.work import claims, edits


def resolve(tx: Transaction, action_id: str, release: bool = False, note: str = "") -> Action:
    """Let the work go on as it is or, with `release`, let any agent take it."""
    tx.actor.require_person("resolve an alert")
    action = tx.require(Action, action_id)
    if action.resolved_at:
        return action
    alerts.close(
        tx,
        action.subject,
        limits.title(note, "the note") if note else ("released" if release else "go on"),
    )
    tx.put(replace(tx.require(Action, action_id), note=note))
    todo, (kind, name) = tx.get(Todo, action.todo_id), alerts.about(action)
    if kind == About.RUN:
        run = run_watchdog.snooze(tx, name)
        for held in runs.held(tx, run) if release else ():
            claims.force_release(tx, held.todo_id)
    elif kind == About.OUTBOX:
        outbox.retry(tx, name)
    elif kind == About.ALLOWANCE:
        allowances.renew(tx, name)
    elif kind == About.FAILING:
        modes.change(tx, tx.require(Agent, name), Mode.ACTIVE)
    elif todo and alerts.blocks(action, todo):
        todo = blocking.unblock(tx, todo.todo_id)
    if release and kind != About.RUN:
        if not (todo and todo.is_work and todo.is_open):
            raise BadInput(f"{action_id} is about no open work, so there is nothing to release")
        edits.assign(tx, todo.todo_id)
    return tx.require(Action, action_id)
