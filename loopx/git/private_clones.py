"""A clone that borrows a repository's objects. Nothing done in it changes that repository."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest
from pathlib import Path
from tempfile import TemporaryFile

from loopx.git import config, git
from loopx.git.working_trees import WorkingTree

_SHA256_LENGTH = 64
_INHERITED = "inherited"


class PrivateClone(WorkingTree):
    @property
    def exists(self) -> bool:
        return (self.top / ".git" / "HEAD").is_file()

    def create(self, commit: str) -> None:
        """Empty, for a repository that has this commit."""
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
        own, objects = self.git_directory, self.source.common / "objects"
        # The relative path survives a move. Git LFS understands only the other.
        paths = f"{os.path.relpath(objects, (own / 'objects').resolve())}\n{objects}\n"
        (own / "objects" / "info" / "alternates").write_bytes(os.fsencode(paths))
        if (shallow := self.source.common / "shallow").exists():
            shutil.copyfile(shallow, own / "shallow")

    def refresh(self, target: str, commit: str) -> None:
        """Give it the repository's settings and tags, and the target under its own name."""
        self.link()
        (self.git_directory / _INHERITED).write_bytes(config.as_file(self.source.settings))
        shape = "--format=update %(refname) %(objectname)"
        updates = self.source.run("for-each-ref", shape, "refs/tags")
        if (self.git_directory / "HEAD").read_text().strip() != f"ref: refs/heads/{target}":
            updates += f"update refs/heads/{target} {commit}\n"
        self.run("update-ref", "--stdin", stdin=updates)

    def check_out(self, commit: str, branch: str | None = None) -> None:
        """Exactly this commit's files, and no others."""
        self.clear_locks()
        onto = ("-B", branch) if branch else ("--detach",)
        self.run("checkout", "--quiet", "--force", *onto, commit, "--")
        self.run("clean", "-ffdxq")
        self.update_submodules("--force")
        if (self.top / ".gitmodules").exists():
            self.run("submodule", "--quiet", "foreach", "--recursive", "git clean -ffdxq")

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
        """What was copied in or set up is no part of the work."""
        listed = self.run("ls-files", "--others", "--exclude-standard", "--directory", "-z")
        patterns = (re.sub(r"([][*?\\ ])", r"\\\1", name) for name in git.names(listed))
        with (self.git_directory / "info" / "exclude").open("ab") as file:
            file.write(os.fsencode("".join(f"\n/{pattern}" for pattern in patterns) + "\n"))

    def hand_over(self, commit: str, known: str) -> None:
        """Give the repository a commit with its large files, given one that it has already."""
        with TemporaryFile() as pack:
            only_new = ("--revs", "--local", "--stdout", "--quiet", "--window=0")
            self.run("pack-objects", *only_new, stdin=f"{commit}\n^{known}\n", into=pack)
            self.source.run("unpack-objects", "-q", "--strict", stdin=pack)
        for file in (self.git_directory / "lfs" / "objects").glob("*/*/*"):
            theirs = self.source.common / file.relative_to(self.git_directory)
            if not theirs.exists() and _is_whole(file):
                theirs.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, partial := theirs.with_suffix(f".{os.getpid()}"))
                partial.replace(theirs)


def _is_whole(file: Path) -> bool:
    """An object of Git LFS is named by its hash."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return file_digest(stream, "sha256").hexdigest() == file.name
