"""Reading what a child prints."""

import os
import time
from contextlib import suppress
from pathlib import Path

from loopx.runner import logs
from loopx.runner.adapters.transcript import Transcript
from loopx.system.children import Child
from loopx.system.secrets import Redactor
from loopx.system.signals import Signals

_CHUNK = 1 << 16


class Files:
    """A run's logs. A run that starts its program again goes on in the same ones."""

    def __init__(self, stream: Path, has_entries: bool) -> None:
        # This one first: whoever finds the stream alone takes it for all that there is.
        self.readable = logs.Log(logs.transcript_file(stream)) if has_entries else None
        self.stream = logs.Log(stream)


class Output:
    """Both of a child's streams, on their way to the logs. The adapter reads stdout too."""

    def __init__(
        self,
        child: Child,
        files: Files,
        transcript: Transcript,
        secrets: list[str],
        signals: Signals,
    ) -> None:
        self._stdout, self._files, self._transcript = child.stdout, files, transcript
        self._signals, self._clean = signals, Redactor(secrets).clean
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
        shown = printed = self._streams[stream].feed(chunk)
        if stream == self._stdout:
            entries = self._transcript.feed(chunk)
            shown = "".join(entry.written(self._clean) for entry in entries).encode()
        with suppress(OSError):  # a full disk loses the log, and not the run
            self._files.stream.write(printed)
            if self._files.readable:
                self._files.readable.write(shown)
        if not chunk:
            del self._streams[stream]
