"""What every store offers, wherever its journal is. Queries go to an index in its `home`."""

import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path

from loopx_state import checking, progress
from loopx_state.cache import Cache
from loopx_state.checking import Faulty, Verified
from loopx_state.errors import Unavailable
from loopx_state.index import Index, Tap
from loopx_state.journal import EMPTY, Entry, Head, Journal, Replayable, seal
from loopx_state.schema import Schema
from loopx_state.session import Draft, Snapshot, Source

Clock = Callable[[], datetime]

CurrentIndex = tuple[Index, Head]
"""An index in a transaction, and the commit that it has."""

LOCK_TIMEOUT = 60.0
_RECENT_COMMITS, _RECENT_BYTES = 500, 4 << 20


class Store(ABC):
    """Use one instance for each thread, and one snapshot or draft of it at a time."""

    name: str
    """Where the journal is, fit to be printed."""

    def __init__(
        self, home: Path, schema: Schema, journal: Journal, cache: Cache, clock: Clock | None
    ) -> None:
        self.home, self._schema, self._journal = home, schema, journal
        self._cache, self._clock = cache, clock

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def version(self) -> int:
        """A value that changes with every commit, and costs next to nothing to ask for."""

    def create(self, actor: Mapping[str, str], command: str) -> bool:
        """Write the first commit, unless there is a store already."""
        with self._reachable(), self._founding():
            if self.exists():
                return False
            self._fill(iter([seal(EMPTY, (), self._now(), actor, command)]), iter(()))
            return True

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self._reachable(), self._using(self._index_for_reading) as current:
            yield Snapshot(self._source(*current))

    @contextmanager
    def read_past(self, time: datetime) -> Iterator[Snapshot]:
        """The store as it was then. Before its first commit, it is empty."""
        from loopx_state import past

        with self._reachable():
            with self._using(self._index_for_reading) as (present, _):
                index = past.index_at(self._schema, self._journal, present, time)
            with closing(index.db):
                yield Snapshot(self._source(index, index.head())._replace(now=time, is_past=True))

    @contextmanager
    def write(self) -> Iterator[Draft]:
        with (
            self._reachable(),
            self._locked(),
            self._using(self._index_for_writing) as current,
            closing(Draft(self._source(*current), self._append)) as draft,
        ):
            yield draft

    def verify(self) -> Verified:
        """Check every hash and checksum, without the index. Raises `Faulty`."""
        with self._reachable():
            found = checking.check(self._journal, self._uncommitted_bytes)
            return found._replace(quarantined=self._quarantined())

    def check_up(self) -> tuple[int, int]:
        """Check the newest commits, and that a writer would get its turn.

        Returns how many were checked, and how many there are.
        """
        from loopx_state import past

        with self._reachable():
            with self._using(self._index_for_reading) as (index, head):
                first = max(head.number - _RECENT_COMMITS, 1)
                start = past.head_at(self._journal, index, first, _RECENT_BYTES)
            start = EMPTY if start.number == 1 else start
            checking.check(self._journal, self._uncommitted_bytes, start)
            with suppress(PermissionError), self._locked():
                pass
            return head.number - start.number, head.number

    def repair(self, actor: Mapping[str, str], command: str) -> Faulty | None:
        """Go back to the last good commit, and add one that says so. Returns what was wrong."""
        with self._reachable(), self._locked():
            try:
                checking.check(self._journal, self._uncommitted_bytes)
            except Faulty as fault:
                if not fault.last_good.line:
                    raise
                self._set_aside(fault)
                self._journal.append(seal(fault.last_good, (), self._now(), actor, command), {})
                return fault
        return None

    def export(self, file: Path) -> Verified:
        """Write a backup of whole commits. It takes no lock, so writers go on."""
        from loopx_state import backups

        with self._reachable():
            file = Path(os.path.realpath(file))
            if file.is_relative_to(os.path.realpath(self.home / "ledgers")):
                raise backups.NoBackup("it would be taken for a ledger")
            return backups.write(self._journal, file, self._uncommitted_bytes)

    def restore(self, backup: Replayable) -> Verified | None:
        """Take a backup's whole history, or nothing. None if the store has one of its own."""
        with self._reachable(), self._founding():
            if self.exists() and self._has_history():
                return None
            reading = checking.Reading(backup)
            with self._indexing() as tap:
                self._fill(tap(reading.entries()), reading.blobs())
            return reading.verified()

    def close(self) -> None:
        self._cache.close()

    @abstractmethod
    def _locked(self) -> AbstractContextManager[None]:
        """Be the only writer."""

    @abstractmethod
    def _founding(self) -> AbstractContextManager[None]:
        """Be the only writer of a store that may not exist yet."""

    @abstractmethod
    def _fill(self, entries: Iterator[Entry], blobs: Iterator[tuple[str, bytes]]) -> None:
        """Replace the journal, all or nothing. The blobs are read after the entries."""

    @abstractmethod
    def _index_for_reading(self) -> CurrentIndex: ...

    @abstractmethod
    def _index_for_writing(self) -> CurrentIndex: ...

    @abstractmethod
    def _set_aside(self, fault: Faulty) -> None: ...

    @abstractmethod
    def _quarantined(self) -> list[str]: ...

    @abstractmethod
    def _time(self) -> datetime: ...

    def _indexing(self) -> AbstractContextManager[Tap]:
        """Where it can, it builds the index from what fills the journal, and saves a replay."""
        return nullcontext(iter)

    def _append(self, after: Head, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        self._journal.append(entry, blobs)

    def _uncommitted_bytes(self, head: Head) -> int | None:
        """How much follows the last commit. None if `head` is no longer that."""
        return 0

    def _has_history(self) -> bool:
        """Rows count even if their commits are lost, since nothing else may hold them."""
        head = EMPTY
        for commit, head, _ in self._journal.replay(EMPTY):  # noqa: B007
            if commit.ledgers:
                return True
        return self._uncommitted_bytes(head) != 0

    def _source(self, index: Index, head: Head) -> Source:
        return Source(self._journal, index, head, self._now(), self._cache.replace)

    def _now(self) -> datetime:
        now = self._clock() if self._clock else self._time()
        return now.replace(microsecond=now.microsecond // 1000 * 1000)  # as precise as a stamp

    @contextmanager
    def _using(self, begin: Callable[[], CurrentIndex]) -> Iterator[CurrentIndex]:
        try:
            yield begin()
        finally:
            self._cache.end_transaction()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            raise Unavailable(f"the store in {self.home} can't be used: {error}") from error
        finally:
            progress.tell(progress.OVER)
