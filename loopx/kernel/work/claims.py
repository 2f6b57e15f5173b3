"""Taking a todo, and giving it back."""

from datetime import timedelta
from typing import NamedTuple

from loopx.kernel.delivery import guard
from loopx.kernel.liveness import monitors, retries
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.reasons import Reason, refuse
from loopx.kernel.model.records import Process, Route, Run, Status, Todo, replace
from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import evidence, leases, runs
from loopx.kernel.team import agents, allowances, budgets, goals
from loopx.kernel.todos import blocking, readiness, ready_queue, statuses

_OF_AGENTS = {"mode", "quota", "budget", "allowance", "allowance_pending", "capability"}
"""What stops only agents."""


class Claim(NamedTuple):
    todo: Todo
    run: Run
    is_new: bool = False


def claim(
    tx: Transaction,
    todo_id: str | None = None,
    goal_id: str | None = None,
    ttl: timedelta | None = None,
    process: Process | None = None,
    checkout: Checkout | None = None,
) -> Claim | Reason | None:
    """Claim a todo, or with no id the best ready one. None if nothing is ready.

    A `Reason` is a no that is to be committed: recovery has just put the todo out of reach.
    """
    agent = agents.current(tx)
    run = tx.get(Run, tx.actor.run)
    for mine in runs.held(tx, runs.require_unended(run)) if run else ():
        if run and todo_id in (None, mine.todo_id):
            return Claim(mine, runs.renew(tx, run, ttl, process) if runs.loss(tx, run) else run)

    if run and run.confined:  # it could reach no other todo's checkout
        raise Refused(
            f"run {run.run_id} is in the sandbox, so it keeps to its own todo",
            "stop: the heartbeat starts a run for each",
            "not_yours",
        )
    named = None if todo_id is None else tx.require(Todo, todo_id)
    for lost in retries.lost_todos(tx, agent.name):
        if todo_id in (None, lost.todo_id):
            retries.recover_todo(tx, lost, checkout)
    under = goals.under(tx, goal_id or None)
    todo = (
        tx.require(Todo, named.todo_id) if named else ready_queue.Search(tx, agent, under).first()
    )
    run_id = tx.actor.run
    if run is None:  # it is created only with a claim, but recovery is committed even without
        tx.attribute_to(None)
    if todo is None:
        return None
    repository = repositories.of(tx, todo)
    # Outside a registered repository, a reviewer may ask for the work by its name.
    reasons = (
        r for r in readiness.obstacles(tx, todo, agent) if repository or r.code != "reviewer"
    )
    if named and (reason := next(reasons, None)):
        reason = reason._replace(detail=f"{todo.todo_id} can't be claimed: {reason.detail}")
        if named.status is todo.status:
            raise reason.error()
        return reason

    todo = fence_lost_rivals(tx, todo)
    if repository:  # its checkout is made next, and the caller's own directory plays no part
        todo, checkout = (
            replace(todo, task_repository=todo.task_repository or repository.name),
            None,
        )
    monitors.disarm(tx, todo)
    wakes.deliver_at_claim(tx, todo)
    run = run or runs.start(tx, agent, run_id, todo.goal_id)
    if run.by_heartbeat and run.todo_id != todo.todo_id:
        allowances.spend_if_self_directed(tx, run, todo)
    if not run.goal_id:
        run = budgets.charged_to(tx, run, todo.goal_id, agent)
    run = runs.renew(tx, replace(run, todo_id=todo.todo_id), ttl, process)
    tx.attribute_to(run.run_id)
    guard.note_start(tx, todo, leases.take(tx, todo, run.run_id), checkout)
    locked = replace(
        todo,
        moved_at=tx.now,
        has_news=False,
        leaving_run=None,
        claimed_by=agent.name,
        checkout_run_id=run.run_id,
        execution_run_id=run.run_id,
    )
    return Claim(
        statuses.move(tx, locked.executed_by(tx.actor.label), Status.IN_PROGRESS), run, True
    )


def claim_as_person(tx: Transaction, todo_id: str | None, goal_id: str | None) -> Todo | None:
    """A person needs no run, and spends no agent's quota or budget. None if nothing is ready."""
    if todo_id is None:
        found = ready_queue.partitions(tx, [QueueState.QUEUED], None, goals.under(tx, goal_id))
        free = ready_queue.in_order(tx, (partition for partition in found if not partition.owner))
        todos = (tx.require(Todo, position.todo_id) for position in free)
        if not (todo := next((todo for todo in todos if not _for_a_person(tx, todo)), None)):
            return None
    else:
        todo = tx.require(Todo, todo_id)
    if todo.owner == tx.actor.label and todo.status is Status.IN_PROGRESS:
        return todo
    unowned = replace(todo, assignee_user=None) if todo.owner == tx.actor.label else todo
    refuse(_for_a_person(tx, unowned), f"{todo.todo_id} can't be claimed")
    if todo.claimed_by:
        hint = f"loopx todo assign {todo.todo_id} --assign-user {tx.actor.user}"
        raise Conflict(f"{todo.todo_id} belongs to {todo.owner}", hint, "owned")
    if repository := repositories.of(tx, todo):
        todo = replace(todo, task_repository=todo.task_repository or repository.name)
    return statuses.move(tx, replace(todo, assignee_user=tx.actor.user), Status.IN_PROGRESS)


def _for_a_person(state: State, todo: Todo) -> Reason | None:
    """What keeps even a person from starting it."""
    return next(
        (r for r in readiness.obstacles(state, todo, None) if r.code not in _OF_AGENTS), None
    )


def fence_lost_rivals(tx: Transaction, todo: Todo) -> Todo:
    """Record the end of each lost run that held this todo or its paths, so it can't come back."""
    rivals = [todo.checkout_run_id, *(lease.run_id for lease, _ in leases.overlapping(tx, todo))]
    for run_id in rivals:
        if run := tx.get(Run, run_id):
            retries.recover_run(tx, run)
    return tx.require(Todo, todo.todo_id)


def release(
    tx: Transaction, todo_id: str | None, keep_owner: bool = False, checkout: Checkout | None = None
) -> Todo:
    """The owning run, or the person who has it, gives a todo back for anyone to take."""
    if tx.actor.is_person and (todo := tx.get(Todo, todo_id)) and todo.owner == tx.actor.label:
        return force_release(tx, todo.todo_id, keep_owner)
    if todo := runs.replayed(tx, todo_id, "release", keep_owner):
        return todo
    todo = evidence.record_new_commit(tx, runs.require_holding(tx, todo_id), checkout)
    todo = _return(tx, todo, keep_owner, "released")
    runs.record_call(tx, todo, "release", keep_owner)
    retries.count_idle_release(tx, todo)
    return tx.require(Todo, todo.todo_id)


def give_back(tx: Transaction, todo_id: str, action: str | None) -> Todo:
    """Its directory couldn't be made, which is no attempt. `action` is what a person has to do."""
    todo = tx.require(Todo, todo_id)
    if (run := tx.get(Run, todo.checkout_run_id)) and not run.standalone:
        tx.put(replace(run, is_free=True))
    todo = todo.with_dispatch_returned()
    if action:
        return blocking.enter(tx, todo, Route(BOARD, action[: limits.TITLE_LENGTH]))
    return _return(tx, todo, True, "couldn't start")


def force_release(tx: Transaction, todo_id: str, keep_owner: bool = False) -> Todo:
    tx.actor.require_person("force a release")
    todo = tx.require(Todo, todo_id)
    if not todo.is_work or todo.status not in (Status.TODO, Status.IN_PROGRESS):
        raise Conflict(f"nothing holds {todo_id}", f"loopx todo show {todo_id}", "status")
    return _return(tx, todo.with_retries_reset(), keep_owner, f"{tx.actor.label} released")


def _return(tx: Transaction, todo: Todo, keep_owner: bool, verb: str) -> Todo:
    todo = runs.release_locks(tx, todo, f"{verb} {todo.todo_id}")
    if not keep_owner:
        wakes.drop(tx, todo)
        is_own = tx.actor.is_person and todo.owner == tx.actor.label
        todo = replace(todo, claimed_by=None, assignee_user=None if is_own else todo.assignee_user)
    return statuses.move(tx, todo, Status.TODO)
