"""What an adapter and a run's supervisor ask of each other."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from loopx.kernel.model.records import Run
from loopx.kernel.work.dispatch import Outcome
from loopx.runner.adapters.transcript import Transcript

CommandLine = Callable[[Path, Sequence[Path] | None], list[str]]
"""Given the directory that a run works in, and the others that it must be able to write to.

With None, loopx confines the run, so the program needn't.
"""


class Login(NamedTuple):
    """What a program needs of the person's inside the sandbox. Paths start at their home."""

    variables: Sequence[str] = ()
    directory: str = ""
    credentials: Sequence[str] = ()
    """Files in that directory which it renews."""
    settings: Sequence[str] = ()
    """What it reads there."""
    copied: Sequence[str] = ()
    """Files that it may change, though only for itself."""


class Supervisor(Protocol):
    def run_process(self, command_line: CommandLine, transcript: Transcript) -> Outcome:
        """Run a program on this machine, to its end."""

    def run_remotely(self, send: Callable[[str], str | None]) -> Outcome | None:
        """Hand the prompt to `send`, which returns why it wasn't taken, or None."""


class Adapter(Protocol):
    """Starts one agent."""

    login: Login

    def programs(self) -> list[str]:
        """What has to be installed on this machine. Nothing, if the agent runs elsewhere."""

    def start(self, run: Run, supervisor: Supervisor) -> Outcome | None:
        """How the run ended, or None if it goes on elsewhere."""
