"""The rows of a CSV or TSV file: finding its delimiter and its header, and naming its columns."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from loopx.importers import words
from loopx.importers.listing import Listing
from loopx.importers.texts import quote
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
    "repository": "repository, repo, task repository",
    "reviewer": "reviewer, reviewers",
    "authority": "authority, decision scope",
    "scope": "scope, scopes, write scope, write scopes, required write scopes",
    "check": "check, checks, check command",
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
_FROM_ALL_HEADINGS = (
    *("description", "parent", "blocked_by", "blocks", "labels", "comments"),
    *("reviewer", "authority", "scope", "check"),
)
_NO_FIELD = "none"
_TRACKERS = ({"issuekey"}, {"id", "team", "parentissue"}, {"id", "team", "cyclenumber"})


class Header(NamedTuple):
    delimiter: str
    row: int
    cells: list[str]
    headings: list[str]
    """As they are compared, and after the caller's `--column`."""

    @property
    def known(self) -> int:
        return len(_KNOWN.intersection(self.headings))

    @property
    def is_a_trackers(self) -> bool:
        return any(telling <= set(self.headings) for telling in _TRACKERS)

    @property
    def unused(self) -> list[str]:
        used = {"", *(heading for headings in self.columns().values() for heading in headings)}
        return [heading for heading in self.headings if heading not in used]

    def typed(self, heading: str) -> str:
        return " ".join(self.cells[self.headings.index(heading)].split())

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


def renaming(columns: Mapping[str, str]) -> dict[str, str]:
    """What each heading counts as, given the field that the caller has for some."""
    fields = {words.squeezed(name): name for name in _SPELLINGS}
    renamed: dict[str, str] = {}
    for typed, meant in columns.items():
        (heading,), field = _headings([typed], {}), words.squeezed(meant)
        if field not in (*fields, _NO_FIELD):
            known = ", ".join([*list(_HEADINGS)[: list(_HEADINGS).index("number")], _NO_FIELD])
            raise BadInput(f"--column: there is no field {quote(meant)}", f"there is {known}")
        best = _SPELLINGS[fields[field]][0] if field in fields else None
        if best and fields[field] not in _FROM_ALL_HEADINGS:
            renamed.setdefault(best, f"{_NO_FIELD} {best}")
        renamed[heading] = "id" if field == "id" else best or f"{_NO_FIELD} {heading}"
    if "id" in renamed.values():  # its best heading would mark the table as Jira's
        renamed.setdefault("id", f"{_NO_FIELD} id")
    return renamed


def quotes_all(lines: Sequence[str], has: Callable[[Iterable[str]], bool]) -> bool:
    """Whether the lines start as a table, in which `has` finds nothing at the start of a row."""
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            found = [row for row in _reader(lines, delimiter, strict=True) if row]
            if max(map(len, found)) > 1 and not has(row[0] for row in found):
                return True
    return False


def find_header(lines: Sequence[str], renamed: Mapping[str, str]) -> Header | None:
    """The row with a title column that has the most known headings, whatever stands above it."""
    start = lines[:HEADER_LINES]
    found = [header for mark in _DELIMITERS for header in _candidates(start, mark, renamed)]
    best = max(found, key=_rank, default=None)
    return best._replace(delimiter=_ONE_COLUMN) if best and len(best.headings) == 1 else best


def _candidates(
    lines: Sequence[str], delimiter: str, renamed: Mapping[str, str]
) -> Iterator[Header]:
    widest = 1
    # A wrong delimiter may make nonsense of the quotes; `rows` reports what is really wrong.
    with suppress(csv.Error):
        for number, cells in enumerate(_reader(lines, delimiter), 1):
            headings = _headings(cells, renamed)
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


def _headings(cells: list[str], renamed: Mapping[str, str]) -> list[str]:
    # Jira now calls an issue a work item. Excel puts a line break or a mark in a heading.
    found = (words.squeezed(cell[:100]).replace("workitem", "issue") for cell in cells[:COLUMNS])
    return [renamed.get(heading, heading) for heading in found]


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


def rows(lines: Sequence[str], header: Header, listing: Listing) -> Iterator[Row]:
    """The rows below the header that say something, numbered as a spreadsheet shows them."""
    columns, width, number = header.columns(), len(header.headings), 0
    reader = _reader(_requoted(lines, header.delimiter), header.delimiter, strict=True)
    try:
        for number, raw in enumerate(reader, 1):
            cells = [cell.strip() for cell in raw]
            if number == header.row or not "".join(cells).strip("-=:`"):
                continue
            if number < header.row:
                listing.warn(f"row {number}", "rows above the header were left out")
            elif any(cells[width:]):
                with listing.trying(f"row {number}"):
                    raise BadInput(
                        f"it has more cells than the header's {width}",
                        f"put double quotes around a text that holds {header.delimiter!r}",
                    )
            elif not _repeats(header, cells):
                yield Row(number, _by_heading(header, cells), columns)
    except csv.Error as error:
        cause = "is never closed" if "end of data" in str(error) else "ends before its cell does"
        raise BadInput(
            f"row {number + 1} of {listing.file}: a double quote {cause}",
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
    return all(_headings(cells[:n], {}) == _headings(header.cells[:n], {}) for n in (1, COLUMNS))
