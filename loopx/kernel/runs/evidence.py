"""New evidence on a todo, which is all that resets its count of losses besides a person."""

from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Monitor, Run, Todo, replace
from loopx.kernel.model.state import Transaction
from loopx.kernel.runs import leases


def record(tx: Transaction, todo_id: str) -> Todo:
    """A handoff, a document or a git revision has changed. A status-only run shows no progress."""
    todo, run = tx.require(Todo, todo_id), tx.get(Run, tx.actor.run)
    if run and run.status_only:
        return todo
    if todo.is_work and (monitor := tx.get(Monitor, todo_id)) and monitor.exhausted:
        tx.put(monitor.renewed(tx.now))
    return tx.put(replace(todo.with_retries_reset(), has_news=todo.checkout_run_id is not None))


def record_new_commit(tx: Transaction, todo: Todo, checkout: Checkout | None) -> Todo:
    """A new commit in the directory where the todo is worked on is evidence."""
    lease = leases.of(tx, todo)
    if not (
        lease and checkout and lease.checkout == checkout.place and lease.head != checkout.head
    ):
        return todo
    tx.put(replace(lease, head=checkout.head))
    return record(tx, todo.todo_id)
