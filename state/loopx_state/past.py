"""The store as it was: the index with the newest commits taken back, or history replayed."""

from datetime import datetime

from loopx_state.index import Index, spelled
from loopx_state.journal import COMMITS, Head, Journal
from loopx_state.rows import Commit, Row, digest
from loopx_state.schema import Schema

_BACK_COSTS = 3
"""Taking a commit back costs about this many times what replaying one does."""


def index_at(schema: Schema, journal: Journal, present: Index, time: datetime) -> Index:
    number, last = _last_commit_by(present, time), present.head().number
    if (last - number) * _BACK_COSTS > number:
        return Index.private(schema, journal, lambda commit: commit.number <= number, "")
    index = present.copy()
    index.db.execute("BEGIN")
    _take_back(journal, index, head_at(journal, present, number))
    return index


def _last_commit_by(index: Index, time: datetime) -> int:
    """Counting first, and then going to the nearest edge, steps over a wrong clock's commits."""

    def ask(sql: str, *values: object) -> int:
        return index.db.execute(sql, (time.timestamp(), *values)).fetchone()[0] or 0

    count = ask("SELECT count(*) FROM commits WHERE at <= ?")
    later = "SELECT number FROM commits WHERE at > ?1 AND number > ?2 LIMIT 1"
    end = ask(f"SELECT coalesce(({later}) - 1, (SELECT max(number) FROM commits))", count)
    earlier = "SELECT number FROM commits WHERE at <= ?1 AND number <= ?2 ORDER BY number DESC"
    return ask(f"SELECT ({earlier} LIMIT 1)", end) or 1


def head_at(journal: Journal, index: Index, number: int, most_bytes: int | None = None) -> Head:
    """Where the ledgers ended at that commit, or at a later one if more bytes lie between."""
    lengths, passed = dict(index.head().lengths), 0
    places = "SELECT position, number FROM commits WHERE number >= ? ORDER BY number DESC"
    for position, at in index.db.execute(places, (number,)):
        commit: Commit = journal.commit_at(position, at)
        passed += sum(span.length - span.start for span in commit.ledgers.values())
        if at == number or (most_bytes is not None and passed > most_bytes):
            break
        lengths |= {name: span.start for name, span in commit.ledgers.items()} | {COMMITS: position}
    return Head(commit.line(), {name: length for name, length in lengths.items() if length})


def _take_back(journal: Journal, index: Index, head: Head) -> None:
    db, number, last = index.db, head.number, index.head().number
    keys: dict[tuple[str, str], None] = {}
    for entry in journal.replay(head):
        if entry.commit.number > last:
            break
        keys |= {(ledger, Row.parse(ledger, line).key): None for ledger, _, line in entry.lines}
    db.executemany(f"DELETE FROM versions WHERE ledger = ? AND key = ? AND number > {number}", keys)
    index.projection.apply(db, [_newest(journal, index, *key) for key in keys])
    db.execute("DELETE FROM commits WHERE number > ?", (number,))
    db.execute("DELETE FROM actors WHERE first > ?", (number,))
    db.executemany(
        "UPDATE actors SET number = (SELECT c.number FROM commits c WHERE instr(c.actor, ?3) "
        "ORDER BY c.number DESC LIMIT 1) WHERE role = ?1 AND name = ?2",
        [
            (role, name, spelled(role, name))
            for role, name in db.execute(
                "SELECT role, name FROM actors WHERE number > ?", (number,)
            )
        ],
    )
    index.move_head(head)


def _newest(journal: Journal, index: Index, ledger: str, key: str) -> Row:
    version = index.db.execute(
        "SELECT position, number FROM versions WHERE ledger = ? AND key = ? "
        "ORDER BY number DESC LIMIT 1",
        (ledger, key),
    ).fetchone()
    return (
        journal.rows_at(ledger, *version)[0] if version else Row(ledger, key, 0, digest(None), None)
    )
