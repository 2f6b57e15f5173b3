"""The branch that work lands on, here or on a remote. It only ever moves forward."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.git import git, remote_branches
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.system import locks


class Target(NamedTuple):
    repo: Repo
    branch: str
    remote: str | None
    lock: Path
    """Two fetches of one branch would trip over each other."""

    def newest(self) -> str:
        self._fetch()
        return self.known()

    def newest_known(self) -> str:
        """Work can start, and be handed in, while a remote is out of reach."""
        try:
            self._fetch()
        except GitError:
            if not self.repo.commit(self._ref):
                raise
        return self.known()

    def move(self, old: str, new: str) -> bool:
        """False if it is no longer at `old`. Git's word is not taken: the branch is read back."""
        refusal = None
        try:
            if not self.remote:
                self._fast_forward(old, new)
            elif self.newest() == old:
                remote_branches.push(self.repo, self.remote, new, self.branch)
        except GitError as error:
            refusal = error
        now = self.newest()
        if now == old:
            raise Refusal(str(refusal or f"git reported no error, yet {self.branch} hasn't moved"))
        has_moved = self.repo.contains(now, new)
        if has_moved and self.remote and (behind := self.repo.commit(self._local)):
            with suppress(GitError):  # the work has landed, whether or not this branch can follow
                self._fast_forward(behind, new)
        return has_moved

    def uncommitted(self, with_untracked: bool) -> set[str]:
        """The files that can't be landed on, since a person has changed them in its checkout."""
        if self.remote or not (checkout := self._local_state()[1]):
            return set()
        untracked = f"--untracked-files={'normal' if with_untracked else 'no'}"
        shape = ("--porcelain", "-z", "--no-renames", "--ignore-submodules")
        return {entry[3:] for entry in git.names(checkout.run("status", *shape, untracked))}

    @property
    def _local(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def _ref(self) -> str:
        return f"refs/remotes/{self.remote}/{self.branch}" if self.remote else self._local

    def _fetch(self) -> None:
        if self.remote:
            with locks.held(self.lock):
                remote_branches.fetch(self.repo, self.remote, self.branch)

    def known(self) -> str:
        if commit := self.repo.commit(self._ref):
            return commit
        raise GitError(f"{self.repo.top} has no branch {self.branch} with a commit on it")

    def _fast_forward(self, old: str, new: str) -> None:
        """A checkout's files follow. Nothing in it is stashed, reset or overwritten."""
        commit, checkout = self._local_state()
        if commit != old:
            return
        if checkout:
            careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
            checkout.run("-c", "maintenance.auto=false", "merge", "--quiet", *careful, new)
        else:  # unlike update-ref, this leaves a branch alone while it is being rebased
            self.repo.fetch(".", f"{new}:{self._local}")

    def _local_state(self) -> tuple[str, Repo | None]:
        """The local branch's commit, and where it is checked out."""
        shape = "--format=%(objectname)%09%(HEAD)%09%(worktreepath)"
        listed = self.repo.run("for-each-ref", "--count=1", shape, self._local).rstrip("\n")
        commit, is_here, elsewhere = (listed or "\t\t").split("\t", 2)
        return commit, self._checkout(is_here == "*", elsewhere)

    def _checkout(self, is_here: bool, elsewhere: str) -> Repo | None:
        if is_here and not self.repo.is_bare:
            return self.repo
        if not (elsewhere and Path(elsewhere, ".git").exists()):
            return None
        other = Repo(Path(elsewhere))
        # A copy of a repository still lists the original's worktrees.
        return other if other.common == self.repo.common and not other.is_bare else None


class Refusal(GitError):
    """The target is where it was, and git wouldn't move it."""
