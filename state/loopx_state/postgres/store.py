"""The server has the journal, the lock and the clock. Each host keeps an index level with it."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from loopx_state.address import Address
from loopx_state.cache import UNUSABLE, Cache
from loopx_state.checking import Faulty
from loopx_state.errors import Locked, StoreError, TooNew
from loopx_state.index import Index
from loopx_state.journal import Entry, Head
from loopx_state.lock import Lock
from loopx_state.postgres import migrations
from loopx_state.postgres.connection import Connection, Lost, NoTables
from loopx_state.postgres.tables import Tables
from loopx_state.schema import Schema
from loopx_state.session import Draft
from loopx_state.store import LOCK_TIMEOUT, Clock, CurrentIndex, Store

PATIENCE = 15.0
"""The seconds for which a client that has stopped can keep the others waiting."""

_CHECKPOINT_EVERY = 100
_TIP = """
    SELECT steps, last, (SELECT line FROM loopx_lines WHERE number = last AND ledger = '' LIMIT 1),
        extract(epoch FROM clock_timestamp())::float8
    FROM (SELECT count(*) AS steps FROM loopx_migrations) AS migrations,
        (SELECT coalesce(max(number), 0) AS last FROM loopx_lines) AS lines
"""


class Tip(NamedTuple):
    """The server's last commit, and its time when it was asked."""

    steps: int
    number: int
    line: bytes | None
    time: float
    asked: float
    """By this host's monotonic clock."""


class PostgresStore(Store):
    _journal: Tables

    def __init__(
        self,
        address: Address,
        home: Path,
        schema: Schema,
        clock: Clock | None = None,
        lock_timeout: float = LOCK_TIMEOUT,
        patience: float = PATIENCE,
    ) -> None:
        self.name, self._patience, home = address.public, patience, home.absolute()
        self._connection = Connection(address, lock_timeout, patience)
        tables, file = Tables(self._connection, self.name), f"{zlib.crc32(self.name.encode()):08x}"
        cache = Cache(schema, tables, home / "cache" / f"index-{file}.sqlite", busy_timeout=0)
        super().__init__(home, schema, tables, cache, clock)
        self._lock_timeout = lock_timeout
        self._tip = Tip(0, 0, None, 0, 0)
        self._levelled = float("-inf")

    def exists(self) -> bool:
        return self.version() > 0

    def version(self) -> int:
        try:
            return self._ask_tip().number
        except NoTables:
            return 0

    @contextmanager
    def write(self) -> Iterator[Draft]:
        if time.monotonic() - self._levelled > 1:
            with self.read():  # so that the others needn't wait while this host catches up
                pass
        with super().write() as draft:
            yield draft

    def close(self) -> None:
        super().close()
        self._connection.close()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with self._connection.locked(then=_TIP) as rows:
            self._note_tip(rows)
            yield

    @contextmanager
    def _founding(self) -> Iterator[None]:
        with self._connection.locked(first=migrations.PREPARE):
            migrations.apply(self._connection)
            yield

    def _fill(self, entries: Iterator[Entry], blobs: Iterator[tuple[str, bytes]]) -> None:
        self._journal.fill(entries, blobs)

    def _append(self, after: Head, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        """Only the answer may have been lost. Whoever gets the lock next can tell."""
        try:
            self._journal.append(entry, blobs)
        except Lost as lost:
            try:
                with self._locked():
                    if self._journal.contains(entry.head):
                        return
            except StoreError:
                hint = "repeat the command; if it names no run, look first: loopx log"
                raise Lost(f"{lost}. The commit may or may not have been made", hint) from None
            raise Lost(f"{lost}. Nothing was written") from None

    def _index_for_reading(self) -> CurrentIndex:
        if self._ask_tip().steps < len(migrations.STEPS):
            with self._founding():
                self._connection.ask("COMMIT")
        return self._current_index("BEGIN", self._lock_timeout)

    def _index_for_writing(self) -> CurrentIndex:
        timeout = self._patience / 3  # all hosts wait meanwhile
        if not self._tip.number % _CHECKPOINT_EVERY:
            # SQLite's own checkpoint follows a commit, when the next writer is under way already.
            # Under steady load it would never catch up, and the log would grow without end.
            index, _ = self._current_index("BEGIN", timeout)
            with suppress(*UNUSABLE):
                index.db.rollback()
                index.db.execute("PRAGMA wal_checkpoint")
        return self._current_index("BEGIN IMMEDIATE", timeout)

    def _current_index(self, begin: str, timeout: float) -> CurrentIndex:
        """`timeout` is for another process that is rebuilding the index."""
        seen = self._cache.inode()
        level = self._shared(begin)
        if not level:
            with suppress(OSError, sqlite3.OperationalError, Locked):
                self._cache.file.parent.mkdir(parents=True, exist_ok=True)
                with Lock(self._cache.file.with_name("lock"), timeout).held():
                    if self._cache.inode() == seen:  # or another process has just done it
                        self._cache.rebuild()
                level = self._shared(begin)
        self._levelled = time.monotonic()
        return level or _begun(self._cache.in_memory(), begin)

    def _shared(self, begin: str) -> CurrentIndex | None:
        """This host's index. None if it is unusable, or a process that has stopped holds it."""
        deadline, line = time.monotonic() + self._patience / 3, self._tip.line
        while True:
            try:
                index, head = _begun(self._cache.connect(), begin)
                if head.line == line:
                    return index, head
                if not self._journal.contains(head):
                    break
                if head.number > self._tip.number:
                    return index, head
                index.db.rollback()
                with index.db:
                    index.db.execute("BEGIN IMMEDIATE")
                    index.catch_up(self._journal)
                    line = index.head().line
            except UNUSABLE as error:
                is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    break
                self._cache.end_transaction()
                time.sleep(0.0002)
        self._cache.close()
        return None

    def _ask_tip(self) -> Tip:
        return self._note_tip(self._connection.ask(_TIP))

    def _note_tip(self, rows: list[Any]) -> Tip:
        self._tip = Tip._make([*rows[0], time.monotonic()])
        if self._tip.steps > len(migrations.STEPS):
            raise TooNew(f"a newer loopx has migrated the tables in {self.name}")
        return self._tip

    def _time(self) -> datetime:
        tip = self._tip if self._tip.asked else self._ask_tip()
        since = timedelta(seconds=time.monotonic() - tip.asked)
        return datetime.fromtimestamp(tip.time, UTC) + since

    def _set_aside(self, fault: Faulty) -> None:
        self._journal.set_aside(fault.last_good)

    def _quarantined(self) -> list[str]:
        return self._journal.quarantined()


def _begun(index: Index, begin: str) -> CurrentIndex:
    index.db.execute(begin)
    return index, index.head()
