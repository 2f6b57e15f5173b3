"""What `git diff` printed, by file and numbered line, in the colours of each file's language."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from loopx.views.text import visible

OPEN_LINES = 1500
"""Files are shown at once up to so many lines in all. The others come when they are opened."""
FILE_LINES = 5000
FILES = 1000

_LONGEST_COLOURED = 1000
"""A lexer can take very long over a minified line."""
_KINDS = {"+": "added", "-": "removed", " ": "same"}
_HEADERS = ("+++ ", "--- ", "rename to ", "copy to ")
_UNTOLD = ("index ", "similarity ", *_HEADERS)
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


class Line(NamedTuple):
    kind: str
    """`added`, `removed`, `same`, or `note` for git's own words."""
    old: int | None
    new: int | None
    text: str


class File(NamedTuple):
    name: str
    notes: list[str]
    """Such as that it is new, renamed or binary."""
    body: list[str]

    @property
    def added(self) -> int:
        return sum(line.startswith("+") for line in self.body)

    @property
    def removed(self) -> int:
        return sum(line.startswith("-") for line in self.body)

    def lines(self) -> Iterator[Line]:
        body = [visible(line[:1] + line[1:].expandtabs(4)) for line in self.body[:FILE_LINES]]
        lexer = _lexer(self.name, body)
        starts = [n for n, line in enumerate(body) if line.startswith("@@")]
        for start, end in zip(starts, [*starts[1:], len(body)], strict=False):
            yield from _hunk(body[start:end], lexer)


def files(diff: str) -> list[File]:
    """Every line of a file's own starts with a sign, so none can pass for a header."""
    return [_file(part) for part in re.split(r"^diff --git ", diff, flags=re.MULTILINE)[1:]]


def _file(part: str) -> File:
    both, *lines = part.removesuffix("\n").split("\n")
    end = next((n for n, line in enumerate(lines) if line.startswith("@@")), len(lines))
    named = (
        line.removeprefix(header).removesuffix("\t")
        for header in _HEADERS[:2]
        for line in lines[:end]
        if line.startswith(header) and line != f"{header}/dev/null"
    )
    name = re.sub(r'^("?)[abciow]/', r"\1", next(named, both[len(both) // 2 + 1 :]))
    moved = (line.partition(" to ")[2] for line in lines[:end] if line.startswith(_HEADERS[2:]))
    notes = [line for line in lines[:end] if not line.startswith(_UNTOLD)]
    return File(next(moved, name), notes, lines[end:])


def _lexer(name: str, body: list[str]) -> Lexer:
    lexer: Lexer = TextLexer(stripnl=False)
    if all(len(line) <= _LONGEST_COLOURED for line in body):
        with suppress(ClassNotFound):
            lexer = get_lexer_for_filename(name, stripnl=False)
    return lexer


def _hunk(lines: list[str], lexer: Lexer) -> Iterator[Line]:
    """Each side is coloured as a whole, since a string or a comment may span lines."""
    header, *body = lines
    yield Line("note", None, None, header)
    if not (starts := re.match(r"@@ -(\d{1,12})\S* \+(\d{1,12})", header)):
        return
    old, new = (
        zip(count(int(start)), _coloured([x[1:] for x in body if x.startswith(signs)], lexer))
        for start, signs in zip(starts.groups(), (("-", " "), ("+", " ")), strict=True)
    )
    for line in body:
        if not (kind := _KINDS.get(line[:1])):
            yield Line("note", None, None, line.removeprefix("\\ "))
            continue
        was, before = (None, "") if kind == "added" else next(old)
        now, after = (None, before) if kind == "removed" else next(new)
        yield Line(kind, was, now, after)


def _coloured(lines: list[str], lexer: Lexer) -> list[str]:
    html = highlight("".join(f"{line}\n" for line in lines), lexer, _FORMATTER).split("\n")[:-1]
    return [*map(Markup, html)] if len(html) == len(lines) else lines
