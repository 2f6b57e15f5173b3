"""One pass of recovery. A second pass changes nothing."""

from collections.abc import Iterator

from loopx.kernel.liveness import arming, attention, ladder, monitors, silence, watches
from loopx.kernel.liveness.attention import Call
from loopx.kernel.liveness.liveness import Liveness
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Agent, Run, Todo, Watch
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.runs import runs
from loopx.kernel.team import budgets
from loopx.kernel.todos import holds


def recover(tx: Transaction, checkout: Checkout | None = None) -> list[Step]:
    """Anyone may ask for it, since it decides nothing that the stored facts haven't."""
    steps = []
    for run in tx.find(Run, "live IS NOT NULL"):
        if not holds.cover_all(tx, runs.held(tx, run)):
            steps += ladder.recover_run(tx, run, checkout)
    for todo in ladder.lost_todos(tx):
        steps += ladder.climb(tx, todo.todo_id)
    for monitor in arming.timed_out(tx):
        steps += arming.exhaust(tx, tx.need(Todo, monitor.todo_id), monitor)
    budgets.warn(tx)
    steps += silence.check(tx)
    with tx.as_kernel():
        return steps + watches.check(tx)


def repair_calls(state: State, agent: Agent) -> Iterator[Call]:
    """This agent's stranded work that a pass would change."""
    yield from _lost_calls(state, agent)
    for watch in state.find(Watch):
        if watches.owner(state, watch) == agent:
            fingerprint = watches.standstill(state, watch, Liveness(state))
            if fingerprint and watches.needs_step(state, watch, fingerprint):
                todo = state.need(Todo, watch.todo_id)
                since = watches.last_moved(state, watch)
                yield Call(
                    agent, todo, watch, since, monitors.against_attending(state, todo, agent)
                )


def _lost_calls(state: State, agent: Agent) -> Iterator[Call]:
    for todo in ladder.lost_todos(state, agent.name):
        run = state.need(Run, todo.checkout_run_id or todo.lost_run or "")
        obstacle = monitors.against_attending(state, todo, agent)
        yield Call(agent, todo, run, runs.active_until(state, run), obstacle)


def ignored_repairs(state: State) -> Iterator[Call]:
    owners = {todo.claimed_by for todo in ladder.lost_todos(state)}
    for owner in filter(None, (state.get(Agent, name) for name in sorted(filter(None, owners)))):
        for call in _lost_calls(state, owner):
            if call.obstacle or attention.is_ignored(state, call):
                yield call
