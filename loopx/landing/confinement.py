"""How a repository's set-up, its checks, and git in a tree that they have touched are started."""

import os
from pathlib import Path

from loopx.git import git
from loopx.kernel.model import repositories
from loopx.kernel.model.records import Repository, Sandbox, Switch
from loopx.kernel.model.secrets import is_secret
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace
from loopx.system import directories, programs, requester
from loopx.system.launchers import Launcher


class Confinement:
    """Checks run code that an agent wrote, so they get no secret, and nobody's identity."""

    def __init__(self, workspace: Workspace, repository: Repository, git_directory: Path) -> None:
        self._workspace, self._git_directory = workspace, git_directory
        with workspace.read() as state:
            self._sandbox = confinement.of_checks(state, repository)
            required = confinement.secrets(state)
            self._tops = [repositories.directory(state, r) for r in state.every(Repository)]
        found = (name for name in os.environ if name in required or is_secret(name))
        self.secrets = {name: os.environ[name] for name in found}

    @property
    def applies(self) -> bool:
        from loopx.sandbox import bubblewrap

        return bubblewrap.applies(self._sandbox)

    def for_checks(self, directory: Path, spare_git: Path | None = None) -> Launcher:
        """With `spare_git` in its place, the directory's own `.git` stays as it is."""
        if self.applies or requester.current:
            return self._confined(self._sandbox, directory, spare_git)
        passed = self._sandbox.pass_env
        harmless = {
            name: value
            for name, value in git.environment().items()
            if name in passed or not (name in self.secrets or name.startswith("LOOPX_"))
        }
        return Launcher(harmless | programs.variables(directory))

    def for_git(self, directory: Path) -> Launcher:
        """The tree's settings may be any agent's, so it gets nothing that one was allowed."""
        from loopx.sandbox import bubblewrap

        strict = Sandbox(
            Switch.ON, readable=self._sandbox.readable, no_network=self._sandbox.no_network
        )
        if not requester.current:
            bubblewrap.applies(strict)  # it raises rather than say no
        return self._confined(strict, directory)

    def _confined(
        self, sandbox: Sandbox, directory: Path, spare_git: Path | None = None
    ) -> Launcher:
        from loopx.sandbox import bubblewrap, variables

        environment = variables.confined(sandbox.pass_env, self.secrets)
        environment |= programs.variables(directory)
        if requester.current:
            return requester.current.launcher(environment)
        home, project = self._workspace.home, self._workspace.project
        layout = bubblewrap.Layout(home, project, directory, [self._git_directory], (), self._tops)
        mounts = bubblewrap.mounts_for(sandbox, layout)
        if spare_git:
            mounts.cover(directory.resolve() / ".git", "--bind", str(spare_git))
        return Launcher(environment, bubblewrap.prefix(sandbox, layout, mounts))


def mark_exposed(directory: Path) -> None:
    """Confined code is about to run in a todo's checkout. From now on, so does git."""
    _mark(directory).touch()


def is_exposed(directory: Path) -> bool:
    return _mark(directory).exists()


def remove(directory: Path) -> None:
    """A todo's checkout, and only then its mark."""
    directories.remove(directory)
    _mark(directory).unlink(missing_ok=True)


def _mark(directory: Path) -> Path:
    return directory.with_name(f".{directory.name}.exposed")
