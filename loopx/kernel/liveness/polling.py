"""Arming a monitor on any todo, within its bounds, and what happens when those run out."""

from datetime import timedelta
from typing import NamedTuple

from loopx.kernel.liveness import monitors
from loopx.kernel.model import limits, settings
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import Reason, refuse
from loopx.kernel.model.records import ActionKind, Agent, Monitor, Policy, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.todos import authority, blocking, creation, holds, statuses

RECOVERY = "recovery"
"""The action kind of the work that `create_recovery_issue` adds."""


class Bounds(NamedTuple):
    max_attempts: int | None = None
    timeout: timedelta | None = None
    policy: Policy | None = None


def arm(tx: Transaction, todo_id: str, wait: timedelta, bounds: Bounds) -> Todo | Reason:
    """Arm one check. Work is let go until then.

    Past its bounds its policy is applied instead, and the answer is a no that is to be committed.
    """
    if repeated := runs.replayed(tx, todo_id, "arm", wait, *bounds):
        return repeated
    todo = tx.require(Todo, todo_id)
    monitor = tx.get(Monitor, todo_id) or Monitor(todo_id, wait)
    needs_no_run = todo.is_monitor or (tx.actor.is_person and monitor.due_at)
    todo = _watchable(tx, todo) if needs_no_run else runs.require_holding(tx, todo_id)
    monitor = _bounded(tx, monitor, todo, bounds)
    if todo.is_work:
        quiet = 0 if todo.has_news or not monitor.attempts else monitor.unchanged_polls + 1
        monitor = replace(monitor, cadence=wait, unchanged_polls=quiet)
    if (spent := _spent(tx, monitor)) is not None:
        exhaust(tx, todo, monitor)
        hint = f"its policy, {monitor.policy}, has been applied: loopx why {todo_id}"
        if tx.require(Todo, todo_id).checkout_run_id:
            hint = "this run still holds it: finish it, block it or hand it off"
        return Reason("monitor_exhausted", f"the monitor of {todo_id} {spent}", hint)
    _set(tx, monitor, wait)
    if todo.is_work:
        todo = runs.release_locks(
            tx, replace(todo, moved_at=tx.now), f"{todo_id} waits for its monitor"
        )
        runs.record_call(tx, todo, "arm", wait, *bounds)
    return todo


def poll(
    tx: Transaction, todo_id: str, changed: bool, not_before: timedelta | None = None
) -> Monitor:
    """Report a check, and arm the next at the cadence. Work whose wait has ended is due at once."""
    todo = _watchable(tx, tx.require(Todo, todo_id))
    monitor = tx.get(Monitor, todo_id)
    if monitor is None or (todo.is_work and not monitor.due_at):
        raise BadInput(f"{todo_id} has no armed monitor", "loopx monitor list")
    if not tx.actor.is_person:
        refuse(monitors.obstacle_to_polling(tx, todo, tx.get(Agent, tx.actor.agent)), todo_id)
    if not_before is not None:  # nothing was seen, so nothing is counted
        return tx.put(replace(monitor, due_at=tx.now + not_before)) if monitor.due_at else monitor
    quiet = 0 if changed else monitor.unchanged_polls + 1
    monitor = tx.put(replace(monitor, polled_at=tx.now, unchanged_polls=quiet, unreported=None))
    tx.mark_seen(todo_id)
    if changed and todo.is_work:
        return tx.put(replace(monitor, due_at=None))
    if _spent(tx, monitor):
        exhaust(tx, todo, monitor)
        return tx.require(Monitor, todo_id)
    slowdown = min(2 ** min(quiet, 32), settings.number(tx, "monitor_backoff"))
    longest = timedelta(days=limits.DURATION_DAYS) // monitor.cadence
    return _set(tx, monitor, monitor.cadence * min(slowdown, longest))


def _watchable(state: State, todo: Todo) -> Todo:
    authority.require_may_change(state, todo)
    statuses.require_open(todo)
    return todo


def _bounded(state: State, monitor: Monitor, todo: Todo, asked: Bounds) -> Monitor:
    """A person sets new bounds. An agent only tightens them, or arming again would undo them."""
    most = asked.max_attempts
    most = None if most is None else limits.number(most, "the attempts", least=1)
    if state.actor.is_person and any(asked):
        monitor = replace(monitor, max_attempts=None, timeout=None, timeout_at=None)
        monitor = monitor.renewed(state.now) if todo.route is None else monitor
    if (
        most is None
        and monitor.max_attempts is None
        and todo.is_work
        and not (asked.timeout or monitor.timeout)
    ):
        most = settings.number(state, "monitor_attempts")
    timeout_at = state.now + asked.timeout if asked.timeout else None
    keeps_policy = asked.policy is None or (monitor.exhaustions and not state.actor.is_person)
    return replace(
        monitor,
        max_attempts=min(filter(None, (most, monitor.max_attempts)), default=None),
        timeout=min(filter(None, (asked.timeout, monitor.timeout)), default=None),
        timeout_at=min(filter(None, (timeout_at, monitor.timeout_at)), default=None),
        policy=monitor.policy if keeps_policy else asked.policy or monitor.policy,
    )


def _spent(state: State, monitor: Monitor) -> str | None:
    if monitor.timeout_at and monitor.timeout_at <= state.now:
        return "has timed out"
    if monitor.exhausted or (monitor.max_attempts and monitor.attempts >= monitor.max_attempts):
        return f"has used all its attempts ({monitor.attempts})"
    return None


def _set(tx: Transaction, monitor: Monitor, wait: timedelta) -> Monitor:
    due_at = min(filter(None, (tx.now + wait, monitor.timeout_at)))
    return tx.put(replace(monitor, due_at=due_at, attempts=monitor.attempts + 1, unreported=None))


def timed_out(state: State) -> list[Monitor]:
    found = state.find(Monitor, "armed_until <= ?", state.now)
    return [m for m in found if not holds.obstacle(state, state.require(Todo, m.todo_id))]


def exhaust(tx: Transaction, todo: Todo, monitor: Monitor) -> list[Step]:
    """Apply the monitor's policy, once."""
    if monitor.exhausted:
        return []
    reason = f"its monitor {_spent(tx, monitor)}"
    tx.put(
        replace(monitor, due_at=None, exhausted=True, exhaustions=(monitor.exhaustions or 0) + 1)
    )
    with tx.as_kernel():
        if monitor.policy is Policy.WAKE_OWNER:
            wakes.wake_owner(tx, todo, WakeReason.MONITOR_EXHAUSTED, reason)
            return [Step("wake", reason, todo.todo_id)]
        # Recovery never creates work about recovery, nor the same work twice.
        is_first = not monitor.exhaustions and todo.action_kind != RECOVERY
        if monitor.policy is Policy.CREATE_RECOVERY_ISSUE and is_first:
            return [_add_issue(tx, todo, reason)]
        return [blocking.escalate(tx, todo, ActionKind.ESCALATE, reason)]


def _add_issue(tx: Transaction, todo: Todo, reason: str) -> Step:
    new = creation.NewTodo(
        f"Find out why {todo.todo_id} waited in vain",
        source_id=todo.todo_id,
        priority=todo.priority,
        description=f"{reason.capitalize()}. Read: loopx thread {todo.todo_id}",
        action_kind=RECOVERY,
        authority=todo.authority,
    )
    issue = creation.insert(tx, replace(creation.build(tx, new), claimed_by=todo.claimed_by))
    blocking.enter(tx, tx.put(replace(todo, blocked_by=(*todo.blocked_by, issue.todo_id))), None)
    return Step("issue", f"{reason}; it waits for {issue.todo_id}", todo.todo_id)
