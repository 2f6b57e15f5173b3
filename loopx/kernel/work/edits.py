"""Changing what a todo says, and whose it is. Loosening one is for a person."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.kernel.delivery import completion, reviews
from loopx.kernel.liveness import monitors, pending
from loopx.kernel.model import clones, repositories, scopes
from loopx.kernel.model.codec import plain
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import Repository, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import leases, runs
from loopx.kernel.team import confinement, goals, managers
from loopx.kernel.todos import (
    blocking,
    creation,
    dependencies,
    gates,
    placement,
    readiness,
    statuses,
)
from loopx.kernel.work import claims


class Edit(NamedTuple):
    """New values, under the names that a todo has for them. None keeps one, and empty clears it."""

    title: str | None = None
    description: str | None = None
    priority: int | None = None
    labels: Sequence[str] | None = None
    action_kind: str | None = None
    goal_id: str | None = None
    parent_id: str | None = None
    task_repository: str | None = None
    required_write_scopes: Sequence[str] | None = None
    required_capabilities: Sequence[str] | None = None
    authority: Sequence[str] | None = None
    reviewers: Sequence[str] | None = None
    checks: Sequence[str] | None = None
    prove: bool | None = None
    no_repository: bool | None = None


_OPTIONAL = ("action_kind", "parent_id", "task_repository")


def edit(tx: Transaction, todo_id: str, changes: Edit) -> Todo:
    given = {name: value for name, value in changes._asdict().items() if value is not None}
    if _is_repeated(known := tx.require(Todo, todo_id), given):
        return known
    before = dependencies.require_changeable(tx, todo_id)
    runs.refuse_status_only(tx, "edit a todo")
    given |= {name: None for name in _OPTIONAL if given.get(name) == ""}
    if changes.reviewers is not None:
        given["reviewers"] = creation.stages(tx, changes.reviewers)
    if changes.task_repository is not None or changes.no_repository:
        given = {"task_repository": None, "no_repository": False} | given
    todo = placement.inherited(tx, creation.checked(replace(before, **given)))
    if _demands(todo) != _demands(before):
        creation.require_checkable(tx, todo)
    _require_same_checkout(tx, before, todo)
    if (todo.title, todo.description) != (before.title, before.description):
        todo = replace(todo, edited_by=tx.actor.label or "nobody")
    if todo.description != before.description and tx.actor.is_person:
        todo = replace(todo, from_outside=False)
    if todo.task_repository != before.task_repository:
        todo = confinement.within_reach(tx, todo)
    if loosening := _loosening(tx, before, todo):
        tx.actor.require_person(loosening)
    if todo.parent_id and todo.parent_id != before.parent_id:
        dependencies.check_parent(tx, todo.parent_id, todo_id)
    if todo.goal_id != before.goal_id:
        goals.require_open(tx, todo.goal_id)
        for gate in tx.todos(todo.gates):
            if gate.is_open and gate.authority:
                todo = gates.detach(tx, todo, gate)
    todo = (
        tx.put(todo)
        if todo.reviewers == before.reviewers
        else reviews.apply_new_reviewers(tx, before, todo)
    )
    has_new_stages = todo.reviewers != before.reviewers and not todo.reviewer
    if todo.is_in_flight and (has_new_stages or _demands(todo) != _demands(before)):
        statuses.refuse_while_landing(todo)
        todo = completion.reconsider(tx, todo)
    placement.hand_down(tx, todo)
    if todo.checkout_run_id and _boundary(todo) != _boundary(before):
        todo = _amend_lease(tx, todo)
    todo = gates.reconcile(tx, todo)
    if todo.status is Status.BLOCKED:  # its gates may have stayed behind in the old goal
        todo = blocking.resume_if_clear(tx, todo, WakeReason.GATE_APPROVED)
    return todo


def _is_repeated(todo: Todo, given: dict[str, object]) -> bool:
    """Dropping the last check or reviewer that handed-in work waits for can finish it."""
    is_finished = todo.status is Status.DONE and todo.delivery is not None
    stands = (plain(getattr(todo, name)) == plain(value) for name, value in given.items())
    return is_finished and all(stands)


def _demands(todo: Todo) -> tuple[object, ...]:
    return todo.checks, todo.prove


def _require_same_checkout(state: State, before: Todo, after: Todo) -> None:
    has_begun = before.is_in_flight or before.checkout_hosts
    if has_begun and repositories.of(state, before) != repositories.of(state, after):
        raise Conflict(
            f"work on {before.todo_id} has begun in {before.task_repository}",
            "cancel it, and add a todo for the other repository",
            "status",
        )


def _amend_lease(tx: Transaction, todo: Todo) -> Todo:
    if runs.holder(tx, todo):
        refuse(next(readiness.overlaps(tx, todo), None), f"{todo.todo_id} is running")
    todo = claims.fence_lost_rivals(tx, todo)
    leases.amend(tx, todo)
    return todo


def _boundary(todo: Todo) -> tuple[object, ...]:
    return todo.task_repository, todo.required_write_scopes


def _loosening(state: State, before: Todo, after: Todo) -> str | None:
    if not set(before.authority) <= set(after.authority):
        return "drop a permission that a todo needs"
    if after.reviewers[: len(before.reviewers)] != before.reviewers:
        return "drop or reorder a todo's reviewers"
    if after.checks != before.checks:
        return "change a todo's checks"
    if before.prove and not after.prove:
        return "drop the proof that a todo needs"
    was_unplaced = len(state.every(Repository)) > 1 and not placement.key(before)
    was_in, is_in = repositories.of(state, before), repositories.of(state, after)
    if was_in not in (None, is_in) or (was_unplaced and placement.key(after) and not is_in):
        return "take a todo out of its repository"
    if not scopes.within(after.required_write_scopes, before.required_write_scopes):
        return "widen a todo's write scopes"
    moved = not clones.are_one(state, before.task_repository, after.task_repository)
    if moved and (before.task_repository or before.required_write_scopes):
        return "move a todo to another repository"
    if before.goal_id != after.goal_id:
        return "move a todo to another goal, and so another mode, quota and permissions"
    if before.parent_id and before.parent_id != after.parent_id:
        return "take a todo from its parent"
    return None


def assign(
    tx: Transaction, todo_id: str, agent: str | None = None, user: str | None = None
) -> Todo:
    """Give a todo to an agent, to a person, or with neither to whoever claims it."""
    before = tx.require(Todo, todo_id)
    statuses.require_open(before)
    confinement.require_reach(tx, before)
    if before.is_gate or (before.is_monitor and not agent):
        raise Refused(
            f"{todo_id} is a {before.task_class}, which can't go there", code="task_class"
        )
    if creation.owned_by(tx, before, agent, user).owner == before.owner:
        asks_again = tx.actor.is_person and pending.has_ignored_monitor(tx, before)
        return tx.put(replace(before, moved_at=tx.now)) if asks_again else before
    is_managing = managers.is_asked(tx, before)
    if before.owner and not is_managing:
        tx.actor.require_person("reassign a todo")
    runs.require_not_held_by_other(tx, before)
    wakes.drop(tx, before)
    todo = creation.owned_by(
        tx, runs.release_locks(tx, before, f"{todo_id} was reassigned"), agent, user
    )
    todo = replace(todo.with_retries_reset() if tx.actor.is_person else todo, moved_at=tx.now)
    todo = statuses.move(
        tx, todo, Status.TODO if todo.status is Status.IN_PROGRESS else todo.status
    )
    if is_managing or (todo.route and todo.route.action_id and tx.actor.is_person):
        todo = blocking.unblock(tx, todo_id)
    if todo.is_monitor:
        return monitors.merge_duplicate(tx, todo)
    wakes.wake_owner(tx, todo, WakeReason.ASSIGNED)
    return todo
