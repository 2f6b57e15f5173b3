"""Which todos surely have no next step. Each of them has to be in front of a person."""

from datetime import timedelta
from functools import cached_property

from simulation.model import spending
from simulation.model.facts import AFTER_TODO, awaited, is_open, is_work, time

UNSEEN = "nothing stranded unseen"
RUN_OVER = "its run is over"

_PATIENCE = timedelta(hours=24)


def stranded(model, now):
    """Where paths end, and why. What waits for open work is left to that work's own turn."""
    unsettled = (t for t in model.facts.todos.values() if is_open(t) or "finalize_pending" in t)
    moment = _Moment(model, now)
    ends = ((todo["todo_id"], moment.dead_end(todo)) for todo in unsettled)
    return {key: why for key, why in ends if why}


def _is_parked(todo):
    return todo["status"] == "backlog" and "resume_when" not in todo


class _Moment:
    def __init__(self, model, now):
        self.facts, self.permissions, self.now = model.facts, model.permissions, now

    def dead_end(self, todo):
        facts = self.facts
        if not is_open(todo):  # it waits to be finalized
            return todo["status"] == "done" and self._rests_on(todo, todo.get("claimed_by"))
        is_exempt = todo["task_class"] == "user_gate" or "assignee_user" in todo
        if is_exempt or self.permissions.is_on_hold(todo):
            return None
        if run := facts.runs.get(todo.get("checkout_run_id") or todo.get("lost_run")):
            return None if facts.is_live(run, self.now) else RUN_OVER
        blockers = facts.unresolved(todo)
        if any(blocker["status"] == "cancelled" for blocker in blockers):
            return "it waits for something cancelled"
        if party := todo.get("reviewer") or todo.get("route", {}).get("owner"):
            kind, _, name = party.partition(":")
            return self._rests_on(todo, name) if kind == "agent" else None
        if _is_parked(todo):
            return None
        if any(map(_is_parked, blockers)):
            return "it waits for something parked"
        return None if blockers or facts.open_gates(todo) else self._of_unhindered(todo)

    def _of_unhindered(self, todo):
        facts, key, owner = self.facts, todo["todo_id"], todo.get("claimed_by")
        if todo["status"] == "backlog":
            condition = todo["resume_when"]
            is_met = condition.startswith(AFTER_TODO) or condition in facts.ledgers["events"]
            return "what it was deferred for has happened" if is_met else None
        if todo["status"] == "blocked":
            return "it is blocked on nothing"
        if self.permissions.lacking(todo, self.now) and not self._has_unrecorded_expiry:
            return "it lacks authority, and nobody is asked"
        if "due_at" in facts.ledgers["monitors"].get(key, {}):
            return self._rests_on(todo, owner, can_lapse=False)
        if not is_work(todo):
            is_seen_to = facts.undelivered(owner, key) or "paused" in facts.modes(todo["goal_id"])
            return None if is_seen_to else "its monitor is not armed"
        return self._rests_on(todo, owner, advances=True)

    @cached_property
    def _has_unrecorded_expiry(self):
        """The next write records it, and opens its gate."""
        grants = self.facts.ledgers["grants"].values()
        return any(time(g["expires_at"]) <= self.now for g in grants if "expires_at" in g)

    def _rests_on(self, todo, name, advances=False, can_lapse=True):
        """Why the agent whose turn it is, or with no name every agent, won't take it."""
        facts = self.facts
        stopping = {"paused", "monitor_only"} if advances else {"paused"}
        if stopping & facts.modes(todo["goal_id"]):
            return None  # a person's decision
        needs = {*todo.get("required_capabilities", ())} if advances else set()
        barred = todo.get("reviewers", ()) if advances and not name else ()
        able = [
            agent
            for agent in ([facts.agents[name]] if name else facts.agents.values())
            if "retired" not in agent
            and agent["mode"] not in stopping
            and needs.issubset(agent.get("capabilities", ()))
            and f"agent:{agent['name']}" not in barred
            and not self._is_over_budget(agent, todo)
        ]
        if not able:
            return "no agent can act on it"
        told = (a for a in facts.ledgers["actions"].values() if "resolved_at" not in a)
        stopped = {alert["subject"].removeprefix("allowance:") for alert in told}
        if stopped & {*facts.goal_chain(todo["goal_id"])}:
            return None
        return "its agents are silent" if can_lapse and self._has_lapsed(todo, able) else None

    def _is_over_budget(self, agent, todo):
        """That is judged once its runs have ended, and its rate limit has lifted."""
        facts, name = self.facts, agent["name"]
        return (
            any(spending.binds(facts, budget, name, todo["goal_id"]) for budget in self._used_up)
            and not facts.is_rate_limited(name, self.now)
            and not facts.live_runs(name, self.now)
        )

    @cached_property
    def _used_up(self):
        budgets = self.facts.ledgers["budgets"].values()
        return [
            b for b in budgets if spending.used_up(b, spending.charged(self.facts, b, self.now))
        ]

    def _has_lapsed(self, todo, agents):
        facts = self.facts
        if self.now - facts.changed_at["todos", todo["todo_id"]] < _PATIENCE:
            return False
        goals = facts.goal_chain(todo["goal_id"])
        if any("slots" in facts.goals[key] for key in goals):
            return False  # it may be waiting for its quota
        stirrings = [
            *(("todos", key) for key in (*awaited(todo), *todo.get("gates", ()))),
            *(("goals", key) for key in goals),
            *((kind, agent["name"]) for agent in agents for kind in ("agents", "wrote")),
        ]
        times = [facts.changed_at[key] for key in stirrings if key in facts.changed_at]
        times += [time(agent["limited_until"]) for agent in agents if "limited_until" in agent]
        return self.now - max(times) >= _PATIENCE
