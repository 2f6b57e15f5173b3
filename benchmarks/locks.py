"""The store's lock against filelock: how long a writer may wait, and what the import costs."""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

from filelock import FileLock

from loopx_state import Lock
from measuring import FLOOR, Figure, measure, report

CLIENTS = 8
SECONDS = 3
ROUNDS = 5
HELD = 0.004
"""About as long as a claim holds the lock."""

LOCKS: dict[str, Callable[[Path], AbstractContextManager[object]]] = {
    "flock": lambda file: Lock(file, 60).held(),
    "filelock": lambda file: FileLock(file, poll_interval=0.005),
}


def waits(name: str, file: Path) -> list[float]:
    found, end = [], time.monotonic() + SECONDS
    while (asked := time.monotonic()) < end:
        with LOCKS[name](file):
            found.append(time.monotonic() - asked)
            time.sleep(HELD)
    return found


def main() -> None:
    longest: dict[str, list[float]] = {name: [] for name in LOCKS}
    with tempfile.TemporaryDirectory() as directory, multiprocessing.Pool(CLIENTS) as pool:
        for _ in range(ROUNDS):
            for name in LOCKS:
                each = pool.starmap(waits, [(name, Path(directory, name))] * CLIENTS, chunksize=1)
                longest[name].append(max(map(max, each)))
    importing = [sys.executable, "-c", f"{FLOOR[-1]}, filelock"]
    ratios = [measure(importing).seconds / measure(FLOOR).seconds for _ in range(21)]
    flock, polling = (median(longest[name]) for name in LOCKS)
    report(
        f"{CLIENTS} writers; longest wait {flock:.2f} s with flock, {polling:.2f} s with filelock",
        [
            Figure("filelock's longest wait", polling / flock, "times flock's", least=1),
            Figure("importing filelock", median(ratios) - 1, "floors"),
        ],
    )


if __name__ == "__main__":
    main()
