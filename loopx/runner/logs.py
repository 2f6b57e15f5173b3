"""What runs print: bounded files.

A run has its stream, as its program printed it. If that is made of events, it has a transcript
beside it, for people to read.
"""

import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from loopx.kernel.model import limits
from loopx.kernel.model.records import Run

_CUT = b"\n[... the middle of this log was cut: %d bytes ...]\n"
_CUT_FOUND = re.escape(_CUT).replace(b"%d", rb"(\d{1,18})")
_HEAD, _TAIL = limits.LOG_BYTES // 8, limits.LOG_BYTES * 3 // 8
_LOOK = 0.25


def file_of(home: Path, run_id: str) -> Path:
    return home / "logs" / f"{run_id}.log"


def transcript_file(stream: Path) -> Path:
    return stream.with_suffix(".txt")


def readable(stream: Path) -> Path:
    return file if (file := transcript_file(stream)).exists() else stream


def transcript(home: Path, run: Run) -> str:
    """What the run has said, run and changed so far. Its control characters are as they came.

    Empty if it is on another host, or has been pruned.
    """
    return content(readable(file_of(home, run.run_id))).decode(errors="replace")


def content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""


def follow(file: Path, is_live: Callable[[], bool]) -> Iterator[bytes]:
    """All that is there, and then what is added, until the run has ended."""
    shown, goes_on = 0, True
    while goes_on:
        goes_on = is_live()
        data = content(file)
        cut = re.compile(_CUT_FOUND).match(data, _HEAD)
        lost = int(cut[1]) - len(cut[0]) if cut else 0
        if cut and shown < cut.end() + lost:
            yield data[min(shown, _HEAD) :]
        else:
            yield data[shown - lost :]
        shown = max(shown, len(data) + lost)
        time.sleep(_LOOK if goes_on else 0)


class Log:
    """It keeps how a run began and how it ended."""

    def __init__(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        self._stream = os.fdopen(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)
        self._written = 0

    def write(self, data: bytes) -> None:
        size, self._written = self._stream.tell(), self._written + len(data)
        if size + len(data) > limits.LOG_BYTES:
            self._stream.seek(0)
            whole = self._stream.read() + data
            data = whole[size:_HEAD] + _CUT % (self._written - _HEAD - _TAIL) + whole[-_TAIL:]
            self._stream.truncate(self._stream.seek(min(size, _HEAD)))
        self._stream.write(data)


def prune(home: Path) -> None:
    files = list((home / "logs").glob("*.log"))
    if len(files) > limits.LOGS:
        ages = {file: file.stat().st_mtime for file in files if file.exists()}
        for file in sorted(ages, key=ages.__getitem__)[: -limits.LOGS * 9 // 10]:
            transcript_file(file).unlink(missing_ok=True)
            file.unlink(missing_ok=True)
