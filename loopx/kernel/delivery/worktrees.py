"""A todo's own directory: whose work it starts with, and when it may go."""

from loopx.kernel import processes
from loopx.kernel.delivery import completion
from loopx.kernel.model import clones
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import ActionKind, Run, Severity, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.runs import leases, runs
from loopx.kernel.todos import dependencies


def built_on(state: State, todo: Todo) -> list[Todo]:
    """The nearest todos of its repository that it follows, is part of, or waits for."""
    found, seen, pending = [], {todo.todo_id}, [todo]
    while pending:
        later = pending.pop()
        for key in filter(None, (*dependencies.waits_for(later), later.source_id, later.parent_id)):
            if key not in seen:
                seen.add(key)
                earlier = state.require(Todo, key)
                if clones.are_one(state, earlier.task_repository, todo.task_repository):
                    found.append(earlier)
                else:
                    pending.append(earlier)
    return found


def removable(state: State) -> list[Todo]:
    return [todo for todo in state.find(Todo, "left_worktree = 1") if is_removable(state, todo)]


def left_checkouts(state: State, host: str | None) -> list[Todo]:
    """The same for registered repositories: on one host, or with None on any."""
    there = "SELECT key FROM todos_left_checkouts WHERE coalesce(value = ?, true)"
    return [t for t in state.find(Todo, f"key IN ({there})", host) if is_removable(state, t)]


def is_removable(state: State, todo: Todo) -> bool:
    """It is finished, no run is in its directory, and no person has been asked about that."""
    inside = state.find(Run, "todo_id = ? AND ended_at IS NULL", todo.todo_id)
    return not (
        todo.is_open
        or alerts.find_open(state, About.WORKTREE.subject(todo.todo_id))
        or any(runs.is_live(state, run) for run in inside)
    )


def record_branch(tx: Transaction, todo_id: str, name: str) -> Todo:
    """Before git makes it, so that a crash can't leave a branch that nobody answers for."""
    return tx.put(replace(tx.require(Todo, todo_id), branch=name))


def record_checkout(tx: Transaction, todo_id: str, checkout: Checkout, start: str | None) -> Todo:
    """The todo has a checkout of its registered repository on this host."""
    todo = tx.require(Todo, todo_id)
    if lease := leases.of(tx, todo):
        tx.put(replace(lease, checkout=checkout.place, head=checkout.head))
    hosts = distinct(*todo.checkout_hosts, checkout.host)
    return tx.put(replace(todo, checkout_hosts=hosts, has_worktree=False, started_from=start))


def record_saved(tx: Transaction, todo_id: str, commit: str) -> Todo:
    """The repository has the todo's commits up to this one."""
    todo = tx.require(Todo, todo_id)
    return tx.put(replace(todo, branch_host=processes.host(), branch_commit=commit))


def record_checkout_removed(
    tx: Transaction, todo_id: str, host: str | None, keeps_branch: bool
) -> None:
    todo = tx.require(Todo, todo_id)
    hosts = tuple(other for other in todo.checkout_hosts if host not in (None, other))
    if not (keeps_branch or hosts):
        todo = replace(todo, branch=None, branch_host=None, branch_commit=None, started_from=None)
    tx.put(replace(todo, checkout_hosts=hosts))


def record_removed(tx: Transaction, todo_id: str) -> None:
    todo = tx.put(replace(tx.require(Todo, todo_id), has_worktree=False))
    if todo.finalize_pending and not (todo.is_open or todo.finalize_by_hand):
        completion.mark_finalized(tx, todo)


def record_kept(tx: Transaction, todo_id: str, reason: str) -> None:
    alerts.open_alert(
        tx, About.WORKTREE.subject(todo_id), ActionKind.RETRY, reason, todo_id, Severity.MEDIUM
    )
