"""Why a todo is back with an agent: what has been said and found since work on it last stopped."""

from collections.abc import Iterator

from loopx.kernel.model.records import Action, Lease, Note, NoteKind, Run, Stage, Todo, short
from loopx.kernel.model.state import State
from loopx.kernel.todos import thread
from loopx.views.entries import Entry, is_imported

_COMMENTS = 5


def last_run(state: State, todo: Todo) -> Run | None:
    """The newest that worked on it and has let it go."""
    where = "todo_id = ? AND released_at IS NOT NULL"
    held = state.find(Lease, where, todo.todo_id, order="+seq DESC", limit=10)
    return next(
        (run for lease in held if not (run := state.require(Run, lease.run_id)).is_free), None
    )


def of(state: State, todo: Todo) -> Iterator[Entry]:
    if not todo.is_open or todo.reviewer or todo.is_in_flight:
        return
    if verdict := _verdict(state, todo):
        yield _of_verdict(todo, verdict)
    if run := last_run(state, todo):
        yield from _answers(state, todo, run)


def _verdict(state: State, todo: Todo) -> Note | None:
    """It stands until the work is next handed in, however many runs that takes."""
    where = "todo_id = ? AND kind IN ('evidence', 'return', 'review', 'reopening')"
    for note in state.find(Note, where, todo.todo_id, order="+seq DESC", limit=1):
        if note.kind is not NoteKind.EVIDENCE and note.name != "approved":
            return note
    return None


def _of_verdict(todo: Todo, note: Note) -> Entry:
    if note.kind is NoteKind.RETURN:
        return Entry(f"It was handed in and returned: {note.name}", note.text, outside=True)
    if note.kind is NoteKind.REVIEW:
        return Entry("Changes were asked for", note.text, note.author)
    if todo.delivery and todo.delivery.stage is Stage.UNDONE:
        landed = short(todo.delivery.landed_commit or "")
        return Entry(f"Its work landed as {landed} and was reverted", note.text, note.author)
    return Entry("It was opened again", note.text, note.author)


def _answers(state: State, todo: Todo, run: Run) -> Iterator[Entry]:
    for gate in state.todos(todo.gates):
        if gate.decision and gate.moved_at and gate.moved_at >= run.started_at:
            yield Entry("A person was asked", gate.title, gate.created_by)
            who = gate.decided_by or ""
            about = f"It was {gate.verdict}" + ("" if gate.reason else f" by {who}")
            yield Entry(about, gate.reason, who)
    for alert in state.find(Action, "todo_id = ?", todo.todo_id, order="+seq DESC", limit=1):
        is_news = alert.resolved_at and alert.resolved_at >= run.started_at
        if is_news and alert.note:
            yield Entry("It was let go on with these words", alert.note, alert.resolved_by)
    for note in reversed(thread.newest(state, todo.todo_id, NoteKind.COMMENT, _COMMENTS)):
        if note.commit > run.started_in and note.run_id != run.run_id:
            yield Entry("A comment", note.text, note.author, outside=is_imported(note))
