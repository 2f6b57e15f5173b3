"""One todo in a line or two: how things stand with it, and a person's next command."""

from typing import NamedTuple

from loopx.kernel.delivery import merge_queue
from loopx.kernel.liveness import run_watchdog
from loopx.kernel.liveness.next_steps import Liveness, takeover_command
from loopx.kernel.liveness.pending import PendingRequest
from loopx.kernel.model import repositories
from loopx.kernel.model.actors import agent_in, party
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import (
    Action,
    Delivery,
    Monitor,
    Plan,
    Repository,
    Run,
    Stage,
    Status,
    Todo,
    Wake,
    WakeReason,
)
from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State
from loopx.kernel.model.times import format_duration, relative
from loopx.kernel.notices import alerts
from loopx.kernel.planning import plans
from loopx.kernel.runs import runs
from loopx.kernel.todos import gates, holds, readiness, statuses
from loopx.views.text import counted, numbered

_LABELS = {
    "gate": "question",
    "authority": "permission",
    "recovery": "stuck",
    "allowance": "goal stopped",
    "failing": "agent paused",
    "outbox": "not sent",
    "target": "checks fail",
}
"""The kinds whose own names would tell a newcomer little."""


class Item(NamedTuple):
    todo_id: str
    title: str
    kind: str
    detail: str = ""
    command: str = ""
    claimed_by: str | None = None
    run_id: str | None = None

    @property
    def label(self) -> str:
        return _LABELS.get(self.kind) or self.kind.replace("_", " ")

    def lines(self) -> list[str]:
        """As plain text, for a list under a heading."""
        below = (self.detail, self.command and f"$ {self.command}")
        head = f"  {self.todo_id} ({self.label}): {self.title}"
        return [head, *(f"    {line}" for line in below if line)]


def about(todo: Todo, kind: str, detail: str = "", command: str = "") -> Item:
    return Item(
        todo.todo_id, todo.title, kind, detail, command, todo.claimed_by, todo.checkout_run_id
    )


def of_todo(state: State, todo: Todo) -> Item:
    key = todo.todo_id
    if todo.is_gate:
        return about(todo, "gate", _gate(state, todo), gates.command(todo))
    if todo.is_open and not runs.holder(state, todo) and (hold := holds.obstacle(state, todo)):
        return about(todo, hold.code, hold.detail)
    if run := state.get(Run, todo.checkout_run_id or todo.lost_run):
        return _held(state, todo, run)
    if todo.finalize_pending and not todo.is_open:
        return about(
            todo, "finalize", f"done, but {todo.claimed_by or 'someone'} has yet to save its files"
        )
    if todo.reviewer:
        return _reviewed(todo, todo.reviewer)
    if plans.is_awaited_by(todo):
        return of_plan(state, state.require(Plan, key))
    if route := todo.route:
        kind, prefix = (
            ("recovery", "")
            if route.action_id
            else ("blocked", f"blocked on {party(route.owner)}: ")
        )
        command = "" if agent_in(route.owner) else statuses.next_command(todo)
        return about(todo, kind, prefix + route.action, command)
    if todo.delivery and todo.is_in_flight:
        return _submitted(state, todo, todo.delivery)
    unmet = next(readiness.unmet(state, todo), None)
    if todo.is_monitor and not unmet:
        return _monitor(state, todo)
    if todo.assignee_user and todo.status in (Status.TODO, Status.IN_PROGRESS) and not unmet:
        return about(todo, "assigned", f"assigned to {todo.assignee_user}", f"loopx done {key}")
    reason = (unmet if todo.status is not Status.BACKLOG else None) or readiness.obstacle(
        state, todo, None
    )
    if reason is None:
        return of_ready(todo)
    command = reason.hint if reason.code in ("authority", "cancelled_blocker") else ""
    return about(todo, reason.code, reason.detail, command)


def of_ready(todo: Todo) -> Item:
    last = todo.delivery
    is_back = last and (last.failed or last.stage is Stage.UNDONE)
    return about(todo, "ready", last.words if last and is_back else "")


def _submitted(state: State, todo: Todo, delivery: Delivery) -> Item:
    repository, stop = repositories.of(state, todo), merge_queue.obstacle(state, todo)
    if stop:
        return about(todo, stop.code, f"{delivery.words}, but {stop.detail}")
    if todo.pull and delivery.stage is Stage.PR_OPEN:
        return about(todo, "landing", todo.pull.words)
    is_stopped = repository and merge_queue.stoppage(state, repository)
    but = ", but a person has to clear the way: loopx inbox" if is_stopped else ""
    return about(todo, "landing", delivery.words + but)


def _gate(state: State, gate: Todo) -> str:
    asked = "; ".join([*numbered(gate.options), f"asked {relative(gate.created_at, state.now)}"])
    ((first, count),) = state.select(
        "SELECT min(key), count(*) FROM todos_awaits WHERE value = ?", gate.key
    )
    if not count:
        return asked
    others = f" and {count - 1:,} more" if count > 1 else ""
    return f"{asked} for {first}{others}: {state.require(Todo, first).title}"


def _held(state: State, todo: Todo, run: Run) -> Item:
    if not runs.is_live(state, run):
        return about(todo, "lost", f"run {run.run_id} is over: {runs.describe_loss(state, run)}")
    spent = format_duration(state.now - (todo.moved_at or run.started_at), 1)
    how = "in the sandbox" if run.confined else "with no sandbox"
    is_told = run.confined or (run.process and state.every(Repository))
    detail = f"{run.agent}, run {run.run_id}, for {spent}"
    return about(todo, "run", f"{detail}, {how}" if is_told else detail)


def _reviewed(todo: Todo, reviewer: str) -> Item:
    detail = f"in review with {party(reviewer)}"
    if todo.delivery and todo.delivery.is_checked and todo.delivery.checks:
        detail = f"passed its checks, and is {detail}"
    if todo.review_rounds:
        detail += f", after {counted(todo.review_rounds, 'request')} for changes"
    return about(
        todo, "review", detail, "" if agent_in(reviewer) else f"loopx review approve {todo.key}"
    )


def _monitor(state: State, todo: Todo) -> Item:
    due_at = state.require(Monitor, todo.todo_id).due_at
    when = f"due {relative(due_at, state.now)}" if due_at else "at its limit"
    watching = f"; watches {format_list(todo.subjects)}" if todo.subjects else ""
    return about(todo, "monitor", f"{todo.claimed_by}'s monitor, {when}{watching}")


def of_plan(state: State, plan: Plan) -> Item:
    detail = f"revision {plan.revision} of its plan waits; read it: loopx plan show {plan.todo_id}"
    command = f"loopx plan accept {plan.todo_id} --revision {plan.revision}"
    return about(state.require(Todo, plan.todo_id), "plan", detail, command)


def of_stranded(state: State, liveness: Liveness, todo_id: str, code: str) -> Item:
    todo, (path, chain) = state.require(Todo, todo_id), liveness.trace(todo_id)
    if code == "cancelled_blocker":
        reason = next(readiness.unmet(state, todo))
        return about(todo, code, reason.detail, reason.hint)
    detail = f"waits for {chain[-1]}, which is parked" if len(chain) > 1 else path.detail
    return about(todo, code, detail, path.hint)


def of_ignored(state: State, request: PendingRequest, wake: Wake) -> Item:
    detail = f"agent {wake.agent} has ignored a notice from {relative(request.since, state.now)}"
    if {WakeReason.REVIEW_REQUESTED, WakeReason.UNBLOCK_REQUESTED} & {*wake.reasons}:
        return of_unanswered(state, request)
    reasons = ", ".join(wake.reasons)
    return about(request.todo, "ignored", f"{detail}: {reasons}", f"loopx wake ack {wake.key}")


def of_mention(state: State, wake: Wake) -> Item:
    """It goes by the wake's id, since its todo may ask something of its own."""
    detail = f"{wake.sender or 'someone'} mentioned {wake.agent} on {wake.todo_id}: {wake.note}"
    title = state.require(Todo, wake.todo_id).title
    return Item(wake.wake_id, title, "mention", detail, f"loopx wake ack {wake.wake_id}")


def of_unanswered(state: State, request: PendingRequest) -> Item:
    todo, asked = request.todo, relative(request.since, state.now)
    detail = (
        f"agent {request.agent.name} was asked to {'review' if todo.reviewer else 'unblock'} it"
    )
    hint = takeover_command(
        QueueState.REVIEW if todo.reviewer else QueueState.BLOCKED_ON_AGENT, todo.todo_id
    )
    return about(todo, "ignored", f"{detail} {asked}, and hasn't", hint)


def of_unrecovered(request: PendingRequest) -> Item:
    stop = request.obstacle
    cause = stop.detail if stop else f"agent {request.agent.name} ignores that"
    return about(request.todo, "ignored", f"its run is over, and {cause}", "loopx recover")


def of_silent(state: State, run: Run) -> Item:
    todo = next(iter(runs.held(state, run)), None)
    lasting = format_duration(run_watchdog.lasting(state, run), 2)
    detail = f"run {run.run_id} of {run.agent} has been silent for {lasting}"
    key, title = (todo.todo_id, todo.title) if todo else (run.run_id, f"A run of agent {run.agent}")
    return Item(
        key,
        title,
        run_watchdog.of(state, run),
        detail,
        f"loopx run continue {run.run_id}",
        run.agent,
        run.run_id,
    )


def of_action(action: Action, todo: Todo | None) -> Item:
    command = f"loopx recovery resolve {action.action_id}"
    if todo is None:
        return Item(action.action_id, action.reason, alerts.about(action)[0], "", command)
    is_on_forge = alerts.about(action)[0] == alerts.About.PULL_REQUEST
    return about(todo, "pull_request" if is_on_forge else "recovery", action.reason, command)
