"""A git checkout as the rules see it. `loopx.git` finds these facts; the kernel runs no git."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model import repository_names
from loopx_state import digest

UNBORN = "unborn"
"""The base of work that began before the first commit."""


class Checkout(NamedTuple):
    top: Path
    common: Path
    """The git directory that it shares with its linked worktrees."""
    head: str | None
    remotes: list[str]
    host: str = ""

    @property
    def place(self) -> str:
        """Names the directory without putting a local path in a ledger."""
        return digest([self.host, os.fsencode(self.top).hex()])

    def is_at(self, path: str) -> bool:
        """Whether this is the repository at an absolute path, or one of its linked worktrees."""
        return path.startswith("/") and self.common in (
            Path(path).resolve(),
            common_directory(Path(path)),
        )

    def is_of(self, repository: str) -> bool:
        return self.is_at(repository) or any(
            repository_names.is_remote_of(remote, repository) for remote in self.remotes
        )


def common_directory(top: Path) -> Path:
    """In a linked worktree, or with a separate git directory, `.git` is a file that leads there."""
    found = top / ".git"
    with suppress(OSError, ValueError):
        found = top / _line(found).removeprefix("gitdir:").strip()
        found /= _line(found / "commondir").strip()
    return found.resolve()


def _line(file: Path) -> str:
    """It may be an agent's file: a pipe, or endless."""
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.fsdecode(os.read(descriptor, 4096))
    finally:
        os.close(descriptor)
