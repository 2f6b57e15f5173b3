"""The socket through which a confined run reaches loopx. Each request gets a process of its own."""

import os
import shlex
import socket
import struct
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from loopx.kernel.model import limits
from loopx.sandbox import client
from loopx.sandbox.requests import Answer, Pace, Request
from loopx.system import forks

_LOOK = 0.005

INSIDE = Path(client.SOCKET).parent
"""Where a run finds the socket, and its `loopx` under `bin`."""


def listen(folder: Path) -> socket.socket:
    """Fill the folder that is mounted there."""
    (program := folder / "bin" / "loopx").parent.mkdir(parents=True)
    command = shlex.join([sys.executable, "-I", "-S", client.__file__])
    program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    program.chmod(0o755)
    listener, short = socket.socket(socket.AF_UNIX), os.open(folder, os.O_PATH)
    try:  # a socket's path has room for only 107 bytes
        listener.bind(f"/proc/self/fd/{short}/{Path(client.SOCKET).name}")
    finally:
        os.close(short)
    listener.listen(socket.SOMAXCONN)
    return listener


def serve(listener: socket.socket, run_id: str, directory: Path, answer: Answer) -> None:
    """Until it is ended. This process is a child of the run's supervisor."""
    supervisor, pace, busy = os.getppid(), Pace(), set[int]()

    def serve_one(link: socket.socket) -> None:
        listener.close()
        if _is_below(supervisor, link):
            Request(link, run_id, directory).serve(answer)

    listener.settimeout(1)
    while os.getppid() == supervisor:
        busy = {pid for pid in busy if not os.waitpid(pid, os.WNOHANG)[0]}
        if len(busy) >= limits.REQUESTS_AT_ONCE:
            time.sleep(_LOOK)
            continue
        with suppress(TimeoutError), listener.accept()[0] as link:
            pace.wait()
            busy.add(forks.start(partial(serve_one, link)))


def _is_below(supervisor: int, link: socket.socket) -> bool:
    """Another run may have been let see the directory that the socket is in."""
    credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
    pid: int = struct.unpack("3i", credentials)[0]
    while pid > 1 and pid != supervisor:
        pid = psutil.Process(pid).ppid()
    return pid == supervisor
