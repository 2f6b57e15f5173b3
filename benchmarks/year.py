"""Times the commands that people reach for when worried, after a year of finished work."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import histories
from measuring import FLOOR, LOOPX, Figure, environment, in_child, loopx, measure, report

COMMANDS = {
    "status --at 1h": (10, 100),
    "status --at 23h": (10, 100),
    "doctor": (5, 100),
    "search parser": (2.5, 100),
    "search 4242": (2.5, 100),
    "digest": (3, 100),
}
"""The floors and the megabytes that each may take."""


def in_floors(home: Path, line: str, rounds: int) -> list[Figure]:
    pairs = [(measure(FLOOR), loopx(home, line)) for _ in range(rounds)]
    floors, megabytes = COMMANDS[line]
    return [
        Figure(line, median(it.seconds / floor.seconds for floor, it in pairs), "floors", floors),
        Figure(line, max(it.megabytes for _, it in pairs), "MB", megabytes),
    ]


def whole_log(home: Path) -> list[Figure]:
    floor, start = median(measure(FLOOR).seconds for _ in range(5)), time.perf_counter()
    command = [LOOPX, "log", "--limit", "0"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        first = time.perf_counter() - start
        while process.stdout.read(1 << 16):
            pass
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("log failed")
    return [
        Figure("log --limit 0", first / floor, "floors to its first line", 2),
        Figure("log --limit 0", usage.ru_maxrss / 2**10, "MB", 60),
    ]


def restoring(home: Path) -> list[Figure]:
    loopx(home, f"export {(backup := home.with_name('backup.jsonl'))}")
    assert not (home / "cache").exists()
    rebuilt = loopx(home, "agent list")
    restored = loopx(home.with_name("restored"), f"restore {backup} --user kim")
    return [
        Figure("rebuild", rebuilt.seconds, "seconds"),
        Figure("restore", restored.seconds / rebuilt.seconds, "rebuilds", 2.5),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory) / "home"
        in_child(histories.write_year, home, arguments.todos)
        found = restoring(home)
        found += [figure for line in COMMANDS for figure in in_floors(home, line, arguments.rounds)]
        found += whole_log(home)
        commits = loopx(home, "log --limit 1").output.split(b'"commit":')[1].split(b",")[0]
    report(f"{arguments.todos:,} finished todos in {int(commits):,} commits", found)


if __name__ == "__main__":
    main()
