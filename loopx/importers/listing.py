"""What every reader fills: a file's items, and a word on all that couldn't be taken as it is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, TypeVar

from loopx.importers import words
from loopx.importers.texts import as_id, headline, plain, quote
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import FINISHED, Status
from loopx.kernel.planning.import_bounds import Bounds
from loopx.kernel.planning.imports import Backlog, Comment, Entry

T = TypeVar("T")

_NAMED = 10
_NO_ID = " "
"""Starts the key of an entry that has no id. No id and no reference starts so."""


class Item(NamedTuple):
    """An item of any format, in the file's own words."""

    item_id: str
    title: str
    status: str
    meaning: Status | None
    """Of the status, if the format knows it."""
    priority: str = ""
    description: str = ""
    labels: Sequence[str] = ()
    created: str = ""
    parents: Sequence[str] = ()
    blocked_by: Sequence[str] = ()
    comments: Sequence[tuple[str, str, str]] = ()
    """Each one's author, text and time."""
    not_before: str = ""
    bounds: Bounds = Bounds()
    from_outside: bool = False
    """Anyone may have written it."""


@dataclass
class Listing(Backlog):
    """Its entries, and their links, go by the file's own keys until `sources` names the todos."""

    file: str = ""
    statuses: dict[str, Status] = field(default_factory=dict)
    """What the caller says that the file's words mean."""
    columns: dict[str, str] = field(default_factory=dict)
    """The field that the caller gives to each heading."""
    tag: str | None = None
    places: dict[str, str] = field(default_factory=dict)
    """Where each entry is, such as `row 3`."""
    is_excerpt: bool = True
    """A tracker's export links to issues that it leaves out. In a typed file that is a slip."""
    ids_name_project: bool = False
    ids_move: bool = False
    """The tool renumbers its items, and gives an id out again."""
    repository: str | None = None
    unused: dict[str, None] = field(default_factory=dict)
    """The fields that the file fills and no todo has."""
    remarks: dict[str, dict[str, None]] = field(default_factory=dict)
    doubted: set[str] = field(default_factory=set)
    first_fault: BadInput | None = None

    def warn(self, place: str, what: str) -> None:
        self.remarks.setdefault(what, {})[place] = None

    def park(self, place: str, why: str) -> None:
        """No agent should start on what may lack a part, or may have to wait."""
        self.doubted.add(place)
        self.warn(place, f"items are parked, if open, because {why}")

    def skip(self, place: str, what: str, item_id: str = "") -> None:
        self.skipped.add(item_id or place)
        self.warn(item_id or place, f"{what} were left out")

    @contextmanager
    def trying(self, place: str) -> Iterator[None]:
        """An item that can't be read is left out, and the rest go on."""
        try:
            yield
        except BadInput as error:
            hint = f"; {error.hint}" if error.hint else ""
            self.skipped.add(place)
            self.warn(place, f"items were left out because {error}{hint}")
            fault = BadInput(f"{place} of {self.file}: {error}", error.hint)
            self.first_fault = self.first_fault or fault

    def add(self, place: str, item: Item) -> str:
        """Keep an item, and return its key."""
        entry = self._entry(place, item)
        first = self.entries.get(entry.todo_id)
        if first and first != entry:
            if self.ids_name_project or first.title == entry.title:
                other = self.places[first.todo_id]
                raise BadInput(f"the id {first.todo_id} is also in {other}, with other content")
            self.warn(place, f"items got an id of their own because {first.todo_id} is another's")
            entry = entry._replace(todo_id=_NO_ID + place)
        self.entries[entry.todo_id] = entry
        self.places.setdefault(entry.todo_id, place)
        return entry.todo_id

    def _entry(self, place: str, item: Item) -> Entry:
        title, description = limits.statement(item.title, "the title"), item.description
        if len(title) > limits.TITLE_LENGTH:
            title, rest = headline(title)
            description = f"{rest}\n\n{description}".strip()
            self.warn(place, "titles that are too long go on in the description")
        limits.text(description, "the description")
        if (key := as_id(item.item_id)) != item.item_id:
            self.warn(place, "ids that a todo can't have were respelt")
        priority = words.priority(item.priority)
        if priority is None and not words.is_blank(item.priority):
            self.warn(
                place, f"items with the unknown priority {quote(item.priority)} got the default"
            )
        not_before = words.time(item.not_before)
        if not (not_before or words.is_blank(item.not_before)):
            self.park(place, "the time that they wait for can't be read")
        labels = item.labels and self._fitting(place, limits.tokens, item.labels, "label")
        comments = (self._fitting(place, self._comment, place, *said) for said in item.comments)
        return Entry(
            key or _NO_ID + place,
            title,
            self._status(place, item),
            priority,
            description,
            tuple(labels or ()),
            self._time(place, item.created),
            tuple(item.parents),
            tuple(item.blocked_by),
            tuple(filter(None, comments)),
            bounds=item.bounds,
            not_before=not_before,
            from_outside=item.from_outside,
        )

    def _status(self, place: str, item: Item) -> Status:
        status = self.statuses.get(plain(item.status)) or item.meaning
        if not (status or words.is_blank(item.status)):
            flag = quote(f"{item.status[:40]}=todo")
            self.park(place, f"the status {quote(item.status)} is unknown; try --status {flag}")
        return status or Status.TODO

    def _fitting(self, place: str, check: Callable[..., T], *values: object) -> T | None:
        try:
            return check(*values)
        except BadInput as error:
            self.warn(place, f"labels or comments were left out because {error}")
            return None

    def _comment(self, place: str, author: str, text: str, time: str) -> Comment:
        author = limits.token(author or "unknown", "a comment's author")
        return Comment(author, limits.text(text, "a comment"), self._time(place, time))

    def _time(self, place: str, typed: str) -> datetime | None:
        if not ((time := words.time(typed)) or words.is_blank(typed)):
            self.warn(place, "times in an unknown or ambiguous form were left out")
        return time

    def link(self, key: str, blockers: Sequence[str]) -> None:
        entry = self.entries[key]
        self.entries[key] = entry._replace(blocked_by=distinct(*entry.blocked_by, *blockers))

    def finish(self) -> None:
        if not self.entries and (self.first_fault or not self.skipped):
            raise self.first_fault or BadInput(f"{self.file} holds no issues or tasks")
        names = {}
        for key, place in self.places.items():
            if place in self.doubted:
                self.entries[key] = parked(self.entries[key])
            if has_id(key) and place.startswith(("line ", "item ")):
                names[place] = f"{key} in {place}"
        for what, places in self.remarks.items():
            self.warnings.append(warning(what, [names.get(place, place) for place in places]))
        if self.unused:
            fields = format_list(map(quote, self.unused), 10 * _NAMED)
            self.warnings.append(f"fields that a todo doesn't have were left out: {fields}")

    def where(self, key: str) -> str:
        return f"{self.places[key]} of {self.file}"


def warning(what: str, names: Sequence[str]) -> str:
    return f"{what} ({format_list(names, _NAMED)}): {len(names)}"


def parked(entry: Entry) -> Entry:
    is_open = entry.status not in FINISHED
    return entry._replace(status=Status.BACKLOG, not_before=None) if is_open else entry


def has_id(key: str) -> bool:
    return not key.startswith(_NO_ID)


@contextmanager
def at(where: str) -> Iterator[None]:
    """Say where in the file bad input is."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{where}: {error}", error.hint, error.code) from None
