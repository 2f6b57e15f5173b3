"""Times the hot commands against the floor, in a small and a large workspace.

Every command runs once in each round, so that all of them see the same machine.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import NamedTuple

from measuring import FLOOR, Figure, Sample, build, imported, loopx, measure, report

SMALL = 100
GROWTH = 1.2
MEGABYTES = 80
IMPORT_FLOORS = 350


class Target(NamedTuple):
    line: str
    floors: float
    output_bytes: int | None = None


TARGETS = [
    Target("quota should-run --agent ada", 1.2, 1024),
    Target("claim --agent bob --run {run}", 2),
    Target("status", 2, 8192),
    Target("recover", 2),
    Target("context deep", 2, 8192),
    Target("context talkative", 2, 8192),
]


def long_histories() -> Iterator[dict[str, object]]:
    """For `context`: a todo under 1,000 parents, and one with 10,000 comments."""
    parked = {"title": "A step on the way", "description": "Words. " * 40, "status": "deferred"}
    for n in range(1001):
        parent = [{"depends_on_id": f"p{n - 1}", "type": "parent-child"}] if n else []
        yield parked | {"id": f"p{n}" if n < 1000 else "deep", "dependencies": parent}
    remark = "A remark about the work. " * 8
    comments = [{"author": f"person{n}", "text": remark} for n in range(10_000)]
    yield parked | {"id": "talkative", "comments": comments}


def import_in_floors(home: Path, size: int) -> float:
    """It is timed once, so against floors from just before and after it."""
    floors = [measure(FLOOR).seconds for _ in range(10)]
    seconds = build(home, size).seconds
    floors += [measure(FLOOR).seconds for _ in range(10)]
    return seconds / median(floors)


def figures(
    target: Target, small: list[Sample], large: list[Sample], floor: float
) -> Iterator[Figure]:
    name, seconds = target.line.partition(" --")[0], median(run.seconds for run in large)
    yield Figure(name, seconds / floor, "floors", target.floors)
    yield Figure(
        name, seconds / median(run.seconds for run in small), f"times its time at {SMALL}", GROWTH
    )
    yield Figure(name, max(run.megabytes for run in large), "MB", MEGABYTES)
    if target.output_bytes:
        yield Figure(
            name, max(len(run.output) for run in large), "bytes printed", target.output_bytes
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--todos", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=41)
    arguments = parser.parse_args()
    floors: list[float] = []
    samples: dict[tuple[Target, int], list[Sample]] = {}
    with tempfile.TemporaryDirectory() as directory:
        homes = {size: Path(directory, str(size)) for size in (SMALL, arguments.todos)}
        build(homes[SMALL], SMALL)
        importing = import_in_floors(homes[arguments.todos], arguments.todos)
        for home in homes.values():
            imported(home, long_histories())
        for provider in ("apprise", "slack --set channel=C1"):  # only a heartbeat would send
            loopx(homes[arguments.todos], f"extension enable {provider} --user kim")
        for number in range(arguments.rounds):
            floors.append(measure(FLOOR).seconds)
            for target in TARGETS:
                for size, home in homes.items():
                    sample = loopx(home, target.line.format(run=f"r{number}"))
                    samples.setdefault((target, size), []).append(sample)
            for home in homes.values():
                loopx(home, f"done --run r{number} --evidence measured")

    floor = median(floors)
    found = [Figure("import", importing, "floors", IMPORT_FLOORS)]
    for target in TARGETS:
        found += figures(target, *(samples[target, size] for size in homes), floor)
    report(
        f"floor {floor * 1000:.0f} ms; {arguments.todos:,} todos; medians of {len(floors)}", found
    )


if __name__ == "__main__":
    main()
