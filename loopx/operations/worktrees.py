"""The worktrees of todos whose repository isn't registered."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from loopx.git import branches, checkouts, merges, upstream, worktrees
from loopx.git.git import GitError
from loopx.git.working_trees import CheckoutError
from loopx.kernel.delivery import self_publishing
from loopx.kernel.delivery import worktrees as rules
from loopx.kernel.model.records import Agent, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing.checkouts import Prepared
from loopx.system import locks
from loopx.system.locks import Stop, Stopped
from loopx.views.text import encodable


def prepare(workspace: Workspace, todo_id: str, near: Sequence[Path], stop: Stop) -> Prepared:
    home = workspace.home
    with locks.held(locks.file_of(home, "todo", todo_id), stop):
        with workspace.read() as state:
            todo = state.require(Todo, todo_id)
            built_on = rules.built_on(state, todo)
        try:
            repo = worktrees.source(home, todo, near)
            if not (name := branches.of(todo)):
                name = branches.free_name(repo, todo_id)
                with workspace.transaction(NOBODY, "heartbeat") as tx:
                    todo = rules.record_branch(tx, todo_id, name)
            behind = worktrees.prepare(home, repo, todo, built_on, stop)
            checkout = checkouts.find(worktrees.directory(home, todo_id))
            assert checkout
            return Prepared(checkout, name, checkouts.trunk(repo.top), repo.common, behind)
        except GitError as error:
            raise CheckoutError(f"fix what git reports about its worktree: {error}") from None


def sweep(workspace: Workspace) -> Iterator[Step]:
    """Remove those of finished todos, and then the branches that a forge has merged."""
    with workspace.read() as state:
        finished = rules.removable(state)
    for todo in _own(workspace, finished):
        with suppress(Stopped), _unless_being_made(workspace, todo):
            yield from _remove(workspace, todo.todo_id)
    with workspace.read() as state:
        merged = self_publishing.merged(state)
        spare = _not_built_on(state, state.todos(merged)) if merged else []
    for todo in _own(workspace, spare):
        with suppress(Stopped), _unless_being_made(workspace, todo):
            _delete_branch(workspace, todo, merged[todo.todo_id])


def _own(workspace: Workspace, todos: list[Todo]) -> list[Todo]:
    """Only its host can look at a worktree or a branch."""
    return [todo for todo in todos if not (workspace.server and branches.is_elsewhere(todo))]


def _unless_being_made(workspace: Workspace, todo: Todo) -> AbstractContextManager[object]:
    return locks.held(locks.file_of(workspace.home, "todo", todo.key), locks.at_once)


def _not_built_on(state: State, todos: list[Todo]) -> list[Todo]:
    """An open todo may start from a merged one, since the main branch here may be behind."""
    needed = {
        earlier.todo_id
        for name in {todo.task_repository for todo in todos}
        for later in state.find(Todo, "open_repository = ?", name)
        for earlier in rules.built_on(state, later)
    }
    return [todo for todo in todos if todo.todo_id not in needed]


def _delete_branch(workspace: Workspace, todo: Todo, merged: list[int]) -> None:
    """It is tried once, or a remote that git can't reach would hold up every beat."""
    with workspace.read() as state:
        near = _near(workspace, state)
        if state.require(Todo, todo.todo_id) != todo:
            return
    is_gone = False
    with suppress(CheckoutError, GitError):
        is_gone = upstream.delete_branch(worktrees.source(workspace.home, todo, near), todo, merged)
    with workspace.transaction(NOBODY, "heartbeat") as tx:
        self_publishing.record_branch_deleted(tx, todo.todo_id, is_gone)


def _remove(workspace: Workspace, todo_id: str) -> list[Step]:
    with workspace.read() as state:
        todo, near = state.require(Todo, todo_id), _near(workspace, state)
        if not rules.is_removable(state, todo):
            return []
    try:
        worktrees.remove(workspace.home, todo, near)
    except (CheckoutError, GitError) as error:
        with workspace.transaction(NOBODY, "heartbeat") as tx:
            rules.record_kept(tx, todo_id, str(error))
        return [Step("unsaved", str(error), todo_id)]
    with workspace.transaction(NOBODY, "heartbeat") as tx:
        rules.record_removed(tx, todo_id)
    return []


def diff(workspace: Workspace, todo: Todo, as_stat: bool) -> str | None:
    """Its commits, less those that it started from. None if it has no branch."""
    if not (todo.task_repository and (name := branches.of(todo))):
        return None
    with workspace.read() as state:
        near, built_on = _near(workspace, state), rules.built_on(state, todo)
    try:
        repo = worktrees.source(workspace.home, todo, near)
    except CheckoutError as error:
        raise GitError(str(error)) from None
    tree = worktrees.existing(workspace.home, todo.todo_id)
    if not (commit := tree.head if tree else branches.tip(repo, name)):
        return None
    starts = [checkouts.trunk(repo.top) or "HEAD", *filter(None, map(branches.of, built_on))]
    forks = merges.forks(repo, commit, [start for start in starts if repo.commit(start)])
    if not forks:
        return None
    return encodable(repo.run(*merges.diff_arguments(as_stat), forks[0], commit, "--"))


def _near(workspace: Workspace, state: State) -> list[Path]:
    return [workspace.project, *(Path(a.directory) for a in state.find(Agent) if a.directory)]
