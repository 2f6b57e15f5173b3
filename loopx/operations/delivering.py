"""What people and agents ask of delivery: a rehearsal, a diff, a landing and an undo."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from loopx.git import checkouts, merges
from loopx.kernel.delivery import merge_queue, stages, undo
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import CheckResult, Land, Repository, Run, Stage, Todo
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.runs import runs
from loopx.landing import candidates, changes, check_tree, confinement, passes
from loopx.landing.checks import Shell
from loopx.landing.sources import Source
from loopx.operations import worktrees
from loopx.operations.caller import Caller
from loopx.system import requester
from loopx.system.locks import Stop


def check(
    caller: Caller, directory: Path, todo_id: str | None, stop: Stop
) -> tuple[CheckResult, ...]:
    """In the todo's checkout as it is. With no todo, in the registered checkout that is here."""
    with caller.read() as state:
        todo = state.require(Todo, todo_id) if todo_id else _at_hand(state, directory)
        repository = _of(state, todo) if todo else _around(state, directory)
    commands = merge_queue.commands(repository, [todo] if todo else [])
    home = caller.workspace.home
    place = repositories.checkout_directory(home, todo.key) if todo else checkouts.top_of(directory)
    source = Source(caller.workspace, repository)
    if requester.current and place != requester.current.directory:
        raise Refused(
            "a run in the sandbox can check only its own checkout", "loopx check", "not_yours"
        )
    if place and place.is_dir():
        shell = Shell(source, place, stop)
        if todo and shell.launcher.confines:
            confinement.mark_exposed(place)
        return tuple(map(shell.run, commands))
    commit = changes.last_commit(source, todo) if todo else None
    return check_tree.rehearse(source, commit or source.target.newest_known(), commands, stop)


def _at_hand(state: State, directory: Path) -> Todo | None:
    """The todo whose checkout this is, or else the caller's."""
    top = checkouts.top_of(directory)
    for todo in state.find(Todo, "open_repository IS NOT NULL") if top else ():
        if repositories.checkout_directory(state.home, todo.todo_id) == top:
            return todo
    run = state.get(Run, state.actor.run)
    return next(iter(runs.held(state, run)), state.get(Todo, run.todo_id)) if run else None


def _of(state: State, todo: Todo) -> Repository:
    if repository := repositories.of(state, todo):
        return repository
    detail = f"{todo.todo_id} is in no registered repository, so it has no checks"
    raise BadInput(detail, "loopx repo list", "no_repository")


def _around(state: State, directory: Path) -> Repository:
    here = checkouts.at(directory)
    for repository in state.every(Repository):
        path = repositories.directory(state, repository)
        if here and (here.top == path or here.is_at(str(path))):
            return repository
    has_any = bool(state.every(Repository))
    hint = "name a todo: loopx check TODO" if has_any else "loopx repo add --check COMMAND"
    raise BadInput("this directory is in no registered repository", hint, "no_repository")


def diff(caller: Caller, todo_id: str, as_stat: bool) -> str:
    with caller.read() as state:
        todo = state.require(Todo, todo_id)
        repository = repositories.of(state, todo)
    if todo.is_gate:
        raise BadInput(f"{todo_id} is a question", f"loopx todo show {todo_id}", "no_repository")
    if repository:
        return changes.diff(Source(caller.workspace, repository), todo, as_stat)
    if (found := worktrees.diff(caller.workspace, todo, as_stat)) is None:
        detail = f"{todo_id} has no branch, and is in no registered repository"
        raise BadInput(detail, "loopx repo list", "no_repository")
    return found


def land(caller: Caller, report: Callable[[Step], None], stop: Stop) -> None:
    """Drain the queue of each repository."""
    with caller.read() as state:
        names = [repository.name for repository in passes.served(state)]
    version = caller.workspace.store.version()
    for name in names:
        passes.run(caller.workspace, name, report, stop)
    caller.changed = version != caller.workspace.store.version()


def preview(caller: Caller, report: Callable[[Step], None]) -> None:
    """What `land` would try, as far as merging can tell. No check is run, and nothing moves."""
    with caller.read() as state:
        queues = [(r, merge_queue.due(state, r, Stage.QUEUED)) for r in passes.served(state)]
    caller.changed = False
    for repository, todos in (queue for queue in queues if queue[1]):
        source = Source(caller.workspace, repository)
        built, unmergeable = candidates.chain(source, source.target.newest(), todos)
        for candidate in built:
            report(_foreseen(source, candidate))
        for todo, why in unmergeable:
            report(Step("returned", f"would be returned: {why}", todo.todo_id))


def _foreseen(source: Source, candidate: candidates.Candidate) -> Step:
    repository, todo_id = source.repository, candidate.todo.todo_id
    if paths := candidates.unapproved(source, candidate):
        return Step("gate", f"would wait for a person to allow {format_list(paths)}", todo_id)
    if repository.land is Land.PR:
        return Step("published", "would be pushed to a pull request", todo_id)
    return Step("landed", f"would land on {repository.target} if its checks pass", todo_id)


class Undone(NamedTuple):
    revert: Todo
    landed_after: list[str]


def revert(caller: Caller, todo_id: str, reason: str) -> Undone:
    with caller.read() as state:
        repository, todo = undo.require_landed(state, todo_id)
    source = Source(caller.workspace, repository)
    repo, target = source.repo, source.target.newest()
    landed = stages.submitted(todo).landed_commit or ""
    by_hand = f"revert it with git, and then: loopx todo reopen {todo_id}"
    before = repo.tree(f"{landed}^") if repo.contains(target, landed) else None
    if not before or before == repo.tree(landed):
        detail = f"{repository.target} has no step that brought in the work of {todo_id}"
        raise Conflict(detail, by_hand, "status")
    if todo.pull and not _is_one_step(source, todo, landed):
        detail = f"the forge merged {todo_id} in a way that loopx can't take back as one step"
        raise Conflict(detail, by_hand, "status")
    commit = merges.commit(repo, before, [landed], f'Revert "{todo.title}"')
    later = [landing.todo_id for landing in merges.landings(repo, landed, target)]
    source.share(todo_id, commit)
    with caller.transaction() as tx:
        return Undone(undo.request(tx, todo_id, reason, commit), later)


def _is_one_step(source: Source, todo: Todo, landed: str) -> bool:
    """A merge or a squash is. A rebase puts each commit on the target by itself."""
    repo, commit = source.repo, stages.submitted(todo).commit
    if not (commit and repo.commit(commit)):
        return False
    if repo.commit(f"{landed}^2"):
        return repo.contains(f"{landed}^2", commit) and not repo.contains(f"{landed}^", commit)
    fork = merges.forks(repo, commit, [f"{landed}^"])[0]
    own = {*merges.changed_paths(repo, fork, commit)}
    is_whole = own == {*merges.changed_paths(repo, f"{landed}^", landed)}
    return is_whole and merges.gives(repo, f"{landed}^", commit, landed)
