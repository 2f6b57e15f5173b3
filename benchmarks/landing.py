"""The merge queue: what batching saves, and what landing and `done` cost beyond the checks."""

import json
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from measuring import FLOOR, LOOPX, Figure, loopx, measure, report

QUEUED = 16
CHECK_SECONDS = 5
FILES = 5000
ROUNDS = 15


def git(directory: Path, line: str) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.test"]
    subprocess.run(["git", *identity, *line.split()], cwd=directory, check=True)


def project(top: Path, files: int, check: str) -> Path:
    """A registered repository. Returns its workspace."""
    for n in range(files):
        file = top / f"package{n // 50}" / f"module{n}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"VALUE = {n}\n" * 100)
    for line in ("init -q -b main", "add -A", "commit -qm Start", "gc -q"):
        git(top, line)
    loopx(home := top / ".loopx", "init --mission Benchmark --agent-name ada")
    measure([LOOPX, "repo", "add", str(top), "--check", check, "--user", "kim"], home)
    return home


def submit(home: Path, name: str) -> float:
    """A todo that adds a file of its name. Returns how long its `done` took."""
    loopx(home, f"todo add {name} --id {name}")
    claimed = json.loads(loopx(home, f"claim {name} --agent ada").output)
    (checkout := Path(claimed["directory"])).joinpath(name).write_text(name)
    git(checkout, f"add {name}")
    git(checkout, "commit -qm Work")
    return loopx(home, f"done {name} --run {claimed['run_id']} --evidence Passed").seconds


def batch(top: Path, culprit: int | None) -> float:
    """How long the queue takes, in runs of the check."""
    check = f"sleep {CHECK_SECONDS}; ! test -e culprit"
    home = project(top, 50, check)
    for n in range(QUEUED):
        submit(home, "culprit" if n == culprit else f"t{n}")
    landing = loopx(home, "land")
    assert len(json.loads(landing.output)["landed"]) == QUEUED - (culprit is not None)
    return landing.seconds / measure(["sh", "-c", f"sleep {CHECK_SECONDS}"]).seconds


def overheads(top: Path) -> tuple[float, float]:
    """In floors: `done`, and a landing whose check does nothing."""
    home, done, landed = project(top, FILES, "true"), [], []
    for n in range(ROUNDS):
        handing_in = submit(home, f"t{n}")
        floor = measure(FLOOR).seconds
        landing = loopx(home, "land")
        assert json.loads(landing.output)["landed"] == [f"t{n}"]
        done.append(handing_in / floor)
        landed.append(landing.seconds / floor)
    return median(done), median(landed)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        done, landed = overheads(Path(directory, "large"))
        passing = batch(Path(directory, "passing"), None)
        # The first takes a run on the target too, and any other a landing of those before it.
        failing = max(batch(Path(directory, f"culprit{n}"), n) for n in (0, QUEUED // 2 - 1))
    report(
        f"{QUEUED} queued todos with a check of {CHECK_SECONDS} s; one todo in {FILES:,} files",
        [
            Figure("all pass", passing, "runs of the check", most=4),
            Figure("one culprit", failing, "runs of the check", most=12),
            Figure("landing one", landed, "floors", most=5),
            Figure("done", done, "floors", most=2),
        ],
    )


if __name__ == "__main__":
    main()
