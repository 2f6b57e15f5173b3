"""Writing to a todo's thread. Nothing written here grants or decides anything."""

import re

from loopx.kernel.model import limits
from loopx.kernel.model.actors import user_in
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Agent, Note, NoteKind, Todo, WakeReason, replace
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
    """`@name` reaches that agent or person. A person's words wake the todo's owner too."""
    todo = tx.require(Todo, todo_id)
    text = tx.without_secrets(limits.statement(text, "the comment"))
    for last in newest(tx, todo_id, NoteKind.COMMENT, 1):
        is_same = (last.author, last.run_id, last.text) == (tx.actor.label, tx.actor.run, text)
        if is_same and (once or tx.actor.run):
            return last  # the caller lost the answer, and is asking again
    for name in mentioned(tx, text):
        wakes.send(tx, name, todo, WakeReason.MENTIONED, text)
    for name in _people_in(tx, text):
        wakes.mention_person(tx, name, todo, text)
    if tx.actor.is_person:
        wakes.answer_mention(tx, todo, text)
    if todo.is_open and tx.actor.is_person:
        wakes.wake_owner(tx, todo, WakeReason.COMMENTED, text)
    return record(tx, todo, NoteKind.COMMENT, text)


def _names(text: str) -> tuple[str, ...]:
    """Those that follow an @, outside code."""
    return distinct(*re.findall(_MENTION, re.sub(_CODE, " ", text).casefold()))


def mentioned(state: State, text: str) -> list[str]:
    """The serving agents that a text names. A sentence's full stop isn't part."""
    found = {spelling for name in _names(text) for spelling in (name, name.rstrip(".-"))}
    team = agents.active(state) if found else []
    return [agent.name for agent in team if agent.name.casefold() in found]


def _people_in(state: State, text: str) -> list[str]:
    """People are never added, so any name that is no agent's may be one."""
    names = _names(text)
    taken = {agent.name.casefold() for agent in state.every(Agent)} if names else set()
    taken |= {"", (state.actor.user or "").casefold()} if state.actor.is_person else {""}
    people = (name.rstrip(".-") for name in names if taken.isdisjoint((name, name.rstrip(".-"))))
    return [name for name in people if len(name) <= limits.ID_LENGTH][: limits.MENTIONS]


def people(state: State) -> set[str]:
    """Those who are known: they have acted, manage an agent, or are the caller."""
    acted = {name for (name,) in state.select("SELECT name FROM actors WHERE role = 'user'")}
    managing = (user_in(agent.reports_to or "") for agent in state.every(Agent))
    return acted | set(filter(None, (*managing, state.actor.user)))


def newest(state: State, todo_id: str, kind: NoteKind, limit: int) -> list[Note]:
    """In the order of writing, which their times don't give once a clock has been set back."""
    where = "todo_id = ? AND kind = ?"
    return state.find(Note, where, todo_id, kind, order="seq DESC", limit=limit)
