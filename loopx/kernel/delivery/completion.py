"""Saying that work is done: to the stages that it needs, and after them for good."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.kernel.delivery import guard, reviews, self_publishing, stages, submission
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.actors import BOARD, agent_in, party
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import (
    Decomposition,
    Land,
    NoteKind,
    Run,
    RunStatus,
    Stage,
    Status,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.team import allowances
from loopx.kernel.todos import authority, closing, creation, readiness, statuses, thread


class Result(NamedTuple):
    """What finishing a todo reports."""

    evidence: str = ""
    products: Sequence[str] = ()
    next_title: str | None = None
    no_followup: str | None = None
    finalize_pending: bool = False
    no_change: str | None = None

    @property
    def call(self) -> tuple[object, ...]:
        """Stored runs hold digests of this, made before it had its last field."""
        return ("done", *(self if self.no_change is not None else self[:-1]))


Seen = guard.Inspection | submission.Work | None


def done(
    tx: Transaction, todo_id: str | None, result: Result, seen: Seen = None
) -> tuple[Todo, Todo | None]:
    """Finish a todo, as the run that holds it or as a person. Returns it and its successor."""
    if result.next_title is not None and result.no_followup is not None:
        raise BadInput("name a successor or say why there is none, not both")
    todo = runs.replayed(tx, todo_id, *result.call)
    if todo is None:
        todo = _held(tx, todo_id, result) if tx.actor.run else _unheld(tx, todo_id)
        if todo.status is not Status.DONE:
            todo = _report(tx, _judged(tx, todo, result, seen), result)
    return todo, None if result.next_title is None else _successor(tx, todo, result.next_title)


def finishable(state: State, todo_id: str | None) -> Todo:
    """The todo that the caller may say is done."""
    return runs.require_holding(state, todo_id) if state.actor.run else _unheld(state, todo_id)


def _successor(state: State, todo: Todo, title: str) -> Todo | None:
    """An open todo with that title is the successor only if it keeps this one's boundary."""
    for other in creation.with_same_title(state, todo.goal_id, todo.parent_id, title):
        keeps = {*todo.authority, *todo.reviewers} <= {*other.authority, *other.reviewers}
        if other.todo_id != todo.todo_id and (keeps or other.source_id == todo.todo_id):
            return other
    return None


def _held(tx: Transaction, todo_id: str | None, result: Result) -> Todo:
    runs.refuse_status_only(tx, "finish a todo")
    todo = runs.require_holding(tx, todo_id)
    if not (result.evidence or result.no_change or "").strip():
        raise BadInput(
            "done needs evidence from an agent", "add --evidence 'what shows it is done'"
        )
    is_published_for_it = (found := repositories.of(tx, todo)) and found.land is Land.PR
    if todo.needs_product and not (result.products or todo.products or is_published_for_it):
        hint = f"add --product URL or, if there is none: loopx block {todo.todo_id} --help"
        raise BadInput(f"{todo.todo_id} isn't done without {todo.needs_product}", hint)
    refuse(next(readiness.unmet(tx, todo), None), f"{todo.todo_id} can't be done")
    if unfinished := tx.first(Decomposition, "in_flight = ?", todo.todo_id):
        raise Conflict(
            f"the decomposition of {todo.todo_id} at revision {unfinished.revision} is in flight",
            f"loopx plan decompose {todo.todo_id} --children FILE",
            "in_flight",
        )
    return todo


def _judged(tx: Transaction, todo: Todo, result: Result, seen: Seen) -> Todo:
    """The todo, once what git showed of it has been accepted."""
    if repository := repositories.of(tx, todo):
        statuses.require_move(todo, Status.DONE)
        work = seen if isinstance(seen, submission.Work) else None
        return submission.submit(tx, repository, todo, work, result.no_change)
    if tx.actor.run:
        guard.check(tx, todo, seen if isinstance(seen, guard.Inspection) else None)
    if isinstance(seen, guard.Inspection):
        self_publishing.record_patch(tx, todo, seen)
    return tx.require(Todo, todo.todo_id)


def _unheld(state: State, todo_id: str | None) -> Todo:
    """A todo that a person may mark as done."""
    if not state.actor.user and (state.actor.is_agent or todo_id is None):
        runs.current(state)  # raises: what this caller has forgotten is its run
    state.actor.require_person("finish a todo without holding it")
    if todo_id is None:
        raise BadInput("name the todo that is done")
    todo = state.require(Todo, todo_id)
    closing.refuse_gate(todo)
    runs.require_not_held_by_other(state, todo)
    if todo.delivery and todo.is_in_flight and not todo.reviewer:
        raise Conflict(f"{todo_id} is {todo.delivery.words}", "loopx land", "status")
    if todo.status is Status.IN_REVIEW:
        raise Conflict(
            f"{todo_id} is in review with {party(todo.reviewer or BOARD)}",
            f"loopx review approve {todo_id}",
            "status",
        )
    return todo


def _report(tx: Transaction, todo: Todo, result: Result) -> Todo:
    reason, evidence = result.no_followup, result.evidence or result.no_change or ""
    todo = replace(
        todo,
        evidence=limits.text(evidence, "the evidence"),
        products=limits.tokens([*todo.products, *result.products], "product"),
        no_followup="" if reason is None else limits.statement(reason, "the reason"),
        finalize_pending=result.finalize_pending or (todo.has_worktree and not todo.is_in_flight),
        finalize_by_hand=result.finalize_pending,
    )
    if evidence:
        thread.record(tx, todo, NoteKind.EVIDENCE, evidence)
    # The successor comes first, so that the parent isn't told that its children are over.
    if result.next_title is not None and not _successor(tx, todo, result.next_title):
        creation.add(tx, _following(todo, result.next_title), allow_duplicate=True)
    todo = advance(tx, todo)
    runs.record_call(tx, todo, *result.call)
    return todo


def advance(tx: Transaction, todo: Todo) -> Todo:
    """Move finished work on: to the first stage that it still needs, or else to done."""
    if repository := repositories.of(tx, todo):
        if not todo.is_in_flight:
            return _ask_for_commit(tx, todo)
        stage = stages.following(repository, todo)
        todo = stages.move(todo, stage)
        if stage in (Stage.CHECKING, Stage.QUEUED):
            todo = replace(_handed_in(tx, todo), reviewer=None, moved_at=tx.now)
            return statuses.move(tx, todo, Status.IN_REVIEW)
    if reviews.is_due(todo):
        todo = reviews.request_review(tx, _handed_in(tx, todo))
        if not agent_in(todo.reviewer or ""):  # who may well be asleep
            allowances.credit(tx, todo)
        return todo
    return closing.close(tx, todo, Status.DONE)


def _ask_for_commit(tx: Transaction, todo: Todo) -> Todo:
    cause = "its repository was registered while it was in review, so hand it in again"
    thread.record(tx, todo, NoteKind.RETURN, "", cause)
    todo = statuses.move(tx, replace(todo, finalize_pending=False), Status.TODO)
    wakes.wake_owner(tx, todo, WakeReason.RETURNED)
    return todo


def _handed_in(tx: Transaction, todo: Todo) -> Todo:
    fate = "was handed in" if todo.is_in_flight else "went to review"
    todo = runs.release_locks(tx, todo, f"{todo.todo_id} {fate}")
    if todo.status is Status.TODO or (todo.assignee_user and todo.status is Status.IN_PROGRESS):
        # A person did the work, with no run.
        return statuses.move(tx, todo.executed_by(tx.actor.label), Status.IN_PROGRESS)
    return todo


def reconsider(tx: Transaction, todo: Todo) -> Todo:
    """What is asked of a submission has changed, so it is checked again before it goes on."""
    delivery = stages.submitted(todo)
    todo = replace(todo, delivery=replace(delivery, is_checked=False))
    return tx.put(todo) if delivery.landing or delivery.stage is Stage.REVIEW else advance(tx, todo)


def _following(todo: Todo, title: str) -> creation.NewTodo:
    is_settled = not (reviews.is_due(todo) or todo.finalize_pending or todo.is_in_flight)
    return creation.NewTodo(
        title,
        parent_id=todo.parent_id,
        source_id=todo.todo_id,
        blocked_by=() if is_settled else [todo.todo_id],
        priority=todo.priority,
        repository=todo.task_repository,
        no_repository=todo.no_repository,
        write_scopes=todo.required_write_scopes,
        capabilities=todo.required_capabilities,
        authority=todo.authority,
        reviewers=todo.reviewers,
    )


def finalize(tx: Transaction, todo_id: str) -> Todo:
    """Say that the files of finished work have settled, which frees its dependants."""
    todo, run = tx.require(Todo, todo_id), tx.get(Run, tx.actor.run)
    if run and run.status is RunStatus.SUCCEEDED and run.todo_id == todo_id:
        tx.attribute_to(None)  # `done` ended the run that has this left to say
    authority.require_may_change(tx, todo)
    runs.refuse_status_only(tx, "finalize a todo")
    if todo.status not in (Status.DONE, Status.IN_REVIEW):
        raise Conflict(
            f"{todo_id} is {todo.status}, not done", f"loopx todo show {todo_id}", "status"
        )
    if todo.has_worktree and not tx.actor.is_person:  # only its removal shows that all is saved
        todo = tx.put(replace(todo, finalize_by_hand=False))
    elif todo.finalize_pending:
        todo = mark_finalized(tx, todo)
    tx.mark_all_unseen()  # this is the run's last word, and delivers no wake that it missed
    return todo


def mark_finalized(tx: Transaction, todo: Todo) -> Todo:
    todo = tx.put(replace(todo, finalize_pending=False, moved_at=tx.now))
    closing.free_dependants(tx, todo)
    return todo
