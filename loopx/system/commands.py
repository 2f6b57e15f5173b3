"""Running a command to its end or its timeout, so that no process of it is left."""

import os
import select
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from loopx.system.locks import Stop, Stopped

_KEEPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
_LOOK = 0.1
_KEPT = 1 << 16


def run(
    command: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    seconds: float,
    stop: Stop,
) -> tuple[int | None, bytes]:
    """Its exit code, or None if it ran out of time; and the end of what it printed."""
    theirs, ours = os.pipe()
    with subprocess.Popen(
        [*_KEEPER, str(theirs), *command],
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=[theirs],
        start_new_session=True,
    ) as keeper:
        os.close(theirs)
        try:
            return _follow(keeper, time.monotonic() + seconds, stop)
        finally:
            os.close(ours)


def _follow(
    keeper: "subprocess.Popen[bytes]", deadline: float, stop: Stop
) -> tuple[int | None, bytes]:
    assert keeper.stdout
    stream, printed = keeper.stdout.fileno(), b""
    while time.monotonic() < deadline:
        if stop():
            raise Stopped
        is_readable = select.select([stream], [], [], _LOOK)[0]
        chunk = os.read(stream, _KEPT) if is_readable else b""
        if not chunk and (is_readable or keeper.poll() is not None):
            return keeper.wait(), printed
        printed = (printed + chunk)[-_KEPT:]
    return None, printed
