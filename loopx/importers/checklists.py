"""Markdown checklists. An item is a todo, and an item indented under it is its child.

People nest and space lists more loosely than CommonMark allows, which would drop or flatten
their items. So the parser says what is code, a comment or a heading, and indentation does the rest.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from loopx.importers import spec_kit, words
from loopx.importers.listing import Item, Listing
from loopx.importers.texts import tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status

LINES, CHARACTERS = 200_000, 10_000_000
"""The parser reads the whole file before an item can be refused."""
_OUTSIDE = "lines of text outside the items were left out"
_MARGINS = range(60, 121)
_BULLET = r"(?:[-*+•\N{EN DASH}]|\d{1,9}[.)])"
# A box that a link's target follows is the link's text. `[P]` is spec-kit's, and `[1]` a footnote.
_MARK = r"[xX]|[^\w\s\]]|(?<=[-*+] \[)[a-zA-OQ-Z_](?=\] )"
_ITEM = re.compile(rf"(?:{_BULLET}\s*)?\\?\[\s*(?:({_MARK})\ufe0f?\s*)?\](?![(\[:])(.*)")
_PLAIN_ITEM = re.compile(rf"{_BULLET}(?:\s+(.*)|$)")
_MARKS = {
    "": Status.TODO,
    "/": Status.TODO,
    "~": Status.TODO,
    "-": Status.CANCELLED,
    **dict.fromkeys(f"xX{words.TICKS}", Status.DONE),
}


@dataclass
class _Item:
    line: int
    indent: int
    title: str
    mark: str | None
    """None for a bullet that has no box, which only groups what is under it."""
    parent: "_Item | None"
    section: str
    heading: int = 0
    notes: list[str] = field(default_factory=list)
    key: str = ""


def has_item(lines: Iterable[str]) -> bool:
    return any(_ITEM.match(line.lstrip(" \t>")) for line in lines)


def read(lines: list[str], listing: Listing, is_spec_kit: bool | None) -> None:
    """Whether the file is spec-kit's is for its items to tell, unless the caller does."""
    file, listing.absent = listing.file, {"priority", "blocked_by"}
    if len(lines) > LINES or len(text := "".join(lines)) > CHARACTERS:
        raise BadInput(f"{file} passes the limit of {LINES:,} lines or {CHARACTERS:,} characters")
    items = list(_items(text, listing, is_spec_kit is not False))
    if not items:
        raise BadInput(
            f"{file} has no checklist item",
            "write each todo as: - [ ] Its title. A table needs --format csv",
        )
    has_sections = len({item.section for item in items}) > 1
    for item in items:
        section = item.section[: limits.TOKEN_LENGTH] if has_sections else ""
        with listing.trying(place := f"line {item.line}"):
            item.key = listing.add(place, _neutral(item, section))
        if item.mark == "~" and "[~]" not in listing.statuses:
            listing.warn(place, "[~] was read as open work; --status '[~]=cancelled' drops it")
    if is_spec_kit is None and (is_spec_kit := spec_kit.is_tasks(listing)):
        listing.warnings.append(
            "as in spec-kit, a task waits for those before it, except among neighbours marked "
            "[P]; --format markdown sets no order"
        )
    if is_spec_kit:
        spec_kit.order(listing, {item.key: item.heading for item in items})


def _neutral(item: _Item, section: str) -> Item:
    title, mark = item.title, item.mark or ""
    is_word = len(mark) > 1
    box, status = (mark, words.status(mark)) if is_word else (f"[{mark or ' '}]", _MARKS.get(mark))
    if struck := re.fullmatch(r"~~([^~]+)~~", title):
        title, box = struck[1], ""
        status = Status.DONE if status is Status.DONE else Status.CANCELLED
    return Item(
        "",
        tidy(title),
        box,
        status,
        description=textwrap.dedent("\n".join(item.notes)).strip(),
        labels=[section] if section else [],
        parents=[item.parent.key] if item.parent and item.parent.key else [],
    )


def _items(text: str, listing: Listing, may_be_spec_kit: bool) -> Iterator[_Item]:
    """An item gains its notes after it is yielded."""
    lines = text.split("\n")
    headings, code, hidden = _blocks(text, lines, listing.file)
    above: list[_Item] = []
    tasks = _task_headings(lines, headings, code) if may_be_spec_kit else {}
    section, previous, heading, end = "", "", 0, 0
    for number, raw in enumerate(lines, 1):
        if number in tasks:
            end, above = tasks[number], []
            body = "\n".join(lines[number:end]).rstrip().removesuffix("\n---")
            title, mark = spec_kit.from_heading(headings[number][1], body)
            yield _Item(number, 0, title, mark, None, section, heading, [body])
        if number <= end:
            continue
        indent, line = _indented(raw)
        if number in hidden:
            listing.warn(f"line {number}", _OUTSIDE)
            continue
        box = None if number in code else _ITEM.match(line)
        bullet = None if number in code else _PLAIN_ITEM.match(line)
        if line and not code.get(number):  # a line of code may be anywhere
            _dedent(above, raw, "" if box or bullet or number in headings else previous)
        owner = above[-1] if above and above[-1].mark is not None else None
        if box and (title := box[2].strip()):
            group = above[-1].section if above else section
            above.append(_Item(number, indent, title, box[1] or "", owner, group, heading))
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
            listing.skip(f"line {number}", "list items without a box")
        elif number in headings:
            section, heading = _label(headings[number][1]), number
        elif re.search(r"\w", line):
            listing.warn(f"line {number}", _OUTSIDE)
        previous = raw


def _task_headings(
    lines: list[str], headings: dict[int, tuple[str, str]], code: dict[int, bool]
) -> dict[int, int]:
    """The first and last line of each task, where spec-kit's numbers are on headings, not boxes."""
    tasks = dict.fromkeys(n for n, (_, text) in headings.items() if spec_kit.is_heading(text))
    boxes = (_ITEM.match(line.lstrip()) for n, line in enumerate(lines, 1) if n not in code)
    if len(tasks) < 2 or any(box and spec_kit.TASK.match(box[2].strip()[:100]) for box in boxes):
        return {}
    ends, start = {}, 0
    for number, (level, _) in headings.items():
        if start and (number in tasks or level <= headings[start][0]):
            ends[start], start = number - 1, 0
        if number in tasks:
            ends[start := number] = len(lines)
    return ends


def _dedent(above: list[_Item], raw: str, previous: str) -> None:
    """Drop the items that a line isn't under, or the rest of. One space is a slip."""
    indent, line = _indented(raw)
    while above and indent < above[-1].indent + 2 and not _wraps(above[-1], previous, line):
        above.pop()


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


def _blocks(
    text: str, lines: list[str], file: str
) -> tuple[dict[int, tuple[str, str]], dict[int, bool], set[int]]:
    """By line number: headings with their tags, code (true inside its fence), and comments."""
    headings: dict[int, tuple[str, str]] = {}
    code: dict[int, bool] = {}
    hidden: set[int] = set()
    # Without indented code, since a list that is indented as a whole is still a list.
    parser = MarkdownIt("commonmark", {"maxNesting": 100}).disable(["code", "inline", "reference"])
    tokens = parser.parse(text)
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        is_closed = True
        if token.type == "heading_open":
            headings[start + 1] = token.tag, tokens[position + 1].content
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
