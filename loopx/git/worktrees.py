"""A linked worktree and a branch for each todo of a repository that isn't registered.

It can't be a private clone: with no merge queue, people and dependants take the work straight from
its branch, so each commit has to be in the person's repository as soon as it is made. A branch is
deleted only once a forge has merged it.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loopx.git import branches, checkouts, copies, git, upstream
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.git.working_trees import Behind, CheckoutError, WorkingTree
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Todo
from loopx.kernel.model.repository_names import plain_name
from loopx.system import directories, locks
from loopx.system.locks import Stop
from loopx_state import disk


def directory(home: Path, todo_id: str) -> Path:
    return home / "worktrees" / plain_name(todo_id)


def existing(home: Path, todo_id: str) -> Checkout | None:
    place = directory(home, todo_id)
    found = checkouts.at(place) if place.is_dir() else None
    return found if found and found.top == place.resolve() else None


def source(home: Path, todo: Todo, near: Sequence[Path]) -> Repo:
    """The repository that a todo names: by its path, or as a remote of one of those `near`."""
    name, failure = todo.task_repository or "", ""
    for place in [Path(name)] if name.startswith("/") else near:
        try:
            found = checkouts.find(place)
        except GitError as error:
            failure = f"fix what git reports in {place}: {error}"
            continue
        if found and found.is_of(name):
            if not found.head:
                raise CheckoutError(f"make a first commit in {found.top}")
            return _own(home, todo, Repo(found.top))
    if name.startswith("/") and not failure:
        mend = f"loopx todo edit {todo.todo_id} --repository PATH"
        raise CheckoutError(f"say where its repository is, since {name} is none: {mend}")
    clone = f"clone {name}, and point its agent there with loopx agent set NAME --dir CLONE"
    raise CheckoutError(failure or clone)


def _home_of(home: Path, todo: Todo, near: Sequence[Path]) -> Repo:
    """The repository of an existing worktree, wherever the two are by now."""
    place = directory(home, todo.todo_id)
    for found in filter(None, map(checkouts.at, [place, *near])):
        repo = Repo(found.top)
        if not copies.original(home, repo) and relink(place, repo):
            return repo
    raise CheckoutError(f"save what you need of {place}, and remove it: its repository is gone")


def _own(home: Path, todo: Todo, repo: Repo) -> Repo:
    if project := copies.original(home, repo):
        raise CheckoutError(
            f"give this copy of {project} a repository of its own, since {repo.common} is the "
            f"original's: loopx todo edit {todo.todo_id} --repository PATH"
        )
    return repo


def prepare(home: Path, repo: Repo, todo: Todo, built_on: Sequence[Todo], stop: Stop) -> Behind:
    """Make or reuse it, and merge in the main branch and those of the todos `built_on`."""
    place, name = directory(home, todo.todo_id), branches.of(todo) or ""
    tree, trunk = WorkingTree(place, repo), checkouts.trunk(repo.top)
    if public := upstream.start(repo, todo, trunk):
        built_on = [other for other in built_on if other.todo_id in todo.blocked_by]
    if not place.exists():
        _require_branches(repo, repo.top, [todo])
        start = next(iter(public.values()), f"refs/heads/{trunk}" if trunk else "HEAD")
        with locks.held(home / "locks" / "worktrees", stop):  # git can't add two at once
            _add(repo, place, name, start)
    if not relink(place, repo):
        raise CheckoutError(f"move {place} away: it is no worktree of {todo.task_repository}")
    tree.clear_locks([repo.common / "refs" / "heads" / f"{name}.lock"])
    if not (tree.git_directory / "index").exists():
        _fill(tree)
    if _is_behind(repo, todo):
        raise CheckoutError(f"pull the branch {name} from {todo.branch_host} into {place}")
    _require_branches(repo, place, built_on)
    wanted = filter(None, [None if public else trunk, *map(branches.of, built_on)])
    return tree.catch_up(public | {n: tip for n in wanted if (tip := branches.tip(repo, n))})


def _require_branches(repo: Repo, place: Path, todos: Sequence[Todo]) -> None:
    """Starting without what another host has done would do it twice."""
    for todo in todos:
        if _is_behind(repo, todo):
            raise CheckoutError(
                f"fetch the branch {branches.of(todo)} from {todo.branch_host} into {place}"
            )


def _is_behind(repo: Repo, todo: Todo) -> bool:
    if not branches.is_elsewhere(todo):
        return False
    tip = branches.tip(repo, branches.of(todo) or "")
    last = repo.commit(todo.branch_commit) if todo.branch_commit else tip
    return not (tip and last and repo.contains(tip, last))


def _add(repo: Repo, place: Path, name: str, start: str) -> None:
    """With no files yet: those come later, when no lock holds up other todos."""
    for record in repo.common.glob("worktrees/*/gitdir"):  # its directory was deleted by hand
        if record.read_bytes().strip() == os.fsencode(place.resolve() / ".git"):
            directories.remove(record.parent)
    onto = [str(place), name]
    if not branches.tip(repo, name):
        onto = ["--no-track", "-b", name, str(place), start]
    repo.run("worktree", "add", "--quiet", "--no-checkout", *onto)


def _fill(tree: WorkingTree) -> None:
    """The hook runs as it does for any new worktree, but its failure undoes no checkout."""
    tree.run("reset", "--quiet", "--hard", "--no-recurse-submodules")
    with suppress(GitError):  # the work may not need them
        tree.update_submodules()
    head = tree.head()
    hook = ("hook", "run", "--ignore-missing", "post-checkout")
    git.output(tree.top, *hook, "--", "0" * len(head), head, "1")


def relink(place: Path, repo: Repo) -> bool:
    """Tie a worktree to its repository again, after both were moved or copied.

    `git worktree repair` would also take over the original's worktrees, which a copy still lists.
    """
    if not (link := place / ".git").is_file():
        return False
    known = WorkingTree(place, repo).git_directory
    own = repo.common / "worktrees" / known.name
    if not (own / "gitdir").is_file():
        return False
    if known.resolve() != own:
        if Path(os.fsdecode((own / "gitdir").read_bytes().strip())).parent.name != place.name:
            return False
        disk.replace(link, [os.fsencode(f"gitdir: {own}\n")], place)
    back = os.fsencode(f"{link.resolve()}\n")
    if (own / "gitdir").read_bytes() != back:  # another git may be reading it
        disk.replace(own / "gitdir", [back], own)
    return True


def remove(home: Path, todo: Todo, near: Sequence[Path]) -> None:
    """Remove a worktree that holds nothing unsaved. Otherwise, say what a person has to do."""
    place, name = directory(home, todo.todo_id), branches.of(todo) or ""
    if not place.exists():
        return
    repo = _home_of(home, todo, near)
    tree = WorkingTree(place, repo)
    if (status := tree.status()).unsaved or status.is_merging:
        raise CheckoutError(f"commit or discard what is unsaved in {place}")
    if not tree.run("for-each-ref", "--count=1", "--contains=HEAD"):
        raise CheckoutError(f"put the commits in {place} on a branch")
    tree.require_submodules_pushed()
    # An agent may have made or renamed a branch. The todo's follows, if that loses nothing.
    branches.move(repo, name, None, status.head)
    if not repo.contains(f"refs/heads/{name}", status.head):
        raise CheckoutError(f"bring the work in {place} onto {name}, which dependants start from")
    git.run(repo.common, "worktree", "remove", "--force", str(place))  # or submodules keep it
