"""The ids of a file's todos: its own where they are free and mean the same work, else new ones."""

import re
from dataclasses import replace
from itertools import count
from pathlib import PurePath

from loopx.importers import sources
from loopx.importers.listing import Listing, at, has_id
from loopx.importers.matching import Profile
from loopx.importers.sources import Source
from loopx.importers.texts import plain, quote
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.records import Imported, Todo
from loopx.kernel.model.state import State
from loopx.kernel.planning.imports import Entry
from loopx_state import digest


def with_free_ids(state: State, listing: Listing, source: Source, is_named: bool) -> Source:
    """The source, with a prefix if it needs one and is surely a backlog of its own."""
    is_certain = is_named or listing.repository is not None
    keys = {source.todo_id(key): key for key in listing.entries if has_id(key)}
    taken = {t: listing.entries[key] for t, key in keys.items() if state.get(Todo, t)}
    foreign = {t: entry for t, entry in taken.items() if t not in source.todos}
    found = next(iter(foreign), None) if is_named and not source.todos else clash(state, foreign)
    if found and is_certain and not source.prefix:
        stem = re.sub(r"[^A-Za-z0-9_]+", "-", PurePath(source.name).stem).strip("-")[:20]
        source = replace(source, prefix=f"{stem or digest(source.name)[:6]}-")
        listing.warnings.append(f"{found} is taken, so new ids start with {source.prefix}")
        return with_free_ids(state, listing, source, is_named)
    # Another export may have been saved over the file.
    if not (found or is_certain) and len(taken) > 2:
        found = clash(state, taken)
    if found:
        raise _taken(state, listing.where(keys[found]), found)
    return source


def clash(state: State, entries: dict[str, Entry]) -> str | None:
    """An id that means other work here, unless most of them agree: titles do get edited."""
    others = [t for t, entry in entries.items() if not sources.agrees(state, entry, t)]
    made_here = (todo_id for todo_id in others if not state.get(Imported, todo_id))
    return others[0] if others and 2 * len(others) >= len(entries) else next(made_here, None)


def _taken(state: State, where: str, todo_id: str) -> Conflict:
    owner = next((source.name for source in sources.every(state) if todo_id in source.todos), None)
    hint = "if this is another backlog, name it with --source NAME, and its ids start with that"
    return Conflict(
        f"{where}: the id {todo_id} already belongs to {quote(state.require(Todo, todo_id).title)}"
        + (f", from {owner}" if owner else ""),
        hint + (f"; if it is a version of that one, add --source {owner}" if owner else ""),
        "id_taken",
    )


def todo_ids(
    state: State, listing: Listing, items: dict[str, Profile], source: Source
) -> dict[str, str]:
    if not listing.is_excerpt:
        _refuse_renumbering(state, listing, items, source)
    ids = source.recognise(state, listing, items)
    used = {source.todo_id(key) for key in items if has_id(key)}
    for key, item in items.items():
        if key in ids:
            continue
        if has_id(key) and not (listing.ids_move and source.todo_id(key) in source.todos):
            with at(listing.where(key)):
                ids[key] = limits.identifier(source.todo_id(key), "the id")
        else:
            # The same for the same item, however the file is saved, and in a dry run.
            seed = [item.title, item.parent_title, item.turn.partition("/")[0]]
            made = (f"t-{digest([*seed, attempt])[:6]}" for attempt in count())
            ids[key] = next(t for t in made if t not in used and not state.get(Todo, t))
            used.add(ids[key])
    return ids


def _refuse_renumbering(
    state: State, listing: Listing, items: dict[str, Profile], source: Source
) -> None:
    """Ids that count the rows go to other rows after a sort, and the work done wouldn't."""
    bases = {key: state.get(Imported, source.todo_id(key)) for key in items if has_id(key)}
    before = {key: plain(base.title) for key, base in bases.items() if base}
    had = {title: key for key, title in before.items() if title != items[key].title}
    for key in bases:
        if (title := items[key].title) in had and title != before.get(key):
            raise BadInput(
                f"{listing.where(key)}: {quote(listing.entries[key].title)} had the "
                f"id {had[title]}, which another row has now",
                "give the rows their ids back, or drop the id column so that titles count",
                "renumbered",
            )
