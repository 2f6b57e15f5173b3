"""Gathering what the workspace guard judges. It happens before the store's lock is taken."""

from pathlib import Path

from loopx.git import checkouts
from loopx.kernel.delivery import guard
from loopx.kernel.delivery.guard import Inspection
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import leases, runs


def checkout_if_needed(state: State, directory: Path) -> Checkout | None:
    """The checkout that a claim is made from. Git isn't asked unless some todo could care."""
    cares = state.value("SELECT 1 FROM todos WHERE open_repository IS NOT NULL LIMIT 1")
    return checkouts.at(directory) if cares else None


def inspect_held(state: State, todo_id: str | None, directory: Path) -> Inspection | None:
    """If the call is wrong in some other way, the transaction that follows says so."""
    try:
        todo = runs.require_holding(state, todo_id)
    except LoopxError:
        return None
    return inspect(state, todo, directory.absolute())


def inspect(state: State, todo: Todo, directory: Path) -> Inspection | None:
    lease = leases.of(state, todo)
    if not (lease and todo.task_repository):
        return None
    checkout = checkouts.at(directory)
    if not (checkout and checkout.is_of(todo.task_repository)):
        return Inspection(directory, checkout)
    carried = (
        None if lease.checkout == checkout.place else guard.carried_base(state, lease, checkout)
    )
    base = carried or lease.base or checkouts.head_at(checkout, lease.taken_at)
    return Inspection(directory, checkout, base, checkouts.changes(checkout, base))
