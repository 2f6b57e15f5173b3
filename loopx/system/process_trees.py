"""All the processes that a run has started, however they have tried to leave it."""

import os
import re
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil

Finder = Callable[[], list[psutil.Process]]

_SET_CHILD_SUBREAPER = 36
_FIRST_POLL, _POLL = 0.001, 0.02
_KILOBYTES_HELD = rb"(?m)^Rss(?:Anon|Shmem):\s*(\d+)"


def adopt_orphans() -> None:
    """On Linux, a process whose parent ends becomes this one's child, even after `setsid`."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_orphans(own: int) -> None:
    """Those that have ended, up to the child whose exit code is someone else's to collect."""
    if sys.platform != "linux":
        return
    only_looking = os.WEXITED | os.WNOHANG | os.WNOWAIT
    with suppress(ChildProcessError):
        while (ended := os.waitid(os.P_ALL, 0, only_looking)) and ended.si_pid != own:
            os.waitpid(ended.si_pid, 0)


def below(pid: int, apart: Collection[int] = ()) -> list[psutil.Process]:
    """Its living descendants, less those `apart` and theirs."""
    found, pending = [], [pid]
    while pending:
        for child in _children(pending.pop()):
            with suppress(psutil.Error):
                if child not in apart:
                    pending.append(child)
                    found.append(psutil.Process(child))
    return _living(found)


def _children(pid: int) -> list[int]:
    """Psutil reads every process of the machine for this, and limits are looked at often."""
    try:
        if Path(f"/proc/self/task/{os.getpid()}/children").exists():
            lists = Path(f"/proc/{pid}/task").glob("*/children")
            return [int(child) for file in lists for child in file.read_text().split()]
        return [child.pid for child in psutil.Process(pid).children()]
    except (OSError, psutil.Error):
        return []


def group(leader: int) -> list[psutil.Process]:
    try:
        os.killpg(leader, 0)
    except (ProcessLookupError, PermissionError):
        return []
    found = []
    for process in psutil.process_iter():
        with suppress(OSError):
            if os.getpgid(process.pid) == leader:
                found.append(process)
    return _living(found)


def _living(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Where nothing reaps orphans, zombies stay for good."""
    found = []
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def memory(processes: list[psutil.Process]) -> int:
    """The bytes that they hold. Files that are mapped, such as libraries, don't count."""
    total = 0
    for process in processes:
        with suppress(OSError, psutil.Error):
            if sys.platform == "linux":  # psutil can't tell shared memory from those files
                status = Path(f"/proc/{process.pid}/status").read_bytes()
                total += 1024 * sum(map(int, re.findall(_KILOBYTES_HELD, status)))
            else:
                total += process.memory_info().rss
    return total


def end_with_its_own(pid: int, grace: timedelta) -> None:
    """A process that leads a group, that group, and its descendants."""
    end(lambda: [*group(pid), *below(pid)], grace)


def end(find: Finder, grace: timedelta, pause: Callable[[float], object] = time.sleep) -> None:
    """Ask each to end, and kill those that haven't within `grace`."""
    known = find()
    for process in known:
        with suppress(psutil.Error):
            if process.name() != "bwrap":  # it would take the others with it at once
                process.send_signal(signal.SIGTERM)
    deadline, seconds = time.monotonic() + grace.total_seconds(), _FIRST_POLL
    while known := list({*_living(known), *find()}):
        for process in known if time.monotonic() > deadline else ():
            with suppress(psutil.Error):
                process.kill()
        if time.monotonic() > deadline + grace.total_seconds() + 1:
            return  # another user's, or stuck in the kernel
        pause(seconds := min(seconds * 2, _POLL))
