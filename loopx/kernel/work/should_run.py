"""Whether an agent is worth waking now, and for what. It reads and never writes."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from enum import StrEnum, auto
from itertools import chain
from math import ceil
from typing import NamedTuple

from loopx.kernel.liveness import monitors, pending, repairs
from loopx.kernel.liveness.pending import PendingRequest
from loopx.kernel.model import clock, settings
from loopx.kernel.model.actors import agent_label
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Monitor, Run, Todo, Wake
from loopx.kernel.model.state import State
from loopx.kernel.runs import runs
from loopx.kernel.team import admission, agents, allowances, goals, modes
from loopx.kernel.todos import conditions, gates, human_waits, readiness, ready_queue

_WORTH_ASKING = {
    "gate",
    "authority",
    "capability",
    "cancelled_blocker",
    "decision",
    "repository",
    "setup",
    "allowance",
}
"""The reasons that make the answer `ask_user`. A hold or a work mode is a person's own choice."""


class Decision(StrEnum):
    REPAIR = auto()
    WAKE = auto()
    MONITOR = auto()
    ADVANCE = auto()
    ASK_USER = auto()
    WAIT = auto()


class Answer(NamedTuple):
    decision: Decision
    reason: str
    todo: Todo | None = None
    next_command: str = ""
    retry_after_seconds: int = 0
    claims: bool = False
    """Its next command is a claim of the todo."""

    @property
    def should_run(self) -> bool:
        return self.decision not in (Decision.ASK_USER, Decision.WAIT)


def should_run(state: State, goal_id: str | None = None) -> Answer:
    """For the calling agent."""
    return for_agent(state, agents.current(state), goal_id)


def for_agent(state: State, agent: Agent, goal_id: str | None = None) -> Answer:
    goal_ids = goals.under(state, goal_id)
    if clock.needs_correcting(state):
        return Answer(Decision.REPAIR, "the clock has been ahead", None, "loopx recover")
    if reason := modes.obstacle_to_observing(state, goal_id, agent) or _busy(state, agent):
        retry = _retry_after(state, [reason.until])
        return Answer(Decision.WAIT, reason.detail, None, reason.hint, retry)

    def within(requests: Iterable[PendingRequest]) -> Iterator[PendingRequest]:
        return (
            request for request in requests if goal_ids is None or request.todo.goal_id in goal_ids
        )

    urgent = chain(repairs.requests(state, agent), pending.wake_requests(state, agent))
    for request in _answerable(state, within(urgent)):
        return _answer(state, request)
    due = list(within(pending.monitor_requests(state, agent)))
    for request in _answerable(
        state, (request for request in due if not _is_quiet(state, request))
    ):
        return _answer(state, request)
    search = ready_queue.Search(state, agent, goal_ids)
    if (todo := search.first()) and not any(
        request.todo == todo for request in _answerable(state, due)
    ):
        command = f"loopx claim {todo.todo_id} --agent {agent.name}"
        return Answer(Decision.ADVANCE, f"{todo.todo_id} is ready", todo, command, claims=True)
    for request in _answerable(state, due):
        return _answer(state, request)

    deadlines = [
        search.soonest(),
        monitors.next_due(state, agent.name),
        conditions.next_time(state),
    ]
    obstacles = [
        *search.passed,
        *((request.todo, request.obstacle) for request in due if request.obstacle),
        *(
            (request.todo, stop)
            for request in (*due, *within(pending.wake_requests(state, agent)))
            if (stop := allowances.obstacle(state, request.todo.goal_id))
        ),
    ]
    return _no(state, agent, goal_ids, obstacles)._replace(
        retry_after_seconds=_retry_after(state, deadlines)
    )


def _busy(state: State, agent: Agent) -> Reason | None:
    if (own := state.get(Run, state.actor.run)) and own.ended_at:
        hint = f"loopx quota should-run --agent {agent.name}"
        return Reason("run_ended", f"run {own.run_id} has ended, so ask without it", hint)
    if reason := admission.obstacle(state, None, agent):
        return reason
    others = [run for run in runs.live(state, agent.name) if run.run_id != state.actor.run]
    if len(others) < agents.max_runs(state, agent):
        return None
    first = min(others, key=lambda run: run.expires_at)
    detail = f"agent {agent.name} is at its limit of live runs, with {first.run_id}"
    return Reason("busy", detail, "loopx status", first.expires_at)


def _answerable(state: State, requests: Iterable[PendingRequest]) -> Iterator[PendingRequest]:
    for request in requests:
        if not request.stop(state) and not pending.is_ignored(state, request):
            yield request


def _is_quiet(state: State, request: PendingRequest) -> bool:
    quiet = settings.number(state, "quiet_polls")
    return isinstance(request.cause, Monitor) and request.cause.unchanged_polls >= quiet


def _answer(state: State, request: PendingRequest) -> Answer:
    todo_id, name = request.todo.todo_id, request.agent.name
    if isinstance(request.cause, Wake):
        reason = f"{', '.join(request.cause.reasons)} on {todo_id}"
        return Answer(Decision.WAKE, reason, request.todo, f"loopx wake list --agent {name}")
    if not isinstance(request.cause, Monitor):
        return Answer(Decision.REPAIR, f"{todo_id} is stuck", request.todo, "loopx recover")
    if request.todo.is_work and not readiness.obstacle(state, request.todo, request.agent):
        command = f"loopx claim {todo_id} --agent {name}"
        return Answer(
            Decision.MONITOR, f"the monitor of {todo_id} is due", request.todo, command, claims=True
        )
    command = f"loopx monitor poll {todo_id} --agent {name} --result RESULT"
    reason = (
        "a monitor is due: read it with loopx todo show, check, and report changed or unchanged"
    )
    return Answer(Decision.MONITOR, reason, request.todo, command)


def _no(
    state: State, agent: Agent, goal_ids: set[str] | None, obstacles: list[tuple[Todo, Reason]]
) -> Answer:
    """Nothing can run. Say whether a person could change that."""
    for todo, reason in [*_before_a_person(state, agent, goal_ids), *obstacles]:
        if reason.code in _WORTH_ASKING:
            return Answer(Decision.ASK_USER, f"{todo.todo_id}: {reason.detail}", todo, reason.hint)
    for todo, reason in obstacles:
        return Answer(Decision.WAIT, f"{todo.todo_id}: {reason.detail}", None, reason.hint)
    if state.value("SELECT 1 FROM queue_counts WHERE queue_state = 'landing' AND n > 0 LIMIT 1"):
        return Answer(Decision.WAIT, "finished work waits to land", None, "loopx land")
    return Answer(Decision.WAIT, "nothing to do", None, "loopx status")


def _before_a_person(
    state: State, agent: Agent, goal_ids: set[str] | None
) -> Iterator[tuple[Todo, Reason]]:
    """At most one todo of this agent's, or anyone's, that only a person's decision holds back."""
    for partition in ready_queue.partitions(state, human_waits.STOP_AGENTS, agent, goal_ids):
        stop = ready_queue.obstacle(state, partition, agent)
        if not stop or stop.code == "capability":
            todo = state.require(Todo, partition.head.todo_id)
            reasons = (
                readiness.unmet(state, todo)
                if not (todo.route or todo.reviewer)
                else readiness.obstacles(state, todo, agent)
            )
            yield todo, next(reasons)._replace(code="decision")
            return
    for gate in state.find(Todo, "key IN (SELECT key FROM queue WHERE queue_state = 'gate')"):
        if _concerns(state, gate, agent, goal_ids):
            yield gate, Reason("gate", "a person has to answer", gates.command(gate))
            return


def _concerns(state: State, gate: Todo, agent: Agent, goal_ids: set[str] | None) -> bool:
    """Whether a gate that holds back no work of its own stands in this agent's way."""
    if gate.waives:
        theirs = [
            t for t in gates.waiting(state, gate) if t.owner in (None, agent_label(agent.name))
        ]
    else:
        theirs = [gate] if gate.proposal_key and gate.created_by == agent_label(agent.name) else []
    return any(goal_ids is None or todo.goal_id in goal_ids for todo in theirs)


def _retry_after(state: State, deadlines: Iterable[datetime | None]) -> int:
    """The time to the next deadline or, with none, a back-off as long as things have been quiet."""
    waits = [deadline - state.now for deadline in deadlines if deadline and deadline > state.now]
    quiet = max(state.now - state.store.last.at, settings.duration(state, "retry_min"))
    wait: timedelta = min(waits) if waits else min(quiet, settings.duration(state, "retry_max"))
    return ceil(wait.total_seconds())
