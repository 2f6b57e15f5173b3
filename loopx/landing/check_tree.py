"""The clean tree in which checks run. No agent uses it, and the queue's lock guards it."""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from loopx.git import merges
from loopx.git.git import GitError
from loopx.git.private_clones import PrivateClone
from loopx.kernel.model.records import CheckResult
from loopx.landing.checks import Shell
from loopx.landing.sources import Source
from loopx.system import directories, locks
from loopx.system.locks import Stop

_NEEDS = "Each submodule's commit has to be pushed, and Git LFS installed if it is used."


def rehearse(
    source: Source, commit: str, commands: Sequence[str], stop: Stop
) -> tuple[CheckResult, ...]:
    """Every one, for a person or an agent to read. It proves nothing to the queue."""
    with locks.held(locks.file_of(source.workspace.home, "queue", source.repository.name), stop):
        ready = CheckTree(source, stop).set_up(commit)
        return tuple(map(ready.run, commands)) if isinstance(ready, Shell) else (ready,)


class CheckTree:
    def __init__(self, source: Source, stop: Stop) -> None:
        self._source, self._repository, self._stop = source, source.repository, stop
        top = source.workspace.home.resolve() / "cache" / "queue" / source.name
        self._clone, self._spare_git = PrivateClone(top, source.repo), top.with_suffix(".git")

    def set_up(self, commit: str) -> Shell | CheckResult:
        """A shell in the commit's files, or what failed. Even git's failure may be the commit's."""
        is_confined = self._source.confinement.applies
        try:
            self._check_out(commit)
            self._update_submodules(commit, is_confined)
        except GitError as error:
            return CheckResult("git checkout", error.status or 1, tail=f"{error}\n{_NEEDS}")
        self._clone.copy_in(self._repository.copy)
        directories.remove(self._spare_git)
        if is_confined:
            shutil.copytree(self._clone.git_directory, self._spare_git, symlinks=True)
        shell = Shell(self._source, self._clone.top, self._stop, self._spare_git)
        result = shell.run(self._repository.setup) if self._repository.setup else None
        return result if result and not result.passed else shell

    def _check_out(self, commit: str) -> None:
        """The tree is used again, but not with a submodule: nothing cleans what is left in one."""
        clone, target = self._clone, self._source.target.known()
        had_one = (clone.git_directory / "modules").exists()
        if clone.exists and not had_one and not merges.has_submodules(self._source.repo, commit):
            with suppress(GitError, OSError):
                return clone.reuse(self._repository.target, target, commit)
        directories.remove(clone.top)
        return clone.create(self._repository.target, target, commit)

    def _update_submodules(self, commit: str, is_confined: bool) -> None:
        """An address that an agent has written isn't followed with the person's keys."""
        clone, repo = self._clone, self._source.repo
        if is_confined and (clone.top / ".gitmodules").exists():
            asked = ("diff", "--quiet", self._source.target.known(), commit, "--", ".gitmodules")
            if repo.query(*asked) is None:
                clone = PrivateClone(clone.top, repo, self._source.confinement.for_git(clone.top))
        clone.update_submodules()
