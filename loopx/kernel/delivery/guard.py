"""The workspace guard: work on a repository happens in its own checkout, within its scopes."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model import clones, scopes
from loopx.kernel.model.checkouts import UNBORN, Checkout
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Lease, Run, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.runs import evidence, leases, runs


class Inspection(NamedTuple):
    """What git showed in a directory. It is gathered before the lock, and judged under it."""

    directory: Path
    checkout: Checkout | None
    base: str | None = None
    changed: list[str] | None = None
    failure: str = ""
    """Git's message, if it failed."""
    diff: str = ""
    """For public work: what pushing it would publish."""


def note_start(tx: Transaction, todo: Todo, lease: Lease, checkout: Checkout | None) -> None:
    """Remember the commit at which work began, and take the directory if it is free."""
    if checkout and todo.task_repository and checkout.is_of(todo.task_repository):
        clones.refresh(tx, checkout)
        base = carried_base(tx, lease, checkout) or checkout.head or UNBORN
        place = None if _occupant(tx, lease, checkout) else checkout.place
        tx.put(replace(lease, base=base, checkout=place, head=checkout.head))


def check(tx: Transaction, todo: Todo, seen: Inspection | None) -> None:
    """Refuse unless all is well, and from then on keep other runs out of the directory."""
    lease = leases.of(tx, todo)
    if not (lease and todo.task_repository):
        return
    there = "run it in the checkout where the work is, or name that with --dir"
    if not (seen and seen.checkout and seen.checkout.is_of(todo.task_repository)):
        where = seen.directory if seen else "this"
        why = f": {seen.failure}" if seen and seen.failure else ""
        detail = f"{where} is not a checkout of {todo.task_repository}{why}"
        raise Refused(detail, there, "guard_checkout")
    if seen.changed is None:
        raise Refused(
            f"git can't tell what has changed in {seen.checkout.top}: {seen.failure}",
            "git status",
            "guard_checkout",
        )
    if rival := _occupant(tx, lease, seen.checkout):
        raise Refused(
            f"run {rival.run_id} uses {seen.checkout.top} for {rival.todo_id}",
            f"work in a directory of your own: git worktree add ../{todo.todo_id}",
            "guard_in_use",
        )
    check_scopes(todo, seen.changed)
    if lease.checkout != seen.checkout.place:
        tx.put(
            replace(lease, base=seen.base, checkout=seen.checkout.place, head=seen.checkout.head)
        )
    evidence.record_new_commit(tx, todo, seen.checkout)


def check_scopes(todo: Todo, changed: Sequence[str]) -> None:
    if outside := [path for path in changed if not scopes.allow(todo.required_write_scopes, path)]:
        raise Refused(
            f"{todo.todo_id} may write {format_list(todo.required_write_scopes)}, "
            f"but git shows changes to {format_list(outside)}",
            f"undo those, or ask a person: loopx block {todo.todo_id} --owner board --action TEXT",
            "guard_scope",
        )


def _occupant(state: State, lease: Lease, checkout: Checkout) -> Lease | None:
    """The lease of another live run that has this directory."""
    for other in leases.unreleased(state):
        is_rival = other.checkout == checkout.place and other.run_id != lease.run_id
        if is_rival and runs.is_live(state, state.require(Run, other.run_id)):
            return other
    return None


def carried_base(state: State, lease: Lease, checkout: Checkout) -> str | None:
    """A later run answers for an earlier one's commits, unless other work was done here since."""
    where = "checkout = ? AND key <> ?"
    last = state.find(Lease, where, checkout.place, lease.lease_id, order="seq DESC", limit=1)
    where = "todo_id = ? AND key <> ?"  # an earlier run may have come here after its claim
    last = last or state.find(
        Lease, where, lease.todo_id, lease.lease_id, order="seq DESC", limit=1
    )
    return last[0].base if last and last[0].todo_id == lease.todo_id else None
