"""Public work without `--land pr`. An agent pushes it, once a person has seen it."""

from dataclasses import replace

from loopx.kernel.delivery.guard import Inspection
from loopx.kernel.model import links
from loopx.kernel.model.records import NoteKind, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.todos import authority, creation, documents, gates, thread

ACTION_KIND = "push_fix"


def record_patch(tx: Transaction, todo: Todo, seen: Inspection) -> None:
    """A fix to a pull request that it may not push is pushed by a further todo, behind a gate."""
    if not (todo.is_public and seen.diff):
        return
    documents.record(tx, todo, gates.DIFF, seen.diff)
    scope = links.publishing(todo.task_repository)
    if not (todo.pull and authority.lacks(tx, todo, scope)):
        return
    new = creation.NewTodo(
        f"Push {todo.todo_id} to {todo.pull.url}",
        goal_id=todo.goal_id,
        source_id=todo.todo_id,
        blocked_by=[todo.todo_id],
        description="Push its commits to the pull request's branch. Never use force.",
        action_kind=ACTION_KIND,
        repository=todo.task_repository,
        write_scopes=todo.required_write_scopes,
        authority=[scope],
        agent=todo.claimed_by,
    )
    if not creation.with_same_title(tx, todo.goal_id, None, new.title):
        push = replace(creation.build(tx, new), pull=todo.pull, subjects=todo.subjects)
        creation.insert(tx, replace(push, reviewers=()))


def record_overstep(tx: Transaction, todo_id: str, refusal: str) -> None:
    """It may have pushed already, so the refusal has to outlast the reason for the todo."""
    todo = tx.require(Todo, todo_id)
    if todo.overstepped != refusal:
        thread.record(tx, todo, NoteKind.RETURN, "", refusal)
        tx.put(replace(todo, overstepped=refusal))
