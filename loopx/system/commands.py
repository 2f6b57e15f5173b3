"""Running a command to its end or its timeout, so that no process of it is left."""

import os
import select
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from loopx.system.launchers import Launcher, Process
from loopx.system.locks import Stop, Stopped

_KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
_LOOK = 0.1
_KEPT = 1 << 16


def run(
    launcher: Launcher, command: Sequence[str], directory: Path, seconds: float, stop: Stop
) -> tuple[int | None, bytes]:
    """Its exit code, or None if it ran out of time; and the end of what it printed."""
    (lifeline, ours), (printed, theirs) = os.pipe(), os.pipe()
    keeper = None
    try:
        try:
            keeper = launcher.start(command, directory, (lifeline, theirs, theirs), outer=_KEEPER)
        finally:
            os.close(lifeline)
            os.close(theirs)
        return _follow(keeper, printed, time.monotonic() + seconds, stop)
    finally:
        os.close(ours)
        os.close(printed)
        if keeper:
            keeper.wait()


def _follow(keeper: Process, stream: int, deadline: float, stop: Stop) -> tuple[int | None, bytes]:
    printed = b""
    while time.monotonic() < deadline:
        if stop():
            raise Stopped
        is_readable = select.select([stream], [], [], _LOOK)[0]
        chunk = os.read(stream, _KEPT) if is_readable else b""
        if not chunk and (is_readable or keeper.poll() is not None):
            return keeper.wait(), printed
        printed = (printed + chunk)[-_KEPT:]
    return None, printed
