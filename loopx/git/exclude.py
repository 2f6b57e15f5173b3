"""Keeping the state directory safe beside git."""

import os
import re
from contextlib import suppress
from pathlib import Path

from loopx.kernel import location
from loopx.kernel.model.checkouts import common_directory
from loopx.kernel.model.errors import LoopxError
from loopx.system import outputs, state_directory


def hide_from_git(home: Path) -> None:
    """Keep live state out of commits, and out of the way of `git clean -fdx`."""
    with suppress(OSError, LoopxError):  # the project may be read-only, or someone else's
        if state_directory.has_other_uses(home):
            return
        if not (home / ".gitignore").exists():
            outputs.write({home / ".gitignore": b"*\n"})
        _make_repository(home / ".git")
        _ignore(home)
        (home / ".git" / "ignored").touch()  # says when this was last seen to


def _make_repository(git_directory: Path) -> None:
    """`git clean` skips a nested repository. This is the least that git takes for one."""
    if not (git_directory / "HEAD").exists():
        for name in ("objects", "refs"):
            (git_directory / name).mkdir(parents=True, exist_ok=True)
        outputs.write({git_directory / "HEAD": b"ref: refs/heads/main\n"})


def _ignore(home: Path) -> None:
    """`git add` fails at a nested repository with no commit, unless it is ignored from outside."""
    project, is_usual = home.parent.resolve(), home.name == location.NAME
    if top := next(filter(_is_checkout, (project, *project.parents)), None):
        file = common_directory(top) / "info" / "exclude"
        file.parent.mkdir(exist_ok=True)
    elif is_usual or project.is_relative_to(location.here()):
        top, file = project, project / ".gitignore"  # for the repository that may come
    else:
        return
    path = re.sub(r"[\\*?[]", r"\\\g<0>", f"/{(project / home.name).relative_to(top)}")
    _add_line(file, os.fsencode(f"{home.name if is_usual else path}/"), home)


def _is_checkout(top: Path) -> bool:
    """Like git, it leaves alone a repository that a stranger has put above."""
    if not os.access(common_directory(top) / "HEAD", os.F_OK):
        return False
    return (top / ".git").lstat().st_uid in (os.geteuid(), top.stat().st_uid)


def _add_line(file: Path, line: bytes, home: Path) -> None:
    listed = file.read_bytes() if file.exists() else b""
    if line not in listed.splitlines() and not (file.name == ".gitignore" and file.is_symlink()):
        end = b"\r\n" if b"\r\n" in listed else b"\n"
        ended = listed if not listed or listed.endswith(b"\n") else listed + end
        outputs.require_outside(file, home)
        outputs.write({file: ended + line + end})


def is_tracked(home: Path) -> bool:
    from loopx.git import git  # the rest runs after hot commands, and starts no process

    return bool(git.output(home.parent, "ls-files", "--", home.name))
