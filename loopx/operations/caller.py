"""Whoever calls an operation: a command, the Python API or a page."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Request
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.runs import requests
from loopx.kernel.workspace import Workspace, find
from loopx.system import requester


class Repeated(Exception):
    """The call has been made before, under its idempotency key."""

    def __init__(self, first: Request) -> None:
        self.first = first


class Caller:
    """Who makes one call, under which command's name, and in which workspace."""

    def __init__(self, name: str, actor: Actor, workspace: Workspace | None = None) -> None:
        self.name, self.actor = name, actor
        self.changed: bool | None = None
        """Whether a transaction of its committed anything. None if it had none."""
        self._preconditions: list[Callable[[Transaction], None]] = []
        self.request: Request | None = None
        """With an idempotency key, until that has been recorded."""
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
            if self.request and (first := requests.earlier(tx, self.request)):
                raise Repeated(first)
            for require in self._preconditions:
                require(tx)
            yield tx
            if self.request and tx.writes:
                requests.record(tx, self.request)
        self.changed = self.changed or tx.committed
        if tx.committed:
            self._preconditions.clear()
            self.request = None

    @contextmanager
    def requiring(self, precondition: Callable[[Transaction], None]) -> Iterator[None]:
        """It runs first in each transaction of the block, until one of them has committed."""
        before = list(self._preconditions)
        self._preconditions.append(precondition)
        try:
            yield
        finally:
            self._preconditions = before if precondition in self._preconditions else []

    def checkout(self, directory: str | Path) -> Checkout | None:
        """What git says of a directory, if some todo could care. Ask before any lock is taken."""
        with self.read() as state:
            if not state.value("SELECT 1 FROM todos WHERE open_repository IS NOT NULL LIMIT 1"):
                return None
        from loopx.git import checkouts  # most calls have no need to load it

        return checkouts.at(Path(directory))
