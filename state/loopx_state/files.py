"""A store in a directory: the lock, and keeping the index level with the ledgers."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from loopx_state import disk
from loopx_state.cache import UNUSABLE, Cache
from loopx_state.checking import Faulty
from loopx_state.errors import Damaged, Locked
from loopx_state.index import Index, Tap
from loopx_state.journal import COMMITS, Entry, Head
from loopx_state.ledgers import Ledgers
from loopx_state.lock import Lock
from loopx_state.schema import Schema
from loopx_state.store import LOCK_TIMEOUT, Clock, CurrentIndex, Store


class FileStore(Store):
    _journal: Ledgers

    def __init__(
        self,
        home: Path,
        schema: Schema,
        clock: Clock | None = None,
        lock_timeout: float = LOCK_TIMEOUT,
    ) -> None:
        home = home.absolute()
        ledgers = Ledgers(home)
        cache = Cache(schema, ledgers, home / "cache" / "index.sqlite")
        super().__init__(home, schema, ledgers, cache, clock)
        self.name = str(home)
        self._lock = Lock(home / "lock", lock_timeout)
        self._quarantine = home / "quarantine"
        self._is_torn = False
        """Whether a dead writer's bytes followed the last commit, at the last look."""

    def exists(self) -> bool:
        """An index without ledgers counts, so that lost ledgers are damage and not a new start."""
        with self._reachable():
            return self._journal.directory.exists() or self._cache.file.exists()

    def version(self) -> int:
        with self._reachable():
            return os.stat(self._journal.place(COMMITS)).st_size  # noqa: PTH116

    def _locked(self) -> AbstractContextManager[None]:
        return self._lock.held()

    def _founding(self) -> AbstractContextManager[None]:
        self.home.mkdir(parents=True, exist_ok=True)
        return self._lock.held()

    def _fill(self, entries: Iterator[Entry], blobs: Iterator[tuple[str, bytes]]) -> None:
        new, old = Ledgers(self.home, "ledgers.new"), self.home / "ledgers.old"
        try:
            new.fill(entries)
            for name, content in blobs:
                new.put_blob(name, content)
            if self._journal.directory.exists():
                self._cache.discard()
                shutil.rmtree(old, ignore_errors=True)
                self._journal.directory.rename(old)
            disk.rename(new.directory, self._journal.directory)
            disk.sync(self.home.parent)
        finally:
            shutil.rmtree(new.directory, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)

    def _indexing(self) -> AbstractContextManager[Tap]:
        return self._cache.building()

    def _index_for_reading(self) -> CurrentIndex:
        """The lock's holder is usually about to level the index, so look again while waiting."""
        level = self._current()

        def is_level() -> bool:
            nonlocal level
            level = self._current()
            return level is not None

        if level:
            return level
        try:
            with self._lock.held(unless=is_level):
                return level or self._caught_up()
        except OSError:  # a read-only directory
            return self._private_copy()

    def _index_for_writing(self) -> CurrentIndex:
        return self._current() or self._caught_up()

    def _current(self) -> CurrentIndex | None:
        """Begin a transaction on the index, if it has the last commit."""
        try:
            index = self._cache.connect()
            index.db.execute("BEGIN")
            head = index.head()
        except UNUSABLE:
            self._cache.close()
            return None
        if self._journal.ends_at(head) and self._uncommitted_bytes(head) is not None:
            return index, head
        self._cache.end_transaction()
        return None

    def _caught_up(self) -> CurrentIndex:
        """Bring the index level with the ledgers, and begin a transaction. Needs the lock."""
        self._cache.close()
        with suppress(FileNotFoundError):
            # A writer may have died before its fsync. What readers are shown must not be lost.
            disk.sync(self._journal.place(COMMITS))
        with suppress(*UNUSABLE):
            try:
                index = self._cache.connect()
                if self._journal.contains(index.head()):
                    return self._begun(index)
            except sqlite3.OperationalError:
                if level := self._unsaved():
                    return level
        try:
            return self._begun(self._cache.rebuild())
        except (OSError, sqlite3.OperationalError):  # cache/ is read-only, full or being deleted
            return self._private_copy()

    def _unsaved(self) -> CurrentIndex | None:
        """The index can't be written, but it saves replaying all that it has."""
        self._cache.close()
        index = self._cache.connect_on_full_disk()
        index.db.execute("BEGIN")
        if not self._journal.contains(index.head()):
            return None
        index.catch_up(self._journal)
        self._uncommitted_bytes(head := index.head())
        return index, head

    def _private_copy(self) -> CurrentIndex:
        return self._begun(self._cache.in_memory())

    def _begun(self, index: Index) -> CurrentIndex:
        while True:
            with index.db:
                index.db.execute("BEGIN")
                index.catch_up(self._journal)
            index.db.execute("BEGIN")
            if self._uncommitted_bytes(head := index.head()) is not None:
                return index, head
            index.db.rollback()

    def _uncommitted_bytes(self, head: Head) -> int | None:
        """Without the lock, what looks like damage may be the commits of a live writer."""
        try:
            tails = self._journal.tails(head)
        except Damaged:
            if not head.line or self._journal.ends_at(head):
                raise
            return None
        self._is_torn = bool(tails)
        return sum(map(len, tails.values()))

    def _append(self, after: Head, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        if not self._journal.ends_at(after):
            raise Locked(f"another process committed meanwhile: was {self.home / 'lock'} deleted?")
        if self._is_torn:
            self._journal.set_aside(after, self._quarantine)
        self._journal.append(entry, blobs)

    def _set_aside(self, fault: Faulty) -> None:
        self._cache.discard()
        if fault.blob and (blob := Path(fault.place)).is_file():
            disk.replace(self._quarantine / f"blob-{fault.blob}", [blob.read_bytes()], self.home)
        self._journal.set_aside(fault.last_good, self._quarantine)

    def _quarantined(self) -> list[str]:
        return sorted(file.name for file in self._quarantine.glob("[!.]*"))

    def _time(self) -> datetime:
        return datetime.now(UTC)
