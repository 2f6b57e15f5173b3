"""Telling backlogs apart, so that a file meets its own todos again, and no other file's."""

import os
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from loopx.importers import matching
from loopx.importers.listing import Listing, has_id
from loopx.importers.matching import Profile
from loopx.importers.texts import plain, quote
from loopx.kernel.model import limits
from loopx.kernel.model.codec import decode
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Imported, Record, Todo, record
from loopx.kernel.model.state import State
from loopx.kernel.planning.imports import Entry
from loopx.system import inputs
from loopx_state import digest


@record
class Source(Record):
    """A backlog that was imported, and its todos."""

    ledger = "import_sources"

    name: str
    todos: dict[str, str] = field(default_factory=dict)
    """Each todo's `Profile.mark` and `Profile.turn`, or nothing if its item has an id."""
    gone: tuple[str, ...] = ()
    """Those without an id that the file no longer has."""
    prefix: str = ""
    """For its ids, where another backlog has the same."""
    aliases: dict[str, str] = field(default_factory=dict)
    """The todo of each id that the file gave to an item later."""
    lacks_statuses: bool = False
    """No version of the file had any, so only an odd row has parked a todo."""

    def todo_id(self, key: str) -> str:
        return self.aliases.get(key) or (key if key in self.todos else self.prefix + key)

    def titles(self, state: State) -> dict[str, str]:
        return {plain(state.require(Imported, todo_id).title): todo_id for todo_id in self.todos}

    def goal_id(self, state: State) -> str | None:
        return next((state.require(Todo, todo_id).goal_id for todo_id in self.todos), None)

    def recognise(
        self, state: State, listing: Listing, items: dict[str, Profile]
    ) -> dict[str, str]:
        """The todos that it already has for a file's items."""
        ids = {key: self.todo_id(key) for key in items if has_id(key)}
        ids = {key: todo_id for key, todo_id in ids.items() if state.get(Todo, todo_id)}
        if listing.ids_move:
            ids = self._followed(state, listing, items, ids)
        new = {key: item for key, item in items.items() if key not in ids}
        used, gone = set(ids.values()), set(self.gone)
        old = {t: self._item(state, t, t in gone) for t in self.todos if new and t not in used}
        ids |= matching.match({k: item for k, item in new.items() if not has_id(k)}, old)
        # A new id is new work, unless it was given to an item that had none.
        used = set(ids.values())
        had_none = {t: item for t, item in old.items() if self.todos[t] and t not in used}
        return ids | matching.match({k: item for k, item in new.items() if has_id(k)}, had_none)

    def _followed(
        self, state: State, listing: Listing, items: dict[str, Profile], ids: dict[str, str]
    ) -> dict[str, str]:
        """A task keeps its todo under a new id, and an id that is given out again is new work."""
        old = {todo_id: self._item(state, todo_id, False) for todo_id in self.todos}
        found = {key: todo_id for key, todo_id in ids.items() if todo_id not in old}
        folded = {key.casefold(): self.todo_id(key) for key in (*self.todos, *self.aliases)}
        by_id = {k: ids.get(k) or folded.get(self.todo_id(k).casefold(), "") for k in items}
        for key, todo_id in by_id.items():
            if todo_id in old and old[todo_id].title == items[key].title:
                found[key] = todo_id
                del old[todo_id]
        # One tag, or one task's file, says nothing of where the other tasks went.
        is_whole = listing.tag is None and len(items) > 1
        moved = {(item.title, item.description): t for t, item in old.items() if is_whole}
        for key, item in items.items():
            if key not in found and (todo_id := moved.pop((item.title, item.description), "")):
                found[key] = todo_id
                del old[todo_id]
        for key, todo_id in by_id.items():
            if key in found or todo_id not in old:
                continue
            if state.require(Todo, todo_id).is_open or agrees(state, listing.entries[key], todo_id):
                found[key] = todo_id
                del old[todo_id]
        return found

    def _item(self, state: State, todo_id: str, is_gone: bool) -> Profile:
        base, todo = state.require(Imported, todo_id), state.require(Todo, todo_id)
        parent = state.get(Imported, base.parent_id)
        mark, _, turn = self.todos[todo_id].partition(" ")
        return Profile(
            plain(base.title),
            base.parent_id,
            plain(parent.title) if parent else "",
            base.labels,
            base.description,
            base.status,
            mark,
            turn,
            plain(todo.title),
            todo.is_open and not todo.owner,
            is_gone,
        )


class Origin(NamedTuple):
    """Where a backlog comes from, as far as the command knows."""

    file: str
    project: Path
    name: str | None = None
    """What the caller says it is."""

    @property
    def path(self) -> str | None:
        """None for a pipe, whose name says nothing of what comes through it."""
        path = Path(self.file)
        is_stream = self.file == inputs.STDIN or str(path.parent) in ("/dev", "/dev/fd")
        if is_stream or not (path.is_file() or path.is_dir()):
            return None
        path, project = path.resolve(), self.project.resolve()
        name = path.relative_to(project) if path.is_relative_to(project) else path
        return os.fsencode(name).decode(errors="backslashreplace")

    def is_beside(self, source: Source) -> bool:
        """Whether both are files that exist, so that this one isn't the other, moved."""
        return bool(self.path) and os.path.exists(self.project / source.name)  # noqa: PTH110


def every(state: State) -> list[Source]:
    return [decode(Source, found) for found in state.store.scan(Source.ledger, "")]


def find(
    state: State, listing: Listing, items: dict[str, Profile], origin: Origin, goal_id: str | None
) -> Source:
    """The backlog of that name, else the one that the file is a version of, else a new one."""
    given = listing.repository if origin.name is None else limits.token(origin.name, "the source")
    name = given or origin.path
    if known := state.get(Source, name):
        return known
    if given:
        return Source(given)
    others, titles = every(state), {item.title for item in items.values()}
    overlaps = {
        position: len(titles.intersection(other.titles(state)))
        for position, other in enumerate(others)
        if goal_id in (None, other.goal_id(state))
    }
    if any(overlaps.values()):
        closest = others[max(overlaps, key=overlaps.__getitem__)]
        if _is_version(state, listing, items, origin, closest):
            return closest
    return Source(name or f"stdin-{len(others) + 1}")


def _is_version(
    state: State, listing: Listing, items: dict[str, Profile], origin: Origin, source: Source
) -> bool:
    gone, ids = set(source.gone), source.recognise(state, listing, items)
    guessed = {key for key, todo_id in ids.items() if todo_id != source.todo_id(key)}
    shared = [
        key
        for key, todo_id in ids.items()
        if todo_id not in gone and (key in guessed or agrees(state, listing.entries[key], todo_id))
    ]
    ours, theirs = len(items), len(source.todos) - len(gone)
    if 2 * len(shared) <= min(ours, theirs):
        return False
    is_guess = not guessed.isdisjoint(shared)
    if origin.is_beside(source) and not len(shared) == ours == theirs:
        if len(shared) == 1:
            return False
        if is_guess and len(shared) < theirs:
            raise BadInput(
                f"{listing.where(shared[0])}: {quote(listing.entries[shared[0]].title)} and "
                f"{len(shared) - 1:,} more are also in {source.name}, so the file may be a "
                "version of that, or another backlog",
                f"say which, with --source {source.name} or --source {origin.path}",
                "ambiguous_source",
            )
    if is_guess and origin.path:
        listing.warnings.append(
            f"the file was taken for {source.name}, whose items it has; "
            "--source NAME would make it a backlog of its own"
        )
    return True


def agrees(state: State, entry: Entry, todo_id: str) -> bool:
    """Whether an entry looks like the one that an id stood for before."""
    base = state.get(Imported, todo_id)
    return base is not None and (
        plain(base.title) == plain(entry.title)
        or (bool(entry.description) and base.description == digest(entry.description))
        or matching.likeness(plain(base.title), plain(entry.title), loosely=True) > 0
    )
