"""Handing a file's entries to the kernel as the todos that they are, and remembering which."""

from dataclasses import replace

from loopx.importers import matching, naming, sources
from loopx.importers.listing import Listing, has_id, parked, warning
from loopx.importers.sources import Origin, Source
from loopx.importers.texts import plain, quote
from loopx.kernel.model import graphs
from loopx.kernel.model.errors import BadInput, Conflict
from loopx.kernel.model.records import Imported, Status, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.planning import imports
from loopx.kernel.planning.imports import Backlog, Entry, Report
from loopx.kernel.team import goals


def merge(tx: Transaction, backlog: Listing, origin: Origin, goal_id: str | None) -> Report:
    if not backlog.ids_name_project:
        return _Import(tx, backlog, origin, goal_id).run()
    if origin.name is not None:
        raise BadInput("--source is not for Beads, whose ids already name their project")
    for source in sources.every(tx):
        if key := naming.clash(tx, {k: e for k, e in backlog.entries.items() if k in source.todos}):
            raise Conflict(f"the file has {key}, but so has {source.name}", code="id_taken")
    return imports.merge(tx, backlog, goal_id)


class _Import:
    def __init__(
        self, tx: Transaction, listing: Listing, origin: Origin, goal_id: str | None
    ) -> None:
        _refuse_cycles(listing)
        self.tx, self.listing, self.goal_id = tx, listing, goal_id
        self.items = matching.items(listing)
        source = sources.find(tx, listing, self.items, origin, goal_id)
        self.source = naming.with_free_ids(tx, listing, source, origin.name is not None)
        self.ids = naming.todo_ids(tx, listing, self.items, self.source)
        # A row may still name, by its title, one that was deleted when it was done.
        self.titled = {} if listing.is_excerpt else source.titles(tx)
        self.adrift: list[str] = []
        bases = filter(None, (tx.get(Imported, todo_id) for todo_id in self.ids.values()))
        self.lacks_statuses = "status" in listing.absent and (
            source.lacks_statuses or all(base.status is Status.TODO for base in bases)
        )

    def run(self) -> Report:
        backlog = Backlog(
            {self.ids[key]: self._entry(key) for key in self.items},
            {self.source.prefix + key for key in self.listing.skipped},
            self.listing.warnings + self._warnings(),
            self.listing.absent - ({"status"} if self.lacks_statuses else set()),
        )
        report = imports.merge(self.tx, backlog, self.goal_id or self._earlier_goal())
        if report.created or report.updated or self.source.todos:
            self.tx.put(self._remembered())
        return report

    def _earlier_goal(self) -> str | None:
        """A file whose items are all new still goes where it went before."""
        home = self.source.goal_id(self.tx)
        return home if any(goal.goal_id == home for goal in goals.open_goals(self.tx)) else None

    def _entry(self, key: str) -> Entry:
        entry = self.listing.entries[key]
        blockers = {name: self._linked(name) for name in entry.blocked_by}
        if unknown := [quote(name) for name, todo_id in blockers.items() if not todo_id]:
            self.adrift.append(f"{self.listing.places[key]} on {' and '.join(unknown)}")
            entry = parked(entry)
        return entry._replace(
            todo_id=self.ids[key],
            parents=tuple(self._linked(name) or quote(name) for name in entry.parents),
            blocked_by=tuple(filter(None, blockers.values())),
        )

    def _linked(self, name: str) -> str | None:
        todo_id = self.ids.get(name) or self.source.todo_id(name)
        if name in self.ids or self.listing.is_excerpt or self.tx.get(Imported, todo_id):
            return todo_id
        return self.titled.get(plain(name), todo_id if name in self.listing.skipped else None)

    def _warnings(self) -> list[str]:
        marks, accounted = self.source.todos, {*self.ids.values(), *self.source.gone}
        found = {
            "items are parked, if open, because a blocker is no known id or title": self.adrift,
            "items were taken for earlier ones, reworded": [
                f"{self.listing.places[key]} for {todo_id}"
                for key, todo_id in self.ids.items()
                if marks.get(todo_id)
                and not marks[todo_id].startswith(self.items[key].mark)
                and plain(self.tx.require(Imported, todo_id).title) != self.items[key].title
            ],
            "todos that the file no longer has stay open": [
                todo_id
                for todo_id, mark in marks.items()
                if mark and todo_id not in accounted and self.tx.require(Todo, todo_id).is_open
            ],
        }
        return [warning(what, names) for what, names in found.items() if names]

    def _remembered(self) -> Source:
        source = self.source
        todos = {
            self.ids[key]: "" if has_id(key) else f"{item.mark} {item.turn}"
            for key, item in self.items.items()
        }
        given = {k: t for k, t in self.ids.items() if has_id(k) and t != source.todo_id(k)}
        return replace(
            source,
            todos=source.todos | todos,
            gone=tuple(sorted(t for t, mark in source.todos.items() if mark and t not in todos)),
            aliases=source.aliases | given,
            lacks_statuses=self.lacks_statuses,
        )


def _refuse_cycles(listing: Listing) -> None:
    """The kernel would too, but in terms of ids that the file may not have."""
    entries = listing.entries
    for graph, edges in (
        ("blockers", lambda key: (k for k in entries[key].blocked_by if k in entries)),
        ("parents", lambda key: (k for k in entries[key].parents if k in entries)),
    ):
        if cycle := graphs.find_cycle(entries, edges):
            names = [key if has_id(key) else quote(entries[key].title) for key in cycle]
            raise BadInput(
                f"{listing.where(cycle[0])}: that makes a cycle of {graph}: "
                + graphs.format_path(names),
                code="cycle",
            )
