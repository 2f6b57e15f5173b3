"""One pass of recovery. A second pass changes nothing."""

from collections.abc import Iterator

from loopx.kernel.liveness import (
    fallback,
    monitors,
    pending,
    polling,
    retries,
    run_watchdog,
    subtree_watchdog,
)
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.liveness.pending import PendingRequest
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Agent, Run, Todo, Watch
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.runs import runs
from loopx.kernel.team import allowances, budgets
from loopx.kernel.todos import holds


def recover(tx: Transaction, checkout: Checkout | None = None) -> list[Step]:
    """Anyone may ask for it, since it decides nothing that the stored facts haven't."""
    steps = []
    for run in tx.find(Run, "live IS NOT NULL"):
        if not holds.cover_all(tx, runs.held(tx, run)):
            steps += retries.recover_run(tx, run, checkout)
    for todo in retries.lost_todos(tx):
        steps += retries.retry_or_escalate(tx, todo.todo_id)
    for monitor in polling.timed_out(tx):
        steps += polling.exhaust(tx, tx.require(Todo, monitor.todo_id), monitor)
    budgets.warn(tx)
    steps += fallback.pass_on(tx) + allowances.check(tx) + run_watchdog.check(tx)
    with tx.as_kernel():
        return steps + subtree_watchdog.check(tx)


def repair_requests(state: State, agent: Agent) -> Iterator[PendingRequest]:
    """This agent's stranded work that a pass would change."""
    yield from _lost_requests(state, agent)
    for watch in state.find(Watch):
        if subtree_watchdog.owner(state, watch) == agent:
            fingerprint = subtree_watchdog.standstill(state, watch, Liveness(state))
            if fingerprint and subtree_watchdog.needs_step(state, watch, fingerprint):
                todo = state.require(Todo, watch.todo_id)
                since = subtree_watchdog.last_moved(state, watch)
                yield PendingRequest(
                    agent, todo, watch, since, monitors.obstacle_to_attending(state, todo, agent)
                )


def _lost_requests(state: State, agent: Agent) -> Iterator[PendingRequest]:
    for todo in retries.lost_todos(state, agent.name):
        run = state.require(Run, todo.checkout_run_id or todo.lost_run or "")
        obstacle = monitors.obstacle_to_attending(state, todo, agent)
        yield PendingRequest(agent, todo, run, runs.active_until(state, run), obstacle)


def ignored_repairs(state: State) -> Iterator[PendingRequest]:
    owners = {todo.claimed_by for todo in retries.lost_todos(state)}
    for owner in filter(None, (state.get(Agent, name) for name in sorted(filter(None, owners)))):
        for request in _lost_requests(state, owner):
            if request.obstacle or pending.is_ignored(state, request):
                yield request
