"""Times the dashboard in Chromium, in a large workspace with runs, gates and pull requests."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from statistics import median
from urllib.parse import urljoin

import psutil
from playwright.sync_api import Page, sync_playwright

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Run, RunStatus, Status, Todo
from loopx.kernel.workspace import Workspace
from loopx_packs.issue_fix import PR_LIFECYCLE, Observation, PullRequestRow, State
from measuring import FLOOR, LOOPX, Figure, build, environment, loopx, measure, report

RUNS = 10_000
GATES = 60
PULLS = 1000
SERVE = "dashboard --port 0 --user kim"
SEARCH = """([words, show]) => new Promise(done => {
    [filters.q.value, filters.show.value] = [words, show];
    addEventListener("updated", () => done());
    filters.requestSubmit();
})"""
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def add_history(home: Path, size: int) -> None:
    """Two weeks of runs, each of which finished a todo that another was waiting for."""
    workspace, lasting = Workspace(home), timedelta(minutes=3)
    with workspace.transaction(Actor(), "benchmark") as tx:
        for n in range(min(RUNS, size // 4)):
            end = tx.now - (RUNS - n) * timedelta(minutes=2)
            todo = replace(tx.require(Todo, f"t{size - 1 - n}"), status=Status.DONE, moved_at=end)
            run = Run(f"r{n}", "ada", RunStatus.SUCCEEDED, end - lasting, end, lasting, todo.key)
            tx.put(todo)
            tx.put(replace(run, ended_at=end, goal_id="g", cost_usd=0.25))
        for n in range(1, PULLS + 1):
            seen = Observation(state=State.MERGED if n % 10 else State.OPEN)
            row = PullRequestRow(repo="a/b", pr_ref=n, issue_ref=f"a/b#{n}", observation=seen)
            tx.write(PR_LIFECYCLE, row.key, row.record())
    workspace.store.close()
    loopx(home, "budget set --usd 10000 --per month --user kim")
    for n in range(GATES):
        loopx(home, f"gate open Question-{n} --for t{size // 2 + n} --agent ada")


def opening(page: Page, url: str) -> float:
    start = time.perf_counter()
    page.goto(url)
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    assert page.locator(".asks > li").count() and page.locator("#panel-1 td").count()
    page.goto("about:blank")
    return seconds


@contextmanager
def running(home: Path, line: str) -> Iterator[subprocess.Popen[bytes]]:
    command = [LOOPX, *line.split(), "--json"]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def searching(page: Page, words: str, show: str = "") -> float:
    """From Enter until the results are on the screen."""
    before, start = page.locator("#found").inner_html(), time.perf_counter()
    page.evaluate(SEARCH, [words, show])
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    assert page.locator("#found").inner_html() != before
    return seconds


def visit(home: Path, page: Page, size: int) -> Iterator[tuple[str, float]]:
    start = time.perf_counter()
    with running(home, SERVE) as process:
        url = json.loads(process.stdout.readline())["url"]
        yield "start the server", time.perf_counter() - start
        yield "open it first", opening(page, url)
        yield "open it again", opening(page, url)
        page.goto(url)
        start = time.perf_counter()
        page.evaluate("location.hash = 'todo/t0'")
        page.wait_for_function("() => document.querySelector('dialog').open")
        yield "open a todo", time.perf_counter() - start
        start = time.perf_counter()
        page.goto(urljoin(url, "/todos"))
        yield "list all todos", time.perf_counter() - start
        yield "search for one", searching(page, f"number {size // 3}")
        yield "search that all match", searching(page, "benchmark")
        yield "search with a filter", searching(page, "benchmark", "waiting")
        yield "MB", psutil.Process(process.pid).memory_info().rss / 2**20
        page.goto("about:blank")


def answering(home: Path, page: Page, rounds: int) -> Iterator[float]:
    """From a click on Approve until the program of the run that waited for it has begun."""
    begun, agent = home.with_name("begun"), home.with_name("agent.sh")
    agent.write_text(f"#!/bin/sh\ntouch {begun}\n{LOOPX} done --evidence ok\n")
    agent.chmod(0o755)
    loopx(home, "mode set paused --goal g --user kim")
    loopx(home, "goal add Night --id night")
    loopx(home, f"agent set bob --command {agent} --user kim")
    for n in range(rounds):
        loopx(home, f"todo add Waits-{n} --id w{n} --goal night --authority step{n}")
    with running(home, SERVE) as server, running(home, "heartbeat --loop --agent bob"):
        url = json.loads(server.stdout.readline())["url"]
        page.goto(url.replace("/#", "/?goal=night#"))
        for _ in range(rounds):
            time.sleep(3)  # until the heartbeat sleeps again
            begun.unlink(missing_ok=True)
            start = time.perf_counter()
            page.get_by_role("button", name="Approve").first.click()
            while not begun.exists():
                assert time.perf_counter() - start < 60, "no run began"
                time.sleep(0.005)
            yield time.perf_counter() - start


def most(name: str) -> float:
    return 3 if name.startswith("search") else 20 if "answer" in name else 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    floors, samples = [], defaultdict(list)
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        home, file = Path(directory, "large"), Path(directory, "report.html")
        build(home, arguments.todos)
        add_history(home, arguments.todos)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for _ in range(arguments.rounds):
            floors.append(measure(FLOOR).seconds)
            for name, value in visit(home, page, arguments.todos):
                samples[name].append(value)
            loopx(home, f"report --html {file}")
            samples["open the report"].append(opening(page, file.as_uri()))
        samples["an answer starts its run"] += answering(home, page, arguments.rounds)
    floor, memory = median(floors), Figure("server", max(samples.pop("MB")), "MB", 120)
    found = [
        Figure(name, median(seconds) / floor, f"floors, or {median(seconds):.2f} s", most(name))
        for name, seconds in samples.items()
    ]
    heading = f"floor {floor * 1000:.0f} ms; {arguments.todos:,} todos; medians of {len(floors)}"
    report(heading, [*found, memory])


if __name__ == "__main__":
    main()
