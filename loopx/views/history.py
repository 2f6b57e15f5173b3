"""The log: who did what, from the commits and their rows."""

from collections.abc import Mapping
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx_state import Commit, Fields, Row

_NAMED = 3
_BOOKKEEPING = ("runs", "leases", "wakes", "imports", "import_sources", "monitors", "blobs")
_UNSEEN = (
    "moved_at",
    "execution_run_id",
    "request",
    "blockers_set_by",
    "blocker_keys",
    "executors",
    "has_news",
    "dispatches",
    "leaving_run",
    "lost_run",
)
_SHOWN = 40


class Entry(NamedTuple):
    commit: int
    at: datetime
    actor: Mapping[str, str]
    by: str
    command: str
    rows: Mapping[str, int]
    """How many rows each ledger got."""
    summary: str


def recent(state: State, limit: int) -> tuple[list[Entry], int]:
    total = state.store.last.number
    commits = map(state.store.commit_numbered, range(total, 0, -1)[: limit or None])
    return [_entry(commit, _summary(state, commit)) for commit in commits], total


def of_todo(state: State, todo_id: str, limit: int) -> tuple[list[Entry], int]:
    versions = state.store.history(Todo.ledger, state.require(Todo, todo_id).todo_id)
    entries = [
        _entry(
            state.store.commit_numbered(row.commit), difference(older and older.record, row.record)
        )
        for row, older in list(zip_longest(versions, versions[1:]))[: limit or None]
    ]
    return entries, len(versions)


def _entry(commit: Commit, summary: str) -> Entry:
    rows = {ledger: span.rows for ledger, span in commit.ledgers.items()}
    by = Actor(**commit.actor).label
    return Entry(commit.number, commit.at, commit.actor, by, commit.command, rows, summary)


def _summary(state: State, commit: Commit) -> str:
    parts = []
    for ledger in [name for name in commit.ledgers if name not in _BOOKKEEPING] or commit.ledgers:
        count = commit.ledgers[ledger].rows
        if count > _NAMED:
            parts.append(f"{count:,} {ledger}")
        else:
            parts += map(_named, state.store.rows_of(commit, ledger, count))
    return ", ".join(parts)


def _named(row: Row) -> str:
    if row.record is None:
        return f"{row.key} removed"
    return f"{row.key} ({row.record['status']})" if row.ledger == Todo.ledger else row.key


def difference(before: Fields | None, after: Fields | None) -> str:
    """How a todo changed from one version to the next, in words."""
    if not (before and after):
        return f"added as {after['status']}" if after else "removed"
    parts = []
    for name in dict.fromkeys([*after, *before]):
        old, new = before.get(name), after.get(name)
        if old == new or name in _UNSEEN:
            continue
        value = ", ".join(map(str, new)) if isinstance(new, list) else str(new)
        if name == "status":
            parts.append(f"{old} -> {new}")
        elif new is None:
            parts.append(f"{name} cleared")
        else:
            parts.append(f"{name}: {value}" if len(value) <= _SHOWN else f"{name} changed")
    return "; ".join(parts)
