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
from loopx.kernel.model.records import Agent, Monitor, Run, Todo, Wake, WakeReason, Watch
from loopx.kernel.model.schema import QueueState
from loopx.kernel.model.state import State
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.kernel.team import admission, goals
from loopx.kernel.todos import holds, readiness

_OLDEST = 50


class PendingRequest(NamedTuple):
    agent: Agent
    todo: Todo
    cause: Wake | Monitor | Run | Watch | None
    since: datetime
    obstacle: Reason | None
    """Why the agent isn't free to answer."""

    def stop(self, state: State) -> Reason | None:
        """The same, or why no run may start for it."""
        is_review = (
            isinstance(self.cause, Wake) and WakeReason.REVIEW_REQUESTED in self.cause.reasons
        )
        is_review |= self.cause is None and self.todo.reviewer is not None
        return self.obstacle or admission.obstacle(state, self.todo.goal_id, self.agent, is_review)


def wake_requests(state: State, agent: Agent | None = None) -> Iterator[PendingRequest]:
    where = ("calling = ?", agent.name) if agent else ("calling IS NOT NULL",)
    for wake in state.find(Wake, *where):
        yield from _of_wake(state, wake)


def monitor_requests(state: State, agent: Agent | None = None) -> Iterator[PendingRequest]:
    for monitor in monitors.due(state, agent.name if agent else None):
        yield from _of_monitor(state, monitor)


def unanswered(state: State) -> Iterator[PendingRequest]:
    """The oldest requests to review or unblock whose wake was delivered, but to no effect."""
    rows = state.select(
        "SELECT key, owner, since FROM queue q WHERE queue_state IN (?, ?) AND since <= ? "
        "AND NOT EXISTS (SELECT 1 FROM wakes w WHERE w.pending = q.owner AND w.todo_id = q.key) "
        f"ORDER BY since, seq LIMIT {_OLDEST}",
        QueueState.REVIEW,
        QueueState.BLOCKED_ON_AGENT,
        state.now - settings.duration(state, "ignored_after"),
    )
    for key, name, since in rows:
        todo, agent = state.require(Todo, key), state.require(Agent, name)
        obstacle = monitors.obstacle_to_attending(state, todo, agent)
        yield PendingRequest(agent, todo, None, datetime.fromisoformat(since), obstacle)


def requests_about(state: State, todo: Todo, agent: Agent) -> Iterator[PendingRequest]:
    if wake := wakes.undelivered(state, agent.name, todo.todo_id):
        yield from _of_wake(state, wake)
    if monitor := state.get(Monitor, todo.todo_id):
        yield from _of_monitor(state, monitor)


def _of_wake(state: State, wake: Wake) -> Iterator[PendingRequest]:
    todo, agent = state.require(Todo, wake.todo_id), state.require(Agent, wake.agent)
    if wake.called_in and (wakes.needs_own_run(wake) or readiness.obstacle(state, todo, agent)):
        obstacle = monitors.obstacle_to_attending(state, todo, agent)
        since = wake.created_at
        if WakeReason.REVIEW_REQUESTED in wake.reasons and (
            run := state.get(Run, todo.leaving_run)
        ):
            since = max(since, runs.active_until(state, run))
            if not obstacle and runs.is_live(state, run):
                obstacle = Reason("claimed", f"its author's run {run.run_id} has yet to end")
        yield PendingRequest(agent, todo, wake, since, obstacle)


def _of_monitor(state: State, monitor: Monitor) -> Iterator[PendingRequest]:
    todo = state.require(Todo, monitor.todo_id)
    owner = state.get(Agent, todo.claimed_by)
    if owner and monitor.due_at and monitor.due_at <= state.now:
        yield PendingRequest(
            owner,
            todo,
            monitor,
            max(monitor.due_at, todo.moved_at or monitor.due_at),
            monitors.obstacle_to_polling(state, todo, owner),
        )


def is_ignored(state: State, request: PendingRequest) -> bool:
    if request.stop(state):
        return False
    moded = [
        request.agent.mode_since,
        *(g.mode_since for g in goals.chain(state, request.todo.goal_id)),
    ]
    lifted = [hold.lifted_at for hold in holds.covering(state, request.todo)]
    renewed = admission.last_lifted(state, request.todo.goal_id, request.agent)
    since = max([request.since, *filter(None, moded + lifted + renewed)])
    return _was_free(state, request.agent, since, settings.duration(state, "ignored_after"))


def has_ignored_monitor(state: State, todo: Todo) -> bool:
    monitor = state.get(Monitor, todo.todo_id)
    return bool(
        monitor and any(is_ignored(state, request) for request in _of_monitor(state, monitor))
    )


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
