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
from loopx.landing.sources import Source
from loopx.operations import worktrees as unregistered
from loopx.runner import environment
from loopx.system.locks import Stop


class Place(NamedTuple):
    directory: Path
    checkout: Checkout | None = None
    """If the directory is the todo's own."""
    prepared: Prepared | None = None
    """If it was made ready for this run to work in."""
    writable: tuple[Path, ...] = ()
    """What else the run has to write to, beside the state directory."""
    variables: dict[str, str] | None = None


def for_run(workspace: Workspace, run: Run, stop: Stop) -> Place:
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
    if todo.task_repository and holds:
        prepared = unregistered.prepare(workspace, todo.todo_id, [own, workspace.project], stop)
        return _in_worktree(prepared.checkout, prepared)
    if todo.has_worktree and is_free and (tree := worktrees.existing(workspace.home, todo.key)):
        return _in_worktree(tree, None)  # as for a reviewer
    if any(own.resolve().is_relative_to(path) for path in registered):  # a person's own checkout
        own = workspace.home.resolve() / "scratch" / plain_name(agent.name)
        own.mkdir(parents=True, exist_ok=True)
    return Place(own)


def _in_checkout(
    workspace: Workspace, repository: Repository, todo: Todo, stop: Stop, to_work: bool
) -> Place:
    prepared = checkouts.prepare(workspace, repository, todo.todo_id, stop, to_work)
    writable = prepared.checkout.common, Source(workspace, repository).repo.common
    return Place(prepared.checkout.top, prepared.checkout, prepared, writable)


def _in_worktree(tree: Checkout, prepared: Prepared | None) -> Place:
    identity = config.missing_identity(config.read(tree.top, r"^user\."))
    return Place(tree.top, tree, prepared, (tree.common,), config.as_variables(identity))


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
