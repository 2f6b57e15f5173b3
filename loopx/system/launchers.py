"""Where a program is started: on this machine as it is, in a sandbox, or by a confined run."""

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

Streams = tuple[int, int, int]
"""The descriptors of standard input, output and error."""


class Process(Protocol):
    @property
    def pid(self) -> int:
        """That of its group too. 0 if it is out of reach."""

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...


class Launcher:
    def __init__(self, environment: Mapping[str, str], prefix: Sequence[str] = ()) -> None:
        self.environment, self.prefix = environment, prefix
        """The prefix is the command that confines another."""

    @property
    def confines(self) -> bool:
        return bool(self.prefix)

    def start(
        self,
        command: Sequence[str],
        directory: Path,
        streams: Streams,
        variables: Mapping[str, str] | None = None,
        outer: Sequence[str] = (),
    ) -> Process:
        """With no terminal, so that nothing can prompt. `outer` starts the sandbox in its turn."""
        return subprocess.Popen(
            [*outer, *self.prefix, *command],
            cwd=directory,
            env={**self.environment, **(variables or {})},
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            start_new_session=True,
        )
