"""Measures how soon a tap on a phone starts the waiting run, with a real ntfy server."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import FLOOR, LOOPX, Figure, build, environment, loopx, measure, report

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from extensions.ntfy_server import Phone, Server, program

AGENT = '#!/bin/sh\ntouch "{marks}/$LOOPX_TODO"\nloopx done --evidence ok\n'
PATIENCE = 120


def wait_for(condition: Callable[[], object], pause: float) -> None:
    end = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > end:
            sys.exit(f"nothing happened in {PATIENCE} seconds")
        time.sleep(pause)


def answer_seconds(home: Path, phone: Phone, todo: str) -> float:
    """From the tap until the agent's own program runs."""
    added = loopx(home, f"todo add {todo} --id {todo} --goal asks --authority publish:{todo}")
    (gate,) = json.loads(added.output)["todo"]["gates"]
    wait_for(lambda: any(gate in title for title in phone.titles()), 0.2)
    time.sleep(2)  # a person reads it, and the heartbeat goes back to sleep
    button, start = phone.buttons()["Approve"], time.perf_counter()
    phone.tap(button)
    wait_for((home.parent / todo).exists, 0.005)
    return time.perf_counter() - start


def while_idle(home: Path, server: Server, seconds: int) -> list[Figure]:
    def counts() -> tuple[int, int]:
        commits = (home / "ledgers" / "commits.jsonl").read_bytes()
        return commits.count(b"\n"), len(server.requests())

    time.sleep(5)  # the last run ends
    before = counts()
    time.sleep(seconds)
    commits, requests = (now - then for now, then in zip(counts(), before, strict=True))
    return [
        Figure("idle loop", commits, f"commits in {seconds} s", 0),
        Figure("idle loop", requests, f"requests in {seconds} s", 0),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--idle", type=int, default=65, help="seconds")
    arguments = parser.parse_args()
    if not program():
        sys.exit("ntfy is not installed: see .ci/run")
    with tempfile.TemporaryDirectory() as directory:
        home, agent = Path(directory, "large"), Path(directory, "agent.sh")
        build(home, arguments.todos)
        agent.write_text(AGENT.format(marks=directory))
        agent.chmod(0o755)
        loopx(home, "quota set --goal g --slots 0 --user kim")
        loopx(home, "goal add Asks --id asks")
        loopx(home, f"agent set ada --command {agent} --user kim")
        server = Server()
        phone = Phone(server)
        loopx(home, f"extension enable ntfy {phone.flags} --user kim")
        loop = subprocess.Popen(
            [LOOPX, "heartbeat", "--loop"], env=environment(home), stdout=subprocess.DEVNULL
        )
        try:
            floors, answers = [], []
            for number in range(arguments.rounds):
                floors.append(measure(FLOOR).seconds)
                answers.append(answer_seconds(home, phone, f"asked{number}"))
            idle = while_idle(home, server, arguments.idle)
        finally:
            loop.terminate()
            loop.wait()
            server.remove()
    floor = median(floors)
    found = [
        Figure("from a tap to its run", median(answers) / floor, "floors", 20),
        Figure("from a tap to its run", median(answers), "s"),
        Figure("the slowest", max(answers), "s"),
        *idle,
    ]
    report(
        f"floor {floor * 1000:.0f} ms; {arguments.todos:,} todos; medians of {len(floors)}", found
    )


if __name__ == "__main__":
    main()
