"""The sandbox: what a command costs inside a confined run, and what confining adds to a run."""

import json
import shlex
import sys
import tempfile
from pathlib import Path
from statistics import median

from landing import git, project
from measuring import FLOOR, LOOPX, Figure, loopx, measure, report

FILES = 50
ROUNDS = 15


def act(todo_id: str) -> None:
    """As the agent. It prints how many seconds each command took."""
    if Path(".git").exists():
        Path(todo_id).write_text(todo_id)
        git(Path(), f"add {todo_id}")
        git(Path(), "commit -qm Work")
    measure(["loopx", "todo", "show", todo_id])  # the first waits for the commands to be loaded
    lines = (["comment", todo_id, "Halfway"], ["done", todo_id, "--evidence", "Passed"])
    print(json.dumps([measure(["loopx", *line]).seconds for line in lines]))


def hire(home: Path, command: list[str], switch: str) -> None:
    flags = ["--command", shlex.join(command), "--sandbox", switch, "--user", "kim"]
    measure([LOOPX, "agent", "set", "ada", *flags], home)


def beat(home: Path, todo_id: str, flags: str, is_confined: bool) -> tuple[float, str]:
    """A heartbeat with one run. Returns how long it took, and the run's log."""
    loopx(home, f"todo add {todo_id} --id {todo_id} {flags}")
    sample = loopx(home, "heartbeat")
    (run,) = json.loads(sample.output)["runs"]
    log = json.loads(loopx(home, f"run logs {run['run_id']}").output)["log"]
    assert (run["status"], run["confined"]) == ("succeeded", is_confined), log
    return sample.seconds, log


def commands(top: Path, flags: str) -> tuple[float, float]:
    """In floors: `comment` and `done`."""
    home, rounds = project(top, FILES, "true"), []
    hire(home, ["sh", "-c", '"$0" "$1" "$LOOPX_TODO"', sys.executable, __file__], "on")
    for n in range(ROUNDS):
        _, log = beat(home, f"t{n}", flags, is_confined=True)
        floor = measure(FLOOR).seconds
        rounds.append([seconds / floor for seconds in json.loads(log)])
    comment, done = map(median, zip(*rounds, strict=True))
    return comment, done


def confining(top: Path) -> float:
    """In floors: a whole heartbeat whose run does nothing, less the same one unconfined."""
    added = []
    for n in range(ROUNDS):
        # A new workspace each time, since an agent that keeps doing nothing is paused.
        home, seconds = project(top / str(n), FILES, "true"), {}
        for switch in ("on", "off")[:: (-1) ** n]:
            hire(home, ["true"], switch)
            seconds[switch], _ = beat(home, f"{switch}{n}", "", switch == "on")
            loopx(home, f"todo cancel {switch}{n} --user kim")
            loopx(home, "heartbeat")  # removes its checkout
        added.append((seconds["on"] - seconds["off"]) / measure(FLOOR).seconds)
    return median(added)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        comment, with_commit = commands(Path(directory, "commits"), "")
        _, without = commands(Path(directory, "plain"), "--no-repository")
        added = confining(Path(directory, "idle"))
    report(
        f"Confined runs, in a repository of {FILES} files",
        [
            Figure("comment", comment, "floors", most=0.5),
            Figure("done, with a commit", with_commit, "floors", most=1),
            Figure("done, with no repository", without, "floors", most=0.5),
            Figure("confining a run adds", added, "floors", most=1.5),
        ],
    )


if __name__ == "__main__":
    act(sys.argv[1]) if sys.argv[1:] else main()
