"""One pass of recovery. A second pass changes nothing."""

from loopx.kernel.liveness import (
    fallback,
    polling,
    retries,
    run_watchdog,
    subtree_watchdog,
)
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Run, Todo
from loopx.kernel.model.state import Transaction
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
