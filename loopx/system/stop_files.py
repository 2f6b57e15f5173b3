"""A file for each run that this workspace has going, by which it is stopped without the store.

The file names its directory's inode. So in a copy of the workspace it counts for nothing, and a
restored backup has none: neither can signal the original's processes.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model.codec import decode, encode
from loopx.kernel.model.records import Process


class Running(NamedTuple):
    file: Path
    process: Process
    supervisor: Process
    grace_seconds: float

    def ask_to_stop(self, who: str) -> None:
        try:
            with os.fdopen(os.open(self.file, os.O_WRONLY | os.O_APPEND), "w") as stream:
                stream.write(f"{who}\n")
        except FileNotFoundError:
            return

    def stopped_by(self) -> str | None:
        try:
            return next(iter(self.file.read_text().split("\n")[1:-1]), None)
        except OSError:
            return None


def _file(home: Path, run_id: str) -> Path:
    return home / "running" / run_id.encode().hex()


@contextmanager
def kept(
    home: Path, run_id: str, process: Process, supervisor: Process, grace: float
) -> Iterator[Running]:
    """Until the run's processes are gone."""
    (file := _file(home, run_id)).parent.mkdir(exist_ok=True)
    with file.open("w") as stream:
        fields = [_identity(file), encode(process), encode(supervisor), grace]
        print(json.dumps(fields), file=stream)
    try:
        yield Running(file, process, supervisor, grace)
    finally:
        file.unlink(missing_ok=True)


def find(home: Path, run_id: str) -> Running | None:
    file = _file(home, run_id)
    try:
        identity, process, supervisor, grace = json.loads(file.read_text().partition("\n")[0])
        is_own = identity == _identity(file)
    except (OSError, ValueError):
        return None
    if not is_own:
        return None
    return Running(file, decode(Process, process), decode(Process, supervisor), grace)


def _identity(file: Path) -> list[int]:
    """A copy may be made of hard links, but never of linked directories."""
    folder = file.parent.stat()
    return [folder.st_dev, folder.st_ino]
