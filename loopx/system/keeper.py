"""A program of its own, which runs a command and ends every process that the command started.

It does so when the command ends, and when its starter closes its standard input or dies.
It imports little, since it starts once for every check.
"""

import _thread
import os
import sys

_SET_CHILD_SUBREAPER = 36
_SIGINT, _SIGKILL, _SIGPIPE, _SIGXFSZ = 2, 9, 13, 25


def main(command: list[str]) -> int:
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.platform == "linux":  # orphans come here, even those that called setsid
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    usual = (_SIGINT, _SIGPIPE, _SIGXFSZ)
    child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=usual)
    _thread.start_new_thread(_end_with, (pipe, child))
    while (ended := os.wait())[0] != child:
        pass
    _kill(-child)
    while _has_children():
        for orphan in _children():
            _kill(orphan)
        os.wait()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def _end_with(pipe: int, child: int) -> None:
    os.read(pipe, 1)
    _kill(child)


def _kill(pid: int) -> None:
    try:
        os.kill(pid, _SIGKILL)
    except OSError:
        return


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _children() -> list[int]:
    return [int(pid) for pid in os.listdir("/proc") if _parent(pid) == os.getpid()]  # noqa: PTH208


def _parent(pid: str) -> int | None:
    try:
        with open(f"/proc/{int(pid)}/stat", "rb") as file:  # noqa: PTH123
            return int(file.read().rpartition(b")")[2].split()[1])
    except (OSError, ValueError, IndexError):
        return None


if __name__ == "__main__":
    os._exit(main(sys.argv[1:]))
