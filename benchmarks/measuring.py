"""What the benchmarks share: the floor, timing a process, a large workspace and the report."""

import json
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from math import inf
from pathlib import Path
from typing import NamedTuple

LOOPX = str(Path(sys.executable).with_name("loopx"))
FLOOR = [sys.executable, "-c", "import typer, orjson, sqlite3"]


class Sample(NamedTuple):
    seconds: float
    megabytes: float
    """Never less than this script's own, since a child starts as a copy of it."""
    output: bytes


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    most: float = inf
    least: float = 0

    @property
    def misses(self) -> bool:
        return not self.least <= self.value <= self.most


def environment(home: Path | None) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LOOPX_")}
    return kept | {"LOOPX_HOME": str(home or "")}


def measure(command: list[str], home: Path | None = None) -> Sample:
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"{command} failed: {output.decode()}")
    return Sample(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output)


def loopx(home: Path, line: str) -> Sample:
    return measure([LOOPX, *line.split(), "--json"], home)


def in_child(work: Callable[..., None], *arguments: object) -> None:
    """So that the memory which it takes doesn't count against the processes measured later."""
    child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
    child.start()
    child.join()
    if child.exitcode:
        sys.exit(1)


def build(home: Path, size: int) -> Sample:
    """A workspace with `size` todos. Returns how long their import took."""
    for line in ("init", "goal add Benchmark --id g", "agent add ada", "agent add bob"):
        loopx(home, line)
    return imported(home, _half_blocked(size))


def _half_blocked(size: int) -> Iterator[dict[str, object]]:
    """The blocked half sorts first, which is the worst order for a search."""
    for n in range(size):
        todo = {"id": f"t{n}", "title": f"Todo number {n} of the benchmark", "priority": 2}
        blocker = {"depends_on_id": f"t{n + size // 2}", "type": "blocks"}
        yield todo | {"priority": 1, "dependencies": [blocker]} if n < size // 2 else todo


def imported(home: Path, records: Iterable[dict[str, object]]) -> Sample:
    with home.with_suffix(".jsonl").open("w") as file:
        for record in records:
            json.dump(record, file)
            file.write("\n")
    return loopx(home, f"import {file.name}")


def report(heading: str, figures: list[Figure]) -> None:
    """Print the figures, and exit 1 if any misses its target."""
    print(heading)
    for figure in figures:
        name, value, unit, most, least = figure
        target = f"at least {least}" if least else f"at most {most}" if most < inf else ""
        verdict = "MISSED" if figure.misses else ""
        print(f"{name:28} {value:8.2f} {unit:28} {target:14} {verdict}".rstrip())
    sys.exit(any(figure.misses for figure in figures))
