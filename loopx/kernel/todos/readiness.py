"""The one rule of who may start which todo. Lists, should-run and claim all ask it."""

from collections.abc import Iterator, Sequence
from shlex import quote

from loopx.kernel.model.actors import agent_label, party
from loopx.kernel.model.reasons import Reason, format_list
from loopx.kernel.model.records import Agent, Monitor, Run, RunStatus, Stage, Status, Todo
from loopx.kernel.model.schema import BlockerWeight
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.runs import leases, quota, runs
from loopx.kernel.team import admission, agents, modes
from loopx.kernel.todos import authority, conditions, holds, placement, statuses


def obstacles(state: State, todo: Todo, agent: Agent | None) -> Iterator[Reason]:
    """Why `agent` can't claim the todo now, the weightiest first. With no agent: why none can."""
    todo = conditions.as_of_now(state, todo)
    yield from _of_status(state, todo, agent)
    if todo.is_open and todo.is_work:
        if reason := holds.obstacle(state, todo):
            yield reason
        yield from unmet(state, todo)
        agent = agent or state.get(Agent, todo.claimed_by)
        yield from of_partition(state, todo.goal_id, todo.required_capabilities, agent)
        if reason := placement.obstacle(state, placement.key(todo), todo.todo_id):
            yield reason
        if not todo.claimed_by and (reason := as_reviewer(todo.reviewers, agent, todo.todo_id)):
            yield reason
        yield from overlaps(state, todo)


def obstacle(state: State, todo: Todo, agent: Agent | None) -> Reason | None:
    return next(obstacles(state, todo, agent), None)


def _of_status(state: State, todo: Todo, agent: Agent | None) -> Iterator[Reason]:
    elsewhere = "leave it, and ask for other work: loopx claim"
    if not todo.is_work:
        kind, hint = (
            ("a gate", "loopx gate list") if todo.is_gate else ("a monitor", "loopx monitor list")
        )
        yield Reason("task_class", f"{kind} is never claimed", hint)
    elif not todo.is_open:
        yield Reason("status", f"it is {todo.status}", elsewhere)
    elif run := runs.holder(state, todo):
        detail = f"held by run {run.run_id} of agent {run.agent}"
        yield Reason("claimed", detail, elsewhere, run.expires_at)
    elif todo.assignee_user or (agent and todo.claimed_by not in (None, agent.name)):
        yield Reason("owned", f"it belongs to {todo.owner}", elsewhere)
    elif todo.status not in (Status.TODO, Status.IN_PROGRESS):
        until = conditions.awaited_time(todo.resume_when)
        summary = _describe_status(state, todo)
        detail = f"{summary}: {todo.route.action}" if todo.route else summary
        yield Reason("status", detail, statuses.next_command(todo), until, summary)
    elif (
        (left := state.get(Run, todo.leaving_run))
        and left.key != state.actor.run
        and runs.is_live(state, left)
    ):
        yield Reason("claimed", f"the process of run {left.run_id} has yet to end", elsewhere)
    elif todo.status is Status.IN_PROGRESS:
        yield from _of_continuation(state, todo)


def _of_continuation(state: State, todo: Todo) -> Iterator[Reason]:
    """Work that no live run holds goes on once its continuation is due."""
    if lost := state.get(Run, todo.checkout_run_id or todo.lost_run):
        if todo.was_lost or todo.unwanted or lost.status is RunStatus.SUCCEEDED:
            yield Reason(
                "recovery", f"run {lost.run_id} is over, and recovery is due", "loopx recover"
            )
    elif (
        (monitor := state.get(Monitor, todo.todo_id))
        and monitor.due_at
        and monitor.due_at > state.now
    ):
        detail = f"its monitor is due {relative(monitor.due_at, state.now)}"
        hint = f"to go on now: loopx monitor poll {todo.todo_id} --result changed"
        yield Reason("monitor", detail, hint, monitor.due_at)


def _describe_status(state: State, todo: Todo) -> str:
    if todo.route:
        return f"blocked on {party(todo.route.owner)}"
    if todo.reviewer:
        return f"in review with {party(todo.reviewer)}"
    if todo.pull and todo.delivery and todo.delivery.stage is Stage.PR_OPEN:
        return todo.pull.words
    if todo.delivery and todo.is_in_flight:
        return todo.delivery.words
    for gate in state.todos(todo.gates):
        if gate.waives and gate.is_open:
            return f"gate {gate.todo_id} asks whether to stop waiting for {gate.waives}"
    if todo.issue and todo.issue.asked and todo.resume_when:
        return f"waits for a reply on {todo.issue.url}"
    if todo.status is Status.BACKLOG:
        return conditions.describe(state, todo.resume_when) if todo.resume_when else "it is parked"
    return f"it is {todo.status}"


def awaited(state: State, todo_id: str) -> list[tuple[str, int]]:
    """The ids of the todos and gates that hold one up, each with its `BlockerWeight`."""
    return state.select(
        "SELECT other.key, other.blocker_weight FROM todos_awaits a JOIN todos other "
        "ON other.key = a.value WHERE a.key = ? AND other.blocker_weight > 0 ORDER BY +other.seq",
        todo_id,
    )


def unmet(state: State, todo: Todo) -> Iterator[Reason]:
    """The blockers, gates and authority that stand between a todo and being started or finished."""
    waits = awaited(state, todo.todo_id)
    gates = [key for key, weight in waits if weight == BlockerWeight.GATE]
    work = [key for key, weight in waits if weight in (BlockerWeight.WORK, BlockerWeight.PARKED)]
    cancelled = [key for key, weight in waits if weight == BlockerWeight.CANCELLED]
    if cancelled:
        way_out = f"loopx todo undepend {todo.todo_id} --on {cancelled[0]}"
        yield Reason(
            "cancelled_blocker",
            f"waits for {format_list(cancelled)}, which was cancelled",
            way_out if cancelled[0] in todo.blocked_by else statuses.next_command(todo),
        )
    if work:
        detail, hint = f"waits for {format_list(work)}", f"loopx todo show {work[0]}"
        if len(work) == 1 and state.require(Todo, work[0]).status is Status.DONE:
            detail, hint = (
                f"{detail}, which is done but still has to save its files",
                f"loopx finalize {work[0]}",
            )
        yield Reason("dependency", detail, hint)
    if gates:
        yield Reason(
            "gate", f"waits for gate {format_list(gates)}", f"loopx gate approve {gates[0]}"
        )
    asked = {scope for gate in state.todos(gates) for scope in gate.authority}
    if lacking := [scope for scope in authority.missing(state, todo) if scope not in asked]:
        yield Reason(
            "authority",
            f"needs the permission {format_list(lacking)}",
            f"loopx authority grant {quote(lacking[0])} --goal {todo.goal_id}",
        )


def of_partition(
    state: State, goal_id: str, needs: Sequence[str], agent: Agent | None
) -> Iterator[Reason]:
    """What stops all work of one goal that needs the same capabilities."""
    if reason := modes.obstacle_to_advancing(state, goal_id, agent):
        yield reason
    if reason := quota.obstacle(state, goal_id) or admission.obstacle(state, goal_id, agent):
        yield reason
    if reason := incapable(state, needs, agent):
        yield reason


def incapable(state: State, needs: Sequence[str], agent: Agent | None) -> Reason | None:
    if not needs:
        return None
    team = [agent] if agent else agents.active(state)
    if any(set(needs) <= set(member.capabilities) for member in team):
        return None
    has = agent.capabilities if agent else ()
    lacking = [need for need in needs if need not in has]
    flags = "".join(f" --capability {quote(name)}" for name in (*has, *lacking))
    who = f"agent {agent.name} lacks" if agent else "no agent has"
    return Reason(
        "capability",
        f"{who} the capability {format_list(lacking)}",
        f"loopx agent add {agent.name if agent else 'NAME'}{flags}",
    )


def as_reviewer(stages: Sequence[str], agent: Agent | None, todo_id: str) -> Reason | None:
    if agent and agent_label(agent.name) in stages:
        detail = f"agent {agent.name} is to review it, so another has to do the work"
        return Reason("reviewer", detail, f"loopx todo assign {todo_id} --assign-agent NAME")
    return None


def overlaps(state: State, todo: Todo) -> Iterator[Reason]:
    for lease, scope in leases.overlapping(state, todo):
        run = state.require(Run, lease.run_id)
        if runs.is_live(state, run):
            yield Reason(
                "scope_overlap",
                f"its paths overlap {scope}, which agent {run.agent} holds for {lease.todo_id}",
                f"loopx todo show {lease.todo_id}",
                run.expires_at,
            )
