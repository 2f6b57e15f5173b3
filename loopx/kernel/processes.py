"""Proof that a process is alive or gone. Unknown is neither."""

import os
import zlib
from enum import Enum, auto
from functools import cache
from pathlib import Path

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Process

_CLOCK_TICK = 0.005  # start times come in hundredths of a second


class Life(Enum):
    ALIVE = auto()
    GONE = auto()
    UNKNOWN = auto()


def identify(pid: int) -> Process:
    try:
        started = _started(limits.number(pid, "the pid", least=1))
    except PermissionError:
        raise BadInput(f"there is no permission to look at process {pid}") from None
    if started is None:
        raise BadInput(f"no process {pid} is running", "pass the agent's own pid, as in --pid $$")
    return Process(host(), pid, started, _boot(), _namespace())


def probe(process: Process) -> Life:
    if process.host != host() or bool(process.boot) != bool(_boot()):
        return Life.UNKNOWN
    if process.boot != _boot():
        return Life.GONE
    if process.namespace != _namespace():
        return Life.UNKNOWN
    try:
        started = _started(process.pid)
    except PermissionError:
        return Life.UNKNOWN
    same = started is not None and abs(started - process.started) < _CLOCK_TICK
    return Life.ALIVE if same else Life.GONE


def _started(pid: int) -> float | None:
    """When the process with this pid started, or None if there is none, or only a zombie."""
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return None
    except PermissionError:
        pass  # it exists, and is another user's

    import psutil  # slow to load, and most calls have no process to look at

    try:
        process = psutil.Process(pid)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        # Linux dates a start from the boot, whose own date moves whenever the clock is set.
        return round(process.create_time() - (psutil.boot_time() if _boot() else 0), 2)
    except psutil.ZombieProcess:
        return None
    except psutil.Error as error:  # hidden from this user, or it ended just now
        raise PermissionError from error


def host() -> str:
    """LOOPX_HOST tells apart machines that were cloned with one name and one machine id."""
    return os.environ.get("LOOPX_HOST") or _machine()


@cache
def _machine() -> str:
    """Two machines may share a name, so a checksum of the machine id is added to it."""
    machine = _read("/etc/machine-id")
    return os.uname().nodename + (f"-{zlib.crc32(machine.encode()):08x}" if machine else "")


@cache
def _boot() -> str:
    return _read("/proc/sys/kernel/random/boot_id")


def _namespace() -> str:
    try:
        return str(Path("/proc/self/ns/pid").readlink())
    except OSError:
        return ""


def _read(file: str) -> str:
    try:
        return Path(file).read_text().strip()
    except OSError:
        return ""
