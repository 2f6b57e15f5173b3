"""Reading a file in a place that a confined run can write to."""

import os
from pathlib import Path


def end_of(file: Path, most: int) -> bytes:
    """Nothing if it is missing, or is a link or a pipe that the run has put in its place."""
    try:
        with open(file, "rb", opener=_open) as stream:
            stream.seek(max(stream.seek(0, os.SEEK_END) - most, 0))
            return stream.read(most)
    except OSError:
        return b""


def _open(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
