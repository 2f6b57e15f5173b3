"""The rows of a CSV or TSV file: finding its delimiter and its header, and naming its columns."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from loopx.importers import words
from loopx.importers.listing import quote
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput

HEADER_LINES = 1000
"""How far down the header may be."""
COLUMNS = 16_384
"""As many as Excel has."""
_DELIMITERS = ",;\t|"
_ONE_COLUMN = "\x1f"
"""A delimiter that isn't there: nothing quotes the commas of a table with a single column."""

_HEADINGS = {
    "title": "title, summary, task name, issue title, task title, task, name, subject",
    "id": "issue key, id, key, todo id, task id, identifier, issue id",
    "description": "description, body, details, notes",
    "status": "status, state, done",
    "priority": "priority, prio",
    "parent": "parent key, parent, parent id, parent issue, parent task, epic link,"
    "custom field (epic link)",
    "blocked_by": "blocked by, is blocked by, blockers, depends on, dependencies,"
    "inward issue link (blocks)",
    "blocks": "blocks, blocking, outward issue link (blocks)",
    "labels": "labels, label, tags",
    "created": "created, created at",
    "comments": "comment, comments",
    # Jira's links may name an issue by this number, and not by its key.
    "number": "issue id",
    "resolution": "resolution",
    "category": "status category",
    # Linear's times, which tell what a team's own status means.
    "started": "started",
    "completed": "completed",
    "canceled": "canceled",
    "archived": "archived",
}
"""The headings of each field, the best first."""
_SPELLINGS = {name: list(words.meanings({name: text})) for name, text in _HEADINGS.items()}
_KNOWN = {heading for headings in _SPELLINGS.values() for heading in headings}
_FROM_ALL_HEADINGS = ("parent", "blocked_by", "blocks", "labels", "comments")
_TRACKERS = ({"issuekey"}, {"id", "team", "parentissue"}, {"id", "team", "cyclenumber"})


class Header(NamedTuple):
    delimiter: str
    row: int
    cells: list[str]
    headings: list[str]

    @property
    def known(self) -> int:
        return len(_KNOWN.intersection(self.headings))

    @property
    def is_a_trackers(self) -> bool:
        return any(telling <= set(self.headings) for telling in _TRACKERS)

    @property
    def unknown(self) -> list[str]:
        pairs = zip(self.cells, self.headings, strict=False)
        return [quote(cell.strip()) for cell, heading in pairs if heading and heading not in _KNOWN]

    def columns(self) -> dict[str, list[str]]:
        """The headings that each field is read from."""
        found = {}
        for name, spellings in _SPELLINGS.items():
            used = [heading for heading in spellings if heading in self.headings]
            found[name] = used if name in _FROM_ALL_HEADINGS else used[:1]
        return found


class Row(NamedTuple):
    number: int
    cells: dict[str, list[str]]
    """The filled ones, by heading. Jira repeats a column for each value."""
    columns: dict[str, list[str]]

    @property
    def first(self) -> str:
        return next(iter(self.cells.values()))[0]

    def all(self, name: str) -> list[str]:
        return [cell for heading in self.columns[name] for cell in self.cells.get(heading, ())]

    def one(self, name: str) -> str:
        first, *others = dict.fromkeys(self.all(name) or [""])
        if others:
            raise BadInput(f"two {name} columns differ: {quote(first)} and {quote(others[0])}")
        return first


def find_header(lines: Sequence[str]) -> Header | None:
    """The row with a title column that has the most known headings, whatever stands above it."""
    found = [header for mark in _DELIMITERS for header in _candidates(lines[:HEADER_LINES], mark)]
    best = max(found, key=_rank, default=None)
    return best._replace(delimiter=_ONE_COLUMN) if best and len(best.headings) == 1 else best


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    widest = 1
    # A wrong delimiter may make nonsense of the quotes; `rows` reports what is really wrong.
    with suppress(csv.Error):
        for number, cells in enumerate(_reader(lines, delimiter), 1):
            headings = _headings(cells)
            width = sum(map(bool, headings))
            # Below a row that is as wide, "Task" is a row's own cell.
            titles = _SPELLINGS["title"] if widest == 1 or width > widest else ["title", "summary"]
            if not set(headings).isdisjoint(titles):
                yield Header(delimiter, number, cells, headings)
            if len(cells) > COLUMNS:
                return  # too wide to be read, so the rows below aren't worth a search
            widest = max(widest, width)


def _rank(header: Header) -> tuple[int, bool, int, int]:
    # A lone "Summary" may be the sheet's own title.
    return header.known, header.headings == ["title"], -header.row, len(header.headings)


def _headings(cells: list[str]) -> list[str]:
    # Jira now calls an issue a work item. Excel puts a line break or a mark in a heading.
    return [words.squeezed(cell[:100]).replace("workitem", "issue") for cell in cells[:COLUMNS]]


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(limits.IMPORT_BYTES)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _requoted(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """People align `"a, b"  ,`, and Google Sheets leaves `"Save" is grey` bare in a TSV file."""
    end = re.escape(delimiter) + r"\n"
    padded = re.compile(rf'(?<!")" +(?![^{end}])')
    bare = re.compile(rf'(?<![^{end}]) *("[^"{end}]+"[^"{end}][^{end}]*)')
    for line in lines:
        yield bare.sub(lambda cell: '"' + cell[1].replace('"', '""') + '"', padded.sub('"', line))


def rows(lines: Sequence[str], header: Header, file: str) -> Iterator[Row]:
    """The rows below the header that say something, numbered as a spreadsheet shows them."""
    columns, width, number = header.columns(), len(header.headings), 0
    reader = _reader(_requoted(lines, header.delimiter), header.delimiter, strict=True)
    try:
        for number, raw in enumerate(reader, 1):
            cells = [cell.strip() for cell in raw]
            if number <= header.row or not "".join(cells).strip("-=:`"):
                continue
            if any(cells[width:]):
                raise BadInput(
                    f"row {number} of {file}: it has more cells than the header's {width}",
                    f"put double quotes around a text that holds {header.delimiter!r}",
                )
            if not _repeats(header, cells):
                yield Row(number, _by_heading(header, cells), columns)
    except csv.Error as error:
        cause = "is never closed" if "end of data" in str(error) else "ends before its cell does"
        raise BadInput(
            f"row {number + 1} of {file}: a double quote {cause}",
            'put quotes around the whole cell, and write a quote inside it as ""',
        ) from None


def _by_heading(header: Header, cells: list[str]) -> dict[str, list[str]]:
    filled: dict[str, list[str]] = {}
    for heading, cell in zip(header.headings, cells, strict=False):
        if cell:
            filled.setdefault(heading, []).append(cell)
    return filled


def _repeats(header: Header, cells: list[str]) -> bool:
    """Pages of an export that were joined keep their headers."""
    return _headings(cells[:1]) == header.headings[:1] and _headings(cells) == header.headings
