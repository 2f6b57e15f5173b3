"""What a program's output says about its run."""

import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

from loopx.kernel.model import limits

_LONGEST_EVENT = 8 * limits.MB
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


class Transcript:
    """Of a program whose output is only log, so that its exit code says it all."""

    answer = ""
    error = ""
    cost_usd: float | None = None
    tokens: int | None = None
    rate_limited = False
    """The provider turned a request down. It matters only if the run then failed."""
    resets_at: datetime | None = None

    def feed(self, chunk: bytes) -> None:
        """An empty chunk ends the stream."""


class EventTranscript(Transcript):
    """Reads events, one JSON object a line. Any other line is only log."""

    error = "it ended without a result"

    def __init__(self) -> None:
        self._line = bytearray()

    def feed(self, chunk: bytes) -> None:
        *whole, rest = (chunk or b"\n").split(b"\n")
        for end in whole:
            line, self._line = self._line + end, bytearray()
            with suppress(*_MALFORMED):
                self._read(json.loads(line))
        if len(self._line) < _LONGEST_EVENT:
            self._line += rest

    def _read(self, event: Any) -> None:
        raise NotImplementedError

    def _count(self, counts: Iterable[object]) -> None:
        known = [n for count in counts if (n := amount(count, limits.TOKENS_SPENT)) is not None]
        self.tokens = min(int(sum(known)), limits.TOKENS_SPENT) if known else self.tokens


def amount(value: object, most: int) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value <= most else None
