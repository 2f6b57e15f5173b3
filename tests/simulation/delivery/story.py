"""One seed of delivery: a storm, and then a calm in which all the work has to land."""

from contextlib import suppress
from datetime import timedelta

from simulation import audits
from simulation.cast import Cast, NothingFits
from simulation.delivery import authors
from simulation.delivery.moves import MOVES
from simulation.delivery.world import HOSTS
from simulation.machine import Killed
from simulation.model import checks
from simulation.model.calls import Who, require
from simulation.model.facts import is_open, is_work
from simulation.world import Faults

ALL_LANDS = "once the faults end, all work lands"
TURNS = 300

_KIM, _AUTHOR = Who(user="kim"), "zed"
"""The second is nobody's reviewer, so may take any todo."""
_ROUNDS = 40
_STAPLE = 10


def live_through(world):
    cast = Cast(world)
    set_up(world, cast.agents)
    _storm(world, cast)
    _calm(world, cast)
    audits.index_equal_to_replay(world)


def set_up(world, agents):
    world.call("goal add", _KIM, goal="mission")
    world.call("repo set", _KIM, checks=["unit"], land="merge")
    for name in (*agents, _AUTHOR):
        world.call("agent add", _KIM, name=name)


def _storm(world, cast):
    weights = [weight * cast.any(weight >= _STAPLE, 1, 1, 1, 2) for weight in MOVES.values()]
    world.faults = Faults(death=0.01, lost_answer=0.05, late_echo=cast.any(0, 0.03))
    world.flakes, world.refusals = cast.any(0, 0.05, 0.2), cast.any(0, 0.1, 0.3)
    for _ in range(TURNS):
        world.machine.now += timedelta(milliseconds=world.chance.randrange(1000))
        with suppress(NothingFits):
            world.chance.choices(list(MOVES), weights)[0](world, cast)


def _calm(world, cast):
    """One host is gone for good, wherever it had got to."""
    git, facts, (gone, host) = world.git, world.model.facts, world.chance.sample(HOSTS, 2)
    world.note("the faults end")
    world.faults, world.flakes, world.refusals = Faults(), 0, 0
    world.land(gone, fault=Killed())
    world.land(host)
    git.target = git.commit(checks.mended(git.files(git.target)), [git.target])
    world.call("repo set", _KIM, checks=checks.COMMANDS, land="merge")
    for key in list(facts.ledgers["holds"]):
        world.call("unhold", _KIM, todo=key)
    for _ in range(_ROUNDS):
        world.machine.now += timedelta(minutes=5)
        world.call("recover")
        world.land(host)
        if not (left := [key for key, todo in facts.todos.items() if is_open(todo)]):
            break
        for key in left:
            _see_to(world, cast, facts.todos[key])
    require(ALL_LANDS, not left, f"{left} never did")


def _see_to(world, cast, todo):
    facts, key = world.model.facts, todo["todo_id"]
    if not is_work(todo):
        world.call("gate approve", _KIM, gate=key, standing=False)
    elif cancelled := [t for t in facts.unresolved(todo) if t["status"] == "cancelled"]:
        world.call("undepend", _KIM, todo=key, on=cancelled[0]["todo_id"])
    elif todo["status"] == "blocked":
        world.call("unblock", _KIM, todo=key)
    elif "reviewer" in todo:
        kind, _, name = todo["reviewer"].partition(":")
        reviewer = Who(name) if kind == "agent" else Who(user=name or "max")
        world.call("review approve", reviewer, todo=key, comment=cast.fresh("seen"))
    elif todo["status"] != "in_review":
        world.call("claim", Who(todo.get("claimed_by", _AUTHOR)), todo=key)
        if run := facts.todos[key].get("checkout_run_id"):
            authors.take_up(world, key)
            authors.hand_in(world, run, key, "proven")
