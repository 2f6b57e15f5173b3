"""Reaching a forge. Only loopx does, so no agent needs its token."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from loopx.extensions.contract import ProviderError
from loopx.extensions.forge import Forge, Pull
from loopx.extensions.isolation import as_provider_error
from loopx.kernel.model import links, repositories
from loopx.kernel.model.records import Extension, Land, ProviderKind, Repository, Todo
from loopx.kernel.model.state import State
from loopx.kernel.workspace import Workspace
from loopx_state import digest

T = TypeVar("T")

_AT_A_TIME = 10
"""So many pull requests may take as long as one call of an extension."""


class Client:
    def __init__(self, workspace: Workspace, name: str, url: str) -> None:
        self._workspace = workspace
        self._pause = Path(workspace.home, "cache", "forges", digest(url))
        """A file whose time is that until which the forge has asked to be left alone."""
        settings = {"url": url, "cache": f"{self._pause}.d"}
        self._extension = Extension(name, ProviderKind.FORGE, settings)

    def call(self, work: Callable[[Forge], T], patience: int = 2) -> T:
        return self._use(lambda forge, _: work(forge), patience)

    def _use(self, work: Callable[[Forge, Callable[[str], str]], T], patience: int) -> T:
        from loopx.extensions import registry  # finding entry points is slow

        if self._pause.exists() and self._pause.stat().st_mtime > time.time():
            raise ProviderError(self._pause.read_text())
        try:
            return registry.use(self._workspace, self._extension, work, patience)
        except ProviderError as error:
            if error.wait:
                self._pause.parent.mkdir(parents=True, exist_ok=True)
                self._pause.write_text(str(error))
                os.utime(self._pause, (until := time.time() + error.wait.total_seconds(), until))
            raise

    def check(self) -> str:
        return self._use(lambda forge, without_secrets: without_secrets(forge.check()), 2)

    def read(self, numbers: list[int], target: str) -> dict[int, Pull | str]:
        """One that was merged into another branch hasn't brought its work to the target."""
        read = self.call(lambda forge: dict(forge.read(numbers)), 2 + len(numbers) // _AT_A_TIME)
        for number in numbers:
            seen = read.setdefault(number, "it wasn't listed")
            if isinstance(seen, str):
                continue
            if seen.state == "merged" and seen.base not in (None, target):
                read[number] = seen._replace(state="closed")
        return read

    def read_one(self, number: int, target: str) -> Pull:
        if isinstance(seen := self.read([number], target)[number], str):
            raise ProviderError(seen)
        return seen


def of(workspace: Workspace, repository: Repository) -> Client:
    return Client(workspace, repository.forge or "", repository.url or "")


def of_todo(workspace: Workspace, state: State, todo: Todo) -> Client | None:
    """Without `--land pr`, a todo's pull request or issue can only be on GitHub."""
    repository = repositories.of(state, todo)
    if repository and repository.land is Land.PR:
        return of(workspace, repository) if todo.is_public else None
    own = todo.pull or todo.issue
    link = links.parse(own.url) if own else None
    return Client(workspace, "github", link.repository) if link else None


def trouble(repository: Repository, error: ProviderError) -> str:
    return f"{repository.forge} fails for {repository.name}: {error}"


def failure(what: str, error: Exception) -> ProviderError:
    """Still `Rejected`, if the forge said no: no retry mends that."""
    return as_provider_error(error, f"{what}: {error}")
