"""A provider's code runs in a process of its own, where it can hang or crash and harm nothing."""

import os
import pickle
import select
import signal
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from loopx.extensions.contract import ProviderError
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.times import format_duration
from loopx.views.text import encodable

T = TypeVar("T")


def isolated(work: Callable[[], T], timeout: timedelta) -> T:
    """What `work` returns, or a `ProviderError`. Close the store first: it mustn't cross a fork."""
    read, write = os.pipe()
    pid = os.fork()
    if not pid:
        _serve(work, write)
    os.close(write)
    deadline, answer = time.monotonic() + timeout.total_seconds(), b""
    try:
        while select.select([read], [], [], max(deadline - time.monotonic(), 0))[0]:
            if not (chunk := os.read(read, 1 << 16)):
                break
            answer += chunk
        else:
            raise ProviderError(f"it took longer than {format_duration(timeout)}")
    finally:
        os.close(read)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    if not answer:
        raise ProviderError("it crashed")
    value: T
    value, error = pickle.loads(answer)
    if error is not None:
        raise ProviderError(error)
    return value


def _serve(work: Callable[[], object], write: int) -> None:
    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):  # whatever it prints would spoil a command's JSON
            os.dup2(nowhere, stream)
        try:
            answer = pickle.dumps((work(), None))
        except BaseException as error:
            answer = pickle.dumps((None, described(error)))
        with os.fdopen(write, "wb") as pipe:
            pipe.write(answer)
    finally:
        os._exit(0)


def described(error: BaseException) -> str:
    is_told = isinstance(error, ProviderError | LoopxError)
    return encodable(str(error) if is_told else f"{type(error).__name__}: {error}")
