"""A quick run of the simulation of delivery, and the safeguards whose removal it has to catch."""

from collections import Counter

import pytest

from loopx.kernel.delivery import merge_queue, stages
from loopx.kernel.model.records import Stage
from loopx.landing import candidates, changes
from loopx.landing.merge_queue import MergeQueue
from loopx.landing.trials import Trials
from simulation.delivery import moves, seam, story
from simulation.model import delivery
from simulation.simulator import simulate

SEEDS = range(30)
"""What a seed does changes with the kernel, so none is singled out. The first catch ends a test."""


def test_every_promise_holds_through_every_kind_of_fault():
    tally = Counter()
    for seed in range(3):
        result = simulate(seed, delivery=True)
        assert not result.broken, result.report()
        tally += result.tally
    for fault in ("crash", "flake", "target overtaken", "a person's commit"):
        assert any(kind == "fault" and what.startswith(fault) for kind, what in tally), fault
    for step in ("checked", "returned", "landed", "moved for several"):
        assert tally["queue", step], step


def test_a_seed_repeats_though_hosts_have_threads(monkeypatch):
    monkeypatch.setattr(story, "TURNS", 100)
    first, second = (simulate(4, keep_steps=True, delivery=True) for _ in range(2))
    assert first == second


def nothing(*_):
    return None


def only_say_so(target, old, new):
    return True


def the_last_submission(source, todo, commit, forks):
    return todo.delivery and todo.delivery.commit


REMOVALS = {
    "the checks": (Trials, "of", lambda *_, **__: (), delivery.CHECKED),
    "the look at git": (candidates, "landed_as", nothing, delivery.ONCE),
    "the move of the target": (seam.Target, "move", only_say_so, delivery.LANDED),
    "the check for a hold": (merge_queue, "obstacle", nothing, delivery.STOPPED),
    "the mark of a landing": (merge_queue, "begin_landing", nothing, delivery.RECORDED),
    "the test for new work": (changes, "_same_as", the_last_submission, delivery.APPROVED),
    "the gate": (candidates, "unapproved", nothing, delivery.APPROVED),
    "the check before review": (MergeQueue, "_check_alone", nothing, story.ALL_LANDS),
}

NEEDED = {
    "the look at git": (moves.interrupt,),
    "the check for a hold": (moves.hold,),
    "the mark of a landing": (moves.race, moves.cancel),
    "the test for new work": (moves.change_demands, moves.review, moves.request_changes),
}
"""Seeds make only these moves and the plain ones, so that the catch comes soon."""


@pytest.mark.parametrize("safeguard", REMOVALS)
def test_a_removal_is_caught(safeguard, monkeypatch):
    owner, name, stand_in, promise = REMOVALS[safeguard]
    monkeypatch.setattr(owner, name, stand_in)
    blend = (moves.add, moves.work, moves.land, *NEEDED.get(safeguard, ()))
    monkeypatch.setattr(story, "MOVES", dict.fromkeys(blend, 10))
    monkeypatch.setattr(story, "TURNS", 100)
    assert any(simulate(seed, delivery=True).broken == promise for seed in SEEDS)


def test_a_move_that_the_table_lacks_is_caught(monkeypatch):
    """Reopening doesn't go through `stages.move`, so only the model can notice."""
    monkeypatch.setitem(stages.MOVES, Stage.LANDED, (Stage.UNDONE,))
    assert any(simulate(seed, delivery=True).broken == delivery.STAGES for seed in SEEDS)
