"""Whether bubblewrap works on this machine. It is tried once in each process."""

import shutil
import subprocess
import sys
from functools import cache
from typing import NamedTuple

ISOLATION = (
    "--unshare-all",
    "--unshare-user",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
)

_TRIAL = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_OVERLAY = ("--overlay-src", "/etc", "--tmp-overlay", "/etc")


class Support(NamedTuple):
    program: str = ""
    has_overlays: bool = False
    problem: str = ""
    mend: str = ""

    @property
    def warning(self) -> str:
        return f"runs and checks are not in the sandbox, since {self.problem}"


@cache
def here() -> Support:
    if sys.platform != "linux":
        return Support(
            problem="the sandbox needs Linux",
            mend="run the heartbeat on Linux, in a virtual machine if need be",
        )
    if not (program := shutil.which("bwrap")):
        return Support(
            problem="bubblewrap is not installed", mend="install it, as in: apt install bubblewrap"
        )
    if not _failure(program, *_OVERLAY):  # from bubblewrap 0.11 on
        return Support(program, has_overlays=True)
    if failure := _failure(program):
        mend = (
            "allow user namespaces: in a container by its security settings, and on Ubuntu by an "
            "AppArmor profile for bwrap"
        )
        return Support(problem=f"bubblewrap doesn't work here ({failure})", mend=mend)
    return Support(program)


def _failure(program: str, *options: str) -> str | None:
    command = [program, *ISOLATION, *_TRIAL, *options, "/bin/sh", "-c", ":"]
    try:
        tried = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.SubprocessError) as error:
        return str(error)
    said = " ".join(tried.stderr.decode(errors="replace").split())[:200]
    return (said or f"exit {tried.returncode}") if tried.returncode else None
