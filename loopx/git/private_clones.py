"""A clone that borrows a repository's objects. Nothing done in it changes that repository.

Every checkout of a registered repository is one: each todo's, and the one in which checks run.
"""

import os
import re
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from loopx.git import config, git, large_files
from loopx.git.git import GitError
from loopx.git.working_trees import WorkingTree, commit_id
from loopx.kernel.model import limits
from loopx.system import untrusted

_SHA256_LENGTH = 64
_INHERITED = "inherited"
_INSTALLED = 100
"""A new directory with more files than this is a tool's, such as `node_modules`."""


class PrivateClone(WorkingTree):
    @property
    def exists(self) -> bool:
        return (self.top / ".git" / "HEAD").is_file()

    @property
    def git_directory(self) -> Path:
        return self.top / ".git"

    def create(self, target: str, newest: str, commit: str, branch: str | None = None) -> None:
        """With the files of `commit`, and the branch `target` at `newest`."""
        self._start_empty(commit)
        self.refresh(target, newest, may_be_on_it=False)
        self._check_out(commit, branch)

    def reuse(self, target: str, newest: str, commit: str) -> None:
        """The same for one that is on no branch. No file but the commit's is left in it."""
        self.refresh(target, newest, may_be_on_it=False)
        self.clear_locks()
        self._check_out(commit, None)
        self.run("clean", "-ffdxq")

    def _check_out(self, commit: str, branch: str | None) -> None:
        onto = ("-B", branch) if branch else ("--detach",)
        self.run("checkout", "--quiet", "--force", "--no-recurse-submodules", *onto, commit, "--")

    def _start_empty(self, commit: str) -> None:
        self.top.mkdir(parents=True)
        kind = "sha256" if len(commit) == _SHA256_LENGTH else "sha1"
        git.run(self.top, "init", "--quiet", "--template=", f"--object-format={kind}")
        with (self.git_directory / "config").open("ab") as file:
            file.write(config.as_file([("include.path", _INHERITED), ("gc.auto", "0")]))
        for name in ("hooks", "info"):
            (self.git_directory / name).mkdir()
            if (theirs := self.source.common / name).is_dir():
                skipped = shutil.ignore_patterns("*.sample", "sparse-checkout", "refs")
                shutil.copytree(
                    theirs,
                    self.git_directory / name,
                    ignore=skipped,
                    ignore_dangling_symlinks=True,
                    dirs_exist_ok=True,
                )

    def link(self) -> None:
        """Point it at its repository, which may have been moved, copied or changed."""
        objects = self.source.common / "objects"
        # The relative path survives a move. Git LFS understands only the other.
        paths = f"{os.path.relpath(objects, self.top.resolve() / '.git' / 'objects')}\n{objects}\n"
        self._write("objects/info/alternates", os.fsencode(paths))
        if (shallow := self.source.common / "shallow").exists():
            self._write("shallow", shallow.read_bytes())

    def clear_locks(self, more: Iterable[Path] = ()) -> None:
        if self.launcher:
            self._script("find .git -name '*.lock' -type f -exec rm -f {} +")
        else:
            super().clear_locks(more)

    def _write(self, name: str, content: bytes, appends: bool = False) -> None:
        """A confined run may have left a link in the file's place, so it is written from inside."""
        file = self.git_directory / name
        if not self.launcher:
            with file.open("ab" if appends else "wb") as stream:
                stream.write(content)
        elif appends or untrusted.end_of(file, len(content) + 1) != content:
            self._script(f"cat {'>>' if appends else '>'} .git/{name}", content)

    def _script(self, script: str, given: bytes = b"") -> None:
        """By an alias, so that it has git's timeout, and its failure is told as git's are."""
        self.run("-c", f"alias.loopx=!{script}", "loopx", stdin=os.fsdecode(given))

    def refresh(self, target: str, commit: str, may_be_on_it: bool = True) -> None:
        """Give it the repository's settings and tags, and the target under its own name."""
        self.link()
        self._write(_INHERITED, config.as_file(self.source.settings))
        shape = "--format=update %(refname) %(objectname)"
        updates = self.source.run("for-each-ref", shape, "refs/tags")
        if not may_be_on_it or self.run("branch", "--show-current").strip() != target:
            updates += f"update refs/heads/{target} {commit}\n"
        self.run("update-ref", "--stdin", stdin=updates)

    def settle(self) -> None:
        """Git distrusts a file as new as its index, and would read each again at every `status`."""
        earlier, top = time.time() - 2, os.fspath(self.top)
        for name in git.names(self.run("ls-files", "-z")):
            with suppress(OSError):
                if os.lstat(file := f"{top}/{name}").st_mtime > earlier:
                    os.utime(file, (earlier, earlier), follow_symlinks=False)
        self.run("update-index", "-q", "--refresh")

    def copy_in(self, globs: Sequence[str]) -> None:
        """Files of the person's checkout that git doesn't track, such as `.env`."""
        if not globs or self.source.is_bare:
            return
        patterns = [f":(glob){glob}{below}" for glob in globs for below in ("", "/**")]
        for name in git.names(self.source.run("ls-files", "--others", "-z", "--", *patterns)):
            theirs, ours = self.source.top / name, self.top / name
            # A commit may hold a link that leads out of the clone.
            is_inside = ours.parent.resolve().is_relative_to(self.top.resolve())
            if theirs.is_file() and is_inside and not os.path.lexists(ours):
                ours.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(theirs, ours)

    def ignore_untracked(self) -> None:
        """What was copied in or set up is no part of the work. A file that is put beside it is."""
        listing = ("ls-files", "--others", "--exclude-standard", "-z")
        names = git.names(self.run(*listing))
        folders = git.names(self.run(*listing, "--directory")) if len(names) > _INSTALLED else ()
        for folder in folders:
            outside = [name for name in names if not name.startswith(folder)]
            if folder.endswith("/") and len(names) - len(outside) > _INSTALLED:
                names = [*outside, folder]
        patterns = (re.sub(r"([][*?\\ ])", r"\\\1", name) for name in names)
        lines = "".join(f"\n/{pattern}" for pattern in patterns) + "\n"
        self._write("info/exclude", os.fsencode(lines), appends=True)

    def side_commits(self) -> list[str]:
        """Those of its branches and its stash that the commit it is on doesn't hold."""
        refs = ("--no-merged=HEAD", "refs/heads", "refs/stash")
        listed = self.run("for-each-ref", "--format=%(objectname)", *refs)
        return [*map(commit_id, listed.split())]

    def hand_over(self, commit: str, known: str) -> None:
        """Give the repository a commit with its large files, given one that it has already."""
        with TemporaryFile() as pack:
            only_new = ("--revs", "--local", "--stdout", "--quiet", "--window=0")
            self.run("pack-objects", *only_new, stdin=f"{commit}\n^{known}\n", into=pack)
            if pack.seek(0, os.SEEK_END) > limits.PACK_BYTES:
                most = limits.size_name(limits.PACK_BYTES)
                raise GitError(f"its commits are larger than the limit of {most}")
            self.source.run("unpack-objects", "-q", "--strict", stdin=pack)
        large_files.copy_new(self.git_directory, self.source.common)
