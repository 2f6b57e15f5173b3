"""Counts the durable claims a second that eight long-lived processes make in one workspace.

Each round times bare appends, then files, then PostgreSQL, so that all see the same disk.
"""

import argparse
import fcntl
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from loopx.kernel.model.actors import Actor
from loopx.kernel.work import claims
from loopx.kernel.workspace import Workspace
from measuring import Figure, build, loopx, report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import database

CLIENTS = 8
LEDGERS = ("runs", "leases", "todos", "commits")

Kind = Callable[[Path, int], Callable[[], None]]


class Client(NamedTuple):
    commits: int
    longest_wait: float


def claimer(home: Path, number: int) -> Callable[[], None]:
    workspace = Workspace(home)
    with workspace.read():
        pass

    def claim() -> None:
        with workspace.transaction(Actor(f"a{number}"), "claim") as tx:
            assert claims.claim(tx), "there are too few todos"

    return claim


def appender(home: Path, number: int) -> Callable[[], None]:
    """Takes a lock, and appends and flushes the lines of one claim, to files that it keeps open."""
    lock, *files = (
        os.open(home.parent / f"bare-{name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for name in ("lock", *LEDGERS)
    )
    lines = [(home.parent / f"line-{name}").read_bytes() for name in LEDGERS]

    def append() -> None:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for file, line in zip(files, lines, strict=True):
            os.write(file, line)
            os.fsync(file)
        fcntl.flock(lock, fcntl.LOCK_UN)

    return append


def client(kind: Kind, home: Path, number: int, start: float, seconds: float) -> Client:
    commit, waits = kind(home, number), []
    time.sleep(max(start - time.monotonic(), 0))
    while (began := time.monotonic()) < start + seconds:
        commit()
        waits.append(time.monotonic() - began)
    return Client(len(waits), max(waits))


def race(kind: Kind, home: Path, seconds: float) -> list[Client]:
    start = time.monotonic() + 1
    with multiprocessing.get_context("fork").Pool(CLIENTS) as pool:
        return pool.starmap(client, [(kind, home, n, start, seconds) for n in range(CLIENTS)], 1)


def fairness(name: str, rounds: list[list[Client]]) -> list[Figure]:
    share = min(min(c.commits for c in r) * CLIENTS / sum(c.commits for c in r) for r in rounds)
    wait = max(client.longest_wait for clients in rounds for client in clients)
    return [
        Figure(name, share, "of a fair share, at worst", least=0.5),
        Figure(name, wait, "seconds, the longest wait"),
    ]


def _share(rates: list[float], wholes: list[float]) -> float:
    return median(rate / whole for rate, whole in zip(rates, wholes, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4)
    arguments = parser.parse_args()
    server, seconds = database.Server(), arguments.seconds
    try:
        with tempfile.TemporaryDirectory() as directory:
            files, postgres = Path(directory, "files"), Path(directory, "postgres")
            build(files, arguments.todos)
            for n in range(CLIENTS):
                loopx(files, f"agent add a{n}")
            loopx(files, "claim --agent ada")
            for name in LEDGERS:
                lines = (files / "ledgers" / f"{name}.jsonl").read_bytes().splitlines(True)
                Path(directory, f"line-{name}").write_bytes(lines[-1])
            loopx(files, f"export {directory}/backup")
            loopx(postgres, f"init --store {server.url}")
            loopx(postgres, f"restore {directory}/backup --user kim")
            rounds = [
                [
                    race(*pair, seconds)
                    for pair in ((appender, files), (claimer, files), (claimer, postgres))
                ]
                for _ in range(arguments.rounds)
            ]
    finally:
        server.remove()
    raced = [list(some) for some in zip(*rounds, strict=True)]
    bare, on_files, on_postgres = (
        [sum(c.commits for c in r) / seconds for r in some] for some in raced
    )
    figures = [
        Figure("bare appends", median(bare), "a second"),
        Figure("files", median(on_files), "claims a second"),
        Figure("files", _share(on_files, bare), "of the bare rate", least=0.1),
        *fairness("files", raced[1]),
        Figure("PostgreSQL", median(on_postgres), "claims a second"),
        Figure("PostgreSQL", _share(on_postgres, on_files), "of the rate on files", least=0.5),
        *fairness("PostgreSQL", raced[2]),
    ]
    report(f"{CLIENTS} clients; {arguments.todos:,} todos; medians of {len(rounds)}", figures)


if __name__ == "__main__":
    main()
