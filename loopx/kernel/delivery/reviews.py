"""Review: stages in order, each needing one approval, and never from whoever did the work."""

from collections.abc import Iterable
from dataclasses import replace

from loopx.kernel.model import limits, settings
from loopx.kernel.model.actors import BOARD, agent_in
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import Agent, NoteKind, Status, Todo, WakeReason
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.todos import closing, readiness, statuses, thread


def is_due(todo: Todo) -> bool:
    return len(todo.approvals) < len(todo.reviewers)


def submit(tx: Transaction, todo: Todo) -> Todo:
    """Hand finished work to the first stage that hasn't approved it."""
    todo = runs.release_locks(tx, todo, f"{todo.todo_id} went to review")
    if todo.status is Status.TODO:  # a person did the work, with no run
        todo = statuses.move(tx, todo.executed_by(tx.actor.label), Status.IN_PROGRESS)
    return _request_review(tx, todo)


def _request_review(tx: Transaction, todo: Todo) -> Todo:
    reviewer = _reviewer(tx, todo)
    if reviewer == todo.reviewer:
        return tx.put(todo)
    todo = statuses.move(tx, replace(todo, reviewer=reviewer, moved_at=tx.now), Status.IN_REVIEW)
    wakes.send(tx, agent_in(reviewer), todo, WakeReason.REVIEW_REQUESTED, todo.evidence)
    return todo


def _reviewer(state: State, todo: Todo) -> str:
    """A stage whose reviewer can't decide it is never skipped: it goes to a person."""
    if not is_due(todo) or (todo.review_rounds or 0) >= settings.number(state, "review_rounds"):
        return BOARD
    named = todo.reviewers[len(todo.approvals)]
    agent = state.get(Agent, agent_in(named))
    return BOARD if named in todo.executors or (agent and agent.retired) else named


def apply_new_reviewers(tx: Transaction, before: Todo, todo: Todo) -> Todo:
    """After the reviewers have changed, only the approvals of unchanged first stages stand."""
    same = _common(before.reviewers, todo.reviewers)
    todo = replace(todo, approvals=todo.approvals[:same])
    return _request_review(tx, todo) if todo.status is Status.IN_REVIEW else tx.put(todo)


def _common(first: Iterable[str], second: Iterable[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))


def approve(tx: Transaction, todo_id: str, comment: str = "") -> Todo:
    if _is_repeated(tx, todo_id, "approved", comment):
        return tx.require(Todo, todo_id)
    todo = _decidable(tx, todo_id)
    thread.record(tx, todo, NoteKind.REVIEW, limits.text(comment, "the comment"), "approved")
    todo = replace(todo, approvals=(*todo.approvals, tx.actor.label), review_rounds=None)
    if is_due(todo):
        return _request_review(tx, todo)
    refuse(next(readiness.unmet(tx, todo), None), f"{todo_id} can't be done")
    return closing.close(tx, todo, Status.DONE)


def request_changes(tx: Transaction, todo_id: str, comment: str) -> Todo:
    limits.statement(comment, "the comment")
    if _is_repeated(tx, todo_id, "changes_requested", comment):
        return tx.require(Todo, todo_id)
    todo = _decidable(tx, todo_id)
    thread.record(tx, todo, NoteKind.REVIEW, comment, "changes_requested")
    rounds = None if tx.actor.is_person else (todo.review_rounds or 0) + 1
    todo = replace(todo, review_rounds=rounds)
    if (rounds or 0) >= settings.number(tx, "review_rounds"):
        return _request_review(tx, todo)
    todo = statuses.move(tx, replace(todo, finalize_pending=False), Status.TODO)
    wakes.wake_owner(tx, todo, WakeReason.CHANGES_REQUESTED)
    return todo


def _is_repeated(state: State, todo_id: str, verdict: str, comment: str) -> bool:
    """Whether the caller's verdict has been given already, and its answer was lost."""
    todo, call = state.require(Todo, todo_id), (state.actor.label, verdict, comment)
    said = thread.newest(state, todo_id, NoteKind.REVIEW, 1)
    return any((n.author, n.name, n.text) == call for n in said) and not _is_asked(state, todo)


def _is_asked(state: State, todo: Todo) -> bool:
    return todo.reviewer == state.actor.label or (todo.reviewer == BOARD and state.actor.is_person)


def _decidable(state: State, todo_id: str) -> Todo:
    todo, actor = state.require(Todo, todo_id), state.actor
    runs.refuse_status_only(state, "decide a review")
    if todo.status is not Status.IN_REVIEW:
        raise Conflict(
            f"{todo_id} is {todo.status}, not in review", statuses.next_command(todo), "status"
        )
    replacing = f"a person can change the stages: loopx todo edit {todo_id} --reviewer user:NAME"
    if actor.label in todo.executors and (is_due(todo) or not actor.is_person):
        raise Refused(
            f"{actor.label} worked on {todo_id}, so can't review it", replacing, "self_review"
        )
    if not (todo.reviewer and agent_in(todo.reviewer)):
        actor.require_person("decide this review")
    if not _is_asked(state, todo):
        raise Refused(f"this stage of {todo_id} is for {todo.reviewer}", replacing, "not_yours")
    return todo
