"""Removing the checkout of a finished todo, and losing nothing by that."""

from functools import partial

from loopx.git import branches
from loopx.git.working_trees import CheckoutError
from loopx.kernel.delivery import worktrees as rules
from loopx.kernel.model.records import PullState, Stage, Todo
from loopx.landing import confinement
from loopx.landing.saving import save
from loopx.landing.sources import Source
from loopx.system import locks, threads


def remove(source: Source, todo_id: str) -> None:
    """Unless it has been reopened meanwhile. Its branch goes too, if the target has all of that."""
    with locks.held(locks.file_of(source.workspace.home, "todo", todo_id), locks.at_once):
        with source.workspace.read() as state:
            todo = state.require(Todo, todo_id)
            if not rules.is_removable(state, todo):
                return
        clone = source.checkout(todo)
        if clone.exists:
            todo = _saved_for_good(source, todo)
        gone = threads.meanwhile(partial(confinement.remove, clone.top))
        try:
            keeps_branch = not _delete_branch(source, todo)
        finally:
            gone()
        with source.writing() as tx:
            rules.record_checkout_removed(tx, todo_id, source.host, keeps_branch)


def _delete_branch(source: Source, todo: Todo) -> bool:
    target = source.target.newest_known() if source.relay else source.target.known()
    if todo.pull and todo.pull.pushed and todo.pull.state is PullState.MERGED:
        target = todo.pull.pushed  # the forge may have squashed it
    if todo.branch_commit and not source.repo.contains(target, todo.branch_commit):
        return False
    source.forget(todo.todo_id)
    return not todo.branch or branches.delete(source.repo, todo.branch, target)


def _saved_for_good(source: Source, todo: Todo) -> Todo:
    clone = source.checkout(todo)
    clone.link()
    status = clone.status()
    # All was committed when it was handed in. New files since are a reviewer's or a tool's.
    was_clean = todo.delivery and todo.delivery.stage is not Stage.RETURNED
    if set(status.unsaved) - set(status.untracked if was_clean else ()):
        raise CheckoutError(f"commit or discard what is unsaved in {clone.top}")
    if not was_clean and not all(map(source.repo.commit, clone.side_commits())):
        raise CheckoutError(f"save or delete the stash and the other branches in {clone.top}")
    clone.require_submodules_pushed()
    has_moved_on = source.host and branches.is_elsewhere(todo)
    if status.head == todo.branch_commit or (has_moved_on and source.repo.commit(status.head)):
        return todo
    save(source, todo)
    if not source.repo.contains(f"refs/heads/{todo.branch}", status.head):
        raise CheckoutError(f"put the commits in {clone.top} on a branch of {source.repo.top}")
    with source.workspace.read() as state:
        return state.require(Todo, todo.todo_id)
