"""An agent's stranded work that a pass of recovery would change."""

from collections.abc import Iterator

from loopx.kernel.liveness import monitors, pending, retries
from loopx.kernel.liveness.pending import PendingRequest
from loopx.kernel.model.records import Agent, Run, Todo, Watch
from loopx.kernel.model.state import State
from loopx.kernel.runs import runs


def requests(state: State, agent: Agent) -> Iterator[PendingRequest]:
    yield from _of_lost_runs(state, agent)
    for watch in state.find(Watch):
        yield from _of_watch(state, agent, watch)


def _of_lost_runs(state: State, agent: Agent) -> Iterator[PendingRequest]:
    for todo in retries.lost_todos(state, agent.name):
        run = state.require(Run, todo.checkout_run_id or todo.lost_run or "")
        obstacle = monitors.obstacle_to_attending(state, todo, agent)
        yield PendingRequest(agent, todo, run, runs.active_until(state, run), obstacle)


def _of_watch(state: State, agent: Agent, watch: Watch) -> Iterator[PendingRequest]:
    # These load the rules of delivery too, which should-run has no other need of.
    from loopx.kernel.liveness import subtree_watchdog
    from loopx.kernel.liveness.next_steps import Liveness

    if subtree_watchdog.owner(state, watch) != agent:
        return
    fingerprint = subtree_watchdog.standstill(state, watch, Liveness(state))
    if fingerprint and subtree_watchdog.needs_step(state, watch, fingerprint):
        todo, since = state.require(Todo, watch.todo_id), subtree_watchdog.last_moved(state, watch)
        obstacle = monitors.obstacle_to_attending(state, todo, agent)
        yield PendingRequest(agent, todo, watch, since, obstacle)


def ignored(state: State) -> Iterator[PendingRequest]:
    owners = {todo.claimed_by for todo in retries.lost_todos(state)}
    for owner in filter(None, (state.get(Agent, name) for name in sorted(filter(None, owners)))):
        for request in _of_lost_runs(state, owner):
            if request.obstacle or pending.is_ignored(state, request):
                yield request
