"""Sleeping so that a child's end, Ctrl-C or a request to stop wakes the sleeper at once."""

import os
import select
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Self

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Signals:
    stop: int | None = None
    """The signal that asked this process to stop, if any has."""

    def __init__(self, on_stop: Callable[[], object] = lambda: None) -> None:
        """`on_stop` is called at once, whatever this process is waiting for."""
        self._on_stop = on_stop

    def __enter__(self) -> Self:
        self._read, self._write = os.pipe()
        os.set_blocking(self._read, False)
        os.set_blocking(self._write, False)
        self._wakeup = signal.set_wakeup_fd(self._write, warn_on_full_buffer=False)
        # Under nohup, a hang-up is ignored and has to stay so.
        caught = [n for n in _STOPS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
        self._handlers = {n: signal.signal(n, self._note) for n in (*caught, signal.SIGCHLD)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(self._wakeup)
        os.close(self._read)
        os.close(self._write)

    def _note(self, number: int, _frame: object) -> None:
        if number in _STOPS:
            self.stop = number
            self._on_stop()

    def let_through(self) -> None:
        """From now on a request to stop ends this process at once, as does one that has come."""
        for number in self._handlers:
            signal.signal(number, signal.SIG_DFL)
        if self.stop:
            signal.raise_signal(self.stop)

    def is_stopping(self) -> bool:
        return self.stop is not None

    def wait(self, seconds: float, readers: Iterable[int] = ()) -> list[int]:
        """Sleep until a signal comes or one of `readers` has data, and return those that have."""
        ready, _, _ = select.select([self._read, *readers], [], [], max(seconds, 0))
        with suppress(BlockingIOError):
            os.read(self._read, 4096)
        return [reader for reader in ready if reader != self._read]
