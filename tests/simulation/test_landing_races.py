"""Orders of events that few seeds reach, played out step by step under the same model."""

import random
from contextlib import closing

import pytest

from simulation.delivery import authors, story
from simulation.delivery.world import DeliveryWorld
from simulation.machine import Machine
from simulation.model.calls import Who
from simulation.model.delivery import stage

KIM = Who(user="kim")


@pytest.fixture
def world(tmp_path):
    """With the todo `t` queued."""
    machine = Machine()
    with machine.running(), closing(DeliveryWorld(tmp_path, machine, random.Random(0))) as world:
        story.set_up(world, ["ada"])
        world.call("add", KIM, title="t", key="t")
        run = world.call("claim", Who("ada"), todo="t").answer.run
        authors.take_up(world, "t")
        authors.hand_in(world, run, "t", "good")
        yield world


def go_up_to(world, host, call):
    world.land(host, stops_at=call.__eq__)


def stage_of_t(world):
    return stage(world.model.facts.todos["t"])


def test_it_is_too_late_to_add_a_reviewer_to_work_that_is_landing(world):
    go_up_to(world, "north", "move")
    world.call("edit", KIM, todo="t", reviewers=["user:lee"])
    assert "reviewers" not in world.model.facts.todos["t"]


def test_a_host_that_dies_while_landing_holds_up_no_other(world):
    go_up_to(world, "north", "move")
    world.land("south")
    assert stage_of_t(world) == "landed"


def test_a_host_that_fails_to_land_a_todo_leaves_it_safe_for_the_other(world):
    go_up_to(world, "north", "move")
    world.refusals = 1
    world.land("south")
    world.refusals = 0
    world.call("cancel", KIM, todo="t")
    world.land("north")
    assert stage_of_t(world) == "landed"


def test_an_undone_todo_can_be_cancelled_and_reopened(world):
    git, before = world.git, world.git.target
    world.land("north")
    world.call("undo", KIM, todo="t", revert=git.commit(git.files(before), [git.target]))
    world.land("north")
    world.call("cancel", KIM, todo="t")
    world.call("reopen", KIM, todo="t")
    assert stage_of_t(world) == "returned"
