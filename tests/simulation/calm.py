"""After the storm: with no more faults, doing only what loopx asks has to finish all the work.

It takes no word from the kernel on what is live, so it finds paths that only seem to be.
"""

import re
from datetime import timedelta

from loopx.views import status
from simulation.cast import EVENTS
from simulation.model.calls import Who, require
from simulation.model.facts import is_open, is_work

FINISHES = "doing what loopx asks finishes everything"

_KIM, _OUTSIDER = Who(user="kim"), Who(user="max")
"""The second has worked on nothing, so may review anything."""
_IDLE_DAYS = 4
_ROUNDS = 300

_COMMANDS = {
    r"gate approve (?P<gate>\S+)": ("gate approve", {"standing": False}),
    r"plan accept (?P<todo>\S+) .*": ("plan accept", {}),
    r"recovery resolve (?P<action>\S+)": ("resolve", {}),
    r"unblock (?P<todo>\S+)": ("unblock", {}),
    r"done (?P<todo>\S+)": ("done", {}),
    r"finalize (?P<todo>\S+)": ("finalize", {}),
    r"wake ack (?P<wake>\S+)": ("wake ack", {}),
    r"recover": ("recover", {}),
    r"todo show (?P<todo>\S+)": ("cancel", {}),  # after a rejection: cancel, change or grant
    r"todo undepend (?P<todo>\S+) --on (?P<on>\S+)": ("undepend", {}),
    r"todo unpark (?P<todo>\S+)": ("unpark", {}),
    r"todo assign (?P<todo>\S+) .*": ("assign", {"agent": "ada"}),
    r"todo edit (?P<todo>\S+) --reviewer .*": ("edit", {"reviewers": ["user:max"]}),
    r"monitor arm (?P<todo>\S+) .*": ("monitor arm", {"minutes": 30, "attempts": 5}),
}


def finish_everything(world):
    facts, idle = world.model.facts, 0
    world.note("the faults end")
    _lift_restrictions(world)
    for _ in range(_ROUNDS):
        if not _left(facts) or idle > _IDLE_DAYS:
            break
        world.call("recover")
        commits = world.model.ledgers.number
        for name in facts.agents:
            _do_as_told(world, Who(name))
        _do_as_shown(world)
        idle = idle + 1 if commits == world.model.ledgers.number else 0
        world.machine.now += timedelta(days=1) if idle else timedelta(minutes=1)
    require(FINISHES, not _left(facts), f"{_left(facts)} never finished")


def _left(facts):
    """What is parked was left on purpose."""
    return [
        key
        for key, todo in facts.todos.items()
        if is_work(todo)
        and is_open(todo)
        and (todo["status"] != "backlog" or "resume_when" in todo)
    ]


def _lift_restrictions(world):
    """People undo what they did to stop work, the processes end, and the awaited events come."""
    facts, call = world.model.facts, world.call
    for pid in world.machine.processes:
        world.machine.kill(pid)
    world.machine.now = max(facts.changed_at.values()) + timedelta(hours=1)
    for key, hold in list(facts.ledgers["holds"].items()):
        if "lifted_at" not in hold:
            call("unhold", _KIM, todo=key)
    for budget in list(facts.ledgers["budgets"].values()):
        call(
            "budget", _KIM, per=budget["per"], name=budget.get("agent"), goal=budget.get("goal_id")
        )
    for key, goal in list(facts.goals.items()):
        if "closed_at" in goal:
            call("goal reopen", _KIM, goal=key)
        if "slots" in goal:
            call("quota", _KIM, goal=key)
        if goal["mode"] != "active":
            call("mode", _KIM, mode="active", goal=key)
    for name in list(facts.agents):
        call("agent add", _KIM, name=name, capabilities=["gpu"])
        call("mode", _KIM, mode="active", name=name)
    for event in EVENTS:
        call("emit", Who("ada"), goal="mission", event=event)


def _do_as_told(world, agent):
    """An agent that knows nothing but what should-run and its wakes say."""
    facts, call = world.model.facts, world.call
    decision, key, claims = call("should-run", agent).answer
    if claims:
        run = Who(run=call("claim", agent, todo=key).answer.run)
        if call("done", run, todo=key).code == "in_flight":
            call("decompose", run, todo=key, children={"last": []}, partial=False)
    elif decision == "monitor" and is_work(facts.todos[key]):
        call("monitor poll", agent, todo=key, changed=True)
    elif decision == "monitor":
        call("monitor retire", agent, todo=key)
    elif decision == "wake":
        _answer(world, agent, key)


def _answer(world, agent, todo_id):
    facts = world.model.facts
    reasons = facts.undelivered(agent.agent, todo_id)
    if "review_requested" in reasons:
        world.call("review approve", agent, todo=todo_id)
    if "unblock_requested" in reasons:
        world.call("unblock", agent, todo=todo_id)
    for key, wake in list(facts.ledgers["wakes"].items()):
        is_this = (wake["agent"], wake["todo_id"]) == (agent.agent, todo_id)
        if is_this and "delivered_at" not in wake:
            world.call("wake ack", agent, wake=key)


def _do_as_shown(world):
    """A person who knows nothing but the commands that status suggests."""
    with world.writers[0].read() as state:
        report = status.report(state)
    for item in report.needs_you.items:
        command = item.command.removeprefix("loopx ")
        if command.startswith("review approve"):
            _review(world, item.todo_id)
        elif not command and "assignee_user" in world.model.facts.todos.get(item.todo_id, ()):
            world.call("cancel", _KIM, todo=item.todo_id)  # their own, behind what won't come
        elif command.startswith("mode set active --agent-name"):
            world.call("mode", _KIM, mode="active", name=command.split()[-1])
        for pattern, (name, args) in _COMMANDS.items():
            if found := re.fullmatch(pattern, command):
                world.call(name, _KIM, **found.groupdict(), **args)


def _review(world, todo_id):
    """What has gained a blocker since it was handed in can't be approved, so it is sent back."""
    todo = world.model.facts.todos[todo_id]
    kind, _, name = todo.get("reviewer", "board").partition(":")
    reviewer = Who(user=name) if kind == "user" else _OUTSIDER
    comment = f"stage {len(todo.get('approvals', ()))}"  # as loopx asks, for a second in a row
    if not world.call("review approve", reviewer, todo=todo_id, comment=comment).accepted:
        world.call("review reject", reviewer, todo=todo_id, comment="it has to wait")
