"""A small schema that uses everything a store offers, and helpers for filling and reading it."""

import os
import traceback
from datetime import UTC, datetime

from loopx_state import Column, FileStore, Follow, Schema, Table, View
from loopx_state.address import Address
from loopx_state.postgres.store import PostgresStore
from processes import fork

NOW = datetime(2030, 1, 1, tzinfo=UTC)
ACTOR = {"user": "pat"}
KEYS = "abcde"
LEDGERS = ("jobs", "teams", "pack/notes")
"""The schema doesn't declare the last."""

SCHEMA = Schema(
    version=1,
    tables=(
        Table(
            "jobs",
            columns=(Column("team"), Column("open", lambda job: int(job["open"]), "INTEGER")),
            lists=(Column("needs"),),
            indexes=("team",),
        ),
        Table("teams", (Column("floor"),)),
    ),
    views=(
        View(
            "board",
            source="jobs",
            columns=(Column("floor"), Column("unmet", type="INTEGER")),
            select="""
                SELECT j.key,
                    coalesce((SELECT t.floor FROM teams t WHERE t.key = j.team), ''),
                    (SELECT count(*) FROM jobs_needs n JOIN jobs other ON other.key = n.value
                     WHERE n.key = j.key AND other.open = 1)
                FROM jobs j WHERE {where}
            """,
            follows=(
                Follow("jobs", "open", "SELECT key FROM jobs_needs WHERE value IN ({keys})"),
                Follow("teams", "floor", "SELECT key FROM jobs WHERE team IN ({keys})"),
            ),
            counted=("floor", "unmet"),
        ),
    ),
)


def job(**fields):
    return {"open": True, **fields}


def files_at(home, **options):
    return FileStore(home, SCHEMA, lambda: NOW, **options)


def postgres_at(url, home, clock=lambda: NOW, **options):
    return PostgresStore(Address.parse(url), home, SCHEMA, clock, **options)


def commit(store, *rows):
    """Commit rows, each a ledger, a key and a record."""
    with store.write() as draft:
        for row in rows:
            draft.put(*row)
        return draft.commit(ACTOR, "test")


def everywhere(n):
    """Rows that set the key `a` of every ledger, so that half a commit shows."""
    return [(ledger, "a", job(n=n)) for ledger in LEDGERS]


def marks(store):
    with store.read() as snapshot:
        return [(snapshot.get(ledger, "a") or {}).get("n") for ledger in LEDGERS]


def answers(store):
    """Everything that a store can be asked."""
    with store.read() as snapshot:
        places = [(ledger, key) for ledger in LEDGERS for key in KEYS]
        commits = range(1, snapshot.last.number + 1)
        return {
            "records": {place: snapshot.get(*place) for place in places},
            "history": {place: snapshot.history(*place) for place in places},
            "commits": [snapshot.commit_numbered(number) for number in commits],
            "jobs": snapshot.records("SELECT body FROM jobs ORDER BY key"),
            "needs": snapshot.select("SELECT * FROM jobs_needs ORDER BY key, value"),
            "board": snapshot.select("SELECT * FROM board ORDER BY key"),
            "counts": snapshot.select("SELECT * FROM board_counts ORDER BY floor, unmet"),
        }


TORN = {
    "jobs": b'{"key":"a","commit":3,"fingerprint":"","record":{"open":true,"n":9}}\n{"key":"b',
    "teams": b"\0" * 40,
    "pack/new": b'{"key":"a","comm',
    "commits": b'{"commit":3,"format":1,"at":"20',
}


def tear(store):
    for ledger, tail in TORN.items():
        with (store.home / "ledgers" / f"{ledger}.jsonl").open("ab") as stream:
            stream.write(tail)


def contents(directory):
    files = (file for file in directory.rglob("*") if file.is_file())
    return {str(file.relative_to(directory)): file.read_bytes() for file in files}


def in_fork(work):
    """Run `work` in a child, and return its exit code: minus the signal, if one ended it."""
    if (pid := fork()) == 0:
        try:
            work()
        except BaseException:
            os.write(2, traceback.format_exc().encode())
            os._exit(1)
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
