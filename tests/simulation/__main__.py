"""Soak loopx: `PYTHONPATH=tests python -m simulation --operations 1000000`."""

import argparse
import multiprocessing
import os
import sys
import time
from collections import Counter, defaultdict
from functools import partial
from tempfile import TemporaryDirectory

from simulation.operations import OPERATIONS
from simulation.simulator import MEMORY, how_to_repeat, simulate

_PROGRESS = 30
"""Seconds between lines that say how far it is."""
_PATIENCE = 300
"""Seconds to wait for one seed, which takes a few."""
_VERDICTS = ("committed", "unchanged", "refused")
_HEADINGS = {
    "fault": "FAULTS",
    "refusal": "REFUSALS",
    "stranded": "STRANDED, AND SHOWN",
    "work": "WORK HANDED IN",
    "stage": "CHANGES OF STAGE",
    "queue": "THE MERGE QUEUE",
}


def main(arguments=None):
    parser = argparse.ArgumentParser("python -m simulation", description=__doc__)
    parser.add_argument("--operations", type=_positive, default=20_000, help="at least so many")
    parser.add_argument("--first-seed", type=int, default=0, help="seeds count up from here")
    parser.add_argument(
        "--jobs", type=_positive, default=os.cpu_count(), help="by default, one for each core"
    )
    parser.add_argument("--seed", type=int, help="run this seed alone, and print every step")
    parser.add_argument("--delivery", action="store_true", help="only checks and the merge queue")
    asked = parser.parse_args(arguments)
    if asked.seed is not None:
        return _repeat(asked.seed, asked.delivery)
    return _soak(asked.first_seed, asked.operations, asked.jobs, asked.delivery)


def _positive(text):
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _repeat(seed, delivery):
    result = simulate(seed, keep_steps=True, delivery=delivery)
    print(*result.steps, sep="\n")
    print(result.detail or f"Every promise held. The last commit is {result.last_hash}")
    return 1 if result.broken else 0


def _soak(first_seed, wanted, jobs, only_delivery):
    started = told = time.monotonic()
    operations, tally, failures = 0, Counter(), defaultdict(list)
    for result in _results(range(first_seed, first_seed + wanted), jobs, only_delivery):
        operations += result.operations
        tally += result.tally
        if result.broken:
            if result.broken not in failures:
                print(result.report(), end="\n\n", flush=True)
            failures[result.broken].append(result.seed)
        if operations >= wanted:
            break
        if time.monotonic() - told > _PROGRESS:
            told = time.monotonic()
            print(f"{operations:,} of {wanted:,} operations", file=sys.stderr)
    seconds = time.monotonic() - started
    _print_tally(tally)
    print(
        f"\n{operations:,} operations in seeds {first_seed} to {result.seed}, "
        f"in {seconds:,.0f} s with --jobs {jobs}: {operations / seconds:,.0f} a second"
    )
    for promise, seeds in failures.items():
        print(f"Broken: {promise}, by the seeds", *seeds)
    if not failures:
        print("Every promise held")
    return 1 if failures else 0


def _simulate(seed, top, kinds):
    return [simulate(seed, under=top, delivery=kind) for kind in kinds]


def _results(seeds, jobs, only_delivery):
    """In the order of their seeds, so that the summary is the same for any number of jobs."""
    with (
        TemporaryDirectory(prefix="loopx-soak-", dir=MEMORY) as top,
        multiprocessing.Pool(jobs) as pool,
    ):
        kinds = [True] if only_delivery else [False, True]
        results = pool.imap(partial(_simulate, top=top, kinds=kinds), seeds)
        for seed in seeds:
            try:
                yield from results.next(_PATIENCE)
            except multiprocessing.TimeoutError:
                hints = "\n".join(how_to_repeat(seed, kind) for kind in kinds)
                sys.exit(f"Seed {seed} hangs, or its process died.\n{hints}")


def _print_tally(tally):
    print(f"{'OPERATION':16}", *(f"{verdict.upper():>10}" for verdict in _VERDICTS))
    for name in (*OPERATIONS, "land"):
        print(f"{name:16}", *(f"{tally[verdict, name]:10,}" for verdict in _VERDICTS))
    for kind, heading in _HEADINGS.items():
        print(f"\n{heading}")
        for (_, what), times in sorted(item for item in tally.items() if item[0][0] == kind):
            print(f"{times:10,}  {what}")


if __name__ == "__main__":
    sys.exit(main())
