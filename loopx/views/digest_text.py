"""The digest in words: for a terminal, as Markdown, and as a message. Each fits one screen."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.times import format_duration
from loopx.views.digest import Digest, Finished, Returned, Spent
from loopx.views.items import Item
from loopx.views.parts import shares
from loopx.views.text import counted, dollars, visible

WIDTH = 80
HEIGHT = 23
"""The next prompt takes a screen's last line."""

_NAME = 24
_WORDS = 16
"""The least that a row's words get of its line."""


class Row(NamedTuple):
    name: str
    words: str
    note: str = ""
    """What is kept when the words are cut."""


class Section(NamedTuple):
    title: str
    rows: Sequence[Row]
    total: int
    remark: str = ""

    @property
    def heading(self) -> str:
        shown = f", {len(self.rows):,} shown" if len(self.rows) < self.total else ""
        return f"{self.title} ({self.total:,}{shown}){': ' if self.remark else ''}{self.remark}"


def screen(digest: Digest, is_whole: bool = False) -> list[str]:
    """Headings start in the first column, and rows don't. `is_whole` cuts nothing."""
    sections = _sections(digest, None if is_whole else HEIGHT - 2)
    names = (cell_len(visible(row.name)) for section in sections for row in section.rows)
    column = min(max(names, default=0), _NAME)
    lines = [_headline(digest), _spending(digest)]
    for section in sections:
        lines += [section.heading, *(_aligned(row, column, is_whole) for row in section.rows)]
    return [visible(line) if is_whole else _cut(line, WIDTH) for line in lines]


def markdown(digest: Digest, is_whole: bool = False) -> list[str]:
    lines = [f"## {_headline(digest)}", _escaped(_spending(digest))]
    for section in _sections(digest, None if is_whole else HEIGHT - 2):
        lines.append(f"### {_escaped(section.heading)}")
        lines += [f"- {_escaped(_sentence(row, is_whole))}" for row in section.rows]
    return lines


def message(digest: Digest) -> list[str]:
    """Without columns, which a chat's font wouldn't keep."""
    lines = [_headline(digest), _spending(digest)]
    for section in _sections(digest, HEIGHT - 2):
        lines += [section.heading, *(f"- {_sentence(row, False)}" for row in section.rows)]
    return lines


def _headline(digest: Digest) -> str:
    counts = {
        "landed": digest.landed.total,
        "finished": digest.finished.total,
        "returned": digest.returned.total,
    }
    told = [f"{count:,} {what}" for what, count in counts.items() if count] or ["nothing finished"]
    waiting = digest.needs_you.total
    told.append(f"{f'{waiting:,}' if waiting else 'nothing'} wait{'s' * (waiting < 2)} for you")
    return f"Since {_when(digest.since, digest.until)}: {', '.join(told)}"


def _when(since: datetime, now: datetime) -> str:
    day = "%a" if now - since < timedelta(days=6) else "%Y-%m-%d"
    return f"{since.astimezone():{day} %H:%M} ({format_duration(now - since, 2)})"


def _spending(digest: Digest) -> str:
    """It names as many agents as its line holds."""
    spent = digest.spent
    if not spent.runs:
        return "No runs"
    runs = counted(spent.runs, "run")
    if spent.unpriced_runs == spent.runs:
        tokens = f", {spent.tokens:,} tokens" if spent.tokens else ""
        head = f"{runs}{tokens}, no cost reported"
    else:
        unpriced = f" ({spent.unpriced_runs:,} gave no cost)" if spent.unpriced_runs else ""
        head = f"Spent {dollars(spent.usd)} in {runs}{unpriced}"
    shares = [f"{agent} {_share(own)}" for agent, own in digest.spent_by.items()]
    lines = (f"{head}: {format_list(shares, most)}" for most in range(min(len(shares), 9), 0, -1))
    return next((line for line in lines if len(line) <= WIDTH), head)


def _share(spent: Spent) -> str:
    return dollars(spent.usd) if spent.unpriced_runs < spent.runs else counted(spent.runs, "run")


def _sections(digest: Digest, height: int | None) -> list[Section]:
    asked, landed, finished = digest.needs_you, digest.landed, digest.finished
    returned, pulls, setbacks = digest.returned, digest.pull_requests, digest.setbacks
    size = f"+{digest.insertions:,} -{digest.deletions:,}"
    every = [
        Section("Waits for you", [*map(_asked, asked.items)], asked.total, "loopx inbox"),
        Section("Held up", [Row(s.name, s.detail) for s in setbacks], len(setbacks)),
        Section("Returned", [*map(_returned, returned.items)], returned.total),
        Section(
            "Pull requests opened",
            [Row(p.todo_id, p.url, p.state) for p in pulls.items],
            pulls.total,
        ),
        Section("Landed", [*map(_finished, landed.items)], landed.total, size * (size != "+0 -0")),
        Section("Finished", [*map(_finished, finished.items)], finished.total),
    ]
    sections = [section for section in every if section.total]
    return sections if height is None else _shortened(sections, height - len(sections))


def _shortened(sections: list[Section], room: int) -> list[Section]:
    counts = shares([len(section.rows) for section in sections], room)
    return [some._replace(rows=some.rows[:n]) for some, n in zip(sections, counts, strict=True)]


def _asked(item: Item) -> Row:
    is_own_words = item.kind == "gate" or not item.detail
    return Row(item.todo_id, item.title if is_own_words else item.detail)


def _returned(todo: Returned) -> Row:
    times = f"{todo.times:,} times, " if todo.times > 1 else ""
    return Row(todo.todo_id, todo.reason, f"{times}now {todo.now}")


def _finished(todo: Finished) -> Row:
    facts = []
    if todo.files is not None:
        facts.append(f"{counted(todo.files, 'file')} +{todo.insertions:,} -{todo.deletions:,}")
    elif todo.outcome.startswith("finished "):
        facts.append(todo.outcome.removeprefix("finished "))
    if todo.cost_usd is not None:
        facts.append(dollars(todo.cost_usd))
    elif todo.runs:
        facts.append(counted(todo.runs, "run"))
    return Row(todo.todo_id, todo.title, ", ".join(facts))


def _aligned(row: Row, column: int, is_whole: bool) -> str:
    """A name is for copying, so the words give way first."""
    note = f"  {visible(row.note)}" if row.note else ""
    name = visible(row.name) if is_whole else _cut(row.name, WIDTH - 4 - _WORDS - cell_len(note))
    head = f"  {name}{' ' * (column - cell_len(name))}  "
    room = WIDTH - cell_len(head + note)
    words = visible(row.words) if is_whole else _cut(row.words, room)
    return f"{head}{words}{' ' * (room - cell_len(words))}{note}".rstrip()


def _sentence(row: Row, is_whole: bool) -> str:
    note = f" ({row.note})" if row.note else ""
    room = max(WIDTH - 4 - cell_len(row.name + note), _WORDS)
    return f"{row.name}: {row.words if is_whole else _cut(row.words, room)}{note}"


def _cut(text: str, width: int) -> str:
    shown = visible(text)
    return shown if cell_len(shown) <= width else set_cell_size(shown, width - 3).rstrip() + "..."


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~&]", r"\\\g<0>", visible(text))
