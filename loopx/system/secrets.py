"""Removing the values of secrets from what is kept or shown."""

import json
import os
import re
from collections.abc import Iterable

from loopx.kernel.model.secrets import REMOVED

_SHORTEST_SECRET = 4
"""Removing every `1` because `CI=1` is required would leave nothing to read."""
_REMOVED = REMOVED.encode()


class Redactor:
    """Removes secrets from one stream, even where a read splits one in two."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {
            os.fsencode(spelling)
            for secret in secrets
            if len(secret) >= _SHORTEST_SECRET
            for spelling in (
                secret,
                json.dumps(secret)[1:-1],
                json.dumps(secret, ensure_ascii=False)[1:-1],
            )
        }
        self._secrets = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile(b"|".join(map(re.escape, self._secrets)) or b"(?!)")
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """What is safe to write so far. An empty chunk ends the stream."""
        data = self._held + chunk
        cut = self._open_end(data) if chunk else len(data)
        self._held = data[cut:]
        return self._pattern.sub(_REMOVED, data[:cut])

    def _open_end(self, data: bytes) -> int:
        """Where a secret may have begun that the data doesn't finish."""
        longest = len(self._secrets[0]) if self._secrets else 0
        for start in range(max(len(data) - longest + 1, 0), len(data)):
            if any(s.startswith(data[start:]) and s != data[start:] for s in self._secrets):
                spans = (found.span() for found in self._pattern.finditer(data))
                return next((first for first, end in spans if first < start < end), start)
        return len(data)

    def clean(self, text: str) -> str:
        return self._pattern.sub(_REMOVED, text.encode(errors="replace")).decode(errors="replace")
