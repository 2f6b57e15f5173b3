"""The whole job, from import to all landed, against a shell loop that does each todo in turn."""

import argparse
import json
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from landing import git, project
from measuring import LOOPX, Figure, imported, loopx, measure, report

FILES, AGENTS, CHECK = 50, 8, "sleep 1"
WORK = 'echo done > "$LOOPX_TODO.txt" && git add -A && git commit -qm "$LOOPX_TODO"'
IN_TURN = f"""
for LOOPX_TODO in $(seq -f t%g "$1"); do
    git checkout -qb "$LOOPX_TODO" && {WORK} && git checkout -q main &&
    git merge -q --no-ff --no-edit "$LOOPX_TODO" && {CHECK} || exit 1
done
"""


def with_loopx(top: Path, todos: int) -> float:
    home = project(top, FILES, CHECK)
    command = shlex.join(["sh", "-c", f"{WORK} && loopx done --evidence Written"])
    for n in range(AGENTS):
        loopx(home, f"agent add a{n}")
        flags = ["--command", command, "--sandbox", "on", "--user", "kim"]
        measure([LOOPX, "agent", "set", f"a{n}", *flags], home)
    start = time.perf_counter()
    imported(home, ({"id": f"t{n}", "title": f"Write file {n}"} for n in range(todos)))
    loopx(home, "heartbeat --until-idle")
    seconds = time.perf_counter() - start
    done_as = json.loads(loopx(home, "status").output)["done_as"]
    assert done_as == {"landed": todos}, done_as
    return seconds


def in_turn(top: Path, todos: int) -> float:
    home = project(top, FILES, "true")
    repository = json.loads(loopx(home, "repo list").output)["repositories"][0]["path"]
    git(Path(repository), "config user.name Benchmark")
    git(Path(repository), "config user.email benchmark@example.test")
    start = time.perf_counter()
    subprocess.run(["sh", "-c", IN_TURN, "sh", str(todos)], cwd=repository, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=200)
    todos = parser.parse_args().todos
    with tempfile.TemporaryDirectory() as directory:
        ours = with_loopx(Path(directory, "loopx"), todos)
        theirs = in_turn(Path(directory, "loop"), todos)
    report(
        f"{todos} todos, {AGENTS} confined agents that take no time, and a check of one second",
        [
            Figure("loopx", ours, "seconds"),
            Figure("a shell loop", theirs, "seconds"),
            Figure("loopx", theirs / ours, "times as fast", least=2),
        ],
    )


if __name__ == "__main__":
    main()
