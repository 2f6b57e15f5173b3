"""Large workspaces, written straight into ledgers: a million real commands would take an hour.

The rows are copies of those that real commands wrote, under new keys.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from pathlib import Path

import orjson

from loopx_state import Fields, Row, digest, stamp
from loopx_state.journal import EMPTY, Entry, seal
from loopx_state.ledgers import Ledgers
from measuring import loopx

Change = tuple[str, str, Fields]
"""A ledger, a key and a record."""

_YEAR = timedelta(days=365)
KINDS = {
    "half blocked": "--blocked-by model",
    "another agent's": "--assign-agent eve",
    "on hold": "--parent held",
    "lacking a capability": "--needs gpu",
}


def write(home: Path, todos: int, history: int = 0, kind: str = "half blocked") -> None:
    """The todos that can't be taken sort first, which is the worst order for a search.

    They are half or, for the other kinds, 99%. The history is of claims and releases.
    """
    for line in (
        "init",
        "goal add Benchmark --id g",
        *(f"agent add {name}" for name in ("ada", "bob", "eve")),
        "todo add Held --id held",
        "hold held --reason Benchmark --user kim",
        "todo add Model --id model --priority 2",
        f"todo add Stopped --id stopped --priority 1 {KINDS[kind]}",
    ):
        loopx(home, line)
    free, stopped = (_todo(home, key) for key in ("model", "stopped"))
    count = todos // 2 if kind == "half blocked" else todos * 99 // 100

    def todo(n: int) -> Change:
        names = {"todo_id": f"t{n}", "title": f"Todo number {n} of the benchmark"}
        record = (stopped if n < count else free) | names
        if "blocked_by" in record:
            record["blocked_by"] = [f"t{n + count}"]
        return "todos", f"t{n}", record

    loopx(home, "claim model --agent bob --run RUN")
    claim = _last_commit(home)
    loopx(home, "release --run RUN")
    release = _last_commit(home)

    def turns() -> Iterator[list[Change]]:
        for n in range(history // (len(claim) + len(release)) + bool(history)):
            names = {"model": f"t{count + n % (todos - count)}", "RUN": f"r-{n}"}
            names |= {key: f"l-{n}" for ledger, key, _ in claim if ledger == "leases"}
            yield from ([_renamed(change, names) for change in some] for some in (claim, release))

    added = map(todo, range(todos))
    _extend(home, chain(iter(lambda: list(islice(added, 10_000)), []), turns()))


def write_year(home: Path, todos: int) -> None:
    """Each todo is added, claimed, commented on and done, seven in ten after a handoff.

    Their commits are spread over the year that ends now.
    """
    for line in ("init", "goal add Benchmark --id g", "agent add bob"):
        loopx(home, line)
    lines = (
        "todo add Mend-the-parser-MODEL --id MODEL --description "
        + "-".join(["A-sentence-about-what-is-wrong."] * 8),
        "claim MODEL --agent bob --run RUN1",
        "handoff --run RUN1 --summary Half-of-it-works --next The-other-half",
        "claim MODEL --agent bob --run RUN2",
        "comment MODEL The-cause-is-in-the-lexer --run RUN2",
        "done --run RUN2 --evidence The-new-test-passes",
    )
    life = [loopx(home, line) and orjson.dumps(_last_commit(home)) for line in lines]
    first = datetime.now(UTC) - _YEAR

    def commits() -> Iterator[list[Change]]:
        for n in range(todos):
            at = stamp(first + _YEAR * n / todos).encode()
            for changes in life if n % 10 < 7 else [life[0], *life[3:]]:
                changes = re.sub(rb'(MODEL|RUN\d|(?<=")[lnw]-[0-9a-f]{6})', rb"\1-%d" % n, changes)
                yield orjson.loads(re.sub(rb"\d{4}-[\d:.T-]{18}Z", at, changes))

    _extend(home, commits(), first)


def _renamed(change: Change, names: dict[str, str]) -> Change:
    ledger, key, record = change
    renamed = {k: names.get(v, v) if isinstance(v, str) else v for k, v in record.items()}
    return ledger, names.get(key, key), renamed


def _todo(home: Path, key: str) -> dict[str, object]:
    rows = map(orjson.loads, (home / "ledgers" / "todos.jsonl").read_bytes().splitlines())
    return next(row["record"] for row in rows if row["key"] == key)


def _last_commit(home: Path) -> list[Change]:
    commits = [list(entry.lines) for entry in Ledgers(home).replay(EMPTY)]
    rows = (Row.parse(ledger, line) for ledger, _, line in commits[-1])
    return [(row.ledger, row.key, row.record) for row in rows]


def _extend(home: Path, commits: Iterable[list[Change]], since: datetime | None = None) -> None:
    """With `since`, history starts then, and each commit has the time of its first row."""
    old, new = Ledgers(home), Ledgers(home, "ledgers.new")

    def entries() -> Iterator[Entry]:
        head = EMPTY
        for entry in old.replay(EMPTY):
            rows, commit = [Row.parse(name, line) for name, _, line in entry.lines], entry.commit
            yield (entry := seal(head, rows, since or commit.at, commit.actor, commit.command))
            head = entry.head
        for changes in commits:
            last = entry.commit
            rows = [Row(ledger, key, last.number + 1, digest(r), r) for ledger, key, r in changes]
            run = next((key for ledger, key, _ in changes if ledger == "runs"), None)
            actor = {"agent": "bob", "run": run} if run else {}
            record = changes[0][2]
            at = record.get("created_at") or record.get("started_at") or record.get("taken_at")
            when = datetime.fromisoformat(at) if since and at else last.at
            yield (entry := seal(entry.head, rows, when, actor, "benchmark"))

    new.fill(entries())
    shutil.rmtree(old.directory)
    shutil.rmtree(home / "cache")
    new.directory.rename(old.directory)
