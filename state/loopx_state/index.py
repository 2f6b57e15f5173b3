"""The SQLite index: derived one way from the journal, and safe to delete at any time."""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import starmap, takewhile
from pathlib import Path

from loopx_state import progress
from loopx_state.journal import EMPTY, Entry, Head, Journal, Line, read
from loopx_state.projection import Projection, pack, unpack
from loopx_state.rows import Commit, NoRow, Row
from loopx_state.schema import Schema

_BOOKKEEPING = (
    "CREATE TABLE head (body BLOB)",
    "CREATE TABLE commits (number INTEGER PRIMARY KEY, position INTEGER, at REAL, actor TEXT)",
    "CREATE TABLE actors (role TEXT, name TEXT, number INTEGER, first INTEGER, "
    "PRIMARY KEY (role, name)) WITHOUT ROWID",
    "CREATE TABLE versions (ledger TEXT, key TEXT, number INTEGER, position INTEGER, "
    "PRIMARY KEY (ledger, key, number)) WITHOUT ROWID",
)
_BATCH = 10_000

Version = tuple[str, str, int, int]
"""A ledger, a key, the commit that wrote a row for it, and the row's position."""

Wanted = Callable[[Commit], bool]
"""An index ends before the first commit that isn't wanted."""
Tap = Callable[[Iterator[Entry]], Iterator[Entry]]


class Index:
    """One connection to an index. Opening a missing or corrupt one raises `sqlite3.Error`."""

    def __init__(self, schema: Schema, database: str, busy_timeout: float = 0) -> None:
        self._schema, self.projection = schema, Projection(schema)
        self.db = sqlite3.connect(database, timeout=busy_timeout, isolation_level=None, uri=True)
        layout = (
            schema.version,
            *_BOOKKEEPING,
            *self.projection.create_tables(),
            *self.projection.create_indexes(),
            *((view.select, view.follows) for view in schema.views),
        )
        self._layout = zlib.crc32(repr(layout).encode()) >> 1

    @staticmethod
    def open(schema: Schema, file: Path, busy_timeout: float, alone: bool = False) -> "Index":
        """`alone` keeps others out until it is closed, and so needs no new file to share."""
        index = Index(schema, f"{file.as_uri()}?mode=rw", busy_timeout)
        try:
            if alone:
                index.db.execute("PRAGMA locking_mode = EXCLUSIVE")
            # With a write-ahead log, NORMAL can lose recent commits but never corrupts the file.
            index.db.execute("PRAGMA synchronous = NORMAL")
            index.db.execute("PRAGMA wal_autocheckpoint = 4000")
            if index.db.execute("PRAGMA user_version").fetchone() != (index._layout,):
                raise sqlite3.DatabaseError("the index was built for another schema")
            if index.db.execute("PRAGMA application_id").fetchone() != (_identity(file),):
                raise sqlite3.DatabaseError("the index is a copy")
        except sqlite3.Error:
            index.db.close()
            raise
        return index

    @staticmethod
    def private(
        schema: Schema, journal: Journal, wanted: Wanted, place: str = ":memory:"
    ) -> "Index":
        """An empty `place` is a temporary file."""
        index = Index(schema, place)
        with index._building():
            entries = takewhile(lambda entry: wanted(entry.commit), journal.replay(EMPTY))
            read(index._taking(entries, journal, index.projection.load))
        return index

    @staticmethod
    @contextmanager
    def building(schema: Schema, journal: Journal, file: Path) -> Iterator[Tap]:
        """Fill a new file with all that the block reads through the tap. It is whole only after."""
        index = Index(schema, file.as_uri())
        with closing(index.db):
            index.db.execute("PRAGMA journal_mode = OFF")
            index.db.execute("PRAGMA synchronous = OFF")
            index.db.execute("PRAGMA cache_size = -65536")
            with index._building():
                yield lambda entries: index._taking(entries, journal, index.projection.load)
            index.db.execute(f"PRAGMA application_id = {_identity(file)}")
            index.db.execute("PRAGMA journal_mode = WAL")

    @contextmanager
    def _building(self) -> Iterator[None]:
        self.db.execute("BEGIN")
        for statement in (*_BOOKKEEPING, *self.projection.create_tables()):
            self.db.execute(statement)
        self.db.execute("INSERT INTO head VALUES (?)", (pack(["", {}]),))
        yield
        progress.tell("Sorting the index")
        for statement in self.projection.create_indexes():
            self.db.execute(statement)
        self.projection.derive_all(self.db)
        self.db.execute(f"PRAGMA user_version = {self._layout}")
        self.db.commit()

    def catch_up(self, journal: Journal) -> None:
        """Apply the commits that it lacks, within the caller's transaction."""
        read(self._taking(journal.replay(self.head()), journal, self.projection.apply))

    def _taking(
        self,
        source: Iterator[Entry],
        journal: Journal,
        store: Callable[[sqlite3.Connection, Collection[Row]], None],
    ) -> Iterator[Entry]:
        """The same entries. It takes in their lines as they are read."""
        newest: dict[tuple[str, str], Row] = {}
        versions: list[Version] = []
        entries: list[Entry] = []
        size, done = cache(journal.size), sum(self.head().lengths.values())

        def flush() -> None:
            store(self.db, newest.values())
            self.record(entries, versions)
            for batch in (newest, versions, entries):
                batch.clear()

        def lines(entry: Entry) -> Iterator[Line]:
            nonlocal done
            number = entry.commit.number
            try:
                for found in entry.lines:
                    ledger, position, line = found
                    row = Row.parse(ledger, line)
                    newest[ledger, row.key] = row
                    versions.append((ledger, row.key, number, position))
                    done += len(line)
                    # A removal ends a batch, so that a key that returns goes last in the order.
                    if row.record is None or len(versions) == _BATCH:
                        flush()
                        progress.tell("Reading the ledgers", done, size)
                    yield found
            except (ValueError, LookupError, TypeError, AttributeError, sqlite3.Error) as error:
                # Damage is the likelier cause, and it shows only at the end of the lines.
                read([entry])
                if isinstance(error, NoRow):
                    raise journal.damage(ledger, f"commit {number} has a bad row") from None
                raise

        for entry in source:
            yield Entry(entry.commit, entry.head, lines(entry))
            entries.append(entry)
            done += len(entry.head.line)
        flush()

    def record(self, entries: Sequence[Entry], versions: Iterable[Version]) -> None:
        """Note where some commits and rows are, and move the head to the last of the commits."""
        db = self.db
        db.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?)", versions)
        if not entries:
            return
        db.executemany(
            "INSERT INTO commits VALUES (?, ?, ?, ?)",
            [
                (
                    c.number,
                    head.offset,
                    c.at.timestamp(),
                    "".join(starmap(spelled, c.actor.items())),
                )
                for c, head, _ in entries
            ],
        )
        db.executemany(
            "INSERT INTO actors VALUES (?1, ?2, ?3, ?3) "
            "ON CONFLICT (role, name) DO UPDATE SET number = ?3",
            [(*name, commit.number) for commit, *_ in entries for name in commit.actor.items()],
        )
        self.move_head(entries[-1].head)

    def move_head(self, head: Head) -> None:
        self.db.execute("UPDATE head SET body = ?", (pack([head.line.decode(), head.lengths]),))

    def copy(self) -> "Index":
        """In a temporary file, which goes when it is closed."""
        copy = Index(self._schema, "")
        copy.db.execute("PRAGMA journal_mode = OFF")
        self.db.backup(copy.db)
        return copy

    def head(self) -> Head:
        """The last commit applied."""
        line, lengths = unpack(self.db.execute("SELECT max(body) FROM head").fetchall()[0][0])
        return Head(line.encode(), lengths)


def spelled(role: str, name: str) -> str:
    """Part of the column `commits.actor`."""
    return f"{role}={name}\n"


def _identity(file: Path) -> int:
    """A copy that was made during a write may mix two commits' pages, and still look whole."""
    return file.stat().st_ino % 2**31
