"""Task Master's `tasks.json`, with tags or without, and what its `list` and `show` print."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic import Field

from loopx.importers import records, words
from loopx.importers.listing import Item, Listing
from loopx.importers.records import Model, Records, Texts
from loopx.importers.texts import as_id, described, quote, tidy
from loopx.kernel.model import graphs
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Status

_MASTER = "master"
_REDUNDANT = ("parentId", "parentTaskId", "tagName", "blocks")
_CYCLES = 100
"""How many are untied, since each takes a search."""


class _Task(Model):
    id: str
    title: str
    description: str = ""
    details: Texts = ()
    test_strategy: Texts = Field((), alias="testStrategy")
    criteria: Texts = Field((), alias="acceptanceCriteria")
    status: str = ""
    priority: str = ""
    tags: Texts = ()
    created: str = Field("", alias="createdAt")
    dependencies: Texts = ()
    subtasks: tuple[Any, ...] = ()


def read(found: Records, listing: Listing) -> None:
    listing.ids_move = True
    tags: dict[str, list[Any]] = {}
    for _, record in found:
        for tag, tasks in _tags(record, listing):
            for task in tasks:  # a list of all tags names each task's own
                own = task.get("tagName") if isinstance(task, dict) else None
                tags.setdefault(str(own or tag), []).append(task)
    names = format_list(map(quote, tags), 20)
    if tags and listing.tag not in (None, *tags):
        raise BadInput(f"{listing.file} has no task in that tag", f"its tags are {names}")
    if listing.tag is None and len(tags) > 1:
        listing.warnings.append(f"all tags were read ({names}); --tag NAME reads only one")
    seen: dict[tuple[str, str], str] = {}
    for tag, tasks in tags.items():
        if listing.tag in (None, tag):
            _Tag(listing, tag, seen).read(tasks)
        else:
            listing.skip(quote(tag), "other tags")
    for name in _REDUNDANT:
        listing.unused.pop(name, None)


def _tags(record: Any, listing: Listing) -> Iterator[tuple[str, list[Any]]]:
    if not isinstance(record, dict) or "title" in record:
        yield _MASTER, [record]
        return
    about = record.get("metadata")
    own = about.get("tag") if isinstance(about, dict) else None
    for name, value in record.items():
        if isinstance(value, dict) and isinstance(value.get("tasks"), list):
            yield name, value["tasks"]
        elif name in ("tasks", "task") and value is not None:
            yield str(own or listing.tag or _MASTER), value if isinstance(value, list) else [value]
        elif name not in ("metadata", "meta", "found", "storageType"):
            listing.warn(quote(name), "parts of the file that hold no tasks were left out")


def _meaning(task: _Task) -> Status | None:
    """There `blocked` is set by hand, and doesn't end with a task's dependencies."""
    status = words.status(task.status)
    return Status.BACKLOG if status is Status.BLOCKED else status


def _untie(waits: dict[str, list[str]], implied: dict[str, list[str]]) -> Iterator[str]:
    """Take out each implied link that closes a cycle, and give the task that has lost it."""
    for _ in range(_CYCLES):
        cycle = graphs.find_cycle(waits, lambda k: (*waits.get(k, ()), *implied.get(k, ())))
        if not (
            link := next(((a, b) for a, b in pairwise(cycle or ()) if b not in waits[a]), None)
        ):
            return
        implied[link[0]].remove(link[1])
        yield link[0]


class _Tag:
    """A list of tasks that has numbers of its own."""

    def __init__(self, listing: Listing, name: str, seen: dict[tuple[str, str], str]) -> None:
        self.listing, self.name, self.seen = listing, name, seen
        self.prefix = "tm-" if name == _MASTER else f"tm-{as_id(name.replace('/', '-'))[:37]}-"
        self.tasks: dict[str, tuple[_Task, str | None]] = {}
        """By key, each with its parent's."""

    def read(self, tasks: list[Any]) -> None:
        for position, record in enumerate(tasks, 1):
            self._take(record, str(position), None)
        listing, entries, places = self.listing, self.listing.entries, self.listing.places
        waits = {key: self._dependencies(key) for key in self.tasks}
        # There a task and its subtasks are one piece of work. Here several agents could take them.
        implied: dict[str, list[str]] = {key: [] for key in self.tasks}
        for key, (_, parent) in self.tasks.items():
            if parent and entries[key].status is Status.TODO:
                implied[parent].append(key)
                implied[key] += waits[parent]
                if entries[parent].status is not Status.TODO or places[parent] in listing.doubted:
                    listing.park(places[key], "their task is finished or parked")
        for key in _untie(waits, implied):
            listing.warn(places[key], "tasks and subtasks lost an order that made a cycle")
        for key in self.tasks:
            listing.link(key, [*waits[key], *implied[key]])

    def _take(self, record: Any, position: str, parent: str | None) -> None:
        listing, labels = self.listing, [] if self.name == _MASTER else [self.name]
        number = str(record.get("id", "")) if isinstance(record, dict) else ""
        above = self.tasks[parent][0] if parent else None
        number = f"{above.id}.{number}" if above and number and "." not in number else number
        place = f"task {as_id(number)}" + (f" of {quote(self.name)}" if labels else "")
        if not number or self.prefix + number in self.tasks:
            place = f"entry {position} of {quote(self.name)}"
        key = None
        with listing.trying(place):
            task = records.parse(_Task, record, place, listing).model_copy(update={"id": number})
            task.priority = task.priority or (above.priority if above else "")
            key = listing.add(place, self._item(task, labels, parent))
            self.tasks[key] = task, parent
            first = parent or self.seen.setdefault((task.title, task.description), self.name)
            if first not in (parent, self.name):
                listing.park(place, f"they are copies of tasks of {quote(first)}")
        subtasks = record.get("subtasks") if isinstance(record, dict) else None
        for count, subtask in enumerate(subtasks if isinstance(subtasks, list) else (), 1):
            if key and not parent:
                self._take(subtask, f"{position}.{count}", key)
            else:
                listing.skip(f"subtask {count} of {place}", "subtasks that have no task")

    def _item(self, task: _Task, labels: list[str], parent: str | None) -> Item:
        parts = {
            "Details": "\n".join(task.details),
            "Test strategy": "\n".join(task.test_strategy),
            "Acceptance criteria": "\n".join(task.criteria),
        }
        return Item(
            self.prefix + task.id,
            tidy(task.title),
            task.status,
            _meaning(task),
            task.priority,
            described(task.description.strip(), parts),
            [*labels, *task.tags],
            task.created,
            [parent] if parent else [],
        )

    def _dependencies(self, key: str) -> list[str]:
        """A subtask's bare number is a sibling's, if it has such a one, and else a task's."""
        task, parent = self.tasks[key]
        found = []
        for number in filter(None, map(str.strip, task.dependencies)):
            sibling = parent and as_id(f"{self.prefix}{self.tasks[parent][0].id}.{number}")
            is_sibling = sibling in self.tasks and sibling != key
            target = sibling if sibling and is_sibling else as_id(self.prefix + number)
            if target in (key, parent):
                self.listing.warn(
                    self.listing.places[key], "dependencies of a task on itself were left out"
                )
            else:
                found.append(target)
        return found
