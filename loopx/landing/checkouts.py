"""A todo's own checkout of a registered repository: making it, and bringing it up to date."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import branches, worktrees
from loopx.git.git import GitError
from loopx.git.working_trees import Behind, CheckoutError
from loopx.kernel.delivery import check_runs
from loopx.kernel.delivery import worktrees as rules
from loopx.kernel.model import repositories
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.records import CheckResult, Repository, Todo
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.landing import confinement
from loopx.landing.checks import Shell
from loopx.landing.saving import describe
from loopx.landing.sources import Missing, Source
from loopx.system import locks
from loopx.system.locks import Stop


class Prepared(NamedTuple):
    """Where a run works."""

    checkout: Checkout
    branch: str
    base: str | None
    """The branch that it starts from."""
    source: Path
    """The git directory of the repository that it draws on."""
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
    with locks.held(locks.file_of(workspace.home, "todo", todo_id), stop):
        try:
            source = Source(workspace, repository)
            target = source.target.newest_known()
            todo = _with_branch(source, todo_id)
            is_new = _make(source, todo, target, stop)
        except (OutsideFailure, OSError, _SetupFailed) as error:
            with workspace.transaction(NOBODY, "land") as tx:
                failed = error.result if isinstance(error, _SetupFailed) else None
                check_runs.record_unusable(tx, repository, str(error), failed)
            raise Unusable(f"no work starts in {repository.name}: {error}") from None
        try:
            behind = _take_up(source, todo, target, is_new, to_work)
            checkout, start = describe(source.checkout(todo)), todo.started_from
            if to_work and (not start or source.repo.contains(target, start)):
                start = target
        except (OutsideFailure, OSError) as error:
            top = repositories.checkout_directory(workspace.home, todo_id)
            raise CheckoutError(f"fix or remove {top}: {error}") from None
        with source.writing() as tx:
            rules.record_checkout(tx, todo_id, checkout, start)
            if not todo.branch_commit:
                rules.record_saved(tx, todo_id, target)
        branches.create(source.repo, todo.branch or "", todo.branch_commit or target)
    return Prepared(checkout, todo.branch or "", repository.target, source.repo.common, behind)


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


def _make(source: Source, todo: Todo, target: str, stop: Stop) -> bool:
    """Returns whether it had to be made."""
    clone, last = source.checkout(todo), todo.branch_commit
    if last and (branches.is_elsewhere(todo) or not clone.exists) and not source.obtain(todo, last):
        raise Missing(todo, last)
    unfinished = _unfinished_mark(clone.top)
    if clone.top.exists() and not unfinished.exists():
        return False
    unfinished.parent.mkdir(exist_ok=True)
    unfinished.touch()
    confinement.remove(clone.top)
    try:
        _fill(source, todo, target, stop)
    except BaseException:
        confinement.remove(clone.top)
        unfinished.unlink()
        raise
    unfinished.unlink()
    return True


def _fill(source: Source, todo: Todo, target: str, stop: Stop) -> None:
    """It is set up on the target's files, so that a failure here is never one todo's fault."""
    clone, repository = source.checkout(todo), source.repository
    clone.create(repository.target, target, target, todo.branch)
    clone.update_submodules()
    clone.settle()
    clone.copy_in(repository.copy)
    work = None if todo.branch_commit == target else todo.branch_commit
    if (repository.setup or work) and source.confinement.applies:
        confinement.mark_exposed(clone.top)
        clone = source.checkout(todo)  # from here on, its git is confined
    if repository.setup:
        result = Shell(source, clone.top, stop).run(repository.setup)
        if not result.passed:
            raise _SetupFailed(result)
    if repository.setup or repository.copy:
        clone.ignore_untracked()
    if work:
        clone.run("reset", "--quiet", "--hard", work)
        with suppress(GitError):  # mending that is the agent's work
            clone.update_submodules()


def _unfinished_mark(directory: Path) -> Path:
    """Only a directory with this mark holds nobody's work, and may be made anew."""
    return directory.with_name(f".{directory.name}.unfinished")


def _take_up(source: Source, todo: Todo, target: str, is_new: bool, to_work: bool) -> Behind:
    clone, name, last = source.checkout(todo), todo.branch or "", todo.branch_commit
    if not clone.exists:
        raise CheckoutError(f"move {clone.top} away: it is no checkout of {todo.task_repository}")
    clone.clear_locks()
    if not is_new:
        clone.refresh(source.repository.target, target)
    wanted = {}
    if last and branches.is_elsewhere(todo):
        wanted[f"{name}-last"] = last
    tip = branches.tip(source.repo, name)
    if tip and tip != last and not (last and source.repo.contains(last, tip)):
        wanted[f"{name}-added"] = tip  # by a person
    if to_work and (head := source.last_published(todo)):
        wanted[f"{name}-published"] = head
    if to_work:
        wanted |= source.starting_points(todo, target)
    for other, commit in wanted.items():
        if other != source.repository.target:
            clone.run("update-ref", f"refs/heads/{other}", commit)
    return clone.catch_up(wanted)
