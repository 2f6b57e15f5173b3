"""What has to be true of every commit, whoever makes it and whatever went wrong before."""

from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product

from simulation.model import places, spending
from simulation.model.calls import Broken, require
from simulation.model.facts import awaited, is_open, is_work, satisfies

ONE_HOLDER = "one live holder per todo"
NO_OVERLAP = "no overlapping leases"
FENCED = "an ended run writes nothing"
AUTHORITY = "no work without authority"
READY = "only ready work starts"
BUDGET = "no budget overshot"
PROGRESS = "progress buys runs"
QUOTA = "no quota overshot"
ONE_DECOMPOSITION = "one decomposition per accepted plan"
ONCE = "no work is done twice"
NOT_BURIED = "a closed goal has nothing open"
NO_CYCLES = "no cycles"
NO_GUESSING = "recovery never completes or reassigns"

_FOR_PEOPLE = {
    *("gate approve", "gate reject", "grant", "revoke", "plan accept", "plan reject", "hold"),
    *("unhold", "budget", "quota", "mode", "agent set", "force release", "reopen", "resolve"),
    *("config", "goal reopen", "routine add", "routine remove", "run snooze"),
}
_FOR_THE_OWNER = {
    *("edit", "cancel", "depend", "undepend", "park", "unpark", "block", "plan propose"),
    *("decompose", "monitor poll", "monitor arm", "monitor retire", "finalize"),
}
_UNBLOCKING = _FOR_THE_OWNER | {"unblock", "assign", "claim", "propose"}
_FOR_THE_HOLDER = {"done", "release", "handoff"}
_ENDING_A_RUN = {"run finish", "run cancel", "settle", "unfit"}


def one_live_holder(model, change):
    """A run loses its lock only by its own word, by a person's, or by a real loss."""
    facts, call = model.facts, change.call
    for old, todo in change.of("todos"):
        key, was, now = todo["todo_id"], old.get("checkout_run_id"), todo.get("checkout_run_id")
        if was and was != now:
            require(ONE_HOLDER, _may_end(model, change, was), f"{key} was taken from {was}")
        if now:
            run = facts.runs[now]
            is_sound = (todo["status"], todo.get("claimed_by")) == ("in_progress", run["agent"])
            require(ONE_HOLDER, is_sound and "ended_at" not in run, f"{now} can't hold {key}")
    for old, run in change.of("runs"):
        if old and "ended_at" in run and "ended_at" not in old:
            key = run["run_id"]
            require(ONE_HOLDER, _may_end(model, change, key), f"the live run {key} was ended")
            left = [todo["todo_id"] for todo in facts.held() if todo["checkout_run_id"] == key]
            require(ONE_HOLDER, not left, f"the ended run {key} still holds {left}")
    if call.name in _FOR_THE_HOLDER and not call.who.is_person:
        holder = change.before(call.args["todo"]).get("checkout_run_id")
        require(ONE_HOLDER, holder and holder == call.who.run, f"the todo was held by {holder}")


def _may_end(model, change, run_id):
    call = change.call
    is_asked = call.name in _ENDING_A_RUN and call.args["run"] == run_id
    is_lost = not model.facts.is_live(change.before(run_id, "runs"), change.at)
    return call.who.run == run_id or call.who.is_person or is_asked or is_lost


def no_overlapping_leases(model, change):
    """Those of lost runs count too: until its end is recorded, a run may come back."""
    if any("checkout_run_id" in todo for _, todo in change.of("todos")):
        for one, other in combinations(model.facts.held(), 2):
            shared = places.reserved(one) & places.reserved(other)
            require(NO_OVERLAP, not shared, f"{one['todo_id']} and {other['todo_id']} share files")


def an_ended_run_writes_nothing(model, change):
    """It may still report its cost, and say that the files of its finished todo have settled."""
    call = change.call
    if "ended_at" in change.before(call.who.run, "runs"):
        require(FENCED, call.name in ("run finish", "finalize"), f"{call.who.run} had ended")
    for old, run in change.of("runs"):
        if "ended_at" in old:
            is_redated = call.name == "clock" and run["ended_at"] < old["ended_at"]
            is_same = run["status"] == old["status"] and (
                is_redated or run["ended_at"] == old["ended_at"]
            )
            require(FENCED, is_same, f"the end of {old['run_id']} was rewritten")


def only_people_decide(model, change):
    call = change.call
    if call.who.is_person:
        return
    require(AUTHORITY, call.name not in _FOR_PEOPLE, f"{call.name} is for people")
    for old, todo in change.of("todos"):
        key = todo["todo_id"]
        require(AUTHORITY, todo.get("decision") == old.get("decision"), f"{key} was decided")
        for origin, bound in _bounds_to_keep(model, change, old, todo):
            is_kept = {*origin.get(bound, ())} <= {*todo.get(bound, ())}
            require(AUTHORITY, is_kept, f"{key} has shed {bound}")


def _bounds_to_keep(model, change, old, todo):
    """A todo keeps its own. What an agent derives from one, or recovery does, inherits them."""
    is_derived = not old and is_work(todo) and model.label(change.call.who)
    sources = [change.before(todo.get(name)) for name in ("parent_id", "source_id")]
    is_inquiry = not old and todo.get("action_kind") == "recovery"  # no deliverable to review
    bounds = ["authority"] if is_inquiry else ["authority", "reviewers"]
    return product(sources if is_derived else [old], bounds)


def only_its_parties_lift_a_block(model, change):
    """Or an agent could take over a person's no, or a recovery action, and then lift it."""
    call = change.call
    if call.name in _UNBLOCKING and not call.who.is_person:
        for old, todo in change.of("todos"):
            route = old.get("route")
            if route and route != todo.get("route") and todo["todo_id"] in _named(call):
                is_party = model.label(call.who) in (route["owner"], route.get("set_by", ""))
                require(AUTHORITY, is_party, f"{todo['todo_id']} waited for {route['owner']}")


def _named(call):
    return [call.args.get("todo"), *(p.get("todo_id") for p in call.args.get("offered", ()))]


def only_owners_change_todos(model, change):
    call = change.call
    if call.name in _FOR_THE_OWNER and not call.who.is_person:
        todo = change.before(call.args["todo"])
        owner = "claimed_by" in todo and f"agent:{todo['claimed_by']}"
        is_free = not owner and "assignee_user" not in todo
        is_theirs = model.label(call.who) in (owner, todo.get("reviewer", owner))
        is_granted = model.permissions.allows(todo, f"lifecycle:{todo['todo_id']}", change.at)
        route = todo.get("route", {})
        is_theirs |= "for_manager" in route and route["owner"] == model.label(call.who)
        require(AUTHORITY, is_free or is_theirs or is_granted, f"{todo['todo_id']} is another's")


def no_work_without_authority(model, change):
    """Asked when an agent starts work, and again when it says that the work is done."""
    started = [todo for _, todo in change.claims()]
    finished = [] if change.call.who.is_person else change.moved_to("done", "in_review")
    for todo in filter(is_work, started + finished):
        key, lacking = todo["todo_id"], model.permissions.lacking(todo, change.at)
        require(AUTHORITY, not lacking, f"{key} lacks {lacking}")
        gates = [g for g in change.before(key).get("gates", ()) if is_open(change.before(g))]
        require(AUTHORITY, not gates, f"{key} waits for the gates {gates}")
        waits = [k for k in todo.get("blocked_by", ()) if not satisfies(model.facts.todos[k])]
        require(READY, not waits, f"{key} waits for {waits}")


def nobody_reviews_their_own_work(model, change):
    call = change.call
    if call.name == "review approve" and not call.who.is_person:
        key, label = call.args["todo"], model.label(call.who)
        require(AUTHORITY, label == change.before(key).get("reviewer"), f"{label} wasn't asked")
        require(AUTHORITY, label not in model.workers[key], f"{label} worked on {key}")
    for todo in change.moved_to("done"):
        is_passed = len(todo.get("approvals", ())) >= len(todo.get("reviewers", ()))
        require(AUTHORITY, is_passed, f"{todo['todo_id']} skipped a review")


def only_ready_work_starts(model, change):
    """The agent is judged as it was, since a loss that its claim records may pause it."""
    facts = model.facts
    for old, todo in change.claims():
        key, agent = todo["todo_id"], change.before(todo["claimed_by"], "agents")
        left = facts.runs.get(old.get("leaving_run"))
        objections = {
            "it is no work": not is_work(todo),
            f"it was {old['status']}": old["status"] not in ("todo", "in_progress"),
            "it is another's": old.get("claimed_by", agent["name"]) != agent["name"],
            "it is a person's": "assignee_user" in old,
            "it was offered to its reviewer": "claimed_by" not in old
            and f"agent:{agent['name']}" in old.get("reviewers", ())
            and not change.call.args.get("todo"),
            "it is on hold": model.permissions.is_on_hold(todo),
            "a work mode forbids it": {agent["mode"], *facts.modes(todo["goal_id"])} != {"active"},
            "its agent is retired": "retired" in agent,
            "its agent lacks a capability": not {*todo.get("required_capabilities", ())}
            <= {*agent.get("capabilities", ())},
            "the last run's process is still at work": left
            and left["run_id"] != todo["checkout_run_id"]
            and facts.is_live(left, change.at),
        }
        for objection, stands in objections.items():
            require(READY, not stands, f"{key} was claimed, though {objection}")


def the_heartbeat_starts_only_free_agents(model, change):
    for old, run in change.of("runs") if change.call.name == "dispatch" else ():
        if not old:
            agent = change.before(run["agent"], "agents")
            live = model.facts.live_runs(agent["name"], change.at)
            is_limited = model.facts.is_rate_limited(agent["name"], change.at)
            is_free = len(live) <= agent.get("max_runs", 1) and agent["mode"] != "paused"
            require(READY, is_free and not is_limited, f"{agent['name']} wasn't free to run")


def progress_buys_runs(model, change):
    """The count here starts again more readily than loopx's own, so it is never the higher."""
    facts = model.facts
    is_let_go_on = change.call.who.is_person or any("excused" in r for _, r in change.of("runs"))
    if is_let_go_on or change.moved_to("done", "in_review") or change.call.name == "review approve":
        model.fruitless.clear()
    for old, run in change.of("runs") if change.call.name == "dispatch" else ():
        if not old and run["reason"] != "monitor" and "review_requested" not in run["reason"]:
            model.fruitless[goal := run["goal_id"]] += 1
            most = int(facts.ledgers["settings"].get("runs_without_progress", {}).get("value", 20))
            require(PROGRESS, model.fruitless[goal] <= most, f"{goal} went on past {most} runs")


def no_budget_overshot(model, change):
    """Judged when a run first counts against a budget. What it reports later can't be helped."""
    facts = model.facts
    for key, budget in facts.ledgers["budgets"].items() if change.call.name != "clock" else ():
        charged = partial(spending.charged, facts, budget, change.at)
        for old, run in change.of("runs"):
            if charged([run]) and not charged([old]):
                others = [other for other in charged() if other is not run]
                unit = spending.used_up(budget, others, run.get("cap_usd", 0))
                require(BUDGET, not unit, f"{key} had no {unit} for {run['run_id']}")


def no_quota_overshot(model, change):
    facts = model.facts
    for old, lease in change.of("leases"):
        for goal in () if old else map(facts.goals.get, facts.goal_chain(lease["goal_id"])):
            if "slots" in goal:
                used = spending.slots_used(facts, goal, change.at, but_for=lease)
                require(QUOTA, used < goal["slots"], f"{goal['goal_id']} had used {used} slots")


def one_decomposition_per_accepted_plan(model, change):
    """In the simulation a child's title is its key."""
    if change.call.name != "decompose":
        return
    key = change.call.args["todo"]
    plan = key, change.before(key, "plans").get("accepted")
    require(ONE_DECOMPOSITION, plan[1], f"{key} has no accepted plan")
    require(ONE_DECOMPOSITION, plan not in model.decomposed, f"{key} was split already")
    for old, todo in change.of("todos"):
        if not old and is_work(todo):
            is_new = todo["title"] not in model.children[plan]
            require(ONE_DECOMPOSITION, is_new, f"{key} got the child {todo['title']} twice")
            model.children[plan].add(todo["title"])
    if not change.call.args["partial"]:
        model.decomposed.add(plan)


def no_work_is_done_twice(model, change):
    for old, todo in change.of("todos"):
        key = todo["todo_id"]
        if old and not is_open(old) and todo["status"] != old["status"]:
            require(ONCE, change.call.name == "reopen", f"{key} was {old['status']} already")
        if not old and is_work(todo) and "proposal_key" in todo:
            twins = [
                other["todo_id"]
                for other in model.facts.todos.values()
                if all(other.get(name) == todo[name] for name in ("proposal_key", "goal_id"))
                and "withdrawn" not in other
            ]
            require(ONCE, len(twins) <= 1, f"one proposal made {twins}")


def a_routine_makes_each_todo_once(model, change):
    """In the simulation its todos have its id for a title. Each is dated by when it was due."""
    for old, todo in change.of("todos") if change.call.name == "fire routines" else ():
        if not old and is_work(todo):
            key = todo["title"]
            *earlier, _ = (other for other in model.facts.todos.values() if other["title"] == key)
            for last in earlier[-1:]:
                is_next = not is_open(last) and last["created_at"] < todo["created_at"]
                require(ONCE, is_next, f"{key} made {todo['todo_id']} after {last['todo_id']}")


def a_closed_goal_has_nothing_open(model, change):
    facts = model.facts
    is_closing = any("closed_at" in goal for _, goal in change.of("goals"))
    for todo in facts.todos.values() if is_closing else (new for _, new in change.of("todos")):
        for key in facts.goal_chain(todo["goal_id"]) if is_open(todo) else ():
            is_closed = "closed_at" in facts.goals[key]
            require(NOT_BURIED, not is_closed, f"{todo['todo_id']} is open under {key}")


def no_cycles(model, change):
    for edges in (awaited, lambda todo: [todo["parent_id"]] if "parent_id" in todo else []):
        if any(edges(todo) != edges(old) for old, todo in change.of("todos")):
            try:
                TopologicalSorter({k: edges(t) for k, t in model.facts.todos.items()}).prepare()
            except CycleError as error:
                raise Broken(NO_CYCLES, " -> ".join(error.args[1])) from None


def recovery_never_guesses(model, change):
    if change.call.name in ("recover", "clock", *_ENDING_A_RUN):
        for old, todo in change.of("todos"):
            is_reassigned = old and old.get("claimed_by") != todo.get("claimed_by")
            owner = model.facts.agents.get(old.get("claimed_by"), {})
            falls_back = "fallback" in owner and "refusal" in owner
            require(NO_GUESSING, falls_back or not is_reassigned, f"{todo['todo_id']} was moved")
        require(NO_GUESSING, not change.moved_to("done"), "a todo was completed")


OF_EVERY_COMMIT = (
    no_cycles,  # first, since others walk the graphs
    an_ended_run_writes_nothing,
    one_live_holder,
    no_overlapping_leases,
    only_people_decide,
    only_owners_change_todos,
    only_its_parties_lift_a_block,
    no_work_without_authority,
    nobody_reviews_their_own_work,
    only_ready_work_starts,
    the_heartbeat_starts_only_free_agents,
    progress_buys_runs,
    no_budget_overshot,
    no_quota_overshot,
    one_decomposition_per_accepted_plan,
    no_work_is_done_twice,
    a_routine_makes_each_todo_once,
    a_closed_goal_has_nothing_open,
    recovery_never_guesses,
)
