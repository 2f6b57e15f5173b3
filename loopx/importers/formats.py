"""Which format a file is in, and reading it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from types import ModuleType

from loopx.importers import words
from loopx.importers.listing import Listing
from loopx.importers.texts import plain, quote
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.system import inputs


class Format(StrEnum):
    BEADS = auto()
    CSV = auto()
    MARKDOWN = auto()
    GITHUB = auto()
    SPEC_KIT = "spec-kit"
    BACKLOG_MD = "backlog-md"
    TASK_MASTER = "task-master"


_JSON = (Format.BEADS, Format.GITHUB, Format.TASK_MASTER)
_FIELD_OF_A_TASK = r"(?im)^(id: *\W?(task|draft)-\d|created_date:|dependencies:)"
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read(
    file: str,
    format_: Format | None = None,
    columns: Sequence[str] = (),
    statuses: Sequence[str] = (),
    tag: str | None = None,
) -> Listing:
    listing = Listing(file=inputs.name(file), tag=tag)
    listing.columns = dict(_pair(typed, "--column HEADING=FIELD") for typed in columns)
    for word, meant in (_pair(typed, "--status WORD=STATUS") for typed in statuses):
        if not (status := words.status(meant)):
            raise BadInput(f"{quote(meant)} is none of todo, backlog, blocked, done and cancelled")
        listing.statuses[plain(word)] = status
    flags = (("--column", columns, Format.CSV), ("--tag", tag, Format.TASK_MASTER))
    for flag, is_given, own in flags:
        if is_given and (format_ := format_ or own) is not own:
            raise BadInput(f"{flag} is only for the format {own}")
    if Path(file).suffix.lower() in _WORKBOOKS and not format_:
        raise BadInput(f"{file} is a workbook", "save its sheet as CSV in UTF-8, and import that")
    is_folder = file not in ("", inputs.STDIN) and Path(file).is_dir()
    if is_folder and format_ in (None, Format.BACKLOG_MD):
        _reader("backlog_md").read_folder(Path(file), listing)
    else:
        _read_file(file, format_, listing)
    listing.finish()
    return listing


def _pair(typed: str, usage: str) -> tuple[str, str]:
    theirs, _, ours = typed.rpartition("=")
    if not (theirs.strip() and ours.strip()):
        raise BadInput(f"{quote(typed)} doesn't fit {usage}")
    return theirs, ours


def _reader(name: str) -> ModuleType:
    """Each has a library of its own to load."""
    return import_module(f"loopx.importers.{name.replace('-', '_')}")


def _read_file(file: str, format_: Format | None, listing: Listing) -> None:
    lines = _text(inputs.read_lines(file, limits.IMPORT_BYTES), listing.file)
    start = _start(lines)
    if not (first := "".join(start).strip()):
        raise BadInput(f"{listing.file} is empty")
    if banner := re.fullmatch(r"(✓ .*)\n\{", first):  # as Task Master prints above its JSON
        listing.warn(quote(banner[1]), "lines above the JSON were left out")
        start = ["{\n", *_start(lines)]
        first = "".join(start)
    lines, suffix = chain(start, lines), Path(file).suffix.lower()
    is_json = re.match(r'\[\s*(\{|\]$)|\{\s*"', first) or suffix in (".json", ".jsonl")
    if format_ in _JSON or (is_json and format_ in (None, Format.BACKLOG_MD)):
        is_record = first[0] == "{" or (suffix == ".jsonl" and first[0] != "[")
        is_lines = is_record and not first.partition("\n")[0].rstrip().endswith(tuple("{[,:"))
        _read_json(lines, is_lines, format_, listing)
        return
    text = list(lines)
    kind = format_ or _kind_of_text(text, suffix, listing.file)
    if kind is Format.CSV:
        _reader("spreadsheets").read(text, listing)
    elif kind is Format.BACKLOG_MD:
        _reader(kind).read_file("".join(text), listing)
    else:
        _reader("checklists").read(text, listing, format_ and format_ is Format.SPEC_KIT)


def _text(lines: Iterator[str], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise BadInput(f"line {number} of {name} is not UTF-8 text", "save it as UTF-8")
        yield line.removeprefix("\ufeff")  # files that were joined keep their marks


def _start(lines: Iterator[str]) -> list[str]:
    """Enough lines to hold the first two that say something."""
    start, said = [], 0
    while said < 2 and (line := next(lines, None)) is not None:
        start.append(line)
        said += bool(line.strip())
    return start


def _read_json(lines: Iterable[str], is_lines: bool, kind: Format | None, listing: Listing) -> None:
    from loopx.importers import records

    found = (records.one_a_line if is_lines else records.whole)(lines, listing)
    if start := list(islice(found, 10)):
        kinds = (_kind_of_record(record) for _, record in start if isinstance(record, dict))
        if not (kind := kind or next(filter(None, kinds), Format.BEADS if is_lines else None)):
            raise BadInput(
                f"{listing.file} is JSON, but item 1 has no number (gh), issue_type (Beads) or "
                "tasks (Task Master) to tell whose",
                f"say so with --format {'|'.join(_JSON)}",
            )
        _reader(kind).read(chain(start, found), listing)


def _kind_of_record(record: dict[str, object]) -> Format | None:
    if "issue_type" in record or "_type" in record:
        return Format.BEADS
    if "number" in record:
        return Format.GITHUB
    if record.get("kind") in ("task-list", "task-view"):
        return Format.BACKLOG_MD
    has_tags = any(isinstance(value, dict) and "tasks" in value for value in record.values())
    own = ("subtasks", "testStrategy") if "title" in record else ("tasks", "task")
    if any(name in record for name in own) or (has_tags and "title" not in record):
        return Format.TASK_MASTER
    return None


def _kind_of_text(lines: list[str], suffix: str, name: str) -> Format:
    from loopx.importers import checklists, tables

    start = "".join(lines[: tables.HEADER_LINES]).lstrip()
    front = start.partition("\n---")[0] if start.startswith("---") else ""
    if re.search(_FIELD_OF_A_TASK, front) and "\nid:" in front and "\nstatus:" in front:
        return Format.BACKLOG_MD
    if start.startswith("# Task ID:"):
        raise BadInput(
            f"{name} is a copy that Task Master makes of one task",
            "import its tasks.json, or read this as a checklist with --format markdown",
        )
    if suffix in (".csv", ".tsv", ".md", ".markdown"):
        return Format.CSV if suffix.endswith("sv") else Format.MARKDOWN
    header = tables.find_header(lines, {})
    # A cell may hold a checklist, and a checklist may have a heading such as "Todo".
    if checklists.has_item(lines) and not (header and header.known > 1):
        if not tables.quotes_all(lines, checklists.has_item):
            return Format.MARKDOWN
        raise BadInput(
            f"{name} may be a checklist, or a table with unknown headings and boxes in its cells",
            "say which, with --format markdown or --column HEADING=title",
        )
    if header:
        return Format.CSV
    raise BadInput(
        f"{name} is no backlog: it has no header row with a title column, no checklist item "
        "such as '- [ ] Ship', and no JSON",
        "if it is a table, name its column of titles with --column HEADING=title",
    )
