"""Times the hot commands with a long history, with work that isn't the caller's, and at a million.

Every command runs once in each round, so that all of them see the same machine.
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import histories
from measuring import FLOOR, Figure, in_child, loopx, measure, report

SHOULD_RUN = "quota should-run --agent ada"
TARGETS = {SHOULD_RUN: 1.2, "claim --agent bob --run {run}": 2, "status": 2}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=31)
    arguments = parser.parse_args()
    todos, times = arguments.todos, defaultdict(list)
    with tempfile.TemporaryDirectory() as directory:
        homes = {kind: Path(directory, str(n)) for n, kind in enumerate(histories.KINDS)}
        sizes = {size: Path(directory, f"size-{size}") for size in (100, todos * 10)}
        for kind, home in homes.items():
            in_child(histories.write, home, todos, todos * 10, kind)
        for size, home in sizes.items():
            in_child(histories.write, home, size)
        for home in (*homes.values(), *sizes.values()):
            loopx(home, "status")  # builds the index
        for number in range(arguments.rounds):
            for kind, home in homes.items():
                times["floor"].append(measure(FLOOR).seconds)
                for line in TARGETS:
                    times[kind, line].append(loopx(home, line.format(run=f"b{number}")).seconds)
                loopx(home, f"done --run b{number} --evidence measured")
            for size, home in sizes.items():
                times[size].append(loopx(home, SHOULD_RUN).seconds)

    floor, (small, large) = median(times["floor"]), (median(times[size]) for size in sizes)
    found = [
        Figure(kind, median(times[kind, line]) / floor, f"floors, {line.partition(' --')[0]}", most)
        for kind in homes
        for line, most in TARGETS.items()
    ]
    found.append(Figure(f"{todos * 10:,} todos", large / small, "times should-run at 100", 1.2))
    heading = f"floor {floor * 1000:.0f} ms; {todos:,} todos and {todos * 10:,} rows of history"
    report(f"{heading}; medians of {arguments.rounds}", found)


if __name__ == "__main__":
    main()
