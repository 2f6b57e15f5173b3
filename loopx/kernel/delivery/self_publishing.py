"""Public work without `--land pr`. An agent pushes it, once a person has seen it."""

from loopx.kernel.delivery.guard import Inspection
from loopx.kernel.model import links
from loopx.kernel.model.records import NoteKind, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.todos import authority, conditions, creation, documents, gates, thread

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


def merged(state: State) -> dict[str, list[int]]:
    """The finished todos that still have a branch, each with its merged pull requests."""
    found = {t.todo_id: _merged_pulls(state, t) for t in state.find(Todo, "left_branch = 1")}
    return {todo_id: numbers for todo_id, numbers in found.items() if numbers}


def _merged_pulls(state: State, todo: Todo) -> list[int]:
    """An issue's patch is published by another todo about that issue."""
    kin = [t for subject in todo.subjects for t in state.todos_listing("subjects", subject)]
    urls = [url for t in (todo, *kin) for url in (*t.products, t.pull.url if t.pull else "")]
    named = filter(None, map(links.parse, urls))
    return sorted({n.number for n in named if conditions.is_met(state, f"pr_merged:{n.name}")})


def record_branch_deleted(tx: Transaction, todo_id: str, is_gone: bool) -> None:
    """One that was kept is a person's from now on. The name stays, for the todo's outcome."""
    todo = replace(tx.require(Todo, todo_id), branch_host=None)
    tx.put(replace(todo, branch_commit=None) if is_gone else todo)
