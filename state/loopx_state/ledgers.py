"""A journal in a directory: a JSONL file for each ledger, and a file for each blob."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from loopx_state import disk
from loopx_state.journal import COMMITS, Entry, Head, Journal, Streams, checked_blob
from loopx_state.rows import Row, is_sealed, is_written, sha256

_BUFFER = 1 << 23


class Ledgers(Journal):
    def __init__(self, home: Path, name: str = "ledgers") -> None:
        self.directory = home / name
        self._blobs = home / "blobs"

    def place(self, ledger: str) -> str:
        return f"{self.directory}/{ledger}.jsonl"

    def append(self, entry: Entry, blobs: Mapping[str, bytes]) -> None:
        """Make the blobs and rows durable, then the line that commits them."""
        for name, content in blobs.items():
            self.put_blob(name, content)
        added: dict[str, list[bytes]] = {}
        for ledger, _, line in entry.lines:
            added.setdefault(ledger, []).append(line)
        for ledger, lines in added.items():
            self._write(ledger, b"".join(lines), is_new=not entry.commit.ledgers[ledger].start)
        self._write(COMMITS, entry.head.line, is_new=not entry.head.offset)

    def fill(self, entries: Iterable[Entry]) -> None:
        """Write many commits into a new directory, which is whole only once this returns."""
        shutil.rmtree(self.directory, ignore_errors=True)
        unwritten: dict[str, bytearray] = defaultdict(bytearray)

        def add(ledger: str, line: bytes) -> None:
            (buffer := unwritten[ledger]).extend(line)
            if len(buffer) > _BUFFER:
                self._write(ledger, bytes(unwritten.pop(ledger)), is_new=True)

        for entry in entries:
            add(COMMITS, entry.head.line)
            for ledger, _, line in entry.lines:
                add(ledger, line)
        for ledger, data in unwritten.items():
            self._write(ledger, bytes(data), is_new=True)

    def _write(self, ledger: str, data: bytes, is_new: bool) -> None:
        if is_new:
            disk.append_to_new(Path(self.place(ledger)), data, self.directory)
        else:
            disk.append(self.place(ledger), data)

    def put_blob(self, name: str, content: bytes) -> None:
        """One that no commit names is harmless."""
        disk.replace(self._blobs / name, [content], self._blobs.parent)

    def blob(self, name: str) -> bytes:
        file = self._blobs / name
        return checked_blob(file, name, file.read_bytes() if file.is_file() else None)

    def size(self) -> int:
        return sum(self._sizes().values()) if self.directory.exists() else 0

    def ends_at(self, head: Head) -> bool:
        with self._open(COMMITS, head.offset) as stream:
            return stream.readline() == head.line and not is_written(stream.readline())

    def tails(self, head: Head) -> dict[str, bytes]:
        """The bytes past the last commit, by ledger. Any other mismatch of lengths is damage."""
        if not head.line:
            raise self.damage(COMMITS, "it holds no commit")
        sizes, tails = self._sizes(), {}
        for ledger in sorted(sizes.keys() | head.lengths.keys()) if sizes != head.lengths else ():
            size, length = sizes.get(ledger, 0), head.length(ledger)
            if size < length:
                raise self.damage(ledger, f"it has {size} of its {length} committed bytes")
            if size > length:
                tails[ledger] = self._tail(ledger, head)
                self._check_tail(ledger, tails[ledger], head.number + 1)
        return tails

    def _check_tail(self, ledger: str, tail: bytes, number: int) -> None:
        """A crash leaves part of the very next commit, or noise. It never leaves more."""
        if ledger == COMMITS:
            if b"\n" in tail[:-1]:
                raise self.damage(COMMITS, f"commit {number} is unreadable, and is not the last")
            if not tail.endswith((b"\0", b"\n")) and is_sealed(tail[:-1] + b"\n"):
                raise self.damage(COMMITS, f"the end of commit {number} has changed")
            return
        for line in tail.split(b"\n"):
            with suppress(ValueError):
                if (row := Row.parse(ledger, line)).commit != number:
                    raise self.damage(
                        COMMITS,
                        f"it ends at commit {number - 1}, "
                        f"but {ledger}.jsonl goes on with a row of commit {row.commit}",
                    )

    def set_aside(self, head: Head, quarantine: Path) -> None:
        """Move all that follows `head` to `quarantine`. Dying here too loses none of it."""
        sizes = self._sizes()
        # Commits go last. Until then, a repair that was cut short still shows as damage.
        for ledger in sorted(sizes, key=lambda name: (name == COMMITS, name)):
            if sizes[ledger] > head.length(ledger):
                tail = self._tail(ledger, head)
                name = f"{head.number + 1}-{ledger.replace('/', '-')}-{sha256(tail)[:12]}.jsonl"
                disk.replace(quarantine / name, [tail], quarantine.parent)
                disk.truncate(Path(self.place(ledger)), head.length(ledger))

    def _tail(self, ledger: str, head: Head) -> bytes:
        with self._open(ledger, head.length(ledger)) as stream:
            return stream.read()

    @contextmanager
    def _streams(self, head: Head) -> Iterator[Streams]:
        with ExitStack() as stack:
            yield cache(lambda name: stack.enter_context(self._open(name, head.length(name))))

    def _lines_at(self, ledger: str, position: int, number: int, count: int) -> list[bytes]:
        with self._open(ledger, position) as stream:
            return list(islice(stream, count))

    def _sizes(self, prefix: str = "") -> dict[str, int]:
        sizes: dict[str, int] = {}
        for entry in os.scandir(f"{self.directory}/{prefix}"):
            if entry.is_dir():
                sizes |= self._sizes(f"{prefix}{entry.name}/")
            elif entry.name.endswith(".jsonl") and not entry.name.startswith("."):
                sizes[prefix + entry.name.removesuffix(".jsonl")] = entry.stat().st_size
        return sizes

    def _open(self, ledger: str, position: int) -> BinaryIO:
        try:
            stream = open(self.place(ledger), "rb")  # noqa: PTH123, SIM115 (a Path costs more)
        except FileNotFoundError:
            raise self.damage(ledger, "it is missing") from None
        stream.seek(position)
        return stream
