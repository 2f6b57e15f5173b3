"""Times the evening's dry run on a large backlog, and the morning's digest after much work."""

import argparse
import tempfile
from pathlib import Path
from statistics import median

import histories
from measuring import FLOOR, LOOPX, Figure, in_child, loopx, measure, report


def in_floors(home: Path, line: str, rounds: int, most: float) -> Figure:
    command = [LOOPX, *line.split()]
    measure(command, home)  # builds the index
    ratios = [measure(command, home).seconds / measure(FLOOR).seconds for _ in range(rounds)]
    return Figure(line, median(ratios), "floors", most)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=11)
    arguments = parser.parse_args()
    todos, rounds = arguments.todos, arguments.rounds
    with tempfile.TemporaryDirectory() as directory:
        backlog, finished = Path(directory, "backlog"), Path(directory, "finished")
        in_child(histories.write, backlog, todos)
        in_child(histories.write_year, finished, todos)
        for agent in ("ada", "bob"):
            loopx(backlog, f"agent set {agent} --command true --sandbox off --user kim")
        found = [
            in_floors(backlog, "heartbeat --dry-run", rounds, 8),
            in_floors(backlog, "digest", rounds, 3)._replace(name="digest, all open"),
            in_floors(finished, "digest", rounds, 3)._replace(name="digest, all finished"),
            in_floors(finished, "digest --since 366d", rounds, 3),
        ]
    report(f"{todos:,} todos; medians of {rounds}", found)


if __name__ == "__main__":
    main()
