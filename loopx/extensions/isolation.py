"""A provider's code runs in a process of its own, where it can hang or crash and harm nothing."""

import os
import signal
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from loopx.extensions.contract import ProviderError, Rejected
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.times import format_duration
from loopx.system import forks
from loopx.views.text import encodable

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")

_LONGEST_POLL = timedelta(days=24)
"""The system call counts milliseconds in 32 bits."""


def isolated(work: Callable[[], T], timeout: timedelta) -> T:
    """What `work` returns, or a `ProviderError`. Close the store first: it mustn't cross a fork."""
    from multiprocessing import Pipe

    reader, writer = Pipe(duplex=False)
    pid = forks.start(lambda: _serve(work, writer))
    writer.close()
    value: T
    try:
        if not reader.poll(min(timeout, _LONGEST_POLL).total_seconds()):
            raise ProviderError(f"it took longer than {format_duration(timeout)}")
        value, error = reader.recv()
    except (EOFError, OSError):
        raise ProviderError("it crashed") from None
    finally:
        reader.close()
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    if error is not None:
        raise error
    return value


def _serve(work: Callable[[], object], writer: "Connection") -> None:
    forks.leave_streams()
    try:
        writer.send((work(), None))
    except BaseException as error:
        writer.send((None, as_provider_error(error, described(error))))


def as_provider_error(error: BaseException, message: str) -> ProviderError:
    """Of a class that the other process knows, and with the wait that was asked for."""
    wait = error.wait if isinstance(error, ProviderError) else None
    return (Rejected if isinstance(error, Rejected) else ProviderError)(message, wait)


def described(error: BaseException) -> str:
    is_told = isinstance(error, ProviderError | LoopxError)
    return encodable(str(error) if is_told else f"{type(error).__name__}: {error}")
