"""The rules for a todo that lands through a pull request: it is done when the forge says merged."""

from collections.abc import Sequence
from datetime import timedelta
from enum import Enum, auto

from loopx.kernel.delivery import completion, merge_queue, protection, stages, undo
from loopx.kernel.model import limits, links, repositories, repository_names
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import (
    ActionKind,
    NoteKind,
    PullRequest,
    PullState,
    Repository,
    Severity,
    Stage,
    Status,
    Todo,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import format_duration
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import allowances
from loopx.kernel.todos import authority, blocking, closing, deferrals, statuses, thread

_PATIENCE = timedelta(hours=6)
"""With checks that never end, or that the token can't read."""


class Waits(Enum):
    FORGE = auto()
    REVIEWER = auto()
    PERSON = auto()


def of(todo: Todo) -> PullRequest:
    return todo.pull or PullRequest()


def name(repository: Repository, number: int | None) -> str:
    """As events and subjects name a pull request or an issue."""
    return f"{repository_names.identity(repository.url)}#{number}"


def on_forge(state: State, repository: Repository) -> list[Todo]:
    return [t for t in state.find(Todo, "on_forge = 1") if repositories.of(state, t) == repository]


def carried(state: State, repository: Repository) -> list[Todo]:
    """Those that have been pushed, finished ones too until the forge has been tidied."""
    return [t for t in on_forge(state, repository) if of(t).pushed and not of(t).is_tidied]


def may_push(state: State, repository: Repository, todo: Todo) -> bool:
    """`--land pr` is the authority for loopx's own branches. Someone else's takes more."""
    scope = links.publishing(repository.url)
    return bool(
        of(todo).pushed
        or not of(todo).is_adopted
        or not authority.lacks(state, todo, scope)
        or protection.is_approved(state, todo)
    )


def begin_push(tx: Transaction, todo: Todo, branch: str) -> Todo:
    """Before git is run, so that a crash leaves no branch that nobody answers for."""
    pull, delivery = of(todo), stages.submitted(todo)
    key = pull.key or f"{todo.todo_id} {tx.number} {delivery.commit}"
    pull = replace(pull, branch=branch, key=key, pushed=delivery.commit, is_tidied=False)
    return merge_queue.begin_landing(tx, replace(todo, pull=pull), delivery.checks)


def record_published(
    tx: Transaction, repository: Repository, todo_id: str, number: int, url: str, has_ci: bool
) -> Todo:
    todo = tx.require(Todo, todo_id)
    pull, delivery = of(todo), stages.submitted(todo)
    if not (pull.opened_at or pull.is_adopted):
        pull = replace(pull, opened_at=tx.now)
    pull = replace(pull, number=number, url=limits.token(url, "its URL"), waits="")
    pull = replace(pull, reported_in=delivery.submitted_in, told="")
    if pull.head != pull.pushed:
        pull = replace(pull, head=pull.pushed, head_since=tx.now, has_ci=pull.has_ci or has_ci)
    products = distinct(*todo.products, pull.url)
    subjects = distinct(*todo.subjects, name(repository, number))
    todo = replace(todo, pull=pull, products=products, subjects=subjects)
    if delivery.stage is not Stage.QUEUED:  # another host was quicker
        return tx.put(todo)
    todo = replace(todo, delivery=replace(delivery, landing=(), strikes=0), moved_at=tx.now)
    allowances.credit(tx, todo)
    return tx.put(stages.move(todo, Stage.PR_OPEN))


def record_caught_up(tx: Transaction, todo: Todo, commit: str, base: str) -> Todo:
    """What others have done was merged in cleanly. That takes checks, but no new review."""
    delivery = replace(stages.submitted(todo), commit=commit, base=base, is_checked=False)
    return completion.advance(tx, replace(todo, delivery=delivery))


def record_seen(tx: Transaction, todo: Todo, head: str | None, has_checks: bool) -> Todo:
    pull = of(todo)
    if head != pull.head:
        pull = replace(pull, head=head, head_since=tx.now, waits="", told="")
    seen = replace(pull, has_ci=pull.has_ci or has_checks)
    return tx.put(replace(todo, pull=replace(seen, state=PullState.OPEN)))


def record_sound(tx: Transaction, todo: Todo) -> Todo:
    """What it was last sent back for is gone."""
    return tx.put(replace(todo, pull=replace(of(todo), tries=0)))


def record_waiting(tx: Transaction, todo: Todo, reason: str, on: Waits) -> str | None:
    """Returns what a person is told. That is once, though a forge keeps looking again."""
    pull, subject = of(todo), About.PULL_REQUEST.subject(todo.todo_id)
    since = (pull.waits_since if reason == pull.waits else None) or tx.now
    told = {Waits.PERSON: reason, Waits.REVIEWER: "", Waits.FORGE: pull.told}[on]
    if on is Waits.FORGE and tx.now - since > _PATIENCE:
        told = f"{reason}, after {format_duration(_PATIENCE)}"
    tx.put(replace(todo, pull=replace(pull, waits=reason, waits_since=since, told=told)))
    if not told:
        alerts.close(tx, subject, reason)
    if not told or told == pull.told:
        return None
    words = f"{told}: {pull.url}"
    alerts.open_alert(tx, subject, ActionKind.ESCALATE, words, todo.todo_id, Severity.MEDIUM)
    return words


def send_back(
    tx: Transaction, todo: Todo, faults: Sequence[str], reviews: Sequence[tuple[str, str]]
) -> Todo:
    """`reviews` are keys and reasons. They are people's, so only a fault that stays is counted."""
    pull, delivery, fault = of(todo), stages.submitted(todo), "; ".join(faults)
    tries = pull.tries if fault and fault == pull.cause else 0
    answered = (*pull.answered, *(key for key, _ in reviews))
    pull = replace(pull, answered=answered, cause=fault, tries=tries + 1, waits="")
    reasons = distinct(*faults, *(reason for _, reason in reviews))
    todo = replace(todo, pull=pull, delivery=replace(delivery, strikes=tries))
    todo = merge_queue.send_back(tx, todo, f"in {pull.url}, {'; '.join(reasons)}", "")
    delivery = replace(stages.submitted(todo), strikes=0)
    return tx.put(
        replace(todo, delivery=delivery, pull=replace(pull, tries=0) if todo.route else pull)
    )


def record_merged(tx: Transaction, repository: Repository, todo: Todo, commit: str) -> Todo:
    """It may have been merged while the todo was back with its owner."""
    delivery = replace(stages.submitted(todo), landed_commit=commit, landing=(), failed=False)
    todo = replace(todo, delivery=delivery, pull=replace(of(todo), state=PullState.MERGED))
    if todo.status in (Status.BLOCKED, Status.BACKLOG):
        todo = statuses.move(tx, todo, Status.TODO)
    todo = closing.close(tx, stages.move(todo, Stage.LANDED), Status.DONE)
    undo.complete(tx, todo)
    _announce(tx, repository, todo, PullState.MERGED)
    return todo


def start_another(tx: Transaction, repository: Repository, todo: Todo, ended: PullState) -> Todo:
    """Its pull request ended without the newest work, so that gets one of its own."""
    _announce(tx, repository, todo, ended)
    issue = None if ended is PullState.MERGED else todo.issue  # which that merge has closed
    todo = replace(todo, pull=None, issue=issue)
    return completion.advance(tx, todo) if todo.is_in_flight else tx.put(todo)


def record_closed(tx: Transaction, repository: Repository, todo: Todo) -> Todo:
    todo = tx.put(replace(todo, pull=replace(of(todo), state=PullState.CLOSED, waits="")))
    _announce(tx, repository, todo, PullState.CLOSED)
    choice = f"Resolve this to have it tried again, or run `loopx todo cancel {todo.key}`"
    return give_to_a_person(tx, todo, closing_words(repository, todo), choice)


def closing_words(repository: Repository, todo: Todo) -> str:
    return f"{of(todo).url} was closed without a merge into {repository.target}"


def give_to_a_person(tx: Transaction, todo: Todo, cause: str, choice: str) -> Todo:
    thread.record(tx, todo, NoteKind.RETURN, "", cause)
    todo = statuses.move(tx, todo, Status.TODO)
    blocking.escalate(tx, todo, ActionKind.ESCALATE, f"{cause}. {choice}", to_person=True)
    return tx.require(Todo, todo.todo_id)


def record_tidied(tx: Transaction, todo_id: str, state: PullState) -> None:
    todo = tx.require(Todo, todo_id)
    if todo.pull:
        tx.put(replace(todo, pull=replace(todo.pull, state=state, is_tidied=not todo.is_open)))


def _announce(tx: Transaction, repository: Repository, todo: Todo, ended: PullState) -> None:
    """For the todos that wait for it, as `pr-lifecycle` does for one that it watches."""
    key = name(repository, of(todo).number)
    question = f"{key} was closed. Resume the work that waits for its merge?"
    merge = f"pr_merged:{key}"
    deferrals.doubt(tx, merge, question if ended is PullState.CLOSED else None)
    deferrals.emit(tx, f"pr_{ended}:{key}")
    for waiting in deferrals.waiting_for(tx, merge):
        deferrals.ask_if_doubted(tx, waiting)
