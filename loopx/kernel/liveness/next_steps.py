"""The promise: open work has a next step that a machine can check, or it is stranded."""

from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from loopx.kernel.delivery import merge_queue, stages
from loopx.kernel.liveness import pending, retries
from loopx.kernel.model import repositories, settings
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Monitor, Run, Stage, Status, Todo, Wake
from loopx.kernel.model.schema import PARTITION, BlockerWeight, QueueState
from loopx.kernel.model.state import State
from loopx.kernel.model.times import format_duration, relative
from loopx.kernel.runs import quota, runs
from loopx.kernel.team import agents, allowances, budgets, goals, modes, refusals
from loopx.kernel.todos import (
    conditions,
    holds,
    human_waits,
    placement,
    readiness,
    ready_queue,
    statuses,
)
from loopx.kernel.todos.ready_queue import Partition, PartitionKey

_AWAITS_AGENT = {
    QueueState.QUEUED: "it is ready for {who}",
    QueueState.REVIEW: "{who} is to review it",
    QueueState.BLOCKED_ON_AGENT: "{who} is asked to unblock it",
    QueueState.FINALIZING: "{who} has yet to say that its files are saved",
}
_THIS = "\0"
"""Stands for the todo's id in a hint that a whole partition shares."""
_WATCHED = (QueueState.MONITOR, QueueState.ARMED)
_DEAD_ENDS = (QueueState.DEAD_END, QueueState.BEHIND_PARKED)


class NextStep(NamedTuple):
    """A todo's next step or, if it isn't `live`, why it has none and what mends that."""

    live: bool
    code: str
    detail: str
    hint: str = ""


class Trace(NamedTuple):
    path: NextStep
    chain: list[str]
    """From the todo, through blockers, to its first stranded leaf or else its first leaf."""


class Stranded(NamedTuple):
    """Some stranded todos of one kind. What waits for them is stranded too, and isn't listed."""

    code: str
    size: int
    todo_ids: Iterator[str]
    partition: Partition | None = None
    """Their partition, if all of it is stranded."""


class _Reliance(NamedTuple):
    """How a partition stands with the agents that it rests on."""

    path: NextStep
    heard: datetime | None = None
    """When the last of them wrote. None where silence doesn't matter."""


class Liveness:
    def __init__(self, state: State) -> None:
        self._state = state
        self._reliances: dict[PartitionKey, _Reliance] = {}
        self._stranded: set[str] = set()
        self._patience = settings.duration(state, "lapse_after")

    def trace(self, todo_id: str) -> Trace:
        """Follow blockers to their leaves, without recursion: a chain has no limit."""
        self._state.require(Todo, todo_id)
        came_from: dict[str, str | None] = {todo_id: None}
        pending, first = [todo_id], None
        while pending:
            key = pending.pop()
            found = self.step(key, is_awaited=key != todo_id)
            if isinstance(found, list):
                unseen = [blocker for blocker in found if blocker not in came_from]
                came_from.update(dict.fromkeys(unseen, key))
                pending += reversed(unseen)
            elif first is None or not found.live:
                first = found, key
                if not found.live:
                    break
        assert first, "blockers have no cycle, so there is a leaf"
        chain = [first[1]]
        while above := came_from[chain[-1]]:
            chain.append(above)
        return Trace(first[0], chain[::-1])

    def is_live(self, todo_id: str) -> bool:
        """Like `trace`, but what one call finds stranded shortens the next."""
        found = self.step(todo_id)
        if isinstance(found, list) and not self._stranded.isdisjoint(found):
            self._stranded.add(todo_id)
        elif not (trace := self.trace(todo_id)).path.live:
            self._stranded.update(trace.chain[:-1] or trace.chain)
        return todo_id not in self._stranded

    def step(self, key: str, is_awaited: bool = False) -> NextStep | list[str]:
        """A todo's own path, or the blockers on whose paths it depends."""
        state = self._state
        ((*columns, status, since, blocker_weight),) = state.select(
            f"SELECT q.{', q.'.join(PARTITION)}, q.status, q.since, "
            "t.blocker_weight FROM queue q JOIN todos t ON t.key = q.key WHERE q.key = ?",
            key,
        )
        partition = PartitionKey(*columns)
        queue_state = QueueState(partition.queue_state)
        if is_awaited and blocker_weight >= BlockerWeight.PARKED:
            word = "cancelled" if status == Status.CANCELLED else "parked"
            return NextStep(
                False, word, f"it is {word}", statuses.next_command(state.require(Todo, key))
            )
        if queue_state in (QueueState.WAITING, QueueState.DEFERRED, *_DEAD_ENDS) and (
            on := self._awaited(key, queue_state)
        ):
            return on
        if queue_state in _AWAITS_AGENT:
            return self._resting(key, partition, datetime.fromisoformat(since))
        if queue_state in human_waits.NEXT_STEPS:
            return NextStep(True, *human_waits.NEXT_STEPS[queue_state])
        return self._of_record(state.require(Todo, key), partition)

    def _awaited(self, key: str, queue_state: QueueState) -> NextStep | list[str]:
        awaited = readiness.awaited(self._state, key)
        if queue_state in _DEAD_ENDS:
            return [blocker for blocker, weight in awaited if weight >= BlockerWeight.PARKED]
        if any(weight == BlockerWeight.GATE for _, weight in awaited):
            return NextStep(True, *human_waits.NEXT_STEPS[QueueState.GATED])
        return [blocker for blocker, _ in awaited]

    def _of_record(self, todo: Todo, partition: PartitionKey) -> NextStep:
        state = self._state
        if hold := holds.obstacle(state, todo) if todo.is_open else None:
            return NextStep(True, hold.code, hold.detail)
        if run := runs.holder(state, todo):
            return NextStep(True, "run", f"run {run.run_id} of agent {run.agent} holds it")
        if lost := todo.checkout_run_id or todo.lost_run:
            how = runs.describe_loss(state, state.require(Run, lost))
            return NextStep(False, "run_lost", f"its run {lost} is over: {how}", "loopx recover")
        if partition.queue_state == QueueState.LANDING:
            return self._landing(todo)
        if partition.queue_state in (*_WATCHED, QueueState.SPENT):
            return self._monitored(todo, partition)
        if (time := conditions.awaited_time(todo.resume_when)) and time <= state.now:
            return self._resting(
                todo.todo_id, partition._replace(queue_state=QueueState.QUEUED), time
            )
        if todo.resume_when:
            return NextStep(True, "deferred", f"it {conditions.describe(state, todo.resume_when)}")
        if todo.status is Status.BLOCKED:
            return NextStep(
                False, "no_route", "it is blocked on nothing", f"loopx unblock {todo.key}"
            )
        return NextStep(True, "status", "it needs no next step")

    def _landing(self, todo: Todo) -> NextStep:
        state, repository = self._state, repositories.of(self._state, todo)
        stop = merge_queue.obstacle(state, todo)
        if stop := stop or (merge_queue.stoppage(state, repository) if repository else None):
            return NextStep(True, stop.code, stop.detail, stop.hint)
        words, waited = stages.submitted(todo).words, state.now - (todo.moved_at or state.now)
        if waited < self._patience or stages.submitted(todo).stage is Stage.PR_OPEN:
            return NextStep(True, "landing", f"it is {words}", "loopx land")
        detail = f"it has been {words} for {format_duration(waited, 1)}, with no heartbeat"
        return NextStep(False, "not_landed", detail, "loopx land")

    def _monitored(self, todo: Todo, partition: PartitionKey) -> NextStep:
        state, key = self._state, todo.todo_id
        if not (reliance := self._reliance(partition)).path.live:
            return _for(key, reliance.path)
        monitor, owner = state.require(Monitor, key), state.require(Agent, partition.owner)
        if monitor.due_at and monitor.due_at > state.now:
            return NextStep(
                True, "monitor", f"its monitor is due {relative(monitor.due_at, state.now)}"
            )
        for request in pending.requests_about(state, todo, owner):
            if not pending.is_ignored(state, request):
                what = (
                    "its agent has yet to read a notice about it"
                    if isinstance(request.cause, Wake)
                    else "its monitor is due"
                )
                return NextStep(True, "wake", what)
        if monitor.due_at:
            detail, hint = (
                f"agent {owner.name} has ignored its monitor",
                takeover_command(partition.queue_state, key),
            )
        else:
            detail = "its monitor has run out"
            hint = f"loopx monitor arm {key} --in 30m --max-attempts N"
        return NextStep(False, "monitor_fired", detail, hint)

    def _resting(self, key: str, partition: PartitionKey, since: datetime) -> NextStep:
        path, heard = self._reliance(partition)
        if heard is None or self._state.now - max(heard, since) < self._patience:
            return _for(key, path)
        silence = format_duration(self._state.now - max(heard, since), 1)
        who = "that agent has written nothing" if partition.owner else "none has written anything"
        detail = f"{path.detail}, but {who} for {silence}"
        return NextStep(False, "lapsed", detail, takeover_command(partition.queue_state, key))

    def _reliance(self, partition: PartitionKey) -> _Reliance:
        if partition not in self._reliances:
            self._reliances[partition] = self._rely(partition)
        return self._reliances[partition]

    def _rely(self, partition: PartitionKey) -> _Reliance:
        queue_state, owner, goal_id, needs, barred, repository = partition
        state, is_work = self._state, queue_state == QueueState.QUEUED
        against = modes.obstacle_to_advancing if is_work else modes.obstacle_to_observing
        if stop := against(state, goal_id, None):  # a person's decision, as a hold is
            return _Reliance(NextStep(True, stop.code, stop.detail, stop.hint))
        if is_work and (stop := placement.obstacle(state, repository, _THIS)):
            is_told = stop.code != "repository"  # by an alert, or it is another host's work
            return _Reliance(NextStep(is_told, stop.code, stop.detail, stop.hint))
        capabilities = needs.split("\n") if needs and (is_work or queue_state in _WATCHED) else []
        team = [state.require(Agent, owner)] if owner else self._everyone
        stops = [
            against(state, None, agent)
            or readiness.incapable(state, capabilities, agent)
            or _over_budget(state, goal_id, agent)
            or readiness.as_reviewer(barred.split() if is_work else (), agent, _THIS)
            for agent in team
        ]
        able = [agent for agent, stop in zip(team, stops, strict=True) if not stop]
        if not able:
            if not team:
                code = "no_agent" if not state.find(Agent, limit=1) else "agents_retired"
                return _Reliance(
                    NextStep(False, code, "no agent can take it", "loopx agent add NAME")
                )
            # An agent that has the capabilities is the nearest to being able.
            nearest = min(
                zip(team, stops, strict=True),
                key=lambda pair: not {*capabilities} <= {*pair[0].capabilities},
            )[1]
            stop = (None if owner else readiness.incapable(state, capabilities, None)) or nearest
            assert stop
            hint = (
                takeover_command(queue_state, _THIS) if stop.code == "agent_retired" else stop.hint
            )
            return _Reliance(NextStep(False, stop.code, stop.detail, hint))
        if is_work and (stop := quota.obstacle(state, goal_id)):
            return _Reliance(NextStep(True, stop.code, stop.detail))
        stopped = None if queue_state == QueueState.REVIEW else allowances.obstacle(state, goal_id)
        waits = [refusals.obstacle(state, agent) or stopped for agent in able]
        if all(wait and wait.code != "allowance_pending" for wait in waits):
            stop = min(filter(None, waits), key=lambda wait: wait.until or state.now)
            return _Reliance(NextStep(True, stop.code, stop.detail, stop.hint))
        who = f"agent {owner}" if owner else "an agent"
        path = NextStep(
            True, "agent", _AWAITS_AGENT.get(QueueState(queue_state), "").format(who=who)
        )
        resumed = [goal.mode_since for goal in goals.chain(state, goal_id)]
        return _Reliance(path, max(filter(None, [*resumed, *map(self._heard, able)])))

    @cached_property
    def _everyone(self) -> list[Agent]:
        return agents.active(self._state)

    def _heard(self, agent: Agent) -> datetime:
        wrote = self._state.store.last_write("agent", agent.name)
        return max(filter(None, (wrote, agent.created_at, agent.mode_since, agent.limited_until)))

    def stranded(self, goal_ids: Collection[str] | None = None) -> Iterator[Stranded]:
        """Every place where a path ends. Whole partitions are judged at once."""
        state = self._state
        singles = [todo.todo_id for todo in retries.lost_todos(state)]
        for partition in ready_queue.partitions(
            state, [*_AWAITS_AGENT, *_WATCHED, *_DEAD_ENDS, QueueState.SPENT], None, goal_ids
        ):
            ids = (position.todo_id for position in ready_queue.positions(state, partition))
            if partition.queue_state in _DEAD_ENDS:
                code = (
                    "cancelled_blocker"
                    if partition.queue_state == QueueState.DEAD_END
                    else "parked_blocker"
                )
                yield Stranded(code, partition.size, ids, partition)
                continue
            path, heard = self._reliance(partition.key)
            if not path.live:
                yield Stranded(path.code, partition.size, ids, partition)
            elif partition.queue_state == QueueState.SPENT:
                singles += ids
            elif (
                partition.queue_state in _AWAITS_AGENT
                and heard
                and state.now - heard >= self._patience
            ):
                size, oldest = ready_queue.waiting_since(
                    state, partition, state.now - self._patience
                )
                if size:
                    yield Stranded("lapsed", size, oldest)
        singles += [
            request.todo.key for request in pending.monitor_requests(state) if not request.obstacle
        ]
        singles += conditions.overdue(state, self._patience)
        unlanded = "SELECT key FROM queue WHERE queue_state = ? AND since <= ?"
        rows = state.select(unlanded, QueueState.LANDING, state.now - self._patience)
        singles += [key for (key,) in rows]
        by_code: dict[str, list[str]] = {}
        for todo in state.todos(distinct(*singles)):
            found = self.step(todo.todo_id) if goal_ids is None or todo.goal_id in goal_ids else []
            if isinstance(found, NextStep) and not found.live:
                by_code.setdefault(found.code, []).append(todo.todo_id)
        yield from (Stranded(code, len(ids), iter(ids)) for code, ids in by_code.items())


def _over_budget(state: State, goal_id: str, agent: Agent) -> Reason | None:
    """Runs under way may cost less than their caps."""
    stop = budgets.obstacle(state, goal_id, agent)
    return stop if stop and not runs.live(state, agent.name) else None


def _for(key: str, path: NextStep) -> NextStep:
    return path._replace(hint=path.hint.replace(_THIS, key))


def takeover_command(queue_state: str, todo_id: str) -> str:
    """How a person takes the turn from an agent that doesn't use it."""
    return {
        QueueState.REVIEW: f"loopx todo edit {todo_id} --reviewer user:NAME",
        QueueState.BLOCKED_ON_AGENT: f"loopx unblock {todo_id}",
        QueueState.FINALIZING: f"loopx finalize {todo_id}",
    }.get(QueueState(queue_state), f"loopx todo assign {todo_id} --assign-agent NAME")
