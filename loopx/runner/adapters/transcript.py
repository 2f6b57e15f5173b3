"""What a program's output says about its run."""

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loopx.kernel.model import limits
from loopx.kernel.model.records import Refusal
from loopx.runner.adapters.entries import Entry, Kind
from loopx.runner.adapters.sessions import Session

MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)

_LONGEST_EVENT = 8 * limits.MB
_SESSION_NAME = r"(?a)\w[\w.:=+@-]{0,199}"
"""It comes from the run, and goes into the command line of the next."""
_MILLISECONDS = 10**11
"""No reset time is this many seconds after 1970."""


class Transcript:
    """Of a program whose output is only log, so that its exit code says it all."""

    has_entries = False
    has_acted = False
    answer = ""
    error = ""
    cost_usd: float | None = None
    tokens: int | None = None
    resets_at: datetime | None = None
    session: str | None = None

    def __init__(self) -> None:
        self.denied: list[str] = []
        """What it asked to do, and wasn't allowed."""

    def feed(self, chunk: bytes) -> list[Entry]:
        """An empty chunk ends the stream."""
        return []

    def refusal(self, exit_code: int) -> Refusal | None:
        """Of a run that has failed."""
        return Refusal.RATE_LIMIT if exit_code == os.EX_TEMPFAIL else None


class EventTranscript(Transcript):
    """Reads events, one JSON object a line. Any other line is shown as it is."""

    has_entries = True
    error = "it ended without a result"
    _refusal: Refusal | None = None

    def __init__(self, directory: Path, resumed: Session | None = None) -> None:
        super().__init__()
        self._directory, self._resumed = directory, resumed
        self._line = bytearray()
        self._entries: list[Entry] = []

    def feed(self, chunk: bytes) -> list[Entry]:
        *whole, rest = (chunk or b"\n").split(b"\n")
        for end in whole:
            line, self._line = self._line + end, bytearray()
            self._take(line)
        if len(self._line) < _LONGEST_EVENT:
            self._line += rest
        if not chunk:
            self._end()
        entries, self._entries = self._entries, []
        return entries

    def refusal(self, exit_code: int) -> Refusal | None:
        return self._refusal

    def _take(self, line: bytearray) -> None:
        if line.startswith(b"{"):
            with suppress(*MALFORMED):
                self._read(json.loads(line))
        elif line:
            self._entries.append(Entry(Kind.SAID, line.decode(errors="replace")))

    def _read(self, event: Any) -> None:
        raise NotImplementedError

    def _end(self) -> None:
        pass

    def _add(self, kind: Kind, text: object) -> None:
        self.has_acted |= kind is not Kind.TROUBLE
        self._entries.append(Entry(kind, str(text or "")))

    def _changed(self, path: object, how: str = "changed") -> None:
        self._add(Kind.DID, f"{how} {self._relative(path)}")

    def _relative(self, path: object) -> str:
        return str(path).removeprefix(f"{self._directory}/")

    def _fail(self, error: str, refusal: Refusal | None = None) -> None:
        if error != self.error:
            self._add(Kind.TROUBLE, error)
        self.error, self._refusal = error, refusal

    def _join(self, name: str) -> Session:
        """Note which session this is. Returns it, with what it had spent before this run."""
        self.session = name if re.fullmatch(_SESSION_NAME, name) else None
        return self._resumed if self._resumed and self._resumed.name == name else Session(name)


def amount(value: object, most: int) -> float:
    return value if isinstance(value, int | float) and 0 <= value <= most else 0


def token_count(counts: Iterable[object]) -> int:
    return min(int(sum(amount(n, limits.TOKENS_SPENT) for n in counts)), limits.TOKENS_SPENT)


def reset_time(stamp: float) -> datetime:
    seconds = stamp / 1000 if stamp > _MILLISECONDS else stamp
    return datetime.fromtimestamp(min(max(seconds, 0), _MILLISECONDS), UTC)
