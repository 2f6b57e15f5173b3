"""Where a run works, and what it leaves there."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import checkouts as git_checkouts
from loopx.git import config, worktrees
from loopx.git.working_trees import CheckoutError
from loopx.kernel.model import repositories
from loopx.kernel.model.actors import agent_label
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Agent, Repository, Run, Todo
from loopx.kernel.model.repository_names import plain_name
from loopx.kernel.runs import runs
from loopx.kernel.workspace import Workspace
from loopx.landing import checkouts, saving
from loopx.landing.checkouts import Prepared
from loopx.operations import worktrees as unregistered
from loopx.runner import environment
from loopx.system.locks import Stop


class Place(NamedTuple):
    directory: Path
    checkout: Checkout | None = None
    """If the directory is the todo's own."""
    prepared: Prepared | None = None
    """If it was made ready for this run to work in."""
    git_directories: tuple[Path, ...] = ()
    """Those of the person's repositories that it draws on."""
    variables: dict[str, str] | None = None


def for_run(workspace: Workspace, run: Run, is_confined: bool, stop: Stop) -> Place:
    with workspace.read() as state:
        agent, todo = state.require(Agent, run.agent), state.require(Todo, run.todo_id or "")
        repository, is_free = repositories.of(state, todo), not runs.holder(state, todo)
        registered = [repositories.directory(state, r) for r in state.every(Repository)]
    holds, own = todo.checkout_run_id == run.run_id, environment.directory(workspace.project, agent)
    if repository and holds:
        return _in_checkout(workspace, repository, todo, stop, to_work=True)
    if repository and todo.reviewer == agent_label(agent.name) and todo.branch_commit:
        with suppress(CheckoutError, checkouts.Unusable):  # a review can do with the diff
            return _in_checkout(workspace, repository, todo, stop, to_work=False)
    if agent.url:
        return Place(own)
    if todo.task_repository and holds and is_confined:
        raise CheckoutError(
            f"register {todo.task_repository} with loopx repo add, or give agent {agent.name} "
            "--sandbox off: a run in the sandbox can commit only in a registered repository"
        )
    if todo.task_repository and holds:
        prepared = unregistered.prepare(workspace, todo.todo_id, [own, workspace.project], stop)
        return _in_worktree(prepared.checkout, prepared)
    may_visit = todo.has_worktree and is_free and not is_confined  # as a reviewer does
    if may_visit and (tree := worktrees.existing(workspace.home, todo.key)):
        return _in_worktree(tree, None)
    return _in_own_directory(workspace.home.resolve(), agent, own, registered, is_confined)


def _in_own_directory(
    home: Path, agent: Agent, own: Path, registered: list[Path], is_confined: bool
) -> Place:
    """Never a person's checkout; nor, if confined, a place where it could swap one or the state."""
    real = own.resolve()
    is_a_persons = any(real.is_relative_to(path) for path in registered)
    is_above = any(path.is_relative_to(real) for path in registered) or real in home.parent.parents
    if is_a_persons or (is_confined and is_above):
        (scratch := home / "scratch" / plain_name(agent.name)).mkdir(parents=True, exist_ok=True)
        return Place(scratch)
    git = real / ".git"
    is_plain = git.is_dir() and not git.is_symlink() and not (git / "config").is_symlink()
    return Place(own, git_directories=(git,) if is_plain and (git / "config").is_file() else ())


def _in_checkout(
    workspace: Workspace, repository: Repository, todo: Todo, stop: Stop, to_work: bool
) -> Place:
    prepared = checkouts.prepare(workspace, repository, todo.todo_id, stop, to_work)
    return Place(prepared.checkout.top, prepared.checkout, prepared, (prepared.source,))


def _in_worktree(tree: Checkout, prepared: Prepared | None) -> Place:
    identity = config.missing_identity(config.read(tree.top, r"^user\."))
    return Place(tree.top, tree, prepared, (tree.common,), variables=config.as_variables(identity))


def written_by_git(place: Place) -> list[Path]:
    """Where committing and handing in write."""
    own = git_checkouts.git_directories(place.directory)
    return [*own, *place.git_directories] if own else []


def leave(workspace: Workspace, run: Run, place: Place) -> Checkout | None:
    """The todo's checkout as the run has left it. Commits that weren't handed in are saved."""
    with workspace.read() as state:
        todo = state.require(Todo, run.todo_id or "")
        repository = repositories.of(state, todo)
    if not (place.checkout and repository):
        return place.checkout and git_checkouts.at(place.directory)
    is_its_own = run.run_id in (todo.checkout_run_id, todo.leaving_run)
    if is_its_own and todo.is_open and not todo.is_in_flight:
        return saving.save_if_possible(workspace, repository, todo)
    return None
