"""Gathering what the workspace guard judges. It happens before the store's lock is taken."""

from pathlib import Path

from loopx.git import checkouts
from loopx.git.git import GitError
from loopx.kernel.delivery import guard
from loopx.kernel.delivery.guard import Inspection
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import leases


def inspect(state: State, todo: Todo, directory: Path) -> Inspection | None:
    lease = leases.of(state, todo)
    if not (lease and todo.task_repository):
        return None
    try:
        checkout = checkouts.find(directory)
    except GitError as error:
        return Inspection(directory, None, failure=str(error))
    if not (checkout and checkout.is_of(todo.task_repository)):
        return Inspection(directory, checkout)
    carried = (
        None if lease.checkout == checkout.place else guard.carried_base(state, lease, checkout)
    )
    base = carried or lease.base or checkouts.head_at(checkout, lease.taken_at)
    try:
        return Inspection(directory, checkout, base, checkouts.changed(checkout, base))
    except GitError as error:
        return Inspection(directory, checkout, base, failure=str(error))
