"""A backlog in a table: typed into a spreadsheet, or exported from Jira or Linear."""

import re
from collections.abc import Iterable, Iterator

from loopx.importers import tables, words
from loopx.importers.listing import Item, Listing, at, has_id
from loopx.importers.tables import Header, Row
from loopx.importers.texts import described, plain, quote, tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import FINISHED, Status
from loopx.kernel.planning.import_bounds import Bounds

_FLOAT = re.compile(r"(\d+)[.,]00?")
_COLUMNS_OF = {
    "description": ("description",),
    "status": ("status", "category", "resolution", "completed", "canceled"),
    "priority": ("priority",),
    "labels": ("labels",),
    "parent_id": ("parent",),
    "blocked_by": ("blocked_by", "blocks"),
    "task_repository": ("repository",),
    "required_write_scopes": ("scope",),
    "authority": ("authority",),
    "reviewers": ("reviewer",),
    "checks": ("check",),
}


def read(lines: list[str], listing: Listing) -> None:
    file, header = listing.file, _header(lines, listing)
    columns = header.columns()
    listing.absent = {n for n, needs in _COLUMNS_OF.items() if not any(map(columns.get, needs))}
    listing.is_excerpt = header.is_a_trackers
    # An outline's `1.0` stands beside `1.1`, but a column of floats has only such ids.
    rows = tables.rows(lines, header, listing) if columns["id"] else ()
    ids = (cell for row in rows if not _is_total(row) for cell in row.all("id"))
    sheet, filled = _Sheet(listing, header, all(map(_FLOAT.fullmatch, ids))), set[str]()
    for row in tables.rows(lines, header, listing):
        filled.update(row.cells)
        with listing.trying(place := f"row {row.number}"):
            sheet.take(place, row)
    if not (listing.entries or listing.skipped):
        raise BadInput(f"{file} has no rows below its header")
    _Links(sheet).resolve()
    unused = [quote(header.typed(h)) for h in dict.fromkeys(header.unused) if h in filled]
    if "" in filled:
        unused.append("one without a heading")
    if unused:
        listing.warnings.append(
            f"columns were left out: {format_list(unused, 100)}; --column HEADING=FIELD reads one"
        )


def _header(lines: list[str], listing: Listing) -> Header:
    header = tables.find_header(lines, tables.renaming(listing.columns))
    if not header:
        first = next(filter(None, map(str.strip, lines)))
        raise BadInput(
            f"{listing.file} has no header row with a column named title: it starts {quote(first)}",
            "name the column of titles with --column HEADING=title, or start the table with a "
            "row such as: title,id,description,status,priority",
        )
    with at(f"row {header.row} of {listing.file}"):
        limits.at_most(tables.COLUMNS, header.cells, "columns")
        for heading in listing.columns:
            if words.squeezed(heading) not in map(words.squeezed, header.cells):
                raise BadInput(f"the header has no column {quote(heading)}")
    return header


class _Sheet:
    def __init__(self, listing: Listing, header: Header, ids_are_floats: bool) -> None:
        self.listing, self.header, self.ids_are_floats = listing, header, ids_are_floats
        self.numbers: dict[str, str] = {}
        self.blocks: dict[str, list[str]] = {}

    def take(self, place: str, row: Row) -> None:
        if _is_total(row) or not any(map(row.all, row.columns)):
            self.listing.skip(place, "totals and remarks")
            return
        todo_id = _bare(row.one("id")) if self.ids_are_floats else row.one("id").removeprefix("#")
        item = Item(
            "" if words.is_blank(todo_id) else todo_id,
            tidy(_unguarded(row.one("title"))),
            row.one("status"),
            self._status(row),
            row.one("priority"),
            self._description(row),
            _pieces(row.all("labels")),
            row.one("created"),
            _filled(row, "parent")[:1],
            _filled(row, "blocked_by"),
            [*map(_comment, row.all("comments"))],
            bounds=self._bounds(place, row),
        )
        if _is_set(row, "archived") and item.meaning not in FINISHED:
            self.listing.skip(place, "archived issues", item.item_id)
            return
        blocks, number = _filled(row, "blocks"), row.one("number")
        key = self.listing.add(place, item)
        self.numbers.setdefault(_ungrouped(number or item.item_id), key)
        self.blocks.setdefault(key, []).extend(blocks)

    def _description(self, row: Row) -> str:
        """The best of its columns, and the others under their headings."""
        first, *others = row.columns["description"] or [""]
        texts = {
            h: "\n\n".join(map(_unguarded, dict.fromkeys(row.cells.get(h, ()))))
            for h in (first, *others)
        }
        parts = {self.header.typed(heading): texts[heading] for heading in others}
        return described(texts[first] if first else "", parts)

    def _status(self, row: Row) -> Status | None:
        status = words.status(row.one("status"))
        category = words.status(row.one("category"))
        resolution = words.status(row.one("resolution"))
        if self.listing.is_excerpt and Status.DONE in (category, resolution):
            status = status if status is Status.CANCELLED else category or status or resolution
        if status is None:
            times = (name for name in ("canceled", "completed", "started") if _is_set(row, name))
            status = category or resolution or words.status(next(times, ""))
        is_dropped = status is Status.DONE and resolution is Status.CANCELLED
        return Status.CANCELLED if is_dropped else status

    def _bounds(self, place: str, row: Row) -> Bounds:
        scopes = _pieces(_filled(row, "scope"), r"(?:\{[^{}]*\}|[^,;|\n])+")
        if not all(re.search(r"[/\\.*]", scope) for scope in scopes):
            self.listing.warn(
                place, "scopes were read as write scopes: the only paths that a todo may change"
            )
        checks = _pieces(_filled(row, "check"), r"(?:\\\n|.)+")
        if checks and all(words.status(c) and c not in ("true", "false") for c in checks):
            self.listing.warn(place, "checks that are ticks, and no commands, were left out")
            checks = ()
        repository = None if words.is_blank(row.one("repository")) else row.one("repository")
        authority, reviewers = (_pieces(_filled(row, name)) for name in ("authority", "reviewer"))
        return Bounds(repository, scopes, authority, reviewers, checks)


class _Links:
    """A cell names other rows by id or by title. What names no row is left as it was typed."""

    def __init__(self, sheet: _Sheet) -> None:
        self.sheet, self.listing, self.entries = sheet, sheet.listing, sheet.listing.entries
        self.ids = {_bare(key).casefold(): key for key in self.entries if has_id(key)}
        self.titles: dict[str, list[str]] = {}
        for key, entry in self.entries.items():
            self.titles.setdefault(plain(entry.title), []).append(key)

    def resolve(self) -> None:
        blockers: dict[str, list[str]] = {}
        for key, entry in self.entries.items():
            place = self.listing.places[key]
            parents = self._keys(entry.parents, place)
            self.entries[key] = entry._replace(parents=parents, blocked_by=())
            blockers.setdefault(key, [])[:0] = self._keys(entry.blocked_by, place)
            for blocked in self._keys(self.sheet.blocks[key], place):
                if blocked in self.entries:
                    blockers.setdefault(blocked, []).append(key)
                else:
                    link = f"{place} on {quote(blocked)}"
                    self.listing.warn(link, "links that block nothing in the file were left out")
        for key, found in blockers.items():
            self.listing.link(key, found)

    def _keys(self, cells: Iterable[str], place: str) -> tuple[str, ...]:
        try:
            return distinct(*(key for cell in cells for key in self._in_cell(cell)))
        except BadInput as error:
            self.listing.park(place, f"{error}; {error.hint}")
            return ()

    def _in_cell(self, cell: str) -> Iterator[str]:
        """The longest reading wins, since a title may hold a comma."""
        if key := self._row(cell):
            yield key
            return
        for piece in _pieces([cell]):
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
            first, second = (self.listing.places[key] for key in titled[:2])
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


def _pieces(cells: Iterable[str], piece: str = r"[^,;|\n]+") -> tuple[str, ...]:
    found = (part.strip() for cell in cells for part in re.findall(piece, cell))
    return tuple(filter(None, found))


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


def _comment(cell: str) -> tuple[str, str, str]:
    """Jira writes `time;author;text`."""
    time, _, rest = cell.partition(";")
    author, separator, text = rest.partition(";")
    return (author.strip(), text, time) if separator and words.time(time) else ("", cell, "")
