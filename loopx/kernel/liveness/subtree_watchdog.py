"""The watchdog of stopped subtrees: a few wakes for the same standstill, and then a person."""

from datetime import datetime

from loopx.kernel.liveness import monitors, pending
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model import settings
from loopx.kernel.model.records import ActionKind, Agent, Todo, Wake, WakeReason, Watch, replace
from loopx.kernel.model.schema import QueueState, at_or_below
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import agents, managers
from loopx.kernel.todos import authority, statuses
from loopx_state import digest, stamp


def start(tx: Transaction, todo_id: str) -> Watch:
    """Watch a subtree for its top's owner or, if that has none, for the calling agent."""
    todo = tx.require(Todo, todo_id)
    statuses.require_open(todo)
    agent = agents.current(tx).name if tx.actor.is_agent else None
    if agent:
        authority.require_may_change(tx, todo)
    return tx.get(Watch, todo_id) or tx.put(Watch(todo_id, tx.now, tx.actor.label, agent))


def stop(tx: Transaction, todo_id: str) -> None:
    if watch := tx.get(Watch, tx.require(Todo, todo_id).todo_id):
        if not (tx.actor.is_agent and tx.actor.label == watch.created_by) or watch.attempts:
            tx.actor.require_person("end a watch")
        _end(tx, watch, "the watch was ended")


def _end(tx: Transaction, watch: Watch, resolution: str) -> None:
    alerts.close(tx, About.WATCH.subject(watch.todo_id), resolution)
    tx.remove(watch)


def owner(state: State, watch: Watch) -> Agent | None:
    return state.get(Agent, state.require(Todo, watch.todo_id).claimed_by or watch.agent)


def standstill(state: State, watch: Watch, liveness: Liveness) -> str | None:
    """A fingerprint of the subtree if it has open work and none of it has a live path."""
    top = state.require(Todo, watch.todo_id)
    if not top.is_open or not any(liveness.stranded()):
        return None
    members = state.select(
        f"SELECT key, queue_state, status, owner FROM queue WHERE key IN ({at_or_below('?')}) "
        "AND queue_state NOT IN (?, ?) ORDER BY queue_state = ?, +seq",
        *(watch.todo_id, QueueState.FINISHED, QueueState.PARKED, QueueState.WAITING),
    )
    if not members or any(liveness.is_live(key) for key, *_ in members):
        return None
    return digest(sorted(members))


def last_moved(state: State, watch: Watch) -> datetime:
    moved = state.value(
        f"SELECT max(since) FROM queue WHERE key IN ({at_or_below('?')})", watch.key
    )
    return max(watch.created_at, datetime.fromisoformat(moved), *watch.attempts)


def needs_step(state: State, watch: Watch, fingerprint: str) -> bool:
    """Whether the last step has had its chance: a second pass straight after changes nothing."""
    if fingerprint != watch.fingerprint:
        return True
    if watch.escalated:
        return False
    todo, agent = state.require(Todo, watch.todo_id), owner(state, watch)
    manager = managers.agent_over(state, todo) if watch.went_to_manager else None
    woken = filter(None, (agent, manager))
    requests = [request for one in woken for request in pending.requests_about(state, todo, one)]
    mine = (
        c
        for c in requests
        if isinstance(c.cause, Wake) and WakeReason.SUBTREE_STOPPED in c.cause.reasons
    )
    return all(request.obstacle or pending.is_ignored(state, request) for request in mine)


def check(tx: Transaction) -> list[Step]:
    steps = []
    for watch in tx.find(Watch):
        subject = About.WATCH.subject(watch.todo_id)
        if not tx.require(Todo, watch.todo_id).is_open:
            _end(tx, watch, "the todo has ended")
        elif fingerprint := standstill(tx, watch, Liveness(tx)):
            steps += [_step(tx, watch, fingerprint)] if needs_step(tx, watch, fingerprint) else []
        elif alerts.find_open(tx, subject):
            alerts.close(tx, subject, "it moves again")
            tx.put(replace(watch, escalated=False))
            steps.append(Step("resolved", "its subtree moves again", watch.todo_id))
    return steps


def _step(tx: Transaction, watch: Watch, fingerprint: str) -> Step:
    todo, agent = tx.require(Todo, watch.todo_id), owner(tx, watch)
    attempts = watch.attempts if fingerprint == watch.fingerprint else ()
    watch = replace(watch, fingerprint=fingerprint, attempts=attempts, escalated=False)
    reason = f"nothing under {todo.todo_id} has a next step"
    can_act = agent and not monitors.obstacle_to_attending(tx, todo, agent)
    if agent and can_act and len(attempts) < settings.number(tx, "watch_wakes"):
        wakes.send(tx, agent.name, todo, WakeReason.SUBTREE_STOPPED, reason)
        tx.put(replace(watch, attempts=(*attempts, tx.now)))
        return Step("wake", f"{reason}; agent {agent.name} is woken", todo.todo_id)
    manager = managers.agent_over(tx, todo)
    if manager and not watch.went_to_manager:
        wakes.send(tx, manager.name, todo, WakeReason.SUBTREE_STOPPED, reason)
        tx.put(replace(watch, went_to_manager=True))
        return Step("manager", f"{reason}; agent {manager.name} is asked", todo.todo_id)
    tried = (
        f"its owner was woken at {', '.join(map(stamp, attempts))}"
        if attempts
        else "no owner can act"
    )
    alerts.open_alert(
        tx, About.WATCH.subject(todo.todo_id), ActionKind.ESCALATE, f"{reason}; {tried}", todo.key
    )
    tx.put(replace(watch, escalated=True))
    return Step("action", f"{reason}; {tried}", todo.todo_id)
