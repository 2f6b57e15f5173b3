"""Review: stages in order, each needing one approval, and never from whoever did the work."""

from collections.abc import Iterable

from loopx.kernel.model import settings
from loopx.kernel.model.actors import BOARD, agent_in
from loopx.kernel.model.records import Agent, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.todos import statuses


def is_due(todo: Todo) -> bool:
    return len(todo.approvals) < len(todo.reviewers)


def request_review(tx: Transaction, todo: Todo) -> Todo:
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
    return request_review(tx, todo) if todo.reviewer else tx.put(todo)


def _common(first: Iterable[str], second: Iterable[str]) -> int:
    pairs = list(zip(first, second, strict=False))
    return next((n for n, (a, b) in enumerate(pairs) if a != b), len(pairs))
