"""A store's connection to its index, which may be replaced or deleted at any time."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loopx_state import disk
from loopx_state.index import Index, Tap
from loopx_state.journal import EMPTY, Head, Journal, read
from loopx_state.schema import Schema

UNUSABLE = (sqlite3.DatabaseError, FileNotFoundError, NotADirectoryError)
"""What an index raises if it is missing, corrupt, or of another schema."""


class Cache:
    def __init__(
        self, schema: Schema, journal: Journal, file: Path, busy_timeout: float = 5
    ) -> None:
        self._schema, self._journal, self.file = schema, journal, file
        self._busy_timeout = busy_timeout
        self._index: Index | None = None
        self._inode: int | None = None
        self._is_passing = False

    def connect(self) -> Index:
        inode = self.file.stat().st_ino
        if not self._index or inode != self._inode:
            self.close()
            self._index = Index.open(self._schema, self.file, self._busy_timeout)
            self._inode = inode
        return self._index

    def connect_on_full_disk(self) -> Index:
        """For one transaction, whose changes stay in memory."""
        try:
            index = self.connect()
        except sqlite3.OperationalError:
            index = self._index = Index.open(self._schema, self.file, self._busy_timeout, True)
        self._is_passing = True
        index.db.execute("PRAGMA cache_spill = OFF")
        index.db.execute("PRAGMA temp_store = MEMORY")
        return index

    def inode(self) -> int | None:
        """Changes when the file is replaced."""
        with suppress(OSError):
            return self.file.stat().st_ino
        return None

    def rebuild(self) -> Index:
        """One at a time."""
        with self.building() as tap:
            read(tap(self._journal.replay(EMPTY)))
        return self.connect()

    @contextmanager
    def building(self) -> Iterator[Tap]:
        """Build beside the file and swap, so that half an index is never seen."""
        self.close()
        self.file.parent.mkdir(exist_ok=True)
        scratch = self.file.with_name("building.sqlite")
        _remove(scratch)
        try:
            with Index.building(self._schema, self._journal, scratch) as tap:
                yield tap
            disk.sync(scratch)
            _remove(self.file)
            scratch.rename(self.file)
        finally:
            _remove(scratch)  # half of one would keep the last of a full disk

    def in_memory(self, last: int | None = None) -> Index:
        """An index that no other process shares, up to the commit `last`."""
        self.close()
        self._index = Index.private(
            self._schema, self._journal, lambda commit: last is None or commit.number <= last
        )
        return self._index

    def replace(self, head: Head) -> Index:
        """Drop an index that failed in use, and serve the same commit from memory."""
        with suppress(OSError):
            self.discard()
        return self.in_memory(head.number)

    def discard(self) -> None:
        self.close()
        _remove(self.file)

    def end_transaction(self) -> None:
        if self._index:
            self._index.db.rollback()
        if self._is_passing:
            self.close()

    def close(self) -> None:
        if self._index:
            self._index.db.close()
        self._index = self._inode = None
        self._is_passing = False


def _remove(file: Path) -> None:
    for suffix in ("", "-wal", "-shm", "-journal"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)
