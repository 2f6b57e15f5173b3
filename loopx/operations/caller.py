"""Whoever calls an operation: a command, the Python API or a page."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.workspace import Workspace, find
from loopx.system import requester


class Caller:
    """Who makes one call, under which command's name, and in which workspace."""

    def __init__(self, name: str, actor: Actor, workspace: Workspace | None = None) -> None:
        self.name, self.actor = name, actor
        self.changed: bool | None = None
        """Whether a transaction of its committed anything. None if it had none."""
        if workspace:
            self.workspace = workspace

    @cached_property
    def workspace(self) -> Workspace:
        return find()

    @property
    def _acting(self) -> Actor:
        """A confined run's request is that run's, whatever it names."""
        return Actor(run=requester.current.run_id) if requester.current else self.actor

    def read(self) -> AbstractContextManager[State]:
        return self.workspace.read(self._acting)

    @contextmanager
    def transaction(self, dry_run: bool = False) -> Iterator[Transaction]:
        with self.workspace.transaction(self._acting, self.name, dry_run) as tx:
            yield tx
        self.changed = self.changed or tx.committed

    def checkout(self, directory: str | Path) -> Checkout | None:
        """What git says of a directory, if some todo could care. Ask before any lock is taken."""
        with self.read() as state:
            if not state.value("SELECT 1 FROM todos WHERE open_repository IS NOT NULL LIMIT 1"):
                return None
        from loopx.git import checkouts  # most calls have no need to load it

        return checkouts.at(Path(directory))
