"""A backlog in a table: typed into a spreadsheet, or exported from Jira or Linear."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from loopx.importers import tables, words
from loopx.importers.listing import Listing, at, comment, has_id, plain, quote, tidy
from loopx.importers.tables import Row
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Status
from loopx.kernel.planning.imports import Comment, Entry

_TIMES = ("%d/%b/%y %I:%M %p", "%d/%b/%y %H:%M", "%d/%b/%Y %I:%M %p", "%a %b %d %Y %H:%M:%S GMT%z")
"""Beside ISO 8601: Jira's, and Linear's. None leaves open which number is the month."""
_FLOAT = re.compile(r"(\d+)[.,]00?")
_COLUMNS_OF = {
    "description": ("description",),
    "status": ("status", "category", "resolution", "completed", "canceled"),
    "priority": ("priority",),
    "labels": ("labels",),
    "parent_id": ("parent",),
    "blocked_by": ("blocked_by", "blocks"),
}


def read(lines: Iterable[str], file: str) -> Listing:
    lines = list(lines)
    header = tables.find_header(lines)
    if not header:
        raise BadInput(
            f"{file} has no header row with a column named title",
            "start the table with a row such as: title,id,description,status,priority",
        )
    with at(f"row {header.row} of {file}"):
        limits.at_most(tables.COLUMNS, header.cells, "columns")
    columns = header.columns()
    absent = {name for name, needs in _COLUMNS_OF.items() if not any(map(columns.get, needs))}
    listing = Listing(file=file, absent=absent, is_excerpt=header.is_a_trackers)
    if header.unknown and not listing.is_excerpt:
        listing.warnings.append(f"unknown columns were left out: {format_list(header.unknown)}")
    # An outline's `1.0` stands beside `1.1`, but a column of floats has only such ids.
    rows = tables.rows(lines, header, file) if columns["id"] else ()
    ids = (cell for row in rows if not _is_total(row) for cell in row.all("id"))
    sheet = _Sheet(listing, all(map(_FLOAT.fullmatch, ids)))
    for row in tables.rows(lines, header, file):
        with at(f"row {row.number} of {file}"):
            sheet.take(row)
    if not (listing.entries or listing.skipped):
        raise BadInput(f"{file} has no rows below its header")
    _Links(sheet).resolve()
    if sheet.unused:
        listing.warnings.append(f"totals and remarks were left out: {format_list(sheet.unused)}")
    listing.warnings += (f"{what}: {count}" for what, count in sheet.warning_counts.items())
    return listing


class _Sheet:
    def __init__(self, listing: Listing, ids_are_floats: bool) -> None:
        self.listing, self.ids_are_floats = listing, ids_are_floats
        self.warning_counts: Counter[str] = Counter()
        self.unused: list[str] = []
        self.numbers: dict[str, str] = {}
        self.blocks: dict[str, list[str]] = {}

    def take(self, row: Row) -> None:
        if _is_total(row) or not any(map(row.all, row.columns)):
            self.listing.skipped.add(f"row {row.number}")
            self.unused.append(f"row {row.number}")
            return
        todo_id = _bare(row.one("id")) if self.ids_are_floats else row.one("id").removeprefix("#")
        entry = Entry(
            "" if words.is_blank(todo_id) else limits.identifier(todo_id, "the id"),
            tidy(_unguarded(row.one("title"))),
            self._status(row),
            self._priority(row.one("priority")),
            limits.text(_unguarded(row.one("description")), "the description"),
            limits.tokens((p for cell in row.all("labels") for p in _pieces(cell)), "label"),
            self._created(row.one("created")),
            tuple(_filled(row, "parent")[:1]),
            tuple(_filled(row, "blocked_by")),
            tuple(map(_comment, row.all("comments"))),
        )
        if _is_set(row, "archived") and entry.status not in (Status.DONE, Status.CANCELLED):
            self.listing.skipped.add(entry.todo_id or f"row {row.number}")
            return
        key = self.listing.add(f"row {row.number}", entry)
        self.numbers[_ungrouped(row.one("number"))] = key
        self.blocks.setdefault(key, []).extend(_filled(row, "blocks"))

    def _status(self, row: Row) -> Status:
        typed = row.one("status")
        status = words.status(typed)
        category = words.status(row.one("category"))
        resolution = words.status(row.one("resolution"))
        if self.listing.is_excerpt and Status.DONE in (category, resolution):
            status = status if status is Status.CANCELLED else category or status or resolution
        if status is None:
            times = (name for name in ("canceled", "completed", "started") if _is_set(row, name))
            status = category or resolution or words.status(next(times, ""))
        if status is Status.DONE and resolution is Status.CANCELLED:
            return Status.CANCELLED
        if status or words.is_blank(typed):
            return status or Status.TODO
        self._report_unknown(
            "status", typed, "todo, backlog, blocked, done or cancelled", "backlog"
        )
        return Status.BACKLOG

    def _priority(self, typed: str) -> int | None:
        priority = words.priority(typed)
        if priority is None and not words.is_blank(typed):
            self._report_unknown(
                "priority", typed, "0 (first) to 4, P0 to P4, or high, low", "the default"
            )
        return priority

    def _report_unknown(self, what: str, typed: str, known: str, instead: str) -> None:
        """A team's own word in an export is expected. In a typed file it may be a slip."""
        if not self.listing.is_excerpt:
            raise BadInput(f"the {what} {quote(typed)} is unknown", f"write {known}")
        self.warning_counts[f"rows with the unknown {what} {quote(typed)} got {instead}"] += 1

    def _created(self, typed: str) -> datetime | None:
        time = _time(typed)
        if not (time or words.is_blank(typed)):
            self.warning_counts[
                "times of creation in an unknown or ambiguous form were left out"
            ] += 1
        return time


class _Links:
    """A cell names other rows by id or by title. What names no row is left as it was typed."""

    def __init__(self, sheet: _Sheet) -> None:
        self.sheet, self.entries = sheet, sheet.listing.entries
        self.ids = {_bare(key).casefold(): key for key in self.entries if has_id(key)}
        self.titles: dict[str, list[str]] = {}
        for key, entry in self.entries.items():
            self.titles.setdefault(plain(entry.title), []).append(key)

    def resolve(self) -> None:
        blockers: dict[str, list[str]] = {}
        for key, entry in self.entries.items():
            with at(self.sheet.listing.where(key)):
                parents = self._keys(entry.parents)
                if len(parents) > 1 and all(parent in self.entries for parent in parents):
                    raise BadInput(f"it has more than one parent: {quote(entry.parents[0])}")
                self.entries[key] = entry._replace(parents=parents)
                blockers.setdefault(key, [])[:0] = self._keys(entry.blocked_by)
                for blocked in self._keys(self.sheet.blocks[key]):
                    self._block(blockers, blocked, key)
        for key, found in blockers.items():
            self.entries[key] = self.entries[key]._replace(blocked_by=tuple(dict.fromkeys(found)))

    def _block(self, blockers: dict[str, list[str]], blocked: str, by: str) -> None:
        if blocked in self.entries:
            blockers.setdefault(blocked, []).append(by)
        elif self.sheet.listing.is_excerpt:
            self.sheet.warning_counts[
                "links that block an issue outside the file were left out"
            ] += 1
        else:
            raise BadInput(f"it blocks {quote(blocked)}, which is no row's id or title")

    def _keys(self, cells: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for cell in cells for key in self._in_cell(cell)))

    def _in_cell(self, cell: str) -> Iterator[str]:
        """The longest reading wins, since a title may hold a comma."""
        if key := self._row(cell):
            yield key
            return
        for piece in _pieces(cell):
            if key := self._row(piece):
                yield key
            elif all(self._by_id(word) or re.search(r"\d$", word) for word in piece.split()):
                yield from (self._by_id(word) or _bare(word) for word in piece.split())
            else:
                yield piece

    def _by_id(self, name: str) -> str | None:
        if name in self.entries:
            return name
        return self.ids.get(_bare(name).casefold()) or self.sheet.numbers.get(_ungrouped(name))

    def _row(self, name: str) -> str | None:
        titled = self.titles.get(plain(_unguarded(name)), [])
        if (key := self._by_id(name)) or not titled:
            return key
        if len(titled) > 1:
            first, second = (self.sheet.listing.places[key] for key in titled[:2])
            raise BadInput(
                f"{quote(name)} is the title of both {first} and {second}",
                "give the one that is meant an id, and refer to that",
            )
        return titled[0]


def _filled(row: Row, name: str) -> list[str]:
    return [limits.text(c, f"the {name} cell") for c in row.all(name) if not words.is_blank(c)]


def _is_set(row: Row, name: str) -> bool:
    """Whether a column of times or of ticks says yes."""
    cell = row.one(name)
    return words.status(cell) is Status.DONE or bool(re.search(r"^1$|\d[-/. ]\w+[-/. :]\d", cell))


def _pieces(cell: str) -> list[str]:
    return [piece for part in re.split(r"[,;|\n]", cell) if (piece := part.strip())]


def _bare(name: str) -> str:
    """`#12`, and the `12.0` that a column of numbers with gaps turns into, are both 12."""
    return whole[1] if (whole := _FLOAT.fullmatch(name)) else re.sub(r"^#(?=\w)", "", name)


def _ungrouped(number: str) -> str:
    return _bare(re.sub(r"(?<=\d)[\s,.'](?=\d{3})", "", number))


def _is_total(row: Row) -> bool:
    first = words.squeezed(row.first)
    return bool(re.fullmatch(r"(grand|sub)?totals?\d*", first)) and not row.all("status")


def _unguarded(text: str) -> str:
    """Exports put an apostrophe before a text that a spreadsheet would take for a formula."""
    return re.sub(r"^'(?=[-+=@])", "", text)


def _comment(cell: str) -> Comment:
    """Jira writes `time;author;text`."""
    typed, _, rest = cell.partition(";")
    author, separator, text = rest.partition(";")
    if not (separator and (time := _time(typed))):
        return comment(None, cell, None)
    return comment(author.strip(), text, time)


def _time(typed: str) -> datetime | None:
    """A time without a zone is local."""
    typed = typed[:100].partition(" (")[0]
    for form in (None, *_TIMES) if typed else ():
        with suppress(ValueError, OverflowError, OSError):
            if form:
                return datetime.strptime(typed, form).astimezone(UTC)
            return datetime.fromisoformat(typed).astimezone(UTC)
    return None
