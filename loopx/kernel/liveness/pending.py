"""What calls for an agent besides work, and when it has been ignored for too long.

No answer of should-run may say yes for ever. A call that its agent leaves alone, while free to
act, stops counting and goes to a person.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel.liveness import monitors
from loopx.kernel.model import settings
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Monitor, Run, Todo, Wake, Watch
from loopx.kernel.model.schema import Stand
from loopx.kernel.model.state import State
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.team import budgets, goals
from loopx.kernel.todos import holds, readiness

_OLDEST = 50


class Call(NamedTuple):
    agent: Agent
    todo: Todo
    cause: Wake | Monitor | Run | Watch | None
    since: datetime
    obstacle: Reason | None
    """Why the agent isn't free to answer."""


def wake_calls(state: State, agent: Agent | None = None) -> Iterator[Call]:
    where = ("calling = ?", agent.name) if agent else ("calling IS NOT NULL",)
    for wake in state.find(Wake, *where):
        yield from _of_wake(state, wake)


def monitor_calls(state: State, agent: Agent | None = None) -> Iterator[Call]:
    for monitor in monitors.due(state, agent.name if agent else None):
        yield from _of_monitor(state, monitor)


def unanswered(state: State) -> Iterator[Call]:
    """The oldest requests to review or unblock whose wake was delivered, but to no effect."""
    rows = state.select(
        "SELECT key, owner, since FROM queue q WHERE stand IN (?, ?) AND since <= ? AND NOT EXISTS "
        "(SELECT 1 FROM wakes w WHERE w.pending = q.owner AND w.todo_id = q.key) "
        f"ORDER BY since, seq LIMIT {_OLDEST}",
        Stand.REVIEW,
        Stand.BLOCKED_ON_AGENT,
        state.now - settings.duration(state, "ignored_after"),
    )
    for key, name, since in rows:
        todo, agent = state.need(Todo, key), state.need(Agent, name)
        obstacle = monitors.against_attending(state, todo, agent)
        yield Call(agent, todo, None, datetime.fromisoformat(since), obstacle)


def calls_about(state: State, todo: Todo, agent: Agent) -> Iterator[Call]:
    if wake := wakes.undelivered(state, agent.name, todo.todo_id):
        yield from _of_wake(state, wake)
    if monitor := state.get(Monitor, todo.todo_id):
        yield from _of_monitor(state, monitor)


def _of_wake(state: State, wake: Wake) -> Iterator[Call]:
    todo, agent = state.need(Todo, wake.todo_id), state.need(Agent, wake.agent)
    if wake.called_in and (wakes.insists(wake) or readiness.obstacle(state, todo, agent)):
        obstacle = monitors.against_attending(state, todo, agent)
        yield Call(agent, todo, wake, wake.created_at, obstacle)


def _of_monitor(state: State, monitor: Monitor) -> Iterator[Call]:
    todo = state.need(Todo, monitor.todo_id)
    owner = state.get(Agent, todo.claimed_by)
    if owner and monitor.due_at and monitor.due_at <= state.now:
        yield Call(
            owner,
            todo,
            monitor,
            max(monitor.due_at, todo.moved_at or monitor.due_at),
            monitors.against_polling(state, todo, owner),
        )


def is_ignored(state: State, call: Call) -> bool:
    if call.obstacle or budgets.against(state, call.todo.goal_id, call.agent):
        return False
    moded = [call.agent.mode_since, *(g.mode_since for g in goals.chain(state, call.todo.goal_id))]
    lifted = [hold.lifted_at for hold in holds.over(state, call.todo)]
    renewed = budgets.last_renewed(state, call.todo.goal_id, call.agent)
    since = max([call.since, *filter(None, moded + lifted + renewed)])
    return _was_free(state, call.agent, since, settings.duration(state, "ignored_after"))


def has_ignored_monitor(state: State, todo: Todo) -> bool:
    monitor = state.get(Monitor, todo.todo_id)
    return bool(monitor and any(is_ignored(state, call) for call in _of_monitor(state, monitor)))


def _was_free(state: State, agent: Agent, since: datetime, enough: timedelta) -> bool:
    """Whether the agent has spent `enough` time outside runs since then."""
    if state.now - since < enough:
        return False
    ended = state.select(
        "SELECT started_at, ended_at FROM runs WHERE agent = ? AND ended_at > ?", agent.name, since
    )
    busy = [(datetime.fromisoformat(start), datetime.fromisoformat(end)) for start, end in ended]
    unended = state.find(Run, "live = ?", agent.name)
    busy += [(run.started_at, runs.active_until(state, run)) for run in unended]
    free, reached = timedelta(), since
    for start, end in sorted([*busy, (state.now, state.now)]):
        free += max(start - reached, timedelta())
        reached = max(reached, end)
    return free >= enough
