"""What came of a run. Its exit code doesn't say: the history of its todo does."""

from collections.abc import Sequence
from itertools import dropwhile

from loopx.kernel.model.actors import Actor, party
from loopx.kernel.model.codec import decode
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import (
    Agent,
    Note,
    NoteKind,
    Refusal,
    Run,
    RunStatus,
    Stage,
    Status,
    Todo,
)
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts
from loopx.kernel.runs import runs
from loopx.kernel.team import refusals
from loopx.views import serializers

Version = tuple[int, Todo]
"""A todo as a commit left it."""

REFUSED = {
    Refusal.RATE_LIMIT: "hit a rate limit",
    Refusal.OUTAGE: "found its provider down",
    Refusal.LOGIN: "couldn't log in",
    Refusal.BILLING: "hit a billing problem",
}
_STANDING = {
    Status.BACKLOG: "parked",
    Status.TODO: "open",
    Status.IN_PROGRESS: "in progress",
    Status.IN_REVIEW: "handed in",
    Status.BLOCKED: "blocked",
    Status.CANCELLED: "cancelled",
}
_FINISHED = {
    Stage.LANDED: "landed",
    Stage.UNCHANGED: "finished with no change",
    Stage.ON_BRANCH: "finished on its branch",
}
_SAID = {
    NoteKind.REVIEW: "reviewed it",
    NoteKind.DOCUMENT: "wrote a document",
    NoteKind.ATTACHMENT: "attached a file",
    NoteKind.COMMENT: "commented",
}
_VERDICTS = {"approved": "approved it", "changes_requested": "asked for changes"}


def of_run(state: State, run: Run) -> str:
    """A few words, such as "landed". They follow work that was handed in until its verdict."""
    if not run.ended_at:
        if not runs.is_live(state, run):
            return f"lost: {runs.describe_loss(state, run)}"
        return "starting" if run.status is RunStatus.QUEUED else "running"
    if run.todo_id is None:
        return _cut_short(run) or run.summary
    if run.is_free:
        return "never started"
    versions = _versions(state, run.todo_id, run.started_in)
    held = [n for n, (_, todo) in enumerate(versions) if todo.checkout_run_id == run.run_id]
    if not held:
        return _said(state, run) or _cut_short(run) or _attended(state, run, versions)
    after = versions[held[-1] + 1 :]
    if run.left_unfinished or not after:
        return _cut_short(run) or _left(state, run, versions[held[-1]][1], after)
    actor = _actor(state, after[0][0])
    if actor.run != run.run_id and actor.agent != run.agent:
        return f"lost its todo: {_taken(after[0][1])} by {actor.label or 'loopx'}"
    return _let_go(state, run, after)


def shape(state: State, run: Run) -> serializers.Shape:
    return serializers.run(run) | {"outcome": of_run(state, run)}


def sequel(state: State, run: Run) -> list[Step]:
    """What the end of a supervised run set off. Its supervisor has nobody to tell."""
    agent, steps = state.require(Agent, run.agent), []
    if run.refusal and (wait := refusals.obstacle(state, agent)):
        steps.append(Step("limited", wait.detail, run.todo_id))
    if agent.fell_back_at == run.ended_at:
        detail = f"{agent.fell_back_to} takes over the todos of {agent.name}"
        steps.append(Step("fallback", detail, run.todo_id))
    for alert in alerts.all_open(state):
        if alert.created_at == run.ended_at:
            detail = f"{alert.reason}; a person is asked, in {alert.key}"
            steps.append(Step("action", detail, alert.todo_id or run.todo_id))
    return steps


def of_todo(todo: Todo) -> str:
    """What has become of it, such as "landed" or "parked"."""
    if todo.status is not Status.DONE:
        return _STANDING[todo.status]
    return _FINISHED.get(todo.delivery.stage, "finished") if todo.delivery else "finished"


def of_return(note: Note) -> str:
    """Why work came back, from a note of the queue's or a reviewer's."""
    return note.name if note.kind is NoteKind.RETURN else f"{note.author} asked for changes"


def _versions(state: State, todo_id: str, first: int) -> list[Version]:
    """Oldest first, from that commit on."""
    count = state.value(
        "SELECT count(*) FROM versions WHERE ledger = ? AND key = ? AND number >= ?",
        Todo.ledger,
        todo_id,
        first,
    )
    rows = state.store.history(Todo.ledger, todo_id, count) if count else []
    return [(row.commit, decode(Todo, row.record)) for row in reversed(rows) if row.record]


def _actor(state: State, commit: int) -> Actor:
    return Actor(**state.store.commit_numbered(commit).actor)


def _cut_short(run: Run) -> str | None:
    if run.refusal:
        return REFUSED[run.refusal]
    if run.status is RunStatus.SUCCEEDED:
        return None
    if run.status is RunStatus.CANCELLED and run.summary.startswith("cancelled"):
        return run.summary
    return f"{run.status.replace('_', ' ')}: {run.report or run.summary}"


def _left(state: State, run: Run, held: Todo, after: Sequence[Version]) -> str:
    """It exited well with the todo in its hands, which is fine only if that has to wait."""
    if after and (todo := after[0][1]).status is Status.BLOCKED:
        is_stuck = todo.route and (todo.route.action_id or todo.route.for_manager)
        if not is_stuck:
            return _blocked(state, run, todo)
    if _has_asked(state, run, held):
        return "asked a question"
    return "reported, and handed back" if run.status_only else "ended without reporting"


def _taken(todo: Todo) -> str:
    if todo.status in (Status.TODO, Status.IN_PROGRESS, Status.IN_REVIEW):
        return "taken away"
    return _STANDING.get(todo.status, "finished")


def _let_go(state: State, run: Run, after: Sequence[Version]) -> str:
    commit, todo = after[0]
    if todo.status in (Status.IN_REVIEW, Status.DONE):
        return _handed_in(state, after)
    if todo.status is Status.CANCELLED:
        return "cancelled its todo"
    if any(note.kind is NoteKind.HANDOFF for note in _notes(state, todo, commit)):
        return "handed off" + ("" if todo.claimed_by == run.agent else f" to {todo.claimed_by}")
    if todo.status is Status.BLOCKED and not (todo.route and todo.route.action_id):
        return _blocked(state, run, todo)
    if todo.issue and todo.issue.question:
        return "asked a question"
    if todo.status is Status.IN_PROGRESS:
        return "left it to its monitor"
    return "put it off" if todo.status is Status.BACKLOG else "gave it back"


def _handed_in(state: State, after: Sequence[Version]) -> str:
    decided = list(dropwhile(lambda version: version[1].status is Status.IN_REVIEW, after))
    if not decided:
        todo = after[-1][1]
        if todo.reviewer:
            return f"in review with {party(todo.reviewer)}"
        return todo.delivery.words if todo.delivery else "in review"
    commit, todo = decided[0]
    if todo.status is Status.DONE:
        again = next((later for _, later in decided if later.status is not Status.DONE), None)
        is_undone = again and again.delivery and again.delivery.stage is Stage.UNDONE
        sequel = ", then undone" if is_undone else ", then opened again" if again else ""
        return of_todo(todo) + sequel
    for note in _notes(state, todo, commit):
        if note.kind in (NoteKind.RETURN, NoteKind.REVIEW):
            return f"returned: {of_return(note)}"
    return f"handed in, then {'withdrawn' if todo.status is Status.TODO else of_todo(todo)}"


def _blocked(state: State, run: Run, todo: Todo) -> str:
    if _has_asked(state, run, todo):
        return "asked a question"
    if todo.route:
        return "proposed a plan" if todo.route.for_plan else f"blocked on {party(todo.route.owner)}"
    return f"blocked by {format_list(todo.blocked_by)}" if todo.blocked_by else "blocked"


def _has_asked(state: State, run: Run, todo: Todo) -> bool:
    """Whether one of the todo's gates was opened by this run."""
    openings = (
        state.value(
            "SELECT min(number) FROM versions WHERE ledger = ? AND key = ?", Todo.ledger, key
        )
        for key in todo.gates
    )
    return any(_actor(state, commit).run == run.run_id for commit in openings)


def _notes(state: State, todo: Todo, commit: int) -> list[Note]:
    at = state.store.commit_numbered(commit).at
    found = state.find(Note, "todo_id = ? AND created_at = ?", todo.todo_id, at)
    return [note for note in found if note.commit == commit]


def _said(state: State, run: Run) -> str | None:
    """The weightiest thing that a run wrote about a todo which it didn't hold."""
    where = "todo_id = ? AND created_at BETWEEN ? AND ?"
    during = state.find(Note, where, run.todo_id, run.started_at, run.ended_at)
    own = {note.kind: note for note in during if note.run_id == run.run_id}
    if review := own.get(NoteKind.REVIEW):
        return _VERDICTS.get(review.name, _SAID[NoteKind.REVIEW])
    return next((words for kind, words in _SAID.items() if kind in own), None)


def _attended(state: State, run: Run, versions: Sequence[Version]) -> str:
    for commit, todo in versions:
        if commit > run.started_in and _actor(state, commit).run == run.run_id:
            return "asked a question" if _has_asked(state, run, todo) else "changed the todo"
    return "ran for its monitor" if run.reason == "monitor" else "ended without reporting"
