"""What a caller reads and writes through: a snapshot of one commit, and a draft of the next."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from loopx_state import progress
from loopx_state.index import Index
from loopx_state.journal import BLOBS, Entry, Head, Journal, seal
from loopx_state.projection import unpack
from loopx_state.rows import Commit, Fields, Row, digest, sha256

T = TypeVar("T")


class Source(NamedTuple):
    journal: Journal
    tables: Index
    head: Head
    now: datetime
    replace_index: Callable[[Head], Index]
    is_past: bool = False


class Snapshot:
    """The store as of one whole commit, `last`, read at the time `now`."""

    def __init__(self, source: Source) -> None:
        self._journal, self._index, self._head, self.now, self._replace_index, self.is_past = source
        self.last = Commit.parse(source.head.line)

    def get(self, ledger: str, key: str) -> Fields | None:
        table, key = self._index.projection.address(ledger, key)
        found = self._ask(_bodies, f"SELECT body FROM {table} WHERE key = ?", (key,))
        return found[0] if found else None

    def scan(self, ledger: str, prefix: str) -> list[Fields]:
        table, start = self._index.projection.address(ledger, prefix)
        sql = f"SELECT body FROM {table} WHERE key >= ? AND key < ? ORDER BY key"
        return self.records(sql, (start, start + "\U0010ffff"))

    def records(self, sql: str, params: Sequence[object] = ()) -> list[Fields]:
        """The records whose `body` a query selects."""
        return self._ask(_bodies, sql, params)

    def select(self, sql: str, params: Sequence[object] = ()) -> list[Any]:
        return self._ask(_tuples, sql, params)

    def history(self, ledger: str, key: str, limit: int | None = None) -> list[Row]:
        """The committed versions of a record, newest first."""
        versions = self.select(
            "SELECT position, number FROM versions WHERE ledger = ? AND key = ? "
            "ORDER BY number DESC LIMIT ?",
            (ledger, key, limit or -1),
        )
        return [self._journal.rows_at(ledger, *version)[0] for version in versions]

    def blob(self, name: str) -> bytes:
        return self._journal.blob(name)

    def commit_numbered(self, number: int) -> Commit:
        ((position,),) = self.select("SELECT position FROM commits WHERE number = ?", (number,))
        return self._journal.commit_at(position, number)

    def last_write(self, role: str, name: str) -> datetime | None:
        """The time of the last commit whose actor had this name in this role."""
        found = self.select("SELECT number FROM actors WHERE role = ? AND name = ?", (role, name))
        return self.commit_numbered(found[0][0]).at if found else None

    def rows_of(self, commit: Commit, ledger: str, limit: int) -> list[Row]:
        span = commit.ledgers[ledger]
        return self._journal.rows_at(ledger, span.start, commit.number, min(limit, span.rows))

    def _ask(self, read: Callable[[sqlite3.Cursor], T], sql: str, params: Sequence[object]) -> T:
        return self._with_index(lambda db: read(db.execute(sql, params)))

    def _with_index(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Corruption can show on any page, so any query may be the one that needs a rebuild."""
        try:
            return work(self._index.db)
        except sqlite3.DatabaseError:
            self._start_over()
            return work(self._index.db)

    def _start_over(self) -> None:
        self._index = self._replace_index(self._head)


class Draft(Snapshot):
    """The next commit. It reads its own writes, and is discarded unless committed."""

    def __init__(
        self, source: Source, append: Callable[[Head, Entry, Mapping[str, bytes]], None]
    ) -> None:
        super().__init__(source)
        self._is_open = True
        self._append = append
        self._committed: dict[tuple[str, str], str] = {}
        """The fingerprint that each key read so far had before this draft."""
        self._rows: dict[tuple[str, str], Row] = {}
        self._unindexed: dict[tuple[str, str], Row] = {}
        self._contents: dict[str, bytes] = {}
        self._absent = digest(None)

    def get(self, ledger: str, key: str) -> Fields | None:
        if row := self._rows.get((ledger, key)):
            return row.record
        record = super().get(ledger, key)
        self._committed[ledger, key] = self._absent if record is None else digest(record)
        return record

    def records(self, sql: str, params: Sequence[object] = ()) -> list[Fields]:
        self._with_index(self._flush)
        return super().records(sql, params)

    def select(self, sql: str, params: Sequence[object] = ()) -> list[Any]:
        self._with_index(self._flush)
        return super().select(sql, params)

    def put(self, ledger: str, key: str, record: Fields | None) -> bool:
        """Upsert a record, or remove it with None. False if its fingerprint is unchanged."""
        at, row = (ledger, key), Row(ledger, key, self.last.number + 1, digest(record), record)
        if at not in self._committed:
            self.get(ledger, key)
        earlier = self._rows.get(at)
        if row.fingerprint == (earlier.fingerprint if earlier else self._committed[at]):
            return False
        self._rows[at] = self._unindexed[at] = row
        return True

    def put_blob(self, content: bytes) -> str:
        """Keep some bytes once, however often they are put, and return their name."""
        name = sha256(content)
        if self.put(BLOBS, name, {"size": len(content)}):
            self._contents[name] = content
        return name

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """Undo the block's writes if it raises."""
        rows = dict(self._rows)
        self.select("SAVEPOINT attempt")
        index = self._index
        try:
            yield
        except BaseException:
            self._rows, self._unindexed = rows, {}
            if index is self._index:
                index.db.execute("ROLLBACK TO attempt")
            else:
                self._start_over()
            raise
        finally:
            if index is self._index:
                index.db.execute("RELEASE attempt")

    def commit(self, actor: Mapping[str, str], command: str) -> bool:
        """Make the draft durable. False if it holds no change, and nothing was written."""
        if not self._is_open:
            raise RuntimeError("a draft commits once, inside its block")
        self.close()
        rows = [row for at, row in self._rows.items() if row.fingerprint != self._committed[at]]
        if not rows:
            return False
        progress.tell("Saving")
        entry = seal(self._head, rows, self.now, actor, command)
        versions = [
            (row.ledger, row.key, row.commit, position)
            for row, (_, position, _) in zip(rows, entry.lines, strict=True)
        ]
        self._with_index(self._flush)
        self._with_index(lambda _: self._index.record([entry], versions))
        self._append(self._head, entry, self._contents)
        # The commit stands now. An index that can't take it is behind, and catches up later.
        with suppress(sqlite3.DatabaseError):
            self._index.db.commit()
        return True

    def close(self) -> None:
        self._is_open = False

    def _flush(self, db: sqlite3.Connection) -> None:
        if self._unindexed:
            self._index.projection.apply(db, self._unindexed.values())
            self._unindexed = {}

    def _start_over(self) -> None:
        super()._start_over()
        self._index.db.execute("BEGIN")
        self._unindexed = dict(self._rows)
        self._flush(self._index.db)


def _tuples(cursor: sqlite3.Cursor) -> list[Any]:
    return cursor.fetchall()


def _bodies(cursor: sqlite3.Cursor) -> list[Fields]:
    return [unpack(body) for (body,) in cursor.fetchall()]
