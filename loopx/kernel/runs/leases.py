"""Leases: the paths that a run has reserved while it holds a todo."""

from collections.abc import Iterator
from datetime import datetime

from loopx.kernel.model import clones, scopes
from loopx.kernel.model.records import Lease, Todo, replace
from loopx.kernel.model.state import State, Transaction


def take(tx: Transaction, todo: Todo, run_id: str) -> Lease:
    return tx.put(
        Lease(
            tx.new_id(Lease, "l"),
            todo.todo_id,
            run_id,
            todo.goal_id,
            tx.now,
            todo.task_repository,
            todo.required_write_scopes,
        )
    )


def amend(tx: Transaction, todo: Todo) -> None:
    if lease := of(tx, todo):
        tx.put(replace(lease, repository=todo.task_repository, scopes=todo.required_write_scopes))


def release(tx: Transaction, todo: Todo, at: datetime) -> None:
    if lease := of(tx, todo):
        tx.put(replace(lease, released_at=max(at, lease.taken_at)))


def of(state: State, todo: Todo) -> Lease | None:
    return state.first(Lease, "live = ?", todo.todo_id)


def unreleased(state: State) -> list[Lease]:
    return state.find(Lease, "live IS NOT NULL")


def overlapping(state: State, todo: Todo) -> Iterator[tuple[Lease, str]]:
    """Other todos' leases that this one would overlap, each with the scope that it meets."""
    for lease in unreleased(state) if todo.required_write_scopes else ():
        is_beside = clones.are_one(state, lease.repository, todo.task_repository)
        is_rival = is_beside and lease.todo_id != todo.todo_id
        if is_rival and (pair := scopes.overlap(todo.required_write_scopes, lease.scopes)):
            yield lease, pair[1]
