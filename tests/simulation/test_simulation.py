"""A quick run of the simulator, and how it reports. `make soak` is the long run."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from loopx.kernel.model import graphs
from simulation.__main__ import main
from simulation.simulator import simulate

TESTS = Path(__file__).parents[1]


def python(*arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(TESTS), **variables}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True)


def test_every_promise_holds_through_every_kind_of_fault():
    tally = Counter()
    for result in map(simulate, range(4)):
        assert not result.broken, result.report()
        tally += result.tally
    for fault in ("clock set back", "dead process", "late echo", "lost answer", "rival"):
        assert tally["fault", fault], fault
    assert tally["fault", "death before it"] + tally["fault", "death after the commit"]
    assert min(tally["committed", name] for name in ("claim", "done", "recover")) >= 10


def test_a_seed_gives_the_same_ledgers_in_another_process():
    printed = python("-m", "simulation", "--seed", "3", PYTHONHASHSEED="1").stdout
    assert printed.endswith(f"The last commit is {simulate(3).last_hash}\n")


def test_a_failure_prints_the_command_that_repeats_it(monkeypatch, capsys):
    monkeypatch.setattr(graphs, "find_cycle", lambda starts, edges: None)
    failure = next(result for result in map(simulate, range(20)) if result.broken)
    *_, verdict, hint = failure.report().splitlines()
    assert verdict == f"Seed {failure.seed} broke a promise. {failure.detail}"
    assert main(hint.partition("python -m simulation")[2].split()) == 1
    assert capsys.readouterr().out.endswith(f"{failure.steps[-1]}\n{failure.detail}\n")


def test_a_soak_does_as_many_operations_as_asked(capsys):
    assert main(["--operations", "1", "--first-seed", "3", "--jobs", "1"]) == 0
    summary, verdict = capsys.readouterr().out.splitlines()[-2:]
    assert " operations in seeds 3 to 3, " in summary
    assert verdict == "Every promise held"


@pytest.mark.parametrize("amount", ["0", "-5", "1e6"])
def test_a_soak_of_nothing_is_refused(amount, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["--operations", amount])
    assert "is not a whole number of 1 or more" in capsys.readouterr().err


def test_the_model_takes_nothing_from_loopx():
    loaded = python(
        "-c", "import sys, simulation.model.delivery, simulation.model.paths; print(*sys.modules)"
    ).stdout.split()
    assert "simulation.model.promises" in loaded
    assert not [name for name in loaded if name.startswith("loopx")]
