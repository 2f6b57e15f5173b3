"""Todos' branches. One that loopx didn't make for the todo is never reused or moved."""

from collections.abc import Iterator
from itertools import count

from loopx.git import git
from loopx.git.repos import Repo
from loopx.kernel import processes
from loopx.kernel.model.records import Todo
from loopx.kernel.model.repository_names import plain_name

PREFIX = "loopx/"


def of(todo: Todo) -> str | None:
    """In a store of format 1, a todo that has a branch doesn't name it."""
    has_one = todo.branch_host or todo.has_worktree
    return todo.branch or (PREFIX + plain_name(todo.todo_id) if has_one else None)


def is_elsewhere(todo: Todo) -> bool:
    return todo.branch_host not in (None, processes.host())


def free_name(repo: Repo, todo_id: str) -> str:
    """No todo's plain name holds a dot, so a numbered one is nobody else's."""
    listed = repo.run("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/loopx")
    taken = {"/".join(branch.split("/")[:2]).lower() for branch in listed.splitlines()}
    first = (PREFIX if "loopx" not in taken else "loopx-") + plain_name(todo_id)
    return next(name for name in numbered(first) if name not in taken and not tip(repo, name))


def numbered(first: str) -> Iterator[str]:
    """The names to try for a branch."""
    return (f"{first}.{number}" if number > 1 else first for number in count(1))


def tip(repo: Repo, name: str) -> str | None:
    return repo.commit(f"refs/heads/{name}")


def create(repo: Repo, name: str, commit: str) -> None:
    """Unless it is there already."""
    git.output(repo.top, *git.NO_HOOKS, "branch", "--no-track", name, commit)


def move(repo: Repo, name: str, last: str | None, commit: str) -> None:
    """It stays where it is if a person has added to it since `last`, or has it checked out."""
    now = tip(repo, name)
    if now != commit and (now in (None, last) or repo.contains(commit, now or commit)):
        git.output(repo.top, *git.NO_HOOKS, "branch", "--force", "--no-track", name, commit)


def delete(repo: Repo, name: str, target: str) -> bool:
    """Only if the target has all of it. Returns whether it is gone."""
    if (now := tip(repo, name)) is None:
        return True
    is_spare = repo.contains(target, now)
    return is_spare and git.output(repo.top, *git.NO_HOOKS, "branch", "-D", name) is not None
