"""The log: who did what, from the commits and their rows."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx.views import sentences
from loopx.views.chores import Rows
from loopx.views.text import counted_records
from loopx_state import Commit, Fields, Row

_NAMED = 3
_READ = 10
"""The rows of a ledger that are looked at, to tell what a commit did."""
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
    *("started_from", "checkout_hosts", "branch_host", "branch_commit"),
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
    sentence: str


def numbers(state: State, since: datetime | None) -> range:
    """Those of the commits from that time on, the newest first."""
    before = "SELECT number FROM commits WHERE at < ? ORDER BY number DESC LIMIT 1"
    return range(
        state.store.last.number, (since and state.value(before, since.timestamp())) or 0, -1
    )


def entries(state: State, commits: Iterable[int]) -> list[Entry]:
    return [_entry(state, state.store.commit_numbered(number)) for number in commits]


def of_todo(
    state: State, todo_id: str, since: datetime | None, limit: int
) -> tuple[list[Entry], int]:
    versions = state.store.history(Todo.ledger, state.require(Todo, todo_id).todo_id)
    wanted = numbers(state, since)
    pairs = [pair for pair in zip_longest(versions, versions[1:]) if pair[0].commit in wanted]
    found = [
        _entry(state, state.store.commit_numbered(row.commit))._replace(
            summary=difference(older and older.record, row.record)
        )
        for row, older in pairs[: limit or None]
    ]
    return found, len(pairs)


def _entry(state: State, commit: Commit) -> Entry:
    read: dict[str, list[Row]] = {}

    def rows(ledger: str) -> list[Row]:
        if ledger not in read and ledger in commit.ledgers:
            read[ledger] = state.store.rows_of(commit, ledger, _READ)
        return read.get(ledger, [])

    counts = {ledger: span.rows for ledger, span in commit.ledgers.items()}
    by, summary = Actor(**commit.actor).label, _summary(counts, rows)
    sentence = sentences.of(commit, rows, summary)
    return Entry(
        commit.number, commit.at, commit.actor, by, commit.command, counts, summary, sentence
    )


def _summary(counts: Mapping[str, int], rows: Rows) -> str:
    parts = []
    for ledger in [name for name in counts if name not in _BOOKKEEPING] or counts:
        if counts[ledger] > _NAMED:
            parts.append(counted_records(counts[ledger], ledger))
        else:
            parts += map(_named, rows(ledger))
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
