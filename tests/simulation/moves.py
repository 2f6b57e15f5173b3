"""What agents, people, capabilities, the heartbeat and the machine do, and how often."""

from datetime import timedelta

from loopx.kernel.model.records import Refusal
from simulation.cast import EVENTS, PEOPLE, NothingFits
from simulation.model import places
from simulation.model.calls import NOBODY, Who, require
from simulation.model.facts import is_open, is_work, time

ADVICE_HOLDS = "what should-run names, claim accepts"

MOVES = {}
"""The usual weight of each."""

_CROWD = 14
"""With more open work than this, moves would seldom meet on one todo."""


def move(weight):
    def register(function):
        MOVES[function] = weight
        return function

    return register


# Anyone


@move(12)
def add_work(cast):
    if sum(is_work(t) and is_open(t) for t in cast.facts.todos.values()) >= _CROWD:
        raise NothingFits
    title = cast.fresh("t")
    fields = cast.some(0.7, key=title) | cast.some(0.5, write_scopes=cast.write_scopes)
    fields |= cast.some(
        0.22, authority=[cast.scope()], reviewers=[cast.party(), cast.party()][: cast.any(1, 1, 2)]
    )
    fields |= cast.some(
        0.15,
        agent=cast.name,
        parent_id=cast.todo_id,
        blocked_by=lambda: [cast.todo_id()],
        repository=cast.any(*places.REPOSITORIES),
    )
    fields |= cast.some(
        0.05, user="kim", capabilities=["gpu"], resume_when=lambda: _condition(cast)
    )
    fields |= {} if "parent_id" in fields else {"goal_id": cast.goal()}
    cast.call("add", cast.any(cast.person(), cast.agent(), NOBODY), title=title, **fields)


def _condition(cast):
    later = cast.machine.now + timedelta(minutes=cast.any(-5, 20, 300))
    return cast.any(f"todo_done:{cast.todo_id()}", f"at:{later.isoformat()}", cast.any(*EVENTS))


@move(4)
def edit(cast):
    todo = cast.todo(*cast.any((), ("in_progress", "in_review")))
    name, value = cast.any(
        ("required_write_scopes", cast.write_scopes()),
        ("task_repository", cast.any("", *places.REPOSITORIES)),
        ("authority", cast.any([], [*todo.get("authority", ()), cast.scope()])),
        ("reviewers", cast.any([], [*todo.get("reviewers", ())[:1], cast.party()])),
        ("parent_id", cast.any("", cast.todo_id(), cast.todo_id())),
        ("goal_id", cast.goal()),
    )
    cast.call("edit", cast.keeper(todo), todo=todo["todo_id"], **{name: value})


@move(3)
def depend(cast):
    todo = cast.todo()
    cast.call("depend", cast.keeper(todo), todo=todo["todo_id"], on=cast.todo_id())


@move(2)
def undepend(cast):
    todo = cast.pick("todos", lambda todo: is_open(todo) and "blocked_by" in todo)
    on = cast.any(*todo.get("blocked_by", [todo["todo_id"]]))
    cast.call("undepend", cast.keeper(todo), todo=todo["todo_id"], on=on)


@move(3)
def park_or_unpark(cast):
    todo = cast.todo(cast.any("todo", "backlog"))
    if todo["status"] == "backlog" and cast.odds(0.8):
        cast.call("unpark", cast.keeper(todo), todo=todo["todo_id"])
    else:
        until = cast.any(None, _condition(cast))
        cast.call("park", cast.keeper(todo), todo=todo["todo_id"], until=until)


@move(1.5)
def cancel(cast):
    todo = cast.todo()
    cast.call("cancel", cast.keeper(todo), todo=todo["todo_id"])


@move(2)
def comment(cast):
    cast.call(
        "comment", cast.anyone(), todo=cast.todo_id(), mention=cast.name(), text=cast.fresh("c")
    )


@move(4)
def unblock(cast):
    todo = cast.todo("blocked")
    cast.call("unblock", cast.acting_for(todo.get("route", {}).get("owner")), todo=todo["todo_id"])


@move(6)
def review(cast):
    todo = cast.todo("in_review")
    verdict, who = (
        cast.any("review approve", "review reject"),
        cast.acting_for(todo.get("reviewer")),
    )
    cast.call(verdict, who, todo=todo["todo_id"], comment=cast.fresh("c"))


@move(4)
def recover(cast):
    cast.call("recover", cast.any(NOBODY, Who(cast.name())))


@move(0.7)
def watch(cast):
    todo = cast.todo()
    cast.call("watch", cast.keeper(todo), todo=todo["todo_id"])


# Agents


@move(16)
def claim(cast):
    todo = cast.todo("todo", "in_progress") if cast.odds(0.8) else {}
    who = cast.agent(todo.get("claimed_by"))
    if cast.odds(0.15):
        who = Who(run=cast.pick("runs", lambda run: "ended_at" not in run)["run_id"])
    elif cast.odds(0.6) and not who.run:
        who = who._replace(run=cast.fresh("r"))
    pid = None if who.run in cast.facts.runs else cast.pid()
    cast.call("claim", who, todo=todo.get("todo_id"), minutes=cast.any(None, None, 5), pid=pid)


@move(5)
def do_as_told(cast):
    who = Who(cast.name())
    advice = cast.call_unhindered("should-run", who).answer
    if advice.claims:
        claimed = cast.call_unhindered("claim", who, todo=advice.todo)
        is_paused_now = claimed.wrote and cast.facts.agents[who.agent]["mode"] == "paused"
        require(ADVICE_HOLDS, claimed.accepted or is_paused_now, claimed.answer)


@move(1.5)
def only_ask(cast):
    """It comes back as a rival, and then reads in the middle of a commit."""
    cast.call("should-run", Who(cast.name()))


@move(10)
def finish(cast):
    who, todo = cast.at_work()
    result = cast.some(0.2, next_title=cast.fresh("t"), finalize_pending=True, products=["pr"])
    cast.call("done", who, todo=todo, **result)


@move(2)
def finalize(cast):
    todo = cast.pick("todos", lambda todo: "finalize_pending" in todo)
    cast.call("finalize", cast.keeper(todo), todo=todo["todo_id"])


@move(1)
def renew(cast):
    cast.call("renew", cast.at_work()[0])


@move(3)
def release(cast):
    who, todo = cast.at_work()
    cast.call("release", who, todo=todo, keep_owner=cast.odds(0.5))


@move(3)
def hand_off(cast):
    who, todo = cast.at_work()
    summary = cast.any("as before", cast.fresh("s"))
    cast.call("handoff", who, todo=todo, summary=summary, **cast.some(0.5, to=cast.name))


@move(3)
def block(cast):
    who, todo = cast.at_work()
    way_out = cast.any({}, {"on": [cast.todo_id()]}, {"owner": cast.party()}, {"owner": "board"})
    cast.call("block", who, todo=todo, **way_out)


@move(1.5)
def ask_a_person(cast):
    todo = cast.todo()
    cast.call(
        "gate open", cast.keeper(todo), todo=todo["todo_id"], **cast.some(0.6, scope=cast.scope)
    )


@move(2)
def start_a_run(cast):
    run, status_only = cast.fresh("r"), cast.odds(0.2)
    cast.call("run start", cast.agent(), run=run, pid=cast.pid(), status_only=status_only)


@move(3)
def end_a_run(cast):
    run = cast.pick("runs", lambda run: "ended_at" not in run)
    who = cast.any(Who(run=run["run_id"]), cast.agent(run["agent"]), cast.person())
    if cast.odds(0.25):
        cast.machine.kill(run.get("process", {}).get("pid") if "reason" in run else None)
        cast.call("run cancel", who, run=run["run_id"])
    else:
        status = cast.any("succeeded", "failed")
        cast.call("run finish", who, run=run["run_id"], status=status, **_cost(cast))


def _cost(cast):
    return cast.some(0.5, cost_usd=cast.any(0.25, 1.0, 2.5), tokens=cast.any(100, 700))


@move(1.5)
def acknowledge(cast):
    wake = cast.pick("wakes", lambda wake: "delivered_at" not in wake)
    cast.call("wake ack", cast.agent(wake["agent"]), wake=wake["wake_id"])


@move(2.5)
def propose_a_plan(cast):
    todo = _planned(cast) if cast.odds(0.3) else cast.todo()
    cast.call("plan propose", cast.keeper(todo), todo=todo["todo_id"], text=cast.fresh("p"))


@move(4)
def decompose(cast):
    todo, keys = _planned(cast, "accepted"), cast.chance.sample("abc", cast.any(1, 2))
    children = {}
    for key in keys:
        blocker = cast.any(*keys, cast.todo_id())
        children[key] = [blocker] if cast.odds(0.25) else []
    partial = cast.odds(0.4)
    cast.call(
        "decompose", cast.keeper(todo), todo=todo["todo_id"], children=children, partial=partial
    )


def _planned(cast, having="revision"):
    todos = cast.facts.todos
    return todos[
        cast.pick("plans", lambda p: having in p and is_open(todos[p["todo_id"]]))["todo_id"]
    ]


@move(3)
def wait_with_a_monitor(cast):
    who, todo = cast.at_work()
    cast.call("monitor arm", who, todo=todo, minutes=cast.any(1, 20), **_bounds(cast))


def _bounds(cast):
    policy = cast.any("wake_owner", "create_recovery_issue", "escalate_to_board")
    return cast.some(0.6, attempts=cast.any(1, 2), timeout=cast.any(10, 90), policy=policy)


@move(0.8)
def add_a_monitor(cast):
    cast.call("monitor add", cast.agent(), title=cast.any("ci", "inbox"), goal=cast.goal())


@move(4)
def tend_a_monitor(cast):
    todos = cast.facts.todos
    key = cast.pick("monitors", lambda monitor: is_open(todos[monitor["todo_id"]]))["todo_id"]
    name, args = cast.any(
        *[("monitor poll", {"changed": cast.odds(0.3)})] * 2,
        ("monitor arm", {"minutes": 20, **_bounds(cast)}),
        ("monitor retire", {}),
    )
    cast.call(name, cast.keeper(todos[key]), todo=key, **args)


# Capabilities


@move(5)
def propose(cast):
    """Each proposal has a subject of its own, since one call doesn't contradict itself."""
    subjects = cast.chance.sample(["pr1", "pr2", "pr3"], cast.any(1, 1, 2))
    offered = [_proposal(cast, [subject]) for subject in subjects]
    offered = list({fields["key"]: fields for fields in offered}.values())
    cast.call("propose", cast.agent(), goal=cast.any("mission", cast.goal()), offered=offered)


def _proposal(cast, subjects):
    work = cast.some(
        0.3, authority=[cast.scope()], source_id=lambda: cast.todo_id("done"), subjects=subjects
    )
    kind, fields = cast.any(
        *[("advancement_task", work | cast.some(0.3, required_write_scopes=cast.write_scopes))] * 2,
        ("continuous_monitor", {"subjects": subjects}),
        ("user_gate", cast.any({"todo_id": cast.todo_id()}, {"waives": cast.any(*EVENTS)})),
        ("blocker", {"todo_id": cast.todo_id(), "owner": cast.party(), "action": "help"}),
        ("no_followup", {"subjects": subjects, "reason": "it is merged"}),
    )
    key = f"{kind}-{cast.any(1, 2, 3)}"
    return {"key": key, "kind": kind, "title": key, **fields}


@move(1.5)
def withdraw(cast):
    todo = cast.pick("todos", lambda todo: is_open(todo) and "proposal_key" in todo)
    who = cast.agent(todo.get("claimed_by"))
    cast.call("withdraw", who, goal=todo["goal_id"], todo=todo["todo_id"])


@move(0.7)
def observe_an_event(cast):
    cast.call("emit", cast.agent(), goal=cast.goal(), event=cast.any(*EVENTS))


# People


@move(6)
def decide_a_gate(cast):
    gate = cast.pick("todos", lambda t: t["task_class"] == "user_gate" and is_open(t))["todo_id"]
    if cast.odds(0.3):
        cast.call("gate reject", cast.person(), gate=gate)
    else:
        cast.call("gate approve", cast.person(), gate=gate, standing=cast.odds(0.2))


@move(2)
def grant(cast):
    scope = cast.scope() if cast.odds(0.85) else f"lifecycle:{cast.todo_id()}"
    cast.call("grant", cast.person(), scope=scope, goal=cast.goal(), minutes=cast.any(None, 3, 40))


@move(2)
def revoke(cast):
    cast.call("revoke", cast.person(), scope=cast.scope(), goal=cast.goal())


@move(3)
def decide_a_plan(cast):
    todo = _planned(cast, "pending")["todo_id"]
    if cast.odds(0.25):
        cast.call("plan reject", cast.person(), todo=todo)
    else:
        cast.call(
            "plan accept", cast.person(), todo=todo, **cast.some(0.2, revision=cast.any(1, 2))
        )


@move(2.5)
def hold_or_lift(cast):
    if cast.odds(0.35):
        cast.call("hold", cast.person(), todo=cast.todo_id())
    else:
        hold = cast.pick("holds", lambda hold: "lifted_at" not in hold)
        cast.call("unhold", cast.person(), todo=hold["todo_id"])


@move(4)
def step_in(cast):
    name, status, args = cast.any(
        ("force release", "in_progress", {"keep_owner": cast.odds(0.5)}),
        (
            "assign",
            cast.any("todo", "in_progress", "blocked", "in_review"),
            cast.any({}, {"agent": cast.name()}, {"user": cast.any(*PEOPLE)}),
        ),
        ("reopen", cast.any("done", "cancelled"), {}),
        ("done", "todo", {}),
    )
    cast.call(name, cast.person(), todo=cast.todo_id(status), **args)


@move(2)
def resolve(cast):
    action = cast.pick("actions", lambda action: "resolved_at" not in action)
    cast.call("resolve", cast.person(), action=action["action_id"], release=cast.odds(0.3))


@move(1.5)
def set_a_mode(cast):
    """People resume more than they pause, or little would get done."""
    ledger, field, flag = cast.any(("agents", "name", "name"), ("goals", "goal_id", "goal"))
    mode = cast.any("paused", "monitor_only", *["active"] * 5)
    record = cast.pick(ledger, lambda record: record["mode"] != mode)
    cast.call("mode", cast.person(), mode=mode, **{flag: record[field]})


@move(1.5)
def set_a_budget(cast):
    whose = cast.any({}, {"name": cast.name()}, {"goal": cast.goal()}, {"goal": "mission"})
    amounts = cast.any(
        {}, {}, {"usd": cast.any(1.5, 4.0, 12.0)}, {"tokens": 1500}, {"runs": cast.any(3, 15)}
    )
    cast.call("budget", cast.person(), per=cast.any("day", "day", "month"), **whose, **amounts)


@move(0.8)
def set_a_quota(cast):
    allowance, minutes = cast.any(None, 3, 30), cast.any(10, 120)
    cast.call("quota", cast.person(), goal=cast.goal(), allowance=allowance, minutes=minutes)


@move(2)
def change_the_team(cast):
    profile = cast.some(
        0.5, run_cap_usd=cast.any(0.0, 1.0, 2.0), max_runs=cast.any(1, 3), cheap_command="look"
    ) | cast.some(
        0.3, fallback=cast.name(), reports_to=cast.any(f"agent:{cast.name()}", "user:kim")
    )
    name, args = cast.any(
        *[("agent set", profile), ("agent add", cast.some(0.3, capabilities=["gpu"]))] * 3,
        ("agent retire", {}),
    )
    cast.call(name, cast.any(cast.person(), cast.person(), cast.anyone()), name=cast.name(), **args)


@move(0.2)
def add_a_goal(cast):
    cast.call("goal add", cast.anyone(), goal=cast.fresh("g"), parent=cast.any(None, cast.goal()))


@move(0.8)
def close_or_reopen_a_goal(cast):
    if cast.odds(0.3):
        cast.call("goal close", cast.anyone(), goal=cast.goal())
    else:
        goal = cast.pick("goals", lambda goal: "closed_at" in goal)
        cast.call("goal reopen", cast.person(), goal=goal["goal_id"])


@move(0.8)
def configure(cast):
    """Low thresholds bring the rare ends of the rules within a seed's reach."""
    setting = cast.any(
        "failure_streak",
        "idle_releases",
        "review_rounds",
        "runs_per_todo",
        "watch_wakes",
        "runs_without_progress",
        "self_directed_runs",
    )
    cast.call("config", cast.person(), setting=setting, value=cast.any(1, 1, 2))


@move(0.6)
def add_or_remove_a_routine(cast):
    if len(cast.facts.ledgers["routines"]) < 2:
        fields = cast.some(0.4, agent=cast.name, authority=[cast.scope()], catch_up=True)
        cast.call("routine add", cast.person(), key=cast.fresh("q"), goal_id=cast.goal(), **fields)
    else:
        cast.call("routine remove", cast.person(), key=cast.any(*cast.facts.ledgers["routines"]))


@move(0.5)
def snooze(cast):
    run = cast.pick("runs", lambda run: "ended_at" not in run)
    cast.call("run snooze", cast.person(), run=run["run_id"])


# The heartbeat


@move(3)
def fire_routines(cast):
    if not cast.facts.ledgers["routines"]:
        raise NothingFits
    cast.call("fire routines")


@move(6)
def beat(cast):
    cast.call("dispatch", Who(cast.name()), pid=cast.machine.spawn())


@move(9)
def supervise(cast):
    """A supervisor outlives its agent's process, and sees even an ended run through."""
    alive = cast.machine.processes.get
    watched = [
        run for run in cast.facts.runs.values() if alive(run.get("supervisor", {}).get("pid"))
    ]
    if not watched:
        raise NothingFits
    run = cast.any(*watched)
    key, supervisor = run["run_id"], run["supervisor"]["pid"]
    if run["status"] == "queued" and cast.odds(0.85):
        is_hook = cast.odds(0.15)  # it runs elsewhere, so only its deadline can end it
        pids = (
            {"pid": None, "supervisor": None}
            if is_hook
            else {"pid": cast.machine.spawn(), "supervisor": supervisor}
        )
        cast.call("launch", run=key, **pids)
    elif run["status"] == "running" and cast.odds(0.4):
        cast.call("keep alive", run=key)
    else:
        cast.machine.kill(run.get("process", {}).get("pid"))
        seen = _cost(cast) | cast.some(0.1, refusal=cast.any(*Refusal), interrupted=True)
        if run["status"] == "queued" and cast.odds(0.6):
            cast.call("unfit", run=key)
        else:
            cast.call(
                "settle", run=key, status=cast.any("succeeded", "failed", "timed_out"), **seen
            )
        cast.machine.kill(supervisor)


@move(1)
def check_an_agent(cast):
    if cast.odds(0.4):
        cast.call("unstartable", name=cast.name())
    else:
        cast.call("mended", name=cast.name())


# The machine


@move(3)
def kill_a_process(cast):
    run = cast.pick("runs", lambda run: "ended_at" not in run)
    for role in cast.any(["process"], ["supervisor"], ["process", "supervisor"]):
        if role in run:
            cast.machine.kill(run[role]["pid"])
            cast.befall("dead process", f"the {role} of {run['run_id']} dies")


@move(4)
def let_time_pass(cast):
    cast.machine.now += timedelta(minutes=cast.any(2, 2, 10, 10, 25, 50, 70, 300, 25 * 60))


@move(1.5)
def come_to_a_deadline(cast):
    """To the millisecond, or one short of it."""
    ledger, field = cast.any(
        ("runs", "expires_at"), ("grants", "expires_at"), ("monitors", "due_at")
    )
    record = cast.pick(ledger, lambda r: field in r and time(r[field]) > cast.machine.now)
    if field in record:
        cast.machine.now = time(record[field]) - timedelta(milliseconds=cast.any(0, 1))


@move(1.2)
def set_the_clock_back(cast):
    cast.machine.now -= timedelta(seconds=cast.any(1, 90, 3600, 30 * 3600))
    cast.befall("clock set back", "the clock is set back")
