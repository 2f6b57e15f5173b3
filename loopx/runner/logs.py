"""What runs print: bounded files."""

import os
from pathlib import Path

from loopx.kernel.model import limits

_CUT = b"\n[... the middle of this log was cut ...]\n"
_HEAD, _TAIL = limits.LOG_BYTES // 8, limits.LOG_BYTES * 3 // 8


def file_of(home: Path, run_id: str) -> Path:
    return home / "logs" / f"{run_id}.log"


class Log:
    """It keeps how a run began and how it ended."""

    def __init__(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        self._stream = os.fdopen(os.open(file, os.O_RDWR | os.O_CREAT, 0o600), "r+b", buffering=0)

    def write(self, data: bytes) -> None:
        size = self._stream.tell()
        if size + len(data) > limits.LOG_BYTES:
            self._stream.seek(max(size - _TAIL, _HEAD))
            data = _CUT + (self._stream.read() + data)[-_TAIL:]
            self._stream.truncate(self._stream.seek(min(size, _HEAD)))
        self._stream.write(data)


def prune(home: Path) -> None:
    files = list((home / "logs").glob("*.log"))
    if len(files) > limits.LOGS:
        ages = {file: file.stat().st_mtime for file in files if file.exists()}
        for file in sorted(ages, key=ages.__getitem__)[: -limits.LOGS * 9 // 10]:
            file.unlink(missing_ok=True)


def end_of(home: Path, run_id: str) -> str:
    """Empty if it is on another host, or has been pruned."""
    try:
        return file_of(home, run_id).read_bytes()[-limits.TAIL_BYTES :].decode(errors="replace")
    except OSError:
        return ""
