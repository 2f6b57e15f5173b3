"""A journal is the only truth: commits, their rows and blobs, checked as they are read.

Files, PostgreSQL and a backup all keep the same lines, byte for byte.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from loopx_state.errors import Damaged
from loopx_state.rows import Commit, Row, Span, hasher, is_sealed, is_written, sha256

COMMITS = "commits"
BLOBS = "blobs"
"""Has a row for each content that is too large for one, so that a commit says which must exist."""

Line = tuple[str, int, bytes]
"""A ledger, a position in it, and the line that starts there."""

Streams = Callable[[str], Iterator[bytes]]
"""Gives a ledger's next lines. It is asked for a commit's line, then for its ledgers by name."""


class Head(NamedTuple):
    """Where the committed bytes end: the last commit's line, and the length of every ledger."""

    line: bytes
    lengths: Mapping[str, int]

    @property
    def offset(self) -> int:
        """Where the last commit's line starts."""
        return self.length(COMMITS) - len(self.line)

    @property
    def last(self) -> Commit | None:
        return Commit.parse(self.line) if self.line else None

    @property
    def number(self) -> int:
        return last.number if (last := self.last) else 0

    def length(self, ledger: str) -> int:
        return self.lengths.get(ledger, 0)

    def after(self, commit: Commit, line: bytes) -> "Head":
        lengths = {**self.lengths, COMMITS: self.length(COMMITS) + len(line)}
        for name, span in commit.ledgers.items():
            lengths[name] = span.length
        return Head(line, lengths)


EMPTY = Head(b"", {})


class Entry(NamedTuple):
    """A commit, the head that it leaves, and its rows' lines."""

    commit: Commit
    head: Head
    lines: Iterable[Line]


def seal(
    head: Head, rows: Iterable[Row], at: datetime, actor: Mapping[str, str], command: str
) -> Entry:
    """The commit of some rows after `head`. Its lines come in the order of the rows."""
    lines: list[Line] = []
    ends, added = dict(head.lengths), dict[str, list[bytes]]()
    for row in rows:
        line, position = row.line(), ends.get(row.ledger, 0)
        lines.append((row.ledger, position, line))
        added.setdefault(row.ledger, []).append(line)
        ends[row.ledger] = position + len(line)
    spans = {
        name: Span(head.length(name), ends[name], len(group), sha256(b"".join(group)))
        for name, group in added.items()
    }
    number, previous = _successor(head)
    commit = Commit(number, at, actor, command, spans, previous)
    return Entry(commit, head.after(commit, commit.line()), lines)


class Replayable(ABC):
    """What can be read from start to end, even if only once."""

    @abstractmethod
    def place(self, ledger: str) -> str:
        """Where a person finds a ledger."""

    @abstractmethod
    def blob(self, name: str) -> bytes: ...

    @abstractmethod
    def _streams(self, head: Head) -> AbstractContextManager[Streams]:
        """The lines after `head`."""

    def require_end(self) -> None:  # noqa: B027 (only a backup has an end)
        """Called once every commit and blob has been read."""

    def replay(self, head: Head) -> Iterator[Entry]:
        """Each commit after `head`. Its lines have to be read, and are checked when they end."""
        number, previous = _successor(head)
        with self._streams(head) as streams:
            while is_written(line := next(streams(COMMITS), b"")):
                commit = self._commit(line, number)
                if commit.previous != previous or not _continues(commit, head):
                    raise self.damage(COMMITS, f"commit {number} doesn't follow the one before it")
                head = head.after(commit, line)
                yield Entry(commit, head, self._lines(commit, streams))
                number, previous = number + 1, commit.hash

    def _commit(self, line: bytes, number: int) -> Commit:
        if not is_sealed(line):
            raise self.damage(COMMITS, f"commit {number} doesn't match its hash")
        with suppress(ValueError):
            if (commit := Commit.parse(line)).number == number:
                return commit
        raise self.damage(COMMITS, f"another line stands where commit {number} belongs")

    def _lines(self, commit: Commit, streams: Streams) -> Iterator[Line]:

        for ledger, span in sorted(commit.ledgers.items()):
            position, checksum = span.start, hasher()()
            for line in islice(streams(ledger), span.rows):
                checksum.update(line)
                yield ledger, position, line
                position += len(line)
            if checksum.hexdigest() != span.sha256 or position != span.length:
                problem = "are cut short" if position < span.length else "have changed"
                raise self.damage(ledger, f"the rows of commit {commit.number} {problem}")

    def objection(self, row: Row) -> str | None:
        """What is wrong with a whole row, where the journal comes from outside."""
        return None

    def damage(self, ledger: str, problem: str) -> Damaged:
        return Damaged(self.place(ledger), problem, ledger)


class Journal(Replayable):
    """What a store keeps: it can be read at any place, and added to."""

    @abstractmethod
    def append(self, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        """Make a commit durable, all or nothing. Needs the store's lock."""

    @abstractmethod
    def size(self) -> int:
        """The bytes in all ledgers."""

    @abstractmethod
    def _lines_at(self, ledger: str, position: int, number: int, count: int) -> list[bytes]:
        """Up to `count` lines, from one that commit `number` wrote."""

    def rows_at(self, ledger: str, position: int, number: int, count: int = 1) -> list[Row]:
        lines = self._lines_at(ledger, position, number, count)
        rows = [row for line in lines if (row := Row.if_whole(ledger, line, number))]
        if len(rows) < count:
            raise self.damage(ledger, f"a row of commit {number} has changed")
        return rows

    def commit_at(self, position: int, number: int) -> Commit:
        return self._commit(b"".join(self._lines_at(COMMITS, position, number, 1)), number)

    def contains(self, head: Head) -> bool:
        return not head.line or self._lines_at(COMMITS, head.offset, head.number, 1) == [head.line]


def read(entries: Iterable[Entry]) -> None:
    """Go through every line, which checks it."""
    for entry in entries:
        for _ in entry.lines:
            pass


def checked_blob(place: object, name: str, content: bytes | None) -> bytes:
    if content is None or sha256(content) != name:
        raise Damaged(place, "it is missing" if content is None else "it doesn't match its hash")
    return content


def _continues(commit: Commit, head: Head) -> bool:
    """A new ledger's name becomes a path, and may have come in somebody's backup."""
    for name, span in commit.ledgers.items():
        if span.start != head.lengths.get(name, 0) or name == COMMITS:
            return False
        if not span.start and not re.fullmatch(r"[\w-]+(/[\w-]+)?", name, re.ASCII):
            return False
    return True


def _successor(head: Head) -> tuple[int, str]:
    """The number and `previous` hash of the commit that follows `head`."""
    return (last.number + 1, last.hash) if (last := head.last) else (1, "")
