"""Progress buys runs: two bounds on what the heartbeat starts in a goal, which need no budget."""

from collections import Counter
from datetime import datetime, timedelta

from loopx.kernel.model import settings
from loopx.kernel.model.actors import agent_in
from loopx.kernel.model.reasons import Reason, format_list
from loopx.kernel.model.records import (
    ActionKind,
    Adapter,
    Agent,
    Allowance,
    Decomposition,
    Goal,
    Run,
    Stage,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction, placeholders
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.team import budgets, goals

_PATIENT = timedelta(minutes=15)
"""A monitor that is polled no more often than this is waiting, and not going in circles."""


def _of(state: State, goal_id: str) -> Allowance:
    """A sub-goal that an agent added draws on its parent's, or adding one would buy runs."""
    chain = goals.chain(state, goal_id)
    key = next((goal for goal in chain if not agent_in(goal.created_by)), chain[-1]).goal_id
    allowance = state.get(Allowance, key) or Allowance(key)
    if allowance.self_directed and _person_last_acted(state) > allowance.counted_in:
        return replace(allowance, self_directed=0)
    return allowance


def _person_last_acted(state: State) -> int:
    return state.value("SELECT max(number) FROM actors WHERE role = 'user'") or 0


def spend(tx: Transaction, run: Run, runs: int = 1) -> None:
    """Count a run that the heartbeat has started. With -1, take that back."""
    todo = tx.require(Todo, run.todo_id or "")
    if not (_is_patient_poll(tx, run) or _is_review(run)):
        allowance = _of(tx, todo.goal_id)
        tx.put(replace(allowance, without_progress=max(allowance.without_progress + runs, 0)))
    spend_if_self_directed(tx, run, todo, runs)


def spend_if_self_directed(tx: Transaction, run: Run, todo: Todo, runs: int = 1) -> None:
    """Each further todo that a run takes up counts as a run too."""
    if _is_self_directed(tx, todo) and not _has_budget(tx, todo, tx.require(Agent, run.agent)):
        allowance = _of(tx, todo.goal_id)
        count = max(allowance.self_directed + runs, 0)
        tx.put(replace(allowance, self_directed=count, counted_in=tx.number))


def _is_patient_poll(state: State, run: Run) -> bool:
    if run.reason != "monitor":
        return False
    last = "SELECT max(started_at) FROM runs WHERE todo_id = ? AND key <> ?"
    before = state.value(last, run.todo_id, run.run_id)
    return not before or run.started_at - datetime.fromisoformat(before) >= _PATIENT


def _is_review(run: Run) -> bool:
    """Only a run that was counted can hand work in, so these need no bound of their own."""
    return WakeReason.REVIEW_REQUESTED in run.reason.split(",")


def _is_self_directed(state: State, todo: Todo) -> bool:
    """Not the parts of a plan that a person has accepted."""
    if not agent_in(todo.created_by):
        return False
    plans = state.find(Decomposition, "todo_id = ?", todo.parent_id)
    return not any(todo.todo_id in plan.children.values() for plan in plans)


def _has_budget(state: State, todo: Todo, agent: Agent) -> bool:
    """One in dollars is no bound on a program that isn't known to report what it costs."""
    is_priced = agent.adapter in (None, Adapter.CLAUDE_CODE)
    found = budgets.applicable(state, todo.goal_id, agent)
    return any(is_priced or (budget.runs, budget.tokens) != (None, None) for budget in found)


def credit(tx: Transaction, todo: Todo) -> None:
    """The todo is finished, or has passed all that its agent can make it pass."""
    if todo.is_work and (allowance := _of(tx, todo.goal_id)).without_progress:
        tx.put(replace(allowance, without_progress=0))
        if not _spent(tx, _of(tx, todo.goal_id)):
            alerts.close(tx, About.ALLOWANCE.subject(allowance.key), "a todo was finished")


def renew(tx: Transaction, goal_id: str) -> None:
    """A person lets a goal that has stopped go on."""
    if allowance := tx.get(Allowance, goal_id):
        alerts.close(tx, About.ALLOWANCE.subject(goal_id), "the goal was resumed")
        tx.put(Allowance(allowance.key, renewed_at=tx.now))


def last_renewed(state: State, goal_id: str) -> datetime | None:
    return _of(state, goal_id).renewed_at


def _spent(state: State, allowance: Allowance) -> tuple[int, str] | None:
    """How many runs have used an allowance up, and what they were."""
    count = allowance.without_progress
    if count and 0 < settings.number(state, "runs_without_progress") <= count:
        return count, "in a row finished no todo"
    count = allowance.self_directed
    if count and 0 < settings.number(state, "self_directed_runs") <= count:
        return count, "went to todos that agents gave themselves, since a person last acted"
    return None


def obstacle(state: State, goal_id: str | None) -> Reason | None:
    """Why no new run may start. One that is under way has been counted, and may go on."""
    if not goal_id or not (spent := _spent(state, allowance := _of(state, goal_id))):
        return None
    if (own := state.get(Run, state.actor.run)) and own.by_heartbeat:
        return None
    count, what = spent
    if alert := alerts.find_open(state, About.ALLOWANCE.subject(allowance.key)):
        detail = f"goal {allowance.key} has stopped: {count} runs {what}"
        return Reason("allowance", detail, f"loopx recovery resolve {alert.key}")
    detail = f"goal {allowance.key} starts no more runs for now: {count} runs {what}"
    return Reason("allowance_pending", detail, "loopx recover")


def check(tx: Transaction) -> list[Step]:
    """Tell a person of each goal that has stopped, once nothing under way can still pay."""
    steps = []
    for key in [stored.key for stored in tx.every(Allowance) if tx.get(Goal, stored.key)]:
        subject, allowance = About.ALLOWANCE.subject(key), _of(tx, key)
        spent, is_told = _spent(tx, allowance), alerts.find_open(tx, subject)
        if is_told and (not spent or tx.require(Goal, key).closed_at):
            alerts.close(tx, subject, "the goal can go on")
            tx.put(replace(allowance, renewed_at=tx.now))
        elif spent and not (is_told or tx.require(Goal, key).closed_at):
            under = [goal for goal in goals.subtree(tx, key) if _of(tx, goal).key == key]
            if not _may_yet_pay(tx, under):
                count, what = spent
                reason = f"goal {key} has stopped: {count} runs {what}. {_where(tx, under, count)}"
                alerts.open_alert(tx, subject, ActionKind.ESCALATE, reason, None)
                steps.append(Step("allowance", reason))
    return steps


def _may_yet_pay(state: State, goal_ids: list[str]) -> bool:
    here = f"goal_id IN ({placeholders(goal_ids)})"
    live = state.find(Run, f"live IS NOT NULL AND {here}", *goal_ids)
    handed_in = (
        f"key IN (SELECT key FROM queue WHERE queue_state IN ('landing', 'review') AND {here})"
    )
    return any(run.by_heartbeat for run in live) or any(
        not (todo.delivery and todo.delivery.stage is Stage.PR_OPEN)
        for todo in state.find(Todo, handed_in, *goal_ids)
    )


def _where(state: State, goal_ids: list[str], count: int) -> str:
    where = f"goal_id IN ({placeholders(goal_ids)})"
    last = state.find(Run, where, *goal_ids, order="seq DESC", limit=count)

    def tally(names: list[str]) -> str:
        return format_list(f"{name} ({n})" for name, n in Counter(names).most_common())

    called = sum(run.wake_id is not None for run in last)
    return (
        f"Agents: {tally([run.agent for run in last])}. "
        f"Todos: {tally([run.todo_id or 'none' for run in last])}"
    ) + (f". {called} of the runs answered a mention or a request" if called else "")
