"""The operations: each calls the kernel as its command does, with plain arguments and answers."""

from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.delivery import completion, guard, registration, undo, verdicts
from loopx.kernel.liveness import monitors, polling, recovery, run_watchdog, subtree_watchdog
from loopx.kernel.model import settings
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import (
    Agent,
    Goal,
    Land,
    Mode,
    Period,
    Policy,
    Process,
    Repository,
    Run,
    RunStatus,
    Todo,
)
from loopx.kernel.notices import wakes
from loopx.kernel.planning import decompositions, plans, proposals, routines
from loopx.kernel.planning.capability_api import Execution
from loopx.kernel.runs import quota, runs
from loopx.kernel.team import agents, budgets, goals, modes, profiles
from loopx.kernel.todos import (
    blocking,
    closing,
    creation,
    deferrals,
    dependencies,
    gates,
    grants,
    holds,
    thread,
)
from loopx.kernel.work import (
    agent_setup,
    claims,
    dispatch,
    edits,
    handoffs,
    resolution,
    run_control,
    should_run,
)

REPOSITORY = "app"


class Operation(NamedTuple):
    run: Callable
    repeatable: bool = True
    """A caller that lost the answer may call again: it is told yes, and nothing happens twice."""
    refusable: bool = True
    reads: bool = False


OPERATIONS: dict[str, Operation] = {}


def operation(name, **traits):
    def register(run):
        OPERATIONS[name] = Operation(run, **traits)
        return run

    return register


def _minutes(count):
    return count and timedelta(minutes=count)


def _process(pid):
    return pid and Process("simulated", pid, 0.0)


# Goals, agents and their limits


@operation("goal add")
def add_goal(tx, goal, parent=None):
    goals.add(tx, goal, goal, parent)


@operation("goal close")
def close_goal(tx, goal):
    goals.close(tx, goal)


@operation("goal reopen")
def reopen_goal(tx, goal):
    goals.reopen(tx, goal)


@operation("config")
def configure(tx, setting, value):
    settings.change(tx, setting, str(value))


@operation("agent add")
def add_agent(tx, name, capabilities=()):
    agents.add(tx, name, capabilities)


@operation("agent retire")
def retire_agent(tx, name):
    agents.retire(tx, name)


@operation("agent set")
def set_agent(tx, name, **profile):
    profiles.change(tx, name, profiles.Profile("work", **profile))


@operation("mode")
def set_mode(tx, mode, name=None, goal=None):
    modes.change(tx, tx.require(Agent, name) if name else tx.require(Goal, goal), Mode(mode))


@operation("budget")
def set_budget(tx, per, name=None, goal=None, **amounts):
    budgets.change(tx, name, goal, Period(per), budgets.Amounts(**amounts))


@operation("quota")
def set_quota(tx, goal, allowance=None, minutes=None):
    quota.set_quota(tx, goal, allowance, _minutes(minutes))


# Todos


@operation("add")
def add(tx, title, key=None, **fields):
    return creation.add(tx, creation.NewTodo(title, key, **fields)).todo_id


@operation("edit")
def edit(tx, todo, **changes):
    edits.edit(tx, todo, edits.Edit(**changes))


@operation("assign")
def assign(tx, todo, agent=None, user=None):
    edits.assign(tx, todo, agent, user)


@operation("depend")
def depend(tx, todo, on):
    dependencies.depend(tx, todo, [on])


@operation("undepend")
def undepend(tx, todo, on):
    dependencies.undepend(tx, todo, [on])


@operation("park")
def park(tx, todo, until=None):
    deferrals.park(tx, todo, until)


@operation("unpark")
def unpark(tx, todo):
    deferrals.unpark(tx, todo)


@operation("cancel")
def cancel(tx, todo):
    closing.cancel(tx, todo)


@operation("reopen")
def reopen(tx, todo):
    closing.reopen(tx, todo)


@operation("comment", repeatable=False)
def comment(tx, todo, mention, text):
    thread.comment(tx, todo, f"@{mention} {text}")


@operation("hold")
def hold(tx, todo):
    holds.place(tx, todo, "wait")


@operation("unhold")
def unhold(tx, todo):
    holds.lift(tx, todo)


# Claims and runs


class Claimed(NamedTuple):
    todo: str
    run: str


@operation("claim")
def claim(tx, todo=None, minutes=None, pid=None):
    claimed = claims.claim(tx, todo, None, _minutes(minutes), _process(pid))
    if isinstance(claimed, claims.Claim):
        return Claimed(claimed.todo.todo_id, claimed.run.run_id)
    return claimed


@operation("renew")
def renew(tx):
    runs.renew(tx, runs.current(tx))


@operation("release")
def release(tx, todo, keep_owner=False):
    claims.release(tx, todo, keep_owner)


@operation("force release")
def force_release(tx, todo, keep_owner=False):
    claims.force_release(tx, todo, keep_owner)


@operation("done")
def done(tx, todo, **result):
    """Git isn't simulated: each run has a clean checkout of its own."""
    place = Path(f"/{tx.actor.run}")
    checkout = Checkout(place, place, None, [tx.require(Todo, todo).task_repository or ""])
    seen = guard.Inspection(place, checkout, None, [])
    completion.done(tx, todo, completion.Result("it works", **result), seen)


@operation("finalize")
def finalize(tx, todo):
    completion.finalize(tx, todo)


@operation("handoff")
def hand_off(tx, todo, summary, to=None):
    handoffs.hand_off(tx, todo, summary, "go on", to)


@operation("block")
def block(tx, todo, on=(), owner=None):
    handoffs.block(tx, todo, on, blocking.parse_route(tx, owner, owner and "help"))


@operation("unblock")
def unblock(tx, todo):
    handoffs.unblock(tx, todo)


@operation("run start")
def start_run(tx, run, pid=None, status_only=False):
    return run_control.start(tx, run, None, _process(pid), status_only).run_id


@operation("run finish")
def finish_run(tx, run, status, **cost):
    run_control.finish(tx, run, run_control.RunResult(RunStatus(status), **cost))


@operation("run cancel")
def cancel_run(tx, run):
    run_control.ask_to_cancel(tx, run)
    run_control.record_cancelled(tx, run)


# Reviews, gates and plans


@operation("review approve")
def approve_review(tx, todo, comment=""):
    verdicts.approve(tx, todo, comment)


@operation("review reject")
def request_changes(tx, todo, comment):
    verdicts.request_changes(tx, todo, comment)


@operation("gate open")
def open_gate(tx, todo, scope=None):
    return gates.open_gate(tx, "May I?", [todo], scope).todo_id


@operation("gate approve")
def approve_gate(tx, gate, standing):
    grants.approve(tx, gate, standing)


@operation("gate reject")
def reject_gate(tx, gate):
    grants.reject(tx, gate, "no")


@operation("grant")
def grant(tx, scope, goal, minutes):
    grants.grant(tx, scope, goal, _minutes(minutes))


@operation("revoke")
def revoke(tx, scope, goal):
    grants.revoke(tx, scope, goal)


@operation("plan propose")
def propose_plan(tx, todo, text):
    plans.propose(tx, todo, text)


@operation("plan accept")
def accept_plan(tx, todo, revision=None):
    plans.accept(tx, todo, revision)


@operation("plan reject")
def reject_plan(tx, todo):
    plans.reject(tx, todo, "no")


@operation("decompose")
def decompose(tx, todo, children, partial):
    """`children` gives the blockers of each key."""
    asked = [decompositions.Child(key=k, title=k, blocked_by=on) for k, on in children.items()]
    return decompositions.decompose(tx, todo, asked, partial).children


# A registered repository


@operation("repo set")
def set_repository(tx, land, checks=None):
    before = tx.get(Repository, REPOSITORY) or registration.blank(REPOSITORY, ".", "main")
    new = registration.Settings(land=Land(land), checks=checks)
    registration.register(tx, registration.configured(before, new))


@operation("submit")
def submit(tx, todo, work, changes):
    result = completion.Result("it works", no_change=None if changes else "it was so already")
    completion.done(tx, todo, result, work)


@operation("undo")
def request_undo(tx, todo, revert):
    return undo.request(tx, todo, "it was wrong", revert).todo_id


# Monitors and capabilities


@operation("monitor add")
def add_monitor(tx, title, goal):
    new = creation.NewTodo(title, goal_id=goal, agent=agents.current(tx).name)
    return monitors.ensure(tx, new, f"monitor:{title}", None).todo_id


@operation("monitor arm", repeatable=False)
def arm(tx, todo, minutes, attempts=None, timeout=None, policy=None):
    bounds = polling.Bounds(attempts, _minutes(timeout), policy and Policy(policy))
    armed = polling.arm(tx, todo, _minutes(minutes), bounds)
    return armed if isinstance(armed, Reason) else None


@operation("monitor poll", repeatable=False)
def poll(tx, todo, changed):
    polling.poll(tx, todo, changed)


@operation("monitor retire")
def retire_monitor(tx, todo):
    monitors.retire(tx, todo)


@operation("propose")
def propose(tx, goal, offered):
    """A capability's turn: its own row and its proposals land in one commit."""
    turn = Execution(tx, goal)
    turn.put("simulated/seen", offered[0]["key"], {"proposals": len(offered)})
    return [turn.propose(proposals.Proposal(**fields)).todo_id for fields in offered]


@operation("withdraw")
def withdraw(tx, goal, todo):
    Execution(tx, goal).withdraw(todo, "it is not needed")


@operation("emit")
def emit(tx, goal, event):
    Execution(tx, goal).emit(event)


# Recovery


@operation("recover", refusable=False)
def recover(tx):
    recovery.recover(tx)


@operation("resolve")
def resolve(tx, action, release=False):
    resolution.resolve(tx, action, release)


@operation("run snooze")
def snooze(tx, run):
    run_watchdog.snooze(tx, run)


@operation("watch")
def watch(tx, todo):
    subtree_watchdog.start(tx, todo)


@operation("wake ack")
def acknowledge(tx, wake):
    wakes.acknowledge(tx, wake)


# The heartbeat and its supervisors


@operation("routine add")
def add_routine(tx, key, catch_up=False, **fields):
    routines.add(tx, creation.NewTodo(key, key, **fields), "*/20 * * * *", "UTC", catch_up)


@operation("routine remove", repeatable=False)
def remove_routine(tx, key):
    routines.remove(tx, key)


@operation("fire routines", refusable=False)
def fire_routines(tx):
    routines.fire(tx)


class Advice(NamedTuple):
    decision: str
    todo: str | None
    claims: bool


@operation("should-run", reads=True, refusable=False)
def ask(state):
    answer = should_run.should_run(state)
    return Advice(str(answer.decision), answer.todo and answer.todo.todo_id, answer.claims)


@operation("dispatch", repeatable=False, refusable=False)
def start(tx, pid):
    run = dispatch.start(tx, should_run.should_run(tx), _process(pid))
    return run and run.run_id


@operation("launch", refusable=False)
def launch(tx, run, pid, supervisor):
    return dispatch.record_launch(tx, run, _process(pid), _process(supervisor), None)


@operation("keep alive", refusable=False)
def keep_alive(tx, run):
    dispatch.keep_alive(tx, run, None)


@operation("settle", repeatable=False, refusable=False)
def settle(tx, run, status, **seen):
    dispatch.record_outcome(tx, run, dispatch.Outcome(RunStatus(status), "it exited", **seen), None)


@operation("unfit", refusable=False)
def refuse_workspace(tx, run):
    dispatch.report_unusable_directory(
        tx, run, tx.require(Run, run).todo_id, "mend its directory", False
    )


@operation("unstartable", repeatable=False, refusable=False)
def report_unstartable(tx, name):
    agent_setup.report_unstartable(tx, tx.require(Agent, name), "install it", [])


@operation("mended", refusable=False)
def mended(tx, name):
    agent_setup.clear_setup_alerts(tx, tx.require(Agent, name))
