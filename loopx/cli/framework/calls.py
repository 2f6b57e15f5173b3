"""What a command is: a function from a `Call` and its own options to a `Reply`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from loopx.kernel.model.actors import Actor
from loopx.operations.caller import Caller

if TYPE_CHECKING:
    from loopx.views.panels import Filler


class Reply(NamedTuple):
    fields: Mapping[str, object]
    """What `--json` prints, beside `ok` and, after a transaction, `changed`."""
    lines: Sequence[str] | Callable[[], None]
    """What people read, with control characters made visible; or a function that draws it."""
    exit_code: int = 0


class Call(Caller):
    """One invocation of a command: who makes it, and in which workspace."""

    def __init__(self, name: str, actor: Actor, as_json: bool) -> None:
        super().__init__(name, actor)
        self.as_json = as_json

    _for_runs: "Callable[[], Callable[[Sequence[str]], int]]"
    """Loads the commands that a confined run may use, and gives what runs one."""

    @property
    def project(self) -> Path:
        """The directory that holds the workspace."""
        return self.workspace.project

    def close(self) -> None:
        if "workspace" in vars(self):
            self.workspace.store.close()


Command = Callable[..., Reply]
C = TypeVar("C", bound=Command)
F = TypeVar("F", bound="Filler")


class Commands:
    """A set of commands, by paths such as `todo add`. `groups` gives each group's help."""

    def __init__(self, groups: Mapping[str, str] | None = None) -> None:
        self.groups = dict(groups or {})
        self.by_path: dict[str, Command] = {}
        self.pollers: dict[str, Command] = {}
        self.panels: dict[str, Filler] = {}

    def add(self, *paths: str) -> Callable[[C], C]:
        """A command's first parameter is the `Call`. Typer reads the rest, and its docstring."""

        def register(command: C) -> C:
            self.by_path.update(dict.fromkeys(paths, command))
            return command

        return register

    def polls(self, action_kind: str) -> Callable[[C], C]:
        """The heartbeat calls it in-process, as each agent that has such a monitor due."""

        def register(command: C) -> C:
            self.pollers[action_kind] = command
            return command

        return register

    def panel(self, title: str) -> Callable[[F], F]:
        """The dashboard calls it with a `Reading` and a number of rows, and shows its `Panel`."""

        def register(filler: F) -> F:
            self.panels[title] = filler
            return filler

        return register
