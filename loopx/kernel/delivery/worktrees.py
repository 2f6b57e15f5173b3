"""The rules of worktrees: whose work one starts with, and when its dependants may go on."""

from dataclasses import replace

from loopx.kernel.delivery import completion
from loopx.kernel.model import clones
from loopx.kernel.model.records import ActionKind, Run, Severity, Todo
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.runs import runs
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
    """Finished todos whose worktrees no run is in, and no person has been asked about."""
    return [
        todo
        for todo in state.find(Todo, "left_worktree = 1")
        if not alerts.find_open(state, About.WORKTREE.subject(todo.todo_id))
        and not any(
            runs.is_live(state, run)
            for run in state.find(Run, "todo_id = ? AND ended_at IS NULL", todo.todo_id)
        )
    ]


def record_removed(tx: Transaction, todo_id: str) -> None:
    todo = tx.put(replace(tx.require(Todo, todo_id), has_worktree=False))
    if todo.finalize_pending and not (todo.is_open or todo.finalize_by_hand):
        completion.mark_finalized(tx, todo)


def record_kept(tx: Transaction, todo_id: str, reason: str) -> None:
    alerts.open_alert(
        tx, About.WORKTREE.subject(todo_id), ActionKind.RETRY, reason, todo_id, Severity.MEDIUM
    )
