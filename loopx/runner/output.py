"""Reading what a child prints."""

import os
import time
from contextlib import suppress

from loopx.runner.adapters.transcript import Transcript
from loopx.runner.logs import Log
from loopx.system.children import Child
from loopx.system.secrets import Redactor
from loopx.system.signals import Signals

_CHUNK = 1 << 16


class Output:
    """Both of a child's streams, on their way to the log. The adapter reads stdout too."""

    def __init__(
        self, child: Child, log: Log, transcript: Transcript, secrets: list[str], signals: Signals
    ) -> None:
        self._stdout, self._log, self._transcript, self._signals = (
            child.stdout,
            log,
            transcript,
            signals,
        )
        self._streams = {fd: Redactor(secrets) for fd in (child.stdout, child.stderr)}

    def read(self, seconds: float) -> bool:
        """Wait at most that long for output, and say whether there was any."""
        chunks = {fd: os.read(fd, _CHUNK) for fd in self._signals.wait(seconds, self._streams)}
        for stream, chunk in chunks.items():
            self._take(stream, chunk)
        return any(chunks.values())

    def drain(self) -> None:
        """A process that left the group may hold a stream open, so its end isn't waited for."""
        deadline = time.monotonic() + 1
        while self.read(0) and time.monotonic() < deadline:
            pass
        for stream in list(self._streams):
            self._take(stream, b"")

    def _take(self, stream: int, chunk: bytes) -> None:
        if stream == self._stdout:
            self._transcript.feed(chunk)
        with suppress(OSError):  # a full disk loses the log, and not the run
            self._log.write(self._streams[stream].feed(chunk))
        if not chunk:
            del self._streams[stream]
