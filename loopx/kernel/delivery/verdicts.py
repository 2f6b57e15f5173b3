"""A reviewer's verdict: approval, or a request for changes."""

from loopx.kernel.delivery import completion, protection, reviews
from loopx.kernel.model import limits, settings
from loopx.kernel.model.actors import BOARD, agent_in
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import NoteKind, Run, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.todos import readiness, statuses, thread


def approve(tx: Transaction, todo_id: str, comment: str = "") -> Todo:
    """The same approval twice is one, even if the next stage is the caller's too."""
    if _is_repeated(tx, todo_id, "approved", comment):
        return tx.require(Todo, todo_id)
    return pass_stage(tx, todo_id, comment)


def pass_stage(tx: Transaction, todo_id: str, comment: str) -> Todo:
    todo = _decidable(tx, todo_id)
    thread.record(tx, todo, NoteKind.REVIEW, limits.text(comment, "the comment"), "approved")
    todo = replace(todo, approvals=(*todo.approvals, tx.actor.label), review_rounds=None)
    if not reviews.is_due(todo):
        refuse(next(readiness.unmet(tx, todo), None), f"{todo_id} can't be done")
    return completion.advance(tx, todo)


def request_changes(tx: Transaction, todo_id: str, comment: str) -> Todo:
    limits.statement(comment, "the comment")
    if _is_repeated(tx, todo_id, "changes_requested", comment):
        return tx.require(Todo, todo_id)
    todo = tx.require(Todo, todo_id)
    if todo.is_in_flight and not todo.reviewer and tx.actor.is_person:  # it hasn't landed yet
        todo = protection.without_gate(tx, todo)
    else:
        todo = _decidable(tx, todo_id)
    thread.record(tx, todo, NoteKind.REVIEW, comment, "changes_requested")
    rounds = None if tx.actor.is_person else (todo.review_rounds or 0) + 1
    todo = replace(todo, review_rounds=rounds)
    if (rounds or 0) >= settings.number(tx, "review_rounds"):
        return reviews.request_review(tx, todo)
    todo = statuses.move(tx, replace(todo, finalize_pending=False), Status.TODO)
    wakes.wake_owner(tx, todo, WakeReason.CHANGES_REQUESTED)
    return todo


def _is_repeated(state: State, todo_id: str, verdict: str, comment: str) -> bool:
    """Whether the caller's verdict has been given already, and its answer was lost."""
    todo, call = state.require(Todo, todo_id), (state.actor.label, verdict, comment)
    said = thread.newest(state, todo_id, NoteKind.REVIEW, 1)
    stands = verdict == "approved" and todo.approvals[-1:] == (state.actor.label,)
    is_last = any((note.author, note.name, note.text) == call for note in said)
    may_decide = _is_asked(state, todo) or (todo.is_in_flight and state.actor.is_person)
    return is_last and (stands or not may_decide)


def _is_asked(state: State, todo: Todo) -> bool:
    return todo.reviewer == state.actor.label or (todo.reviewer == BOARD and state.actor.is_person)


def _decidable(state: State, todo_id: str) -> Todo:
    todo, actor = state.require(Todo, todo_id), state.actor
    runs.refuse_status_only(state, "decide a review")
    if todo.status is not Status.IN_REVIEW:
        raise Conflict(
            f"{todo_id} is {todo.status}, not in review", statuses.next_command(todo), "status"
        )
    if todo.delivery and not todo.reviewer:
        detail = f"{todo_id} is {todo.delivery.words}, and nobody is asked to review it now"
        raise Conflict(detail, "loopx land", "status")
    run = state.get(Run, actor.run)
    if todo.delivery and run and run.wake_id and run.started_in < todo.delivery.submitted_in:
        detail = f"{todo_id} has been handed in anew since this run began"
        raise Conflict(detail, "stop: a new run will review it", "changed")
    replacing = f"loopx why {todo_id}"
    if not actor.is_agent:
        replacing = f"change the stages: loopx todo edit {todo_id} --reviewer user:NAME"
    if actor.label in todo.executors and (reviews.is_due(todo) or not actor.is_person):
        raise Refused(
            f"{actor.label} worked on {todo_id}, so can't review it", replacing, "self_review"
        )
    if not (todo.reviewer and agent_in(todo.reviewer)):
        actor.require_person("decide this review")
    if not _is_asked(state, todo):
        raise Refused(f"this stage of {todo_id} is for {todo.reviewer}", replacing, "not_yours")
    return todo
