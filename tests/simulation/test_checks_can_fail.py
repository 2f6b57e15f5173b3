"""Take one safeguard out of loopx, and the simulator has to name the promise that rested on it."""

import fcntl
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model import graphs
from loopx.kernel.model.actors import Actor
from loopx.kernel.planning import plans
from loopx.kernel.runs import leases, runs
from loopx.kernel.team import budgets
from loopx.kernel.todos import readiness
from loopx_state import disk
from simulation import audits
from simulation.machine import Machine
from simulation.model import promises
from simulation.model.calls import Broken, Who
from simulation.model.ledgers import KEPT
from simulation.model.paths import UNSEEN
from simulation.simulator import simulate
from simulation.world import World

SEEDS = range(30)
"""What a seed does changes with the kernel, so none is singled out. The first catch ends a test."""


def nothing(*_):
    return None


def none_at_all(*_):
    return iter(())


def unmet_but_for_authority(state, todo, unmet=readiness.unmet):
    return (reason for reason in unmet(state, todo) if reason.code not in ("gate", "authority"))


def append_but_for_notes(file, data, append=disk.append):
    append(file, b"" if Path(file).stem == "notes" else data)


REMOVALS = {
    "the lock": (fcntl, "flock", nothing, KEPT),
    "the fencing": (runs, "require_unended", lambda run: run, promises.FENCED),
    "the cycle check": (graphs, "find_cycle", nothing, promises.NO_CYCLES),
    "the authority check": (readiness, "unmet", unmet_but_for_authority, promises.AUTHORITY),
    "the check for a person": (Actor, "require_person", nothing, promises.AUTHORITY),
    "the check for a holder": (runs, "holder", nothing, promises.ONE_HOLDER),
    "the overlap check": (leases, "overlapping", none_at_all, promises.NO_OVERLAP),
    "the budget check": (budgets, "obstacle", nothing, promises.BUDGET),
    "the record of a decomposition": (plans, "decomposition", nothing, promises.ONE_DECOMPOSITION),
    "the search for stranded work": (Liveness, "stranded", none_at_all, UNSEEN),
    "the writes to one ledger": (disk, "append", append_but_for_notes, KEPT),
}


@pytest.mark.parametrize("safeguard", REMOVALS)
def test_a_removal_is_caught(safeguard, monkeypatch):
    owner, name, stand_in, promise = REMOVALS[safeguard]
    monkeypatch.setattr(owner, name, stand_in)
    assert any(simulate(seed).broken == promise for seed in SEEDS)


def test_an_index_that_has_drifted_from_the_ledgers_is_caught(tmp_path):
    with closing(World(tmp_path, Machine(), random.Random(0))) as world:
        world.call("goal add", Who(user="kim"), goal="g")
        world.call("add", title="t")
        audits.index_equal_to_replay(world)
        with closing(sqlite3.connect(tmp_path / "cache" / "index.sqlite")) as index, index:
            index.execute("UPDATE queue_counts SET n = n + 1")
        with pytest.raises(Broken, match="index equal to replay: the table queue_counts differs"):
            audits.index_equal_to_replay(world)
