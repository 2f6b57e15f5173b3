"""Public work in an unregistered repository starts at what the forge has, and ends there."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from loopx.git import branches, checkouts, git, merges, remote_branches
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.kernel.model.records import Todo
from loopx.kernel.model.repository_names import is_remote_of


def start(repo: Repo, todo: Todo, trunk: str | None) -> dict[str, str]:
    """Its pull request's head, or else the remote's main branch, by name. Empty if unknown."""
    if not (todo.is_public and (remote := _remote(repo, todo))):
        return {}
    with suppress(GitError):
        if todo.pull:
            head = todo.pull.number and remote_branches.pull_head(repo, remote, todo.pull.number)
            return {head: head} if head else {}
        if trunk:
            remote_branches.fetch(repo, remote, trunk)
    known = None if todo.pull else repo.commit(f"refs/remotes/{remote}/{trunk}")
    return {f"{remote}/{trunk}": known} if known else {}


def unpublished(directory: Path, todo: Todo, base: str | None) -> str:
    """The diff of a checkout. A person's commit that it was begun on is part of that."""
    repo = Repo(directory)
    trunk = f"refs/remotes/{_remote(repo, todo)}/{checkouts.trunk(directory)}"
    if not todo.pull and repo.commit(trunk):
        base = next(iter(merges.forks(repo, "HEAD", [trunk])), base)
    arguments = merges.diff_arguments(as_stat=False)
    return git.output(directory, *arguments, base or "HEAD", "--") or ""


def delete_branch(repo: Repo, todo: Todo, merged: Sequence[int]) -> bool:
    """Only if one of these pull requests has all of it. Returns whether it is gone."""
    remotes = [own] if (own := _remote(repo, todo)) else repo.remotes
    heads = (remote_branches.pull_head(repo, r, n) for r in remotes for n in merged)
    return any(branches.delete(repo, branches.of(todo) or "", head) for head in heads if head)


def _remote(repo: Repo, todo: Todo) -> str | None:
    named = todo.task_repository or ""
    return next((name for name, url in repo.remotes.items() if is_remote_of(url, named)), None)
