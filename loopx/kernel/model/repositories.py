"""Which registered repository a name or a todo means."""

import os
from pathlib import Path

from loopx.kernel.model.checkouts import common_directory
from loopx.kernel.model.errors import NotFound
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Repository, Todo
from loopx.kernel.model.repository_names import identity, plain_name
from loopx.kernel.model.state import State


def named(state: State, name: str | None) -> Repository | None:
    """By its name, its path or a remote. With no name: the only one."""
    every = state.every(Repository)
    if not name:
        return every[0] if len(every) == 1 else None
    alike = (r for r in every if identity(name) in r.names or _is_at(state, r, name))
    return next((r for r in every if r.name == name), None) or next(alike, None)


def _is_at(state: State, repository: Repository, name: str) -> bool:
    """The path of one of its linked worktrees counts too."""
    if not name.startswith("/"):
        return False
    own = directory(state, repository)
    return name == str(own) or common_directory(Path(name)) in (own, common_directory(own))


def of(state: State, todo: Todo) -> Repository | None:
    return named(state, todo.task_repository) if todo.is_work and not todo.no_repository else None


def require(state: State, name: str) -> Repository:
    if found := named(state, name):
        return found
    known = format_list(repository.name for repository in state.every(Repository))
    raise NotFound(
        f"there is no repository {name[:80]!r}" + (f": there is {known}" if known else ""),
        "loopx repo list" if known else "loopx repo add --check COMMAND",
        "repository_not_found",
    )


def directory(state: State, repository: Repository) -> Path:
    return Path(os.path.normpath(state.home.resolve().parent / repository.path))


def checkouts(home: Path) -> Path:
    return home.resolve() / "checkouts"


def checkout_directory(home: Path, todo_id: str) -> Path:
    return checkouts(home) / plain_name(todo_id)
