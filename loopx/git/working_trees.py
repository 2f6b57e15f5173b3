"""A directory of checked-out files that loopx made, whether a linked worktree or a clone."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

from loopx.git import config, git
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.reasons import format_list
from loopx.system.launchers import Launcher

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


_UNTRUSTED = 30
"""Seconds for git in a tree whose settings may be made to keep it waiting."""
_LENGTHY = {"merge", "reset", "update", "pack-objects"}

_FIELDS = {"1": 8, "u": 10, "?": 1}
"""In an entry of `git status`, by its kind: how many come before the path."""


class CheckoutError(Conflict):
    """What a person has to do before the todo can be worked on."""

    code = "no_checkout"


class Status(NamedTuple):
    head: str
    unsaved: list[str]
    untracked: list[str]
    """Some of the unsaved."""
    is_merging: bool


class Behind(NamedTuple):
    """What is left for an agent to merge."""

    names: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    """The files of a merge that has been begun."""
    is_merging: bool = False

    def in_words(self) -> list[str]:
        lines = []
        if self.is_merging:
            paths = (path if path.isprintable() else ascii(path)[1:-1] for path in self.conflicts)
            files = format_list(paths, 30)
            conflicts = f"Resolve the conflicts in {files}, and commit" if files else "Finish it"
            lines.append(f"A merge has been begun in the checkout. {conflicts}.")
        for name in self.names:
            lines.append(
                f"It lacks the newest {name}. Once all is committed, run `git merge {name}`."
            )
        return lines


class WorkingTree:
    def __init__(self, top: Path, source: Repo, launcher: Launcher | None = None) -> None:
        """Git obeys the tree's own settings. If those can't be trusted, `launcher` confines it."""
        self.top, self.source, self.launcher = top, source, launcher

    def run(
        self,
        *arguments: str,
        stdin: str = "",
        into: IO[bytes] | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> str:
        """With `--git-dir`, since git would look further up for a `.git` that has gone."""
        options = ("--git-dir=.git", *git.NO_HOOKS)
        seconds = _UNTRUSTED if self.launcher and _LENGTHY.isdisjoint(arguments) else None
        return git.run(
            self.top,
            *options,
            *arguments,
            stdin=stdin,
            into=into,
            variables=variables,
            launcher=self.launcher,
            seconds=seconds,
        )

    @property
    def git_directory(self) -> Path:
        if (link := self.top / ".git").is_dir():
            return link
        return self.top / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()

    @property
    def is_merging(self) -> bool:
        return any((self.git_directory / name).exists() for name in _UNFINISHED)

    def head(self) -> str:
        return commit_id(self.run("rev-parse", "--verify", "HEAD").strip())

    def status(self) -> Status:
        shape = ("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames")
        scope = ("--untracked-files=all", "--ignore-submodules=untracked")
        head, *entries = git.names(self.run("status", *shape, *scope)) or [""]
        paths = [(e[0], e.split(" ", _FIELDS[e[0]])[-1]) for e in entries if e[0] in _FIELDS]
        untracked = [path for kind, path in paths if kind == "?"]
        commit = commit_id(head.removeprefix("# branch.oid "))
        return Status(commit, [path for _, path in paths], untracked, self.is_merging)

    def clear_locks(self, more: Iterable[Path] = ()) -> None:
        """A git that was killed leaves these. Call it only while no run is in the directory."""
        own = self.git_directory
        for lock in [*own.glob("*.lock"), *own.glob("refs/**/*.lock"), *more]:
            lock.unlink(missing_ok=True)

    def catch_up(self, commits: Mapping[str, str]) -> Behind:
        """Merge these in, by their names. A conflict is left as it is, for the agent."""
        lacking = [n for n, c in commits.items() if self.run("rev-list", "-1", f"HEAD..{c}", "--")]
        while lacking and not self.is_merging:
            try:
                self._merge(lacking[0], commits[lacking[0]])
            except GitError:
                if not (self.is_merging or self.status().unsaved):
                    raise
                if not self.is_merging:
                    break
            lacking.pop(0)
        if not self.is_merging:
            return Behind(tuple(lacking))
        conflicts = git.names(self.run("diff", "--name-only", "-z", "--diff-filter=U"))
        return Behind(tuple(lacking), tuple(conflicts), True)

    def _merge(self, name: str, commit: str) -> None:
        identity = config.as_options(p for p in self.source.settings if p[0].startswith("user."))
        options = ("--quiet", "--ff", "--no-edit", "--no-autostash", "--no-verify-signatures")
        merging = (*identity, "-c", "maintenance.auto=false", "merge", *options)
        try:
            self.run(*merging, "-m", f"Merge {name}", commit)
        except GitError:
            if not self.is_merging or self.run("ls-files", "--unmerged"):
                raise
            self.run(*identity, "commit", "--quiet", "--no-edit", "--no-gpg-sign")  # no key here
        with suppress(GitError):  # or they would show as changes
            self.update_submodules()

    def require_submodules_pushed(self) -> None:
        """Commits that were made in one would go with the directory."""
        if not (self.top / ".gitmodules").exists():
            return
        unpushed = "git log -1 --format=%H --walk-reflogs --grep-reflog='^commit' HEAD"
        own = f'for c in $({unpushed}); do git rev-list -1 "$c" --not --remotes; done'
        if self.run("submodule", "--quiet", "foreach", "--recursive", own):
            raise CheckoutError(f"push the commits of the submodules in {self.top}")

    def update_submodules(self) -> None:
        """From the person's own copies where those will do, which needs no network."""
        if not (self.top / ".gitmodules").exists():
            return
        update = ("submodule", "--quiet", "update", "--init", "--checkout", "--recursive")
        own = Path(self.source.run("rev-parse", "--absolute-git-dir").removesuffix("\n"))
        if copies := [
            rewrite
            for holder in dict.fromkeys((own, self.source.common))
            for rewrite in _submodule_copies(holder, self.source.settings)
        ]:
            around = self.launcher.environment if self.launcher else os.environ
            local = config.as_variables([*copies, ("protocol.file.allow", "always")], around)
            with suppress(GitError):
                self.run(*update, variables=local)
                return
        self.run(*update)


def commit_id(said: str) -> str:
    """What a checkout says goes on into other commands."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", said):
        raise GitError("the checkout is on no commit")
    return said


def _submodule_copies(holder: Path, settings: config.Settings) -> Iterator[tuple[str, str]]:
    """Settings that lead from each submodule's URL to its copy in a git directory, at any depth."""
    for key, url in settings:
        named = re.fullmatch(r"submodule\.(.+)\.url", key)
        if named and (file := holder / "modules" / named[1] / "config").is_file():
            yield f"url.{file.parent}.insteadOf", url
            yield from _submodule_copies(file.parent, config.read(holder, r"^submodule\.", file))
