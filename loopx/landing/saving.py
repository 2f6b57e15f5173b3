"""Bringing the commits of a todo's checkout into its repository."""

from loopx.git import branches
from loopx.git.private_clones import PrivateClone
from loopx.kernel import processes
from loopx.kernel.delivery import worktrees as rules
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.records import Repository, Todo
from loopx.kernel.workspace import Workspace
from loopx.landing.sources import Source


def describe(clone: PrivateClone) -> Checkout:
    return Checkout(clone.top.resolve(), clone.git_directory, clone.head(), [], processes.host())


def save(source: Source, todo: Todo) -> Checkout | None:
    """Bring the commit that the checkout is on into the repository, and onto the todo's branch."""
    clone = source.checkout(todo)
    if not source.can_see(clone):
        return None
    clone.link()
    checkout = describe(clone)
    if checkout.head and checkout.head != todo.branch_commit:
        collect(source, todo, checkout.head, source.target.known())
        with source.writing() as tx:
            rules.record_saved(tx, todo.todo_id, checkout.head)
        move_branch(source, todo, checkout.head)
    return checkout


def save_if_possible(workspace: Workspace, repository: Repository, todo: Todo) -> Checkout | None:
    """Otherwise the commits stay in the checkout, where the next run on this host finds them."""
    try:
        return save(Source(workspace, repository), todo)
    except (OutsideFailure, OSError):
        return None


def collect(source: Source, todo: Todo, commit: str, target: str) -> None:
    source.checkout(todo).hand_over(commit, target)
    source.share(todo.todo_id, commit)


def move_branch(source: Source, before: Todo, commit: str) -> None:
    """After the store has the commit: a branch that is ahead of the store holds a person's work."""
    if before.branch:
        branches.move(source.repo, before.branch, before.branch_commit, commit)
