"""A workspace, and the one place where a transaction is wired together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from loopx.kernel import location, store_url
from loopx.kernel.model import clock as clocks
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import BadInput, StoreFailure, missing_extra
from loopx.kernel.model.records import Agent, Run
from loopx.kernel.model.schema import SCHEMA
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.times import parse_duration
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.todos import closing, deferrals, grants
from loopx_state import LOCK_TIMEOUT, Clock, FileStore, Store, StoreError

if TYPE_CHECKING:
    from loopx_state.address import Address

NOBODY = Actor()


class Workspace:
    def __init__(
        self,
        home: Path,
        clock: Clock | None = None,
        lock_timeout: float = LOCK_TIMEOUT,
        server: "Address | None" = None,
    ) -> None:
        self.server = server or store_url.of(home)
        self.store = _store(home, self.server, clock, lock_timeout)

    def create(self, actor: Actor = NOBODY) -> bool:
        """Start the store, unless there is one."""
        return self.store.create(actor.checked().fields(), "init")

    @property
    def home(self) -> Path:
        """The state directory, as LOOPX_HOME would name it."""
        return self.store.home

    @property
    def project(self) -> Path:
        """The directory in which agents work, unless they are given another."""
        is_placeless = self.server and self.home == store_url.home_of(self.server)
        return location.here() if is_placeless else self.home.parent

    def environment(self) -> dict[str, str]:
        """The variables that lead another process to this workspace. None holds a password."""
        named = {"LOOPX_STORE": self.store.name} if store_url.named() else {}
        return {"LOOPX_HOME": str(self.home), **named}

    def require(self) -> "Workspace":
        with _failing():
            if not self.store.exists():
                raise location.missing(self.store.name)
        return self

    @contextmanager
    def read(self, actor: Actor = NOBODY, at: datetime | None = None) -> Iterator[State]:
        with _failing(), self.store.read_past(at) if at else self.store.read() as snapshot:
            state = State(snapshot, actor.checked(), self.home)
            state.actor = runs.identify(state)
            yield state

    @contextmanager
    def transaction(
        self, actor: Actor, command: str, dry_run: bool = False
    ) -> Iterator[Transaction]:
        """Commits when the block ends. If it raises, or changes nothing, nothing is written."""
        while True:
            with _failing(), self.store.write() as draft:
                timed = Transaction(draft, NOBODY, self.home)
                _record_time(timed)
                # Its own commit, since nobody did it, and it holds even if the command is refused.
                if timed.writes and not dry_run:
                    draft.commit({}, "clock")
                    continue
                tx = Transaction(draft, actor.checked(), self.home)
                tx.actor = runs.identify(tx)
                run = tx.get(Run, tx.actor.run)
                yield tx
                if tx.writes:
                    if tx.actor.agent:
                        tx.require(Agent, tx.actor.agent)
                    runs.fence(tx, run)
                    for todo in tx.todos(list(tx.touched)):
                        closing.drop_if_unwanted(tx, todo)
                    wakes.deliver_touched(tx)
                    tx.committed = not dry_run and draft.commit(tx.actor.fields(), command)
                return


def find(start: Path | None = None) -> Workspace:
    """The workspace that the environment names, else the nearest at or above `start`."""
    return at(location.find(start)).require()


def at(home: Path, server: "Address | None" = None) -> Workspace:
    typed = os.environ.get("LOOPX_LOCK_TIMEOUT")
    try:
        timeout = parse_duration(typed).total_seconds() if typed else LOCK_TIMEOUT
    except BadInput as error:
        raise BadInput(f"LOOPX_LOCK_TIMEOUT: {error}") from None
    return Workspace(home, lock_timeout=timeout, server=server)


def _store(home: Path, server: "Address | None", clock: Clock | None, timeout: float) -> Store:
    if not server:
        return FileStore(home, SCHEMA, clock, timeout)
    try:
        from loopx_state.postgres.store import PostgresStore
    except ImportError:
        raise missing_extra(server.public, "postgres") from None
    with store_url.reading("what names the server"):
        return PostgresStore(server, home, SCHEMA, clock, timeout)


@contextmanager
def _failing() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise StoreFailure.of(error) from error


def _record_time(tx: Transaction) -> None:
    """Write down what readers have been deriving from the clock."""
    clocks.correct(tx)
    for todo in deferrals.due(tx):
        deferrals.resume(tx, todo)
    for grant in grants.expired(tx):
        grants.record_expiry(tx, grant)
