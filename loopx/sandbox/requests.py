"""One request of a confined run, seen from outside. Nothing that the run says is trusted."""

import io
import os
import resource
import socket
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.sandbox import client
from loopx.system import requester
from loopx.system.launchers import Launcher, Process, Streams

Answer = Callable[[Sequence[str]], int]
"""Runs a command line, and returns its exit code."""

_ANSWER_BYTES = 100
_ARRIVAL = 10
"""Seconds in which a request has to be whole."""
_MEMORY = 2048 * limits.MB


class Pace:
    """A burst is served at once. After that, requests wait their turn."""

    def __init__(self) -> None:
        self._due = 0.0

    def wait(self) -> None:
        gap, now = 1 / limits.REQUESTS_A_SECOND, time.monotonic()
        self._due = max(self._due, now - gap * limits.REQUEST_BURST) + gap
        time.sleep(max(self._due - now, 0))


class Request:
    def __init__(self, link: socket.socket, run_id: str, directory: Path) -> None:
        self._link, self.run_id, self.directory = link, run_id, directory
        self.pace = Pace().wait
        self.turn = Lock()
        """The run does one thing at a time."""

    def serve(self, answer: Answer) -> None:
        """In a process that does nothing else."""
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
        arguments = self._take_over()
        # A stream that the run doesn't read must not keep this process inside a transaction.
        errors, sys.stderr = sys.stderr, io.StringIO()
        requester.current = self
        code = answer(arguments)
        with suppress(OSError):
            errors.write(sys.stderr.getvalue())
            errors.flush()
        client.send(self._link, ["exit", str(code)])

    def _take_over(self) -> list[str]:
        """Its streams become this process's. Returns its command line."""
        patience = _ARRIVAL.to_bytes(8, sys.byteorder) + bytes(8)
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, patience)
        words, streams = client.receive(self._link, limits.REQUEST_BYTES)
        self._link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, bytes(16))
        variables, arguments = client.split_variables(words)
        for number, stream in zip((0, 1, 2), streams, strict=True):
            os.dup2(stream, number)
            os.close(stream)
        sys.stdin, sys.stdout, sys.stderr = (
            open(number, mode, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            for number, mode in enumerate("rww")
        )
        for name in (*client.passed(dict(os.environ)), "CLAUDE_ENV_FILE", "LOOPX_USER"):
            os.environ.pop(name, None)
        os.environ.update(client.passed(variables))
        return arguments

    def open(self, file: str, mode: requester.Mode) -> BinaryIO:
        with self.turn:
            self.ask(["open", mode, file])
            _, (descriptor,) = self.answer()
        return os.fdopen(descriptor, mode)

    def launcher(self, environment: Mapping[str, str]) -> Launcher:
        return _Inside(self, environment)

    def ask(self, words: list[str], descriptors: tuple[int, ...] = ()) -> None:
        client.send(self._link, words, descriptors)

    def answer(self) -> tuple[int, list[int]]:
        try:
            (verdict, number), descriptors = client.receive(self._link, _ANSWER_BYTES)
            code = int(number)
        except (ValueError, OverflowError):
            raise BadInput("the run's answer makes no sense") from None
        if verdict != "ok":
            raise OSError(code, os.strerror(code % 256))
        return code, descriptors


class _Inside(Launcher):
    def __init__(self, request: Request, environment: Mapping[str, str]) -> None:
        super().__init__(environment)
        self._request = request

    @property
    def confines(self) -> bool:
        return True

    def start(
        self,
        command: Sequence[str],
        directory: Path,
        streams: Streams,
        variables: Mapping[str, str] | None = None,
        outer: Sequence[str] = (),
    ) -> Process:
        words = client.with_variables({**self.environment, **(variables or {})}, [*outer, *command])
        self._request.turn.acquire()
        try:
            self._request.ask(["run", str(directory), *words], streams)
        except OSError:
            self._request.turn.release()
            raise
        return _InsideProcess(self._request)


class _InsideProcess:
    pid = 0

    def __init__(self, request: Request) -> None:
        self._request = request
        self._code: int | None = None

    def poll(self) -> int | None:
        return self._code

    def wait(self) -> int:
        if self._code is None:
            self._code = 127  # if it couldn't be started
            try:
                with suppress(OSError):
                    self._code, _ = self._request.answer()
            finally:
                self._request.turn.release()
        return self._code
