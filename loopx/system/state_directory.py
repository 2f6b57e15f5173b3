"""Which files are loopx's own, by whatever name they are reached."""

import os
from pathlib import Path

from loopx.kernel.location import NAME

_FOR_AGENTS = {"checkouts", "scratch", "worktrees"}
"""Each directory in these is a place where an agent works."""
_ENTRIES = _FOR_AGENTS | {
    *(".git", ".gitignore", "blobs", "cache", "ledgers", "ledgers.new", "ledgers.old"),
    *("lock", "locks", "logins", "logs", "quarantine", "repositories", "running", "store"),
}


def has_other_uses(home: Path) -> bool:
    """LOOPX_HOME may name a directory that also holds someone's files."""
    return home.name != NAME and any(entry.name not in _ENTRIES for entry in home.iterdir())


def holds(file: Path, home: Path | None) -> bool:
    """Whether the file is in this workspace's state directory, or in any other's."""
    real = Path(os.path.realpath(file))
    above = {*real.parents, *Path(os.path.normpath(file.absolute())).parents}
    others = [folder for folder in above if _is_home(folder)]
    return any(_is_in(real, found) for found in [home, *others] if found)


def _is_home(folder: Path) -> bool:
    has_ledgers = os.access(folder / "ledgers" / "commits.jsonl", os.F_OK)
    return has_ledgers or (folder.name == NAME and os.access(folder, os.F_OK))


def _is_in(real: Path, home: Path) -> bool:
    """Each entry counts by itself too, since it may be a link to another disk."""
    for folder in real.parents:
        if any(_same(folder.parent, home / name) for name in _FOR_AGENTS) and folder.is_dir():
            return False
    for path in (real, *real.parents):
        if any(_same(path, home / name) for name in _ENTRIES):
            return True
        if _same(path.parent, home) and (path.name in _ENTRIES or not has_other_uses(home)):
            return True
    return False


def _same(one: Path, other: Path) -> bool:
    """Names won't do: a disk may be mounted twice, or ignore case."""
    try:
        return one.samefile(other)
    except OSError:
        return False
