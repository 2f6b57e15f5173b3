"""A todo's deliverables besides code: revisioned documents, and attachments kept by their hash."""

import os

from loopx.kernel.model import limits, secrets
from loopx.kernel.model.errors import NotFound
from loopx.kernel.model.records import Note, NoteKind, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.runs import evidence, runs
from loopx.kernel.todos import authority, statuses, thread


def put(tx: Transaction, todo_id: str, name: str, text: str) -> Note:
    """Store the next revision, unless the text is that of the newest."""
    todo = require_writable(tx, todo_id)
    limits.identifier(name, "the document's name")
    limits.statement(text, "the document")
    last = _find(tx, todo_id, NoteKind.DOCUMENT, name)
    if last and last.text == text:
        return last
    return _revise(tx, replace(thread.draft(tx, todo, NoteKind.DOCUMENT, text), name=name), last)


def attach(tx: Transaction, todo_id: str, name: str, content: bytes) -> Note:
    todo = require_writable(tx, todo_id)
    name = limits.token(name, "the attachment's name")
    for secret in tx.secrets:
        content = content.replace(os.fsencode(secret), secrets.REMOVED.encode())
    sha256 = tx.store.put_blob(content)
    last = _find(tx, todo_id, NoteKind.ATTACHMENT, name)
    if last and last.sha256 == sha256:
        return last
    note = thread.draft(tx, todo, NoteKind.ATTACHMENT)
    return _revise(tx, replace(note, name=name, sha256=sha256, size=len(content)), last)


def record(tx: Transaction, todo: Todo, name: str, text: str) -> Note:
    """A document of loopx's own. It has no author, and is no evidence of anyone's progress."""
    note = replace(thread.draft(tx, todo, NoteKind.DOCUMENT, text), author="", name=name)
    return _post_after(tx, note, _find(tx, todo.todo_id, NoteKind.DOCUMENT, name))


def _revise(tx: Transaction, note: Note, last: Note | None) -> Note:
    evidence.record(tx, note.todo_id)
    return _post_after(tx, note, last)


def _post_after(tx: Transaction, note: Note, last: Note | None) -> Note:
    return thread.post(tx, replace(note, revision=((last and last.revision) or 0) + 1))


def require_writable(state: State, todo_id: str) -> Todo:
    todo = state.require(Todo, todo_id)
    authority.require_may_change(state, todo)
    runs.refuse_status_only(state, "change documents")
    if not state.actor.is_person:
        statuses.require_open(todo)
        runs.require_not_held_by_rival(state, todo)
    return todo


def get(state: State, todo_id: str, kind: NoteKind, name: str, revision: int | None = None) -> Note:
    """One revision, or the newest."""
    if note := _find(state, state.require(Todo, todo_id).todo_id, kind, name, revision):
        return note
    which = "" if revision is None else f" at revision {revision}"
    raise NotFound(
        f"{todo_id} has no {kind} {name[:80]!r}{which}",
        f"loopx thread {todo_id}",
        f"{kind}_not_found",
    )


def _find(
    state: State, todo_id: str, kind: NoteKind, name: str, revision: int | None = None
) -> Note | None:
    low, high = (
        (1, limits.NUMBER) if revision is None else (limits.number(revision, "a revision"),) * 2
    )
    where = "name = ? AND todo_id = ? AND kind = ? AND revision BETWEEN ? AND ?"
    found = state.find(Note, where, name, todo_id, kind, low, high, order="revision DESC", limit=1)
    return found[0] if found else None
