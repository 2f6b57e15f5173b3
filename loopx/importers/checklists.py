"""Markdown checklists. An item is a todo, and an item indented under it is its child.

People nest and space lists more loosely than CommonMark allows, which would drop or flatten
their items. So the parser says what is code, a comment or a heading, and indentation does the rest.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from markdown_it import MarkdownIt

from loopx.importers import words
from loopx.importers.listing import Listing, at, tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status
from loopx.kernel.planning.imports import Entry

LINES, CHARACTERS = 200_000, 10_000_000
"""The parser reads the whole file before an item can be refused."""
_MARGINS = range(60, 121)
_BULLET = r"(?:[-*+•\N{EN DASH}]|\d{1,9}[.)])"
# A box that a link's target follows is the link's text.
_ITEM = re.compile(rf"(?:{_BULLET}\s*)?\\?\[\s*(?:([xX]|[^\w\s\]])\ufe0f?\s*)?\](?![(\[:])(.*)")
_PLAIN_ITEM = re.compile(rf"{_BULLET}(?:\s+(.*)|$)")
_MARKS = {
    "": Status.TODO,
    "/": Status.TODO,
    "-": Status.CANCELLED,
    "~": Status.CANCELLED,
    **dict.fromkeys(f"xX{words.TICKS}", Status.DONE),
}


@dataclass
class _Item:
    line: int
    indent: int
    title: str
    status: Status | None
    """None for a bullet that has no box, which only groups what is under it."""
    parent: "_Item | None"
    section: str
    notes: list[str] = field(default_factory=list)
    key: str = ""


def has_item(lines: Iterable[str]) -> bool:
    return any(_ITEM.match(line.lstrip(" \t>")) for line in lines)


def read(lines: Iterable[str], file: str) -> Listing:
    lines = list(islice(lines, LINES + 1))
    if len(lines) > LINES or len(text := "".join(lines)) > CHARACTERS:
        raise BadInput(f"{file} passes the limit of {LINES:,} lines or {CHARACTERS:,} characters")
    listing = Listing(file=file, absent={"priority", "blocked_by"})
    found = list(_items(text, file))
    items = [(item, item.status) for item in found if item.status]
    if not items:
        raise BadInput(f"{file} has no checklist item", "write each todo as: - [ ] Its title")
    has_sections = len({item.section for item, _ in items}) > 1
    for item, status in items:
        section = item.section[: limits.TOKEN_LENGTH] if has_sections else ""
        with at(f"line {item.line} of {file}"):
            notes = textwrap.dedent("\n".join(item.notes)).strip()
            entry = Entry(
                "",
                tidy(item.title),
                status,
                description=limits.text(notes, "the description"),
                labels=limits.tokens([section] if section else [], "label"),
                parents=(item.parent.key,) if item.parent else (),
            )
            item.key = listing.add(f"line {item.line}", entry)
    if bare := [f"line {item.line}" for item in found if not item.status]:
        listing.skipped.update(bare)
        listing.warnings.append(f"list items without a box were left out ({bare[0]}): {len(bare)}")
    return listing


def _items(text: str, file: str) -> Iterator[_Item]:
    """An item gains its notes after it is yielded."""
    lines = text.split("\n")
    headings, code, hidden = _blocks(text, lines, file)
    above: list[_Item] = []
    section = previous = ""
    for number, raw in enumerate(lines, 1):
        indent, line = _indented(raw)
        if number in hidden:
            continue
        box = None if number in code else _ITEM.match(line)
        bullet = None if number in code else _PLAIN_ITEM.match(line)
        # One space is a slip, and a line of code may be anywhere.
        while above and line and indent < above[-1].indent + 2 and not code.get(number):
            if not (box or bullet or number in headings) and _wraps(above[-1], previous, line):
                break
            above.pop()
        owner = above[-1] if above and above[-1].status else None
        if box and box[2].strip():
            with at(f"line {number} of {file}"):
                title, status = _title_and_status(box[1] or "", box[2])
            above.append(_Item(number, indent, title, status, owner, _section(above, section)))
            yield above[-1]
        elif box:
            pass  # a template's empty line
        elif owner and not bullet and _wraps(owner, previous, line):
            owner.title += f" {line}"
        elif owner:
            owner.notes.append(" " * indent + line)
        elif bullet:
            title = _label(bullet[1] or "")
            above.append(_Item(number, indent, title, None, None, title))
            yield above[-1]
        elif number in headings:
            section = _label(headings[number])
        previous = raw


def _section(above: list[_Item], heading: str) -> str:
    return above[-1].section if above else heading


def _label(text: str) -> str:
    return " ".join(text.split()).strip("*_: ")


def _indented(raw: str) -> tuple[int, str]:
    """How far a line is indented, within its block quote if it has one, and what it says."""
    raw = re.sub(r"^(?:> ?)+", "", raw)
    line = raw.lstrip()
    return len(raw[: len(raw) - len(line)].expandtabs(4)), line.rstrip()


def _wraps(item: _Item, previous: str, line: str) -> bool:
    """Whether the line goes on with the item's title, which the margin cut off."""
    is_cut = len(previous.rstrip()) in _MARGINS and not previous.rstrip().endswith((".", ":"))
    fits = len(item.title) + len(line) < limits.TITLE_LENGTH
    return is_cut and fits and line[:1].islower() and not item.notes


def _title_and_status(mark: str, text: str) -> tuple[str, Status]:
    if mark not in _MARKS:
        raise BadInput(f"the box [{mark}] is unknown", "write [ ], [x] for done or [-] for dropped")
    title, status = text.strip(), _MARKS[mark]
    if struck := re.fullmatch(r"~~([^~]+)~~", title):
        return struck[1], Status.DONE if status is Status.DONE else Status.CANCELLED
    return title, status


def _blocks(
    text: str, lines: list[str], file: str
) -> tuple[dict[int, str], dict[int, bool], set[int]]:
    """By line number: headings, code (true inside its fence), and comments."""
    headings: dict[int, str] = {}
    code: dict[int, bool] = {}
    hidden: set[int] = set()
    # Without indented code, since a list that is indented as a whole is still a list.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["code", "inline", "reference"])
    tokens = parser.parse(text)
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        is_closed = True
        if token.type == "heading_open":
            headings[start + 1] = tokens[position + 1].content
        elif token.type == "fence":
            code |= {number: number > start + 1 for number in range(start + 1, end + 1)}
            is_closed = end - start > 1 and lines[end - 1].rstrip().endswith(token.markup)
        elif token.type == "html_block" and token.content.lstrip().startswith("<!--"):
            hidden.update(range(start + 1, end + 1))
            is_closed = "-->" in token.content
        if not is_closed and has_item(lines[start:end]):
            raise BadInput(
                f"line {start + 1} of {file}: a code block or comment is never closed, "
                "and hides the items after it"
            )
    return headings, code, hidden
