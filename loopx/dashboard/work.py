"""What there is to judge a todo's work by: its way to the target, its checks and its last run."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from loopx.kernel.delivery import check_runs, merge_queue
from loopx.kernel.model import repositories
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    CheckResult,
    Land,
    NoteKind,
    Repository,
    Run,
    Stage,
    Status,
    Todo,
)
from loopx.kernel.model.state import State
from loopx.kernel.todos import thread
from loopx.views import cards
from loopx.views.cards import Card

_WAYS = {
    Land.MERGE: (Stage.QUEUED, Stage.LANDED),
    Land.PR: (Stage.QUEUED, Stage.PR_OPEN, Stage.LANDED),
    Land.NONE: (Stage.ON_BRANCH,),
}
_NAMES = {
    Stage.CHECKING: "Checks",
    Stage.REVIEW: "Review",
    Stage.QUEUED: "Queue",
    Stage.PR_OPEN: "Pull request",
    Stage.LANDED: "Landed",
    Stage.ON_BRANCH: "On its branch",
}
_FRESH_SECONDS = 30
"""A run changes its checkout without any commit."""


class Step(NamedTuple):
    name: str
    standing: str
    """`passed`, `now` or `ahead`."""


class Work(NamedTuple):
    steps: list[Step]
    checks: tuple[CheckResult, ...]
    diff_version: str
    """Empty if it can't have a diff."""


class Queue(NamedTuple):
    repository: Repository
    stoppage: Reason | None
    waiting: list[tuple[Card, list[Step]]]
    total: int


def of(state: State, todo: Todo) -> Work:
    return Work(steps(state, todo), _checks(state, todo), _diff_version(state, todo))


def _checks(state: State, todo: Todo) -> tuple[CheckResult, ...]:
    """What a failed one printed is kept in the note that sent the work back."""
    results = check_runs.of_todo(state, todo)
    notes = thread.newest(state, todo.key, NoteKind.RETURN, 1) if results else []
    return tuple(replace(r, tail=notes[0].text) if notes and not r.passed else r for r in results)


def _diff_version(state: State, todo: Todo) -> str:
    if todo.delivery and todo.delivery.stage not in (Stage.RETURNED, Stage.UNDONE):
        return todo.delivery.commit or ""
    if not (todo.is_open and (todo.checkout_hosts or todo.branch)):
        return ""
    time = state.now if todo.checkout_run_id else todo.moved_at or todo.created_at
    return f"{time.timestamp() // _FRESH_SECONDS:.0f}"


def steps(state: State, todo: Todo) -> list[Step]:
    """The stages that its work needs. None if it isn't handed in, or was sent back."""
    repository, delivery = repositories.of(state, todo), todo.delivery
    if not (repository and delivery) or todo.status is Status.CANCELLED:
        return []
    way = [Stage.CHECKING, Stage.REVIEW, *_WAYS[repository.land]]
    if delivery.stage not in way:
        return []
    if delivery.stage is not Stage.CHECKING and not delivery.is_checked:  # the queue checks it
        way.insert(-1, way.pop(0))
    if not todo.reviewers and delivery.stage is not Stage.REVIEW:
        way.remove(Stage.REVIEW)
    if not (delivery.is_in_flight or delivery.checks):
        way.remove(Stage.CHECKING)
    here = way.index(delivery.stage) + (not delivery.is_in_flight)
    return [
        Step(_NAMES[stage], "passed" if n < here else "now" if n == here else "ahead")
        for n, stage in enumerate(way)
    ]


def queues(state: State, under: Collection[str] | None, limit: int) -> list[Queue]:
    """Each repository's work that has been handed in, in the order of its turn."""
    found = []
    for repository in state.every(Repository):
        todos = merge_queue.in_flight(state, repository)
        here = [todo for todo in todos if under is None or todo.goal_id in under]
        shown = [(cards.of(state, t.key), steps(state, t)) for t in here[: limit or None]]
        found.append(Queue(repository, merge_queue.stoppage(state, repository), shown, len(here)))
    return found


def runs(state: State, todo_id: str, limit: int) -> list[Run]:
    """The newest first."""
    return state.find(Run, "todo_id = ?", todo_id, order="+seq DESC", limit=limit)
