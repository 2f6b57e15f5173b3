"""A todo's own checkout of a registered repository: making it, saving it and removing it."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import branches, worktrees
from loopx.git.git import GitError
from loopx.git.private_clones import PrivateClone
from loopx.git.working_trees import Behind, CheckoutError
from loopx.kernel import processes
from loopx.kernel.delivery import check_runs
from loopx.kernel.delivery import worktrees as rules
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import CheckResult, Repository, Stage, Todo
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing.checks import Shell
from loopx.landing.sources import Missing, Source
from loopx.system import directories, locks
from loopx.system.locks import Stop


class Prepared(NamedTuple):
    """Where a run works."""

    checkout: Checkout
    branch: str
    base: str | None
    """The branch that it starts from."""
    behind: Behind = Behind()


class Unusable(Exception):
    """No todo of the repository can have a checkout, and a person has been told."""


class _SetupFailed(Exception):
    def __init__(self, result: CheckResult) -> None:
        last = result.tail.rpartition("\n")[2][:200]
        said = f', ending with "{last}"' if last else ""
        super().__init__(f"its set-up `{result.command}` {result.verdict}{said}")
        self.result = result


def prepare(
    workspace: Workspace, repository: Repository, todo_id: str, stop: Stop, to_work: bool = True
) -> Prepared:
    """Make or reuse the checkout. To be worked in, it gets the target's newest commit."""
    with locks.held(worktrees.lock_of(workspace.home, todo_id), stop):
        try:
            source = Source(workspace, repository)
            target = source.target.newest_known()
            todo = _with_branch(source, todo_id)
            clone = source.checkout(todo)
            _make(source, todo, target, stop)
        except (GitError, OSError, _SetupFailed) as error:
            with workspace.transaction(NOBODY, "land") as tx:
                failed = error.result if isinstance(error, _SetupFailed) else None
                check_runs.record_unusable(tx, repository, str(error), failed)
            raise Unusable(f"no work starts in {repository.name}: {error}") from None
        try:
            behind = _take_up(source, todo, target, to_work)
            checkout = describe(clone)
        except (GitError, OSError) as error:
            raise CheckoutError(f"mend or remove {clone.top}: {error}") from None
        with source.writing() as tx:
            rules.record_checkout(tx, todo_id, checkout)
            if not todo.branch_commit:
                rules.record_saved(tx, todo_id, target)
        if not branches.tip(source.repo, todo.branch or ""):
            move_branch(source, todo, todo.branch_commit or target)
    return Prepared(checkout, todo.branch or "", repository.target, behind)


def describe(clone: PrivateClone) -> Checkout:
    return Checkout(clone.top.resolve(), clone.git_directory, clone.head(), [], processes.host())


def _with_branch(source: Source, todo_id: str) -> Todo:
    with source.workspace.read() as state:
        todo = state.require(Todo, todo_id)
    if todo.branch and todo.branch_commit and not todo.has_worktree:
        return todo
    name, saved = branches.of(todo) if todo.branch_host else None, None
    if name:  # from before its repository was registered
        worktrees.remove(source.workspace.home, todo, [source.repo.top])
        saved = branches.tip(source.repo, name)
    name = name or branches.free_name(source.repo, todo_id)
    with source.writing() as tx:
        if saved:
            rules.record_saved(tx, todo_id, saved)
        return rules.record_branch(tx, todo_id, name)


def _make(source: Source, todo: Todo, target: str, stop: Stop) -> None:
    """It is set up on the target's files, so that a failure here is never one todo's fault."""
    clone, last = source.checkout(todo), todo.branch_commit
    unfinished = _unfinished_mark(clone.top)
    if (
        last
        and (worktrees.is_elsewhere(todo) or not clone.exists)
        and not source.obtain(todo, last)
    ):
        raise Missing(todo, last)
    if clone.top.exists() and not unfinished.exists():
        return
    unfinished.parent.mkdir(exist_ok=True)
    unfinished.touch()
    directories.remove(clone.top)
    try:
        clone.create(target)
        clone.refresh(source.repository.target, target)
        clone.check_out(target, todo.branch)
        clone.copy_in(source.repository.copy)
        if setup := source.repository.setup:
            result = Shell(source.workspace, source.repository, stop).run(setup, clone.top)
            if not result.passed:
                raise _SetupFailed(result)
        clone.ignore_untracked()
        if last and last != target:
            clone.run("reset", "--quiet", "--hard", last)
            with suppress(GitError):  # mending that is the agent's work
                clone.update_submodules()
    except BaseException:
        directories.remove(clone.top)
        unfinished.unlink()
        raise
    unfinished.unlink()


def _unfinished_mark(directory: Path) -> Path:
    """Only a directory with this mark holds nobody's work, and may be made anew."""
    return directory.with_name(f".{directory.name}.unfinished")


def _take_up(source: Source, todo: Todo, target: str, to_work: bool) -> Behind:
    clone, name, last = source.checkout(todo), todo.branch or "", todo.branch_commit
    if not clone.exists:
        raise CheckoutError(f"move {clone.top} away: it is no checkout of {todo.task_repository}")
    clone.clear_locks()
    clone.refresh(source.repository.target, target)
    wanted = {}
    if last and worktrees.is_elsewhere(todo):
        wanted[f"{name}-last"] = last
    tip = branches.tip(source.repo, name)
    if tip and tip != last and not (last and source.repo.contains(last, tip)):
        wanted[f"{name}-added"] = tip  # by a person
    if to_work:
        wanted |= source.starting_points(todo, target)
    for other, commit in wanted.items():
        if other != source.repository.target:
            clone.run("update-ref", f"refs/heads/{other}", commit)
    return clone.catch_up(wanted)


def save(source: Source, todo: Todo) -> Checkout | None:
    """Bring the commit that the checkout is on into the repository, and onto the todo's branch."""
    clone = source.checkout(todo)
    if not clone.exists:
        return None
    clone.link()
    checkout = describe(clone)
    if checkout.head and checkout.head != todo.branch_commit:
        collect(source, todo, checkout.head)
        with source.writing() as tx:
            rules.record_saved(tx, todo.todo_id, checkout.head)
        move_branch(source, todo, checkout.head)
    return checkout


def save_if_possible(workspace: Workspace, repository: Repository, todo: Todo) -> Checkout | None:
    """Otherwise the commits stay in the checkout, where the next run on this host finds them."""
    try:
        return save(Source(workspace, repository), todo)
    except (GitError, OSError):
        return None


def collect(source: Source, todo: Todo, commit: str) -> None:
    source.checkout(todo).hand_over(commit)
    if source.relay:
        branches.send(source.repo, source.relay, todo.todo_id, commit)


def move_branch(source: Source, before: Todo, commit: str) -> None:
    """After the store has the commit: a branch that is ahead of the store holds a person's work."""
    if before.branch:
        branches.move(source.repo, before.branch, before.branch_commit, commit)


def remove(source: Source, todo_id: str) -> None:
    """Unless it has been reopened meanwhile. Its branch goes too, if the target has all of that."""
    with locks.held(worktrees.lock_of(source.workspace.home, todo_id), locks.at_once):
        with source.workspace.read() as state:
            todo = state.require(Todo, todo_id)
            if not rules.is_removable(state, todo):
                return
        clone = source.checkout(todo)
        if clone.exists:
            todo = _saved_for_good(source, todo)
        directories.remove(clone.top)
        keeps_branch = not _delete_branch(source, todo)
        with source.writing() as tx:
            rules.record_checkout_removed(tx, todo_id, source.host, keeps_branch)


def _delete_branch(source: Source, todo: Todo) -> bool:
    target = source.target.newest_known() if source.relay else source.target.known()
    if todo.branch_commit and not source.repo.contains(target, todo.branch_commit):
        return False
    if source.relay:
        with suppress(GitError):  # they are in nobody's way
            branches.forget(source.repo, source.relay, todo.todo_id)
    return not todo.branch or branches.delete(source.repo, todo.branch, target)


def _saved_for_good(source: Source, todo: Todo) -> Todo:
    clone = source.checkout(todo)
    clone.link()
    status = clone.status()
    # All was committed when it was handed in. New files since are a reviewer's or a tool's.
    was_clean = todo.delivery and todo.delivery.stage is not Stage.RETURNED
    if set(status.unsaved) - set(status.untracked if was_clean else ()):
        raise CheckoutError(f"commit or discard what is unsaved in {clone.top}")
    if clone.has_own_submodule_commits():
        raise CheckoutError(f"push the commits of the submodules in {clone.top}")
    if status.head == todo.branch_commit or (
        source.host and worktrees.is_elsewhere(todo) and source.repo.commit(status.head)
    ):
        return todo
    save(source, todo)
    if not source.repo.contains(f"refs/heads/{todo.branch}", status.head):
        raise CheckoutError(f"put the commits in {clone.top} on a branch of {source.repo.top}")
    with source.workspace.read() as state:
        return state.require(Todo, todo.todo_id)
