"""The status `blocked`, which always has a route out: blockers, an open gate, or a named owner."""

from loopx.kernel.model import limits
from loopx.kernel.model.actors import BOARD, agent_in, agent_label, party
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import (
    ActionKind,
    Monitor,
    Plan,
    Route,
    Status,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.runs import runs
from loopx.kernel.team import agents, managers
from loopx.kernel.todos import authority, conditions, readiness, statuses


def parse_route(state: State, owner: str | None, action: str | None) -> Route | None:
    if owner is None and action is None:
        return None
    if owner is None or action is None:
        raise BadInput(
            "say both whom it waits for (the owner) and what they have to do (the action)"
        )
    return Route(
        agents.parse_party(state, owner, [BOARD]),
        limits.title(action, "the action"),
        state.actor.label,
    )


def enter(tx: Transaction, todo: Todo, route: Route | None) -> Todo:
    """Block a todo, on `route` or on what it already waits for."""
    if not route and not todo.route and not any(readiness.unmet(tx, todo)):
        raise BadInput(
            f"{todo.todo_id} would be blocked with no way out",
            "name an unfinished blocker, or an owner and an action",
            "no_route",
        )
    todo = runs.release_locks(tx, todo, f"{todo.todo_id} was blocked")
    if todo.status is Status.BACKLOG:
        todo = statuses.move(tx, todo, Status.TODO)
    if route and route.owner == tx.actor.label and tx.actor.is_agent:
        raise BadInput("an agent can't be blocked on itself", "loopx handoff --help", "no_route")
    if route and route != todo.route:
        wakes.send(tx, agent_in(route.owner), todo, WakeReason.UNBLOCK_REQUESTED, route.action)
    return statuses.move(tx, replace(todo, route=route or todo.route), Status.BLOCKED)


def request_block(tx: Transaction, todo: Todo, route: Route | None) -> Todo:
    """Block a todo at the caller's wish. Replacing its route is lifting that."""
    if route and todo.route and route != todo.route:
        require_may_lift(tx, todo.route)
    return enter(tx, todo, route)


def unblock(tx: Transaction, todo_id: str) -> Todo:
    """Say that what the route asked for has been done. Blockers and gates go their own way."""
    todo = tx.require(Todo, todo_id)
    statuses.require_open(todo)
    if todo.status is not Status.BLOCKED:
        return todo
    if todo.route is None:
        refuse(next(readiness.unmet(tx, todo), None), f"{todo_id} can't be unblocked")
        authority.require_may_change(tx, todo)
        return resume_if_clear(tx, todo, WakeReason.UNBLOCKED)
    require_may_lift(tx, todo.route)
    if rejected := tx.get(Todo, todo.route.gate_id):
        lacking = (reason for reason in readiness.unmet(tx, todo) if reason.code == "authority")
        refuse(next(lacking, None), f"{todo_id} can't be unblocked")
        todo = replace(todo, resume_when=None) if rejected.waives else todo
    todo = todo.with_retries_reset() if tx.actor.is_person else todo
    todo = statuses.move(tx, replace(todo, route=None), Status.BLOCKED)
    return resume_if_clear(tx, todo, WakeReason.UNBLOCKED)


def require_may_lift(state: State, route: Route) -> None:
    """A route is lifted by whoever it names, by the agent that set it, or by a person."""
    actor = state.actor
    if not (actor.is_agent and actor.label in (route.owner, route.set_by)):
        actor.require_person(f"lift a block that waits for {party(route.owner)}")


def resume_if_clear(tx: Transaction, todo: Todo, reason: WakeReason) -> Todo:
    """After an obstacle has gone: if none is left, the todo moves again and its owner is woken."""
    if not todo.is_open or todo.route or any(readiness.unmet(tx, todo)):
        return todo
    if todo.status is Status.BLOCKED:
        todo = statuses.move(tx, todo, Status.TODO)
        if (monitor := tx.get(Monitor, todo.todo_id)) and monitor.exhausted:
            tx.put(replace(monitor.renewed(tx.now), due_at=tx.now if todo.is_monitor else None))
        if todo.resume_when and not conditions.is_met(tx, todo.resume_when):
            return statuses.move(tx, todo, Status.BACKLOG)
        todo = tx.put(replace(todo, resume_when=None))
    if todo.status is not Status.BACKLOG:
        wakes.wake_owner(tx, todo, reason)
    return todo


def escalate(
    tx: Transaction, todo: Todo, kind: ActionKind, reason: str, to_person: bool = False
) -> Step:
    """Block a stuck todo on its agent's manager, once, and else on a person, with an alert."""
    wakes.drop(tx, todo)
    with tx.as_kernel():
        is_spared = to_person or todo.went_to_manager or not todo.is_work
        if manager := None if is_spared else managers.agent_over(tx, todo):
            action = f"as the manager of {todo.claimed_by}, get it moving: {reason}"
            route = Route(agent_label(manager.name), action, for_manager=True)
            enter(tx, replace(todo, went_to_manager=True), route)
            return Step("manager", f"{reason}; agent {manager.name} is asked", todo.todo_id)
    subject, person = About.TODO.subject(todo.todo_id), managers.person_over(tx, todo)
    alert = alerts.open_alert(tx, subject, kind, reason, todo.todo_id, owner=person)
    enter(tx, todo, Route(person or BOARD, reason, action_id=alert.action_id))
    return Step("action", f"{reason}; blocked until a person resolves {alert.key}", todo.todo_id)


def waiting_route(state: State, todo: Todo) -> Route | None:
    """What a todo is blocked on while a person reads its plan."""
    plan = state.get(Plan, todo.todo_id)
    return (
        Route(BOARD, "accept or reject its plan", state.actor.label, for_plan=True)
        if plan and plan.pending
        else None
    )
