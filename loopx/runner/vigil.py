"""Of the heartbeats that would wait out a night on this host, one does. So cron piles up none."""

import fcntl
from pathlib import Path
from typing import IO

from loopx.kernel.model.repository_names import plain_name


class Vigil:
    def __init__(self, home: Path, agent: str | None) -> None:
        self._path = home / "locks" / (f"vigil-{plain_name(agent)}" if agent else "vigil")
        self._file: IO[bytes] | None = None

    def is_ours(self) -> bool:
        if self._file is None:
            self._path.parent.mkdir(exist_ok=True)
            self._file = self._path.open("ab")
        try:  # unlike flock's, this lock doesn't pass to the supervisors that are forked
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def end(self) -> None:
        if self._file:
            self._file.close()
