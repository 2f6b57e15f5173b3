"""The merge queue's rules: what is due, and what a result leads to.

Git and the checks run outside the store's lock. So each result names the todo as it was seen,
and counts only if that is still how it stands.
"""

from collections.abc import Sequence
from datetime import timedelta

from loopx.kernel import processes
from loopx.kernel.delivery import check_runs, completion, stages, undo
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    ActionKind,
    CheckResult,
    Delivery,
    Move,
    NoteKind,
    Repository,
    Stage,
    Status,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import modes
from loopx.kernel.todos import blocking, closing, holds, readiness, statuses, thread

_LONGEST_LANDING = timedelta(minutes=15)
"""Longer than git may take to move a target."""


def in_flight(state: State, repository: Repository) -> list[Todo]:
    """In the order of their submissions."""
    found = [
        t for t in state.find(Todo, "in_flight = 1") if repositories.of(state, t) == repository
    ]
    return sorted(found, key=lambda todo: stages.submitted(todo).submitted_in)


def due(state: State, repository: Repository, stage: Stage) -> list[Todo]:
    at_stage = (t for t in in_flight(state, repository) if stages.submitted(t).stage is stage)
    return [todo for todo in at_stage if not obstacle(state, todo)]


def batch(queued: Sequence[Todo]) -> Sequence[Todo]:
    """It ends at a revert, since what follows may depend on the todo that this opens again."""
    ends = [n for n, todo in enumerate(queued, 1) if todo.undoes]
    return queued[: min([limits.BATCH, *ends])]


def obstacle(state: State, todo: Todo) -> Reason | None:
    """What keeps the queue from looking at a submission."""
    return (
        holds.obstacle(state, todo)
        or modes.obstacle_to_advancing(state, todo.goal_id, None)
        or next(readiness.unmet(state, todo), None)
    )


def stoppage(state: State, repository: Repository) -> Reason | None:
    """What a person has been told keeps everything from landing."""
    told = alerts.all_open(state, About.LANDING.subject(f"{repository.name}@"))
    told += alerts.all_open(state, About.FORGE.subject(f"{repository.name}@"))
    alert = next(iter(told), alerts.find_open(state, About.TARGET.subject(repository.name)))
    return (
        Reason("queue_stopped", alert.reason, f"loopx repo show {repository.name}")
        if alert
        else None
    )


def commands(repository: Repository, todos: Sequence[Todo]) -> tuple[str, ...]:
    """What has to pass on a commit that holds these todos' work."""
    return distinct(*repository.checks, *(check for todo in todos for check in todo.checks))


def current(state: State, repository: Repository, seen: Todo, to_land: bool = False) -> Todo | None:
    """The todo, if nothing that the queue relied on has changed, and it may still go on.

    While another host lands it, all that this one may do is to try the same.
    """
    todo = state.require(Todo, seen.todo_id)
    if relied_on(todo) != relied_on(seen) or repositories.of(state, todo) != repository:
        return None
    if stages.submitted(todo).landing and not (to_land and _is_in_place(repository, todo)):
        return None
    return None if obstacle(state, todo) else todo


def _is_in_place(repository: Repository, todo: Todo) -> bool:
    return stages.following(repository, todo) is stages.submitted(todo).stage


def relied_on(todo: Todo) -> tuple[object, ...]:
    delivery = stages.submitted(todo)
    return (
        todo.todo_id,
        delivery.stage,
        delivery.submitted_in,
        delivery.is_checked,
        todo.checks,
        todo.prove,
        todo.pull and todo.pull.number,
    )


def record_checked(tx: Transaction, todo: Todo, results: Sequence[CheckResult]) -> Todo:
    check_runs.record_for(tx, todo, results)
    delivery = replace(stages.submitted(todo), is_checked=True, checks=_without_output(results))
    return completion.advance(tx, replace(todo, delivery=delivery))


def begin_landing(tx: Transaction, todo: Todo, results: Sequence[CheckResult]) -> Todo:
    """From here on, nothing takes it out of the queue until git has been looked at again."""
    before = stages.submitted(todo)
    was_flaky = {result.command for result in before.checks if result.flaky}
    checks = _without_output([replace(r, flaky=r.flaky or r.command in was_flaky) for r in results])
    landing = (*_others(tx, before), Move(processes.host(), tx.now))
    return tx.put(replace(todo, delivery=replace(before, checks=checks, landing=landing)))


def record_not_landed(tx: Transaction, todo_id: str) -> None:
    """Git shows that the target doesn't have it. Another host may be just about to change that."""
    todo = tx.require(Todo, todo_id)
    delivery, repository = stages.submitted(todo), repositories.of(tx, todo)
    others = _others(tx, delivery)
    todo = tx.put(replace(todo, delivery=replace(delivery, landing=others)))
    if delivery.landing and not others and repository and not _is_in_place(repository, todo):
        completion.advance(tx, todo)  # its repository's settings changed while it was landing


def _others(state: State, delivery: Delivery) -> tuple[Move, ...]:
    return tuple(
        move
        for move in delivery.landing
        if move.host != processes.host() and state.now - move.began_at <= _LONGEST_LANDING
    )


def record_landed(
    tx: Transaction, todo_id: str, commit: str | None, landed_commit: str
) -> Todo | None:
    """Git shows `commit` on the target. None if that has been recorded already."""
    todo = tx.require(Todo, todo_id)
    delivery = stages.submitted(todo)
    if not delivery.is_in_flight or delivery.commit != commit:
        return None
    delivery = replace(delivery, landed_commit=landed_commit, landing=())
    todo = closing.close(
        tx, stages.move(replace(todo, delivery=delivery), Stage.LANDED), Status.DONE
    )
    undo.complete(tx, todo)
    return todo


def send_back(
    tx: Transaction, todo: Todo, cause: str, output: str, results: Sequence[CheckResult] = ()
) -> Todo:
    """Return a todo to its owner or, when that has led nowhere, to a person."""
    before = stages.submitted(todo)
    why_a_person = _why_a_person(todo)
    delivery = replace(
        before,
        checks=_without_output(results),
        failed=True,
        failures=before.failures + 1,
        strikes=0 if why_a_person else before.strikes + 1,
    )
    thread.record(tx, todo, NoteKind.RETURN, output, cause := cause[: limits.TITLE_LENGTH])
    todo = replace(
        stages.move(replace(todo, delivery=delivery), Stage.RETURNED), finalize_pending=False
    )
    todo = statuses.move(tx, todo, Status.TODO)
    if why_a_person:
        reason = f"{why_a_person}: {cause}{_choice(todo)}"
        blocking.escalate(tx, todo, ActionKind.ESCALATE, reason, to_person=bool(todo.undoes))
    else:
        wakes.wake_owner(tx, todo, WakeReason.RETURNED)
    return tx.require(Todo, todo.todo_id)


def _without_output(results: Sequence[CheckResult]) -> tuple[CheckResult, ...]:
    """Every later row of the todo would repeat it."""
    return tuple(replace(result, tail="") for result in results)


def _choice(todo: Todo) -> str:
    if not todo.undoes:
        return ""
    return f". Resolving this gives the revert to an agent; `loopx todo cancel {todo.key}` drops it"


def _why_a_person(todo: Todo) -> str | None:
    delivery = stages.submitted(todo)
    if todo.undoes and not delivery.failures:
        return f"{todo.undoes} can't simply be undone"
    if delivery.is_repeat and delivery.strikes:
        return "it was handed in again with nothing new"
    if delivery.strikes + 1 >= limits.RETURNS:
        return f"it was returned {limits.RETURNS} times"
    return None
