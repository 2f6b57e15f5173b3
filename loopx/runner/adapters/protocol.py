"""What an adapter and a run's supervisor ask of each other."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol

from loopx.kernel.model.records import Run
from loopx.kernel.work.dispatch import Outcome
from loopx.runner.adapters.sessions import Session
from loopx.runner.adapters.transcript import Transcript


class Launch(NamedTuple):
    """What an adapter is told of the run that it starts."""

    run: Run
    directory: Path
    writable: Sequence[Path] | None
    """The other directories that it has to write to. None if loopx confines it."""
    checks: Sequence[str]
    home: Path
    """Where loopx finds the files that the program keeps in its home directory."""
    session: Session | None
    """The one to resume."""


class Invocation(NamedTuple):
    command: Sequence[str]
    variables: Mapping[str, str] = MappingProxyType({})
    through: Sequence[str] = ()
    """A program of loopx's own, which is given the command to start."""


class Folder(NamedTuple):
    """One that a program keeps in the home directory."""

    name: str
    credentials: Sequence[str] = ()
    """Files there which it renews."""
    settings: Sequence[str] = ()
    """What it only reads there."""


class Login(NamedTuple):
    """What a program needs of the person's inside the sandbox. Paths start at their home."""

    variables: Sequence[str] = ()
    folders: Sequence[Folder] = ()
    copied: Sequence[str] = ()
    """Files of JSON that it may change, though only for itself."""


class Supervisor(Protocol):
    def launch(self) -> Launch: ...

    def run_process(self, invocation: Invocation, transcript: Transcript) -> Outcome:
        """Run a program on this machine, to its end."""

    def run_remotely(self, send: Callable[[str], str | None]) -> Outcome | None:
        """Hand the prompt to `send`, which returns why it wasn't taken, or None."""


class Adapter(Protocol):
    """Starts one agent."""

    login: Login

    def programs(self) -> list[str]:
        """What has to be installed on this machine. Nothing, if the agent runs elsewhere."""

    def trial(self) -> Invocation | None:
        """What starts the program and prints its version, with no work done and nothing spent."""

    def start(self, run: Run, supervisor: Supervisor) -> Outcome | None:
        """How the run ended, or None if it goes on elsewhere."""
