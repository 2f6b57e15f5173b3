"""What agents, people and hosts do next, each with its weight."""

from datetime import timedelta
from itertools import count

from loopx.git.git import GitError
from simulation.cast import NothingFits
from simulation.delivery import authors
from simulation.delivery.world import HOSTS
from simulation.machine import Killed
from simulation.model import checks
from simulation.model.calls import Who
from simulation.model.delivery import stage
from simulation.model.facts import is_open, is_work

MOVES = {}

_MOST_OPEN = 7


def move(weight):
    def register(function):
        MOVES[function] = weight
        return function

    return register


def _demands(cast, share):
    return cast.some(
        share,
        reviewers=[cast.party(), "user:kim"][: cast.any(0, 1, 1, 1, 2)],
        checks=cast.any([], ["lint"], ["lint"]),
        prove=cast.odds(0.6),
    )


def _in_flight_id(cast):
    """Mostly one that is landing at this moment, if there is one."""
    landing = [key for key, t in cast.facts.todos.items() if "landing" in t.get("delivery", ())]
    return cast.any(*landing) if landing and cast.odds(0.7) else cast.todo_id("in_review")


# Agents


@move(12)
def add(world, cast):
    todos = [key for key, todo in cast.facts.todos.items() if is_work(todo) and is_open(todo)]
    if len(todos) < _MOST_OPEN:
        after = [cast.any(*todos)] if todos and cast.odds(0.1) else []
        title = cast.fresh("t")
        cast.call(
            "add", Who(user="kim"), title=title, key=title, blocked_by=after, **_demands(cast, 0.3)
        )


@move(30)
def work(world, cast):
    todo = cast.todo("todo", "in_progress")
    key, agent = todo["todo_id"], Who(todo.get("claimed_by") or cast.name())
    if "checkout_run_id" not in todo:
        cast.call("claim", agent, todo=key)
    if run := cast.facts.todos[key].get("checkout_run_id"):
        authors.take_up(world, key)
        edit = cast.any(*authors.EDITS, *["good", "proven", "conflicting", "nothing new"] * 2)
        authors.hand_in(world, run, key, edit)


@move(12)
def review(world, cast):
    todo = cast.pick("todos", lambda todo: "reviewer" in todo)
    verdict = "review approve" if cast.odds(0.85) else "review reject"
    reviewer = cast.acting_for(todo.get("reviewer"))
    cast.call(verdict, reviewer, todo=todo["todo_id"], comment=cast.fresh("seen"))


# People


@move(4)
def request_changes(world, cast):
    cast.call("review reject", cast.person(), todo=_in_flight_id(cast), comment=cast.fresh("no"))


@move(5)
def decide_gate(world, cast):
    gate = cast.pick("todos", lambda todo: is_open(todo) and not is_work(todo))["todo_id"]
    if cast.odds(0.8):
        cast.call("gate approve", cast.person(), gate=gate, standing=False)
    else:
        cast.call("gate reject", cast.person(), gate=gate)


@move(5)
def unblock(world, cast):
    cast.call("unblock", cast.person(), todo=cast.todo_id("blocked"))


@move(2)
def hold(world, cast):
    cast.call("hold", cast.person(), todo=_in_flight_id(cast))


@move(3)
def unhold(world, cast):
    found = cast.pick("holds", lambda hold: "lifted_at" not in hold)
    cast.call("unhold", cast.person(), todo=found["todo_id"])


@move(3)
def cancel(world, cast):
    todo = _in_flight_id(cast) if cast.odds(0.7) else cast.todo_id()
    cast.call("cancel", cast.person(), todo=todo)


@move(2)
def reopen(world, cast):
    cast.call("reopen", cast.person(), todo=cast.todo_id("done", "cancelled"))


@move(2)
def undo(world, cast):
    todo = cast.pick("todos", lambda todo: stage(todo) == "landed")
    git, landed = world.git, todo.get("delivery", {}).get("landed_commit")
    if landed:
        revert = git.commit(git.files(git.commits[landed].parents[0]), [landed])
        cast.call("undo", cast.person(), todo=todo["todo_id"], revert=revert)


@move(2)
def change_demands(world, cast):
    cast.call("edit", cast.person(), todo=_in_flight_id(cast), **_demands(cast, 0.5))


@move(2)
def change_settings(world, cast):
    commands = cast.any(["unit"], ["unit"], ["unit", "lint"], ["unit", "lint"], [])
    cast.call("repo set", cast.person(), checks=commands, land=cast.any(*["merge"] * 5, "none"))


@move(3)
def commit_to_target(world, cast):
    git, edit = world.git, cast.any("good", "conflicting", "lying", "proven", "proven")
    files = authors.EDITS[edit](git.files(git.target), cast.fresh("p"))
    git.target = git.commit(files, [git.target])
    colour = "red" if checks.faults("unit", files) else "green"
    cast.befall(f"a person's commit, {colour}", f"a person moves the target to {git.target}")


# Hosts


@move(30)
def land(world, cast):
    """A pass goes on for some calls, or up to a call at which much can go wrong."""
    calls, most = count(), cast.any(1, 2, 5, 20, 80)
    delicate = cast.any(("check",), ("write",), ("move",), ("move", "read back"))
    stops_at = cast.any(lambda _: next(calls) >= most - 1, *[delicate.__contains__] * 3)
    world.land(cast.any(*HOSTS), stops_at=stops_at)


@move(4)
def race(world, cast):
    """Both hosts get as far as moving the target. Chance alone seldom lines them up."""
    for host in HOSTS:
        if host not in world.passes or world.passes[host].next_call != "move":
            world.land(host, stops_at="move".__eq__)
    if len(world.passes) == len(HOSTS):
        cast.befall("two landings at once", "both hosts are about to move the target")


@move(4)
def interrupt(world, cast):
    if not world.passes:
        raise NothingFits
    paused = cast.any(*world.passes.values())
    is_failure = paused.next_call not in ("read", "write") and cast.odds(0.3)
    what = "git fails" if is_failure else "crash"
    cast.befall(f"{what} at: {paused.next_call}", f"{what} on {paused.host}")
    world.land(paused.host, fault=GitError("it failed") if is_failure else Killed())


@move(1)
def wait(world, cast):
    """Loopx counts on a live host to move the target within minutes."""
    if not world.passes:
        cast.machine.now += timedelta(minutes=20)
