"""Keeping the state directory safe beside git."""

import os
from pathlib import Path

from loopx.git import git
from loopx.kernel.location import NAME

_OURS = {
    ".git",
    ".gitignore",
    "blobs",
    "cache",
    "checkouts",
    "ledgers",
    "lock",
    "locks",
    "logins",
    "logs",
    "quarantine",
    "repositories",
    "running",
    "scratch",
    "store",
    "worktrees",
}


def hide_from_git(home: Path) -> None:
    """Keep live state out of commits, and out of the way of `git clean -fdx`."""
    if home.name != NAME and {entry.name for entry in home.iterdir()} - _OURS:
        return  # LOOPX_HOME names a directory with other uses
    if not (home / ".gitignore").exists():
        (home / ".gitignore").write_text("*\n")
    if not (home / ".git").exists():
        git.output(home, "init", "--quiet", "--template=")  # git clean skips a nested repository
    found = git.output(home.parent, "rev-parse", "--show-prefix", "--git-path", "info/exclude")
    if found is None:
        return
    prefix, exclude_path = found.split("\n")[:2]
    exclude = home.parent / exclude_path
    pattern = os.fsencode(f"{NAME}/" if home.name == NAME else f"/{prefix}{home.name}/")
    listed = exclude.read_bytes() if exclude.exists() else b""
    if pattern not in listed.splitlines():
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("ab") as stream:
            stream.write(
                (b"\n" if listed and not listed.endswith(b"\n") else b"") + pattern + b"\n"
            )


def is_tracked(home: Path) -> bool:
    return bool(git.output(home.parent, "ls-files", "--", home.name))
