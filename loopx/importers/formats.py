"""Which format a file is in, and reading it."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from importlib import import_module
from itertools import chain
from pathlib import Path

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.planning.imports import Backlog
from loopx.system import inputs


class Format(StrEnum):
    BEADS = auto()
    CSV = auto()
    MARKDOWN = auto()
    GITHUB = auto()


_READERS = {
    Format.BEADS: "beads",
    Format.CSV: "spreadsheets",
    Format.MARKDOWN: "checklists",
    Format.GITHUB: "github",
}
_SUFFIXES = {
    ".csv": Format.CSV,
    ".tsv": Format.CSV,
    ".md": Format.MARKDOWN,
    ".markdown": Format.MARKDOWN,
    ".json": Format.GITHUB,
    ".jsonl": Format.BEADS,
}
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")


def read(file: str, format_: Format | None = None) -> Backlog:
    name, suffix = inputs.name(file), Path(file).suffix.lower()
    if suffix in _WORKBOOKS and not format_:
        raise BadInput(f"{name} is a workbook", "save its sheet as CSV in UTF-8, and import that")
    lines: Iterable[str] = _text(inputs.read_lines(file, limits.IMPORT_BYTES), name)
    start = _start(iter(lines))
    if not "".join(start).strip():
        raise BadInput(f"{name} is empty")
    lines = chain(start, lines)
    format_ = format_ or _kind_of_json("".join(start)) or _SUFFIXES.get(suffix)
    if not format_:
        lines = list(lines)
        format_ = _kind_of_text(lines, name)
    reader = import_module(f"loopx.importers.{_READERS[format_]}")
    backlog: Backlog = reader.read(lines, name)
    return backlog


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


def _kind_of_json(start: str) -> Format | None:
    """Beads writes an object a line. gh writes an array, and gives each issue a number."""
    if re.match(r"\s*\[\s*(\{|\]\s*$)", start):
        return Format.GITHUB
    if re.match(r'\s*\{\s*"', start):
        is_indented = re.match(r"\s*\{[ \t]*\n", start)
        is_numbered = re.search(r'"number"\s*:', start) and '"issue_type"' not in start
        return Format.GITHUB if is_indented or is_numbered else Format.BEADS
    return None


def _kind_of_text(lines: list[str], name: str) -> Format:
    from loopx.importers import checklists, tables

    header = tables.find_header(lines)
    # A cell may hold a checklist, and a checklist may have a heading such as "Todo".
    if checklists.has_item(lines) and not (header and header.known > 1):
        return Format.MARKDOWN
    if header:
        return Format.CSV
    raise BadInput(
        f"{name} is no backlog: it has no header row with a title column, no checklist item "
        "such as '- [ ] Ship', and no JSON",
        f"name its format with --format {'|'.join(Format)} to learn what is missing",
    )
