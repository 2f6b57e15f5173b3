"""What a command is: a function from a `Call` and its own options to a `Reply`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from loopx.git import inspection
from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.workspace import Workspace

if TYPE_CHECKING:
    from loopx.views.panels import Filler


class Reply(NamedTuple):
    fields: Mapping[str, object]
    """What `--json` prints, beside `ok` and, after a transaction, `changed`."""
    lines: Sequence[str] | Callable[[], None]
    """What people read, with control characters made visible; or a function that draws it."""
    exit_code: int = 0


class Call:
    """One invocation of a command: who makes it, and in which workspace."""

    def __init__(self, name: str, actor: Actor, as_json: bool) -> None:
        self.name, self.actor, self.as_json = name, actor, as_json
        self.changed: bool | None = None
        """Whether a transaction of its committed anything. None if it had none."""

    @cached_property
    def workspace(self) -> Workspace:
        return workspace.find()

    @property
    def project(self) -> Path:
        """The directory that holds the workspace."""
        return self.workspace.project

    def read(self) -> AbstractContextManager[State]:
        return self.workspace.read(self.actor)

    @contextmanager
    def transaction(self, dry_run: bool = False) -> Iterator[Transaction]:
        with self.workspace.transaction(self.actor, self.name, dry_run) as tx:
            yield tx
        self.changed = self.changed or tx.committed

    def checkout(self, directory: str) -> Checkout | None:
        """What git says of a directory, asked before any lock is taken."""
        with self.read() as state:
            return inspection.checkout_if_needed(state, Path(directory))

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
