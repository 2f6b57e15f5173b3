"""Typed access to the store: `State` reads one commit, and `Transaction` writes the next."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from loopx.kernel.model import limits, secrets
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.codec import decode, encode
from loopx.kernel.model.errors import NotFound
from loopx.kernel.model.records import Agent, Extension, Record, Repository, Todo
from loopx_state import Draft, Fields, Snapshot, digest, stamp

R = TypeVar("R", bound=Record)


class State:
    def __init__(self, store: Snapshot, actor: Actor, home: Path) -> None:
        self.store = store
        self.home = home
        self.actor = actor
        self.now = store.now
        self._known: dict[tuple[str, str | None], Any] = {}

    def get(self, kind: type[R], key: str | None) -> R | None:
        if key is None:
            return None
        if (kind.ledger, key) not in self._known:
            record = self.store.get(
                kind.ledger, key if key.isascii() else limits.text(key, "an id")
            )
            self._known[kind.ledger, key] = record and decode(kind, record)
        found: R | None = self._known[kind.ledger, key]
        return found

    def require(self, kind: type[R], key: str) -> R:
        if found := self.get(kind, key):
            return found
        noun = kind.__name__.lower()
        hint = {"agent": "loopx agent add NAME", "action": "loopx recovery list"}.get(noun)
        word = {"action": "alert", "wake": "notice"}.get(noun, noun)
        error = NotFound(
            f"there is no {word} {key[:80]!r}", hint or f"loopx {noun} list", f"{noun}_not_found"
        )
        error.missing = kind.ledger, key
        raise error

    def find(
        self,
        kind: type[R],
        where: str = "true",
        *params: object,
        order: str = "+seq",  # the plus keeps the planner on the index that `where` uses
        limit: int | None = None,
    ) -> list[R]:
        sql = f"SELECT body FROM {kind.ledger} WHERE {where} ORDER BY {order}"
        found = self.store.records(sql + (f" LIMIT {limit}" if limit else ""), _sql(params))
        return [decode(kind, record) for record in found]

    def every(self, kind: type[R]) -> list[R]:
        """A small ledger, which is read only once."""
        if (kind.ledger, None) not in self._known:
            self._known[kind.ledger, None] = self.find(kind)
        return list(self._known[kind.ledger, None])

    def first(self, kind: type[R], where: str, *params: object) -> R | None:
        return next(iter(self.find(kind, where, *params, limit=1)), None)

    def select(self, sql: str, *params: object) -> list[Any]:
        return self.store.select(sql, _sql(params))

    def value(self, sql: str, *params: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.select(sql, *params)), None)

    def todos(self, ids: Iterable[str]) -> list[Todo]:
        return [self.require(Todo, todo_id) for todo_id in ids]

    def todos_listing(self, name: str, value: str) -> list[Todo]:
        """The todos whose indexed list `name` holds `value`, oldest first."""
        listed = self.select(
            f"SELECT t.key FROM todos_{name} l JOIN todos t ON t.key = l.key "
            "WHERE l.value = ? ORDER BY +t.seq",
            value,
        )
        return self.todos(key for (key,) in listed)


class Transaction(State):
    store: Draft

    def __init__(self, store: Draft, actor: Actor, home: Path) -> None:
        super().__init__(store, actor, home)
        self.number = store.last.number + 1
        """The number that its commit will have."""
        self.committed = False
        self.touched: dict[str, None] = {}
        """The ids of the todos that the caller has written to, and so has seen."""
        self.writes = 0
        self._serial = count()

    @cached_property
    def secrets(self) -> list[str]:
        required = (name for agent in self.every(Agent) for name in agent.requires_env)
        forges = (name for found in self.every(Repository) for name in found.forge_secrets)
        providers = (name for found in self.every(Extension) for name in found.secrets)
        return secrets.values([*required, *forges, *providers])

    def without_secrets(self, text: str) -> str:
        """`put` sees to this, unless the text is cut or compared first."""
        return str(secrets.without(text, self.secrets)) if text else text

    def put(self, record: R) -> R:
        before = self._known.get((record.ledger, record.key))
        if secrets.has_new_text(record, before) and self.secrets:
            record = secrets.removed(record, self.secrets)
        self._known[record.ledger, record.key] = record
        if self.write(record.ledger, record.key, encode(record)) and isinstance(record, Todo):
            self.touched[record.todo_id] = None
        return record

    def remove(self, record: Record) -> None:
        self._known[record.ledger, record.key] = None
        self.write(record.ledger, record.key, None)

    def write(self, ledger: str, key: str, fields: Fields | None) -> bool:
        written = self.store.put(ledger, key, fields)
        self._known.pop((ledger, None), None)
        self.writes += written
        return written

    def attribute_to(self, run_id: str | None) -> None:
        """From here on the caller is this run or, with None, its agent alone."""
        self.actor = self.actor._replace(run=run_id)

    def mark_seen(self, todo_id: str) -> None:
        """The caller has dealt with a todo, though its record may stay as it is."""
        self.touched[todo_id] = None

    def mark_all_unseen(self) -> None:
        """These writes don't show that the caller has looked, so they deliver no wake."""
        self.touched.clear()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Undo the block's writes if it raises."""
        writes, touched = self.writes, dict(self.touched)
        try:
            with self.store.savepoint():
                yield
        except BaseException:
            self.writes, self.touched, self._known = writes, touched, {}
            raise

    @contextmanager
    def as_kernel(self) -> Iterator[None]:
        """What follows from the facts is nobody's doing: it wakes even the caller, unseen."""
        actor, touched = self.actor, self.touched
        self.actor, self.touched = Actor(), {}
        try:
            yield
        finally:
            self.actor, self.touched = actor, {k: None for k in touched if k not in self.touched}

    def new_id(self, kind: type[Record], prefix: str) -> str:
        """Unguessable, so that a mistyped id names nothing, yet the same for the same history."""
        while True:
            seed = [self.store.last.hash, stamp(self.now), next(self._serial)]
            key = f"{prefix}-{digest(seed)[:6]}"
            if not self.get(kind, key):
                return key


def _sql(params: Iterable[object]) -> list[object]:
    return [stamp(value) if isinstance(value, datetime) else value for value in params]


def placeholders(values: Iterable[object]) -> str:
    """Placeholders for an SQL `IN (...)`."""
    return ", ".join("?" for _ in values) or "NULL"
