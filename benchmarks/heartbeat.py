"""Measures what the heartbeat costs: for each run, for an idle beat, and while it sleeps."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from measuring import FLOOR, LOOPX, Figure, build, environment, loopx, measure, report

RUNS = 10
"""In each beat that measures dispatch, one after another."""
SLEEP = 65
"""Long enough to take in the beat that a sleeping loop makes every minute."""
WAKINGS = 100


def dispatch_seconds(home: Path) -> float:
    """What one run adds to an idle beat, beyond its agent's own process."""
    beat = loopx(home, "heartbeat --parallel 1")
    assert json.loads(beat.output)["started"] == RUNS
    idle = loopx(home, "heartbeat --agent bob")
    return (beat.seconds - idle.seconds) / RUNS - measure([shutil.which("true")]).seconds


def sleeping(home: Path) -> list[Figure]:
    def wake_it() -> float:
        for n in range(WAKINGS):
            loopx(home, f"comment t0 {n}")
            time.sleep(0.15)
        return loop.memory_info().rss / 2**20

    with subprocess.Popen([LOOPX, "heartbeat", "--loop"], env=environment(home)) as process:
        try:
            loop = psutil.Process(process.pid)
            warm, later = wake_it(), wake_it()
            before = sum(loop.cpu_times()[:2])
            time.sleep(SLEEP)
            used = sum(loop.cpu_times()[:2]) - before
        finally:
            process.terminate()
    return [
        Figure("sleeping loop", 100 * used / SLEEP, "% of a core", 1),
        Figure("sleeping loop", later - warm, f"MB more after {WAKINGS} commits", 1),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        home = Path(directory, "large")
        build(home, arguments.todos)
        loopx(home, f"agent set ada --command true --max-runs {RUNS} --user kim")
        for bound in ("failure_streak", "runs_without_progress"):  # `true` finishes nothing
            loopx(home, f"config set {bound} 1000000 --user kim")
        loopx(home, "agent set bob --command true --user kim")
        loopx(home, "mode set paused --agent-name bob --user kim")
        floors, dispatches, idles = [], [], []
        for _ in range(arguments.rounds):
            floors.append(measure(FLOOR).seconds)
            loopx(home, "quota set --goal g --unlimited --user kim")
            dispatches.append(dispatch_seconds(home))
            loopx(home, "quota set --goal g --slots 0 --user kim")
            idles.append(loopx(home, "heartbeat").seconds)
        floor = median(floors)
        found = [
            Figure("dispatch", median(dispatches) / floor, "floors for each run", 1),
            Figure("idle beat", median(idles) / floor, "floors", 3),
            *sleeping(home),
        ]
    report(
        f"floor {floor * 1000:.0f} ms; {arguments.todos:,} todos; medians of {len(floors)}", found
    )


if __name__ == "__main__":
    main()
