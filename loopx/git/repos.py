"""A person's repository, and what can be asked of it without touching any checkout."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import IO

from loopx.git import config, git
from loopx.git.git import GitError
from loopx.kernel.model.repository_names import without_credentials

_SHARED = (
    r"^(user|author|committer|commit|gpg|filter|lfs|merge|diff|remote|submodule|protocol)\."
    r"|^core\.(autocrlf|eol|safecrlf|whitespace|hookspath|attributesfile|excludesfile)$"
)


class Repo:
    def __init__(self, inside: Path) -> None:
        asked = ("rev-parse", "--is-bare-repository", "--git-common-dir", "--show-cdup")
        bare, common, up, *_ = git.run(inside, *asked).split("\n")
        self.is_bare = bare == "true"
        self.common = (inside / common).resolve()
        """The git directory that all its worktrees share."""
        self.top = (inside / up).resolve()
        self._seen: set[str] = set()
        """The ids of commits that it is known to have."""

    def run(
        self,
        *arguments: str,
        stdin: str | IO[bytes] = "",
        variables: Mapping[str, str] | None = None,
    ) -> str:
        return git.run(self.top, *git.NO_HOOKS, *arguments, stdin=stdin, variables=variables)

    def query(self, *arguments: str) -> str | None:
        return git.query(self.top, *git.NO_HOOKS, *arguments)

    def commit(self, revision: str) -> str | None:
        """None if the repository doesn't have it."""
        if revision in self._seen:
            return revision
        if found := self.query("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}"):
            self._seen.add(found := found.strip())
        return found

    def tree(self, commit: str) -> str:
        return self.run("rev-parse", "--verify", f"{commit}^{{tree}}").strip()

    def contains(self, later: str, earlier: str) -> bool:
        """False too if the repository lacks one of them."""
        if later == earlier:
            return True
        try:
            return self.query("merge-base", "--is-ancestor", earlier, later) is not None
        except GitError:
            if self.commit(later) and self.commit(earlier):
                raise
            return False

    def branch(self) -> str | None:
        """The one that is checked out."""
        ref = self.query("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.strip().removeprefix("refs/heads/")

    def fetch(self, place: str, *refspecs: str) -> None:
        quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance")
        self.run("fetch", *quietly, "--no-recurse-submodules", "--no-prune", "--", place, *refspecs)

    @cached_property
    def settings(self) -> config.Settings:
        """Those that say how to commit and check out. No password is among them."""
        found = [(key, without_credentials(value)) for key, value in config.read(self.top, _SHARED)]
        return [*found, *config.missing_identity(found)]

    @property
    def remotes(self) -> dict[str, str]:
        named = ((re.fullmatch(r"remote\.(.+)\.url", key), url) for key, url in self.settings)
        return {found[1]: url for found, url in named if found}


def clone_bare(remotes: Mapping[str, str], directory: Path) -> Repo:
    """An empty repository that knows some remotes. Making it again changes nothing."""
    directory.mkdir(parents=True, exist_ok=True)
    git.run(directory, "init", "--quiet", "--bare", "--template=")
    for remote, url in remotes.items():
        git.run(directory, "config", f"remote.{remote}.url", url)
    return Repo(directory)
