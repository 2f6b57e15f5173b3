"""Merging an outside backlog. What its file changed is taken; what was changed here stays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeVar

from loopx.kernel.model import repositories, settings
from loopx.kernel.model.actors import IMPORTER
from loopx.kernel.model.errors import Conflict, LoopxError
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import (
    FINISHED,
    Imported,
    Note,
    NoteKind,
    Repository,
    Status,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.schema import AT_TIME
from loopx.kernel.model.state import Transaction
from loopx.kernel.planning import import_bounds, import_graphs
from loopx.kernel.team import goals
from loopx.kernel.todos import (
    blocking,
    closing,
    conditions,
    gates,
    placement,
    statuses,
)
from loopx_state import digest, progress, stamp

T = TypeVar("T")

_NAMED = 10


class Comment(NamedTuple):
    author: str
    text: str
    at: datetime | None


class Entry(NamedTuple):
    """One item of a backlog, already within the limits."""

    todo_id: str
    title: str
    status: Status
    """`blocked` means `todo` if it turns out to have blockers, else `backlog`."""
    priority: int | None = None
    description: str = ""
    labels: tuple[str, ...] = ()
    created_at: datetime | None = None
    parents: tuple[str, ...] = ()
    """The first that exists wins."""
    blocked_by: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    from_outside: bool = False
    bounds: import_bounds.Bounds = import_bounds.Bounds()
    not_before: datetime | None = None


@dataclass
class Backlog:
    entries: dict[str, Entry] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    """What the file holds but that is no todo, by id where it has one."""
    warnings: list[str] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)
    """The fields of `Imported` that the file doesn't have, and so can't have changed."""


class Report(NamedTuple):
    goal_id: str
    created: int
    updated: int
    unchanged: int
    skipped: int
    warnings: list[str]


def merge(tx: Transaction, backlog: Backlog, goal_id: str | None) -> Report:
    merger = _Merger(tx, backlog, _goal(tx, goal_id, backlog))
    counts = Counter(map(merger.take, progress.through("Importing", backlog.entries.values())))
    checks = [f"`{command}` for {format_list(keys)}" for command, keys in merger.checks.items()]
    if checks:
        listed = format_list(checks, _NAMED)
        tx.actor.require_person(f"import checks, which are commands that loopx will run ({listed})")
    import_graphs.check(tx, backlog.entries)
    merger.follow_up()
    return Report(
        merger.goal_id,
        created=counts["created"],
        updated=counts["updated"],
        unchanged=counts["unchanged"],
        skipped=len(backlog.skipped),
        warnings=[*backlog.warnings, *merger.warnings(), *(f"loopx will run {c}" for c in checks)],
    )


def _goal(tx: Transaction, goal_id: str | None, backlog: Backlog) -> str:
    if goal_id is not None:
        return goals.require_open(tx, goal_id).goal_id
    earlier = (tx.require(Todo, key) for key in backlog.entries if tx.get(Imported, key))
    if first := next(earlier, None):
        return first.goal_id
    if not goals.open_goals(tx, limit=1):
        return goals.add(tx, "Imported backlog").goal_id
    return goals.only_open(tx).goal_id


class _Merger:
    def __init__(self, tx: Transaction, backlog: Backlog, goal_id: str) -> None:
        self.tx, self.backlog, self.goal_id = tx, backlog, goal_id
        self.default_priority = settings.number(tx, "default_priority")
        self.dangling: list[str] = []
        self.extra_parents: list[str] = []
        self.unfit: dict[str, str] = {}
        self.unregistered: list[str] = []
        self.for_a_person: list[str] = []
        self.checks: dict[str, list[str]] = {}
        """The todos that each command is new to."""
        self.bounded: list[str] = []
        self.kept: list[str] = []
        self.moves: list[tuple[str, Status]] = []
        self.unblocked: list[str] = []

    def take(self, entry: Entry) -> str:
        tx, writes = self.tx, self.tx.writes
        source = self._resolved(entry)
        todo, base = tx.get(Todo, entry.todo_id), tx.get(Imported, entry.todo_id)
        if base and self.backlog.absent:
            absent = self.backlog.absent - (
                {"status"} if source.status is Status.BACKLOG else set()
            )
            source = replace(source, **{name: getattr(base, name) for name in absent})
        source = self._bounded(source, base)
        if todo and not base:
            raise Conflict(
                f"the file has {entry.todo_id}, but a todo with that id was made here",
                f"loopx todo show {entry.todo_id}",
                "id_taken",
            )
        moves = len(self.moves)
        if not (todo and base):
            self._create(entry, source)
        elif source != base and self._has_to_wait(todo, source):
            self.kept.append(entry.todo_id)
            source = base
        elif source != base:
            source = self._update(todo, base, source, entry.description)
        self._add_comments(entry)
        if any(import_bounds.values(source).values()):
            self._note_bounds(todo, tx.require(Todo, entry.todo_id))
        changed = tx.writes > writes or len(self.moves) > moves
        tx.put(source)
        return "created" if not todo else "updated" if changed else "unchanged"

    def _has_to_wait(self, todo: Todo, source: Imported) -> bool:
        """For a later import. The file may be in the repository, where agents tick its boxes."""
        actor = self.tx.actor
        if actor.is_agent or (todo.is_open and todo.owner):
            return True
        if not todo.is_open:
            return False
        if todo.reviewers:
            return source.status in FINISHED or not actor.is_person
        is_ticked = source.status is Status.DONE and repositories.of(self.tx, todo) is not None
        return is_ticked and not actor.is_person

    def _resolved(self, entry: Entry) -> Imported:
        parents = self._existing(entry, entry.parents)
        blockers = self._existing(entry, entry.blocked_by)
        self.extra_parents += [f"{entry.todo_id} under {parent}" for parent in parents[1:]]
        status = entry.status
        if status is Status.BLOCKED:
            status = Status.TODO if blockers else Status.BACKLOG
        source = Imported(
            entry.todo_id,
            entry.title,
            status,
            entry.priority,
            _digest(entry.description),
            entry.labels,
            parents[0] if parents else None,
            blockers,
            **entry.bounds._asdict(),
        )
        if entry.not_before and status not in FINISHED:
            source = replace(source, resume_when=AT_TIME + stamp(entry.not_before))
        return source

    def _bounded(self, source: Imported, base: Imported | None) -> Imported:
        """One whose bounds make no sense keeps those it had, and is parked until they do."""
        try:
            return import_bounds.checked(self.tx, source)
        except LoopxError as error:
            self.unfit[source.todo_id] = str(error)
        kept = import_bounds.values(base) if base else import_bounds.Bounds()._asdict()
        status = source.status if source.status in FINISHED else Status.BACKLOG
        return replace(source, status=status, resume_when=None, **kept)

    def _note_bounds(self, before: Todo | None, todo: Todo) -> None:
        for command in todo.checks:
            if not (before and command in before.checks):
                self.checks.setdefault(command, []).append(todo.todo_id)
        is_new = todo.task_repository != (before and before.task_repository)
        is_unknown = self.tx.every(Repository) and not repositories.of(self.tx, todo)
        if is_new and todo.task_repository and is_unknown:
            self.unregistered.append(f"{todo.todo_id} in {todo.task_repository}")

    def _existing(self, entry: Entry, ids: Sequence[str]) -> tuple[str, ...]:
        found = [
            key
            for key in ids
            if key in self.backlog.entries
            or (key not in self.backlog.skipped and self.tx.get(Imported, key))
        ]
        self.dangling += [f"{entry.todo_id} on {key}" for key in ids if key not in found]
        return distinct(*found)

    def _create(self, entry: Entry, source: Imported) -> None:
        goals.require_open(self.tx, self.goal_id)
        self.tx.put(
            Todo(
                entry.todo_id,
                entry.title,
                self.goal_id,
                entry.created_at or self.tx.now,
                source.status,
                priority=self.default_priority if entry.priority is None else entry.priority,
                description=entry.description,
                labels=entry.labels,
                created_by=self.tx.actor.label if self.tx.actor.is_agent else IMPORTER,
                from_outside=entry.from_outside and bool(entry.description),
                moved_at=self.tx.now if entry.created_at else None,
                parent_id=source.parent_id,
                blocked_by=source.blocked_by,
                **import_bounds.values(source),
            )
        )
        if source.authority or source.resume_when:
            self.bounded.append(entry.todo_id)

    def _update(self, todo: Todo, base: Imported, source: Imported, description: str) -> Imported:
        """Returns what has been taken from the file, and so is the base of the next import."""
        if not todo.is_open:
            self.kept.append(todo.todo_id)
            return source

        def pick(was: T, theirs: T, ours: T) -> T:
            if was != theirs != ours != was:
                self.kept.append(todo.todo_id)
            return theirs if ours == was else ours

        old, new = (
            self.default_priority if p is None else p for p in (base.priority, source.priority)
        )
        ours = _digest(todo.description)
        keeps_description = pick(base.description, source.description, ours) == ours
        merged = replace(
            todo,
            title=pick(base.title, source.title, todo.title),
            priority=pick(old, new, todo.priority),
            description=todo.description if keeps_description else description,
            labels=_merged(base.labels, source.labels, todo.labels),
            parent_id=pick(base.parent_id, source.parent_id, todo.parent_id),
            blocked_by=_merged(base.blocked_by, source.blocked_by, todo.blocked_by),
        )
        was, now = import_bounds.values(base), import_bounds.values(source)
        own = import_bounds.values(todo)
        if now != was and (self.tx.actor.is_person or not any(own.values())):
            merged = replace(
                merged, **{name: pick(was[name], now[name], own[name]) for name in now}
            )
        elif now != was:  # only a person loosens them
            self.for_a_person.append(todo.todo_id)
            source = replace(source, **was)
        if now != was or source.resume_when not in (base.resume_when, None):
            self.bounded.append(todo.todo_id)
        elif base.resume_when and not source.resume_when and todo.resume_when == base.resume_when:
            self.moves.append((todo.todo_id, source.status))
        self.tx.put(merged)
        if set(todo.blocked_by) - set(merged.blocked_by):
            self.unblocked.append(todo.todo_id)
        if (status := pick(base.status, source.status, todo.status)) is not todo.status:
            self.moves.append((todo.todo_id, status))
        return source

    def _add_comments(self, entry: Entry) -> None:
        for author, text, at in entry.comments:
            key = f"n-{digest([entry.todo_id, author, text, at])}"
            if not self.tx.get(Note, key):
                self.tx.put(
                    Note(
                        key,
                        entry.todo_id,
                        NoteKind.COMMENT,
                        at or self.tx.now,
                        self.tx.number,
                        f"imported:{author}",
                        text,
                    )
                )

    def follow_up(self) -> None:
        """What has consequences for other todos comes last, when they all exist."""
        if len(self.tx.every(Repository)) > 1:
            parents = {todo.parent_id for todo in self.tx.todos(list(self.tx.touched))}
            for parent in self.tx.todos(sorted(filter(None, parents))):
                placement.hand_down(self.tx, parent)
        for todo_id in self.unblocked:
            blocking.resume_if_clear(
                self.tx, self.tx.require(Todo, todo_id), WakeReason.BLOCKERS_RESOLVED
            )
        for todo_id, status in self.moves:
            todo = replace(self.tx.require(Todo, todo_id), resume_when=None)
            todo = statuses.move(self.tx, todo, Status.TODO)
            if status in (Status.DONE, Status.CANCELLED):
                closing.close(self.tx, todo, status)
            else:
                statuses.move(self.tx, todo, status)
        for todo in self.tx.todos(self.bounded):
            wait = self.tx.require(Imported, todo.todo_id).resume_when
            if wait and todo.status in (Status.TODO, Status.BACKLOG):
                is_over = conditions.is_met(self.tx, wait)
                todo = replace(todo, resume_when=None if is_over else wait)
                todo = statuses.move(self.tx, todo, Status.TODO if is_over else Status.BACKLOG)
            gates.reconcile(self.tx, todo)

    def warnings(self) -> list[str]:
        found = {
            "dependencies on missing or skipped records were left out": self.dangling,
            "parents after a record's first were left out": self.extra_parents,
            "todos whose bounds changed in the file were left as they are here, "
            "until it is imported with --user": self.for_a_person,
            "work goes unchecked in repositories that aren't registered": self.unregistered,
            "todos that changed in the file were left as they are here": distinct(*self.kept),
        }
        unfit = [
            f"{todo.key} is {'parked' if todo.status is Status.BACKLOG else 'as it was'}, "
            f"until the file is fixed: {self.unfit[todo.todo_id]}"
            for todo in self.tx.todos(self.unfit)
        ]
        return unfit + [
            f"{what} ({format_list(names, _NAMED)}): {len(names)}"
            for what, names in found.items()
            if names
        ]


def _merged(was: Sequence[str], theirs: Sequence[str], ours: Sequence[str]) -> tuple[str, ...]:
    dropped, added = set(was) - set(theirs), set(theirs) - set(was)
    kept = (item for item in ours if item not in dropped)
    return distinct(*kept, *(item for item in theirs if item in added))


def _digest(text: str) -> str:
    return text and digest(text)
