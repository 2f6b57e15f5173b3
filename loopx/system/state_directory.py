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
    entries = {found: name for name in _ENTRIES if (found := _identity(home / name))}
    if any(entries.get(_identity(up.parent)) in _FOR_AGENTS and up.is_dir() for up in real.parents):
        return False
    top = _identity(home)
    for path in (real, *real.parents):
        if _identity(path) in entries:
            return True
        if top and _identity(path.parent) == top:
            return path.name in _ENTRIES or not has_other_uses(home)
    return False


def _identity(path: Path) -> tuple[int, ...]:
    """Names won't do: a disk may be mounted twice, or ignore case. Empty if there is no file."""
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_dev, found.st_ino
