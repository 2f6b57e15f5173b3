"""Reading a whole journal with every check, and saying where it stops being good."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from loopx_state import progress
from loopx_state.errors import Damaged
from loopx_state.journal import BLOBS, COMMITS, EMPTY, Entry, Head, Line, Replayable, read
from loopx_state.rows import Row


class Verified(NamedTuple):
    commits: int
    rows: int
    uncommitted_bytes: int
    quarantined: list[str]


class Faulty(Damaged):
    """Damage, with the line where it starts and the last commit before it."""

    def __init__(self, damage: Damaged, last_good: Head, line: int | None, blob: str = "") -> None:
        number = last_good.number
        where = f", at line {line}" if line else ""
        extent = f"The last good commit is {number}" if number else "No commit is good"
        super().__init__(damage.place, f"{damage.problem}{where}. {extent}", damage.ledger)
        self.last_good, self.line, self.blob = last_good, line, blob
        self.hint = "restore a backup into a new workspace: loopx restore --help"
        if blob:
            self.hint = f"put a copy of the attachment back; or {self.hint}"
        if number:
            self.hint += f"; or go back to commit {number}: loopx verify --repair"


class Reading:
    """One pass over a journal: all of its entries, and then its blobs."""

    def __init__(self, journal: Replayable, start: Head = EMPTY) -> None:
        """From another `start`, a fault's line is not known."""
        self._journal, self._is_whole = journal, start is EMPTY
        self.head = start
        self._lines = defaultdict[str, int](int)
        """How many of each ledger's are known to be good."""
        self._suspects: dict[str, int] = {}
        """The first line of each ledger that is wrong on its own."""
        self._blobs: dict[str, Head] = {}
        """The head before each was added."""
        self._uncommitted = 0

    def entries(self, rest: Callable[[Head], int | None] = lambda _: 0) -> Iterator[Entry]:
        """`rest` measures what follows the last commit, or says by None that more have come."""
        try:
            while True:
                for entry in self._journal.replay(self.head):
                    yield Entry(entry.commit, entry.head, self._checked(entry))
                    self.head = entry.head
                    self._lines[COMMITS] += 1
                    for ledger, span in entry.commit.ledgers.items():
                        self._lines[ledger] += span.rows
                    progress.tell("Reading the ledgers")
                if not self.head.line:
                    raise self._journal.damage(COMMITS, "it holds no commit")
                if (uncommitted := rest(self.head)) is not None:
                    self._uncommitted = uncommitted
                    return
        except Damaged as damage:
            raise self._fault(damage) from None

    def _checked(self, entry: Entry) -> Iterator[Line]:
        seen: dict[str, int] = defaultdict(int)
        try:
            for ledger, position, line in entry.lines:
                seen[ledger] += 1
                if not (row := Row.if_whole(ledger, line, entry.commit.number)):
                    self._suspects.setdefault(ledger, self._lines[ledger] + seen[ledger])
                elif objection := self._journal.objection(row):
                    raise self._journal.damage(ledger, objection)
                elif ledger == BLOBS:
                    self._blobs.setdefault(row.key, self.head)
                yield ledger, position, line
            for ledger in self._suspects:
                raise self._journal.damage(ledger, f"commit {entry.commit.number} has a bad row")
        except Damaged as damage:
            span = entry.commit.ledgers.get(ledger := damage.ledger or "")
            if span and seen[ledger] < span.rows:  # the first that is missing
                self._suspects.setdefault(ledger, self._lines[ledger] + seen[ledger] + 1)
            raise self._fault(damage) from None

    def _fault(self, damage: Damaged) -> Faulty:
        if isinstance(damage, Faulty):
            return damage
        if not self._is_whole:
            raise damage
        with suppress(KeyError):
            return Faulty(damage, self.head, self._suspects[damage.ledger or ""])
        return Faulty(damage, self.head, self._lines[damage.ledger] + 1 if damage.ledger else None)

    def blobs(self) -> Iterator[tuple[str, bytes]]:
        for name, before in self._blobs.items():
            try:
                yield name, self._journal.blob(name)
            except Damaged as damage:
                raise Faulty(damage, before, None, name) from None
        self._journal.require_end()

    def verified(self) -> Verified:
        commits = self._lines[COMMITS]
        return Verified(commits, sum(self._lines.values()) - commits, self._uncommitted, [])


def check(
    journal: Replayable, rest: Callable[[Head], int | None] = lambda _: 0, start: Head = EMPTY
) -> Verified:
    """Raises the earliest fault: a blob's may come before a ledger's."""
    reading = Reading(journal, start)
    try:
        read(reading.entries(rest))
    finally:
        for _ in reading.blobs():
            pass
    return reading.verified()
