"""Writing to a todo's thread. Nothing written here grants or decides anything."""

import re
from dataclasses import replace

from loopx.kernel.model import limits
from loopx.kernel.model.records import Note, NoteKind, Todo, WakeReason
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.team import agents, confinement

_CODE = r"(?s)```.*?```|`[^`\n]*`"
_MENTION = r"(?<![\w@./-])@([A-Za-z0-9._-]+)"


def draft(tx: Transaction, todo: Todo, kind: NoteKind, text: str = "") -> Note:
    """A note by the caller, not stored yet."""
    confinement.require_reach(tx, todo)
    key, author = tx.new_id(Note, "n"), tx.actor.label
    return Note(key, todo.todo_id, kind, tx.now, tx.number, author, text, run_id=tx.actor.run)


def post(tx: Transaction, note: Note) -> Note:
    tx.mark_seen(note.todo_id)
    return tx.put(note)


def record(tx: Transaction, todo: Todo, kind: NoteKind, text: str, name: str = "") -> Note:
    return post(tx, replace(draft(tx, todo, kind, text), name=name))


def comment(tx: Transaction, todo_id: str, text: str, once: bool = False) -> Note:
    """`@name` wakes that agent. So that no answer goes unseen, a person's words wake the owner."""
    todo = tx.require(Todo, todo_id)
    limits.statement(text, "the comment")
    for last in newest(tx, todo_id, NoteKind.COMMENT, 1):
        is_same = (last.author, last.run_id, last.text) == (tx.actor.label, tx.actor.run, text)
        if is_same and (once or tx.actor.run):
            return last  # the caller lost the answer, and is asking again
    for name in mentioned(tx, text):
        wakes.send(tx, name, todo, WakeReason.MENTIONED, text)
    if todo.is_open and tx.actor.is_person:
        wakes.wake_owner(tx, todo, WakeReason.COMMENTED, text)
    return record(tx, todo, NoteKind.COMMENT, text)


def mentioned(state: State, text: str) -> list[str]:
    """The serving agents that a text names, outside code. A sentence's full stop isn't part."""
    found = {name.casefold() for name in re.findall(_MENTION, re.sub(_CODE, " ", text))}
    found |= {name.rstrip(".-") for name in found}
    team = agents.active(state) if found else []
    return [agent.name for agent in team if agent.name.casefold() in found]


def newest(state: State, todo_id: str, kind: NoteKind, limit: int) -> list[Note]:
    """In the order of writing, which their times don't give once a clock has been set back."""
    where = "todo_id = ? AND kind = ?"
    return state.find(Note, where, todo_id, kind, order="seq DESC", limit=limit)
