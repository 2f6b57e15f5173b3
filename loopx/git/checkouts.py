"""What git says about a directory: which repository it is, and what has changed in it."""

import os
import re
from datetime import datetime
from pathlib import Path

from loopx.git import git
from loopx.kernel import processes
from loopx.kernel.model.checkouts import UNBORN, Checkout

BRANCHES = "loopx/"
"""The prefix of the branches that the heartbeat makes."""

_REFLOG = 1000
_TRUNKS = ("main", "master")


def at(directory: Path) -> Checkout | None:
    found = git.output(directory, "rev-parse", "--show-toplevel", "--git-common-dir")
    if not found:
        return None
    top, common = found.split("\n")[:2]
    head = git.output(directory, "rev-parse", "--verify", "--quiet", "HEAD")
    # As configured and as rewritten by `insteadOf`: either may be the spelling that the todo has.
    configured = git.output(directory, "config", "--get-regexp", r"^remote\..*\.(push)?url$") or ""
    remotes = [line.partition(" ")[2] for line in configured.splitlines()]
    rewritten = (git.output(directory, "remote", "--verbose") or "").splitlines() if remotes else []
    remotes += [line.partition("\t")[2].rpartition(" (")[0] for line in rewritten]
    return Checkout(
        Path(top).resolve(),
        (directory / common).resolve(),
        head and head.strip(),
        remotes,
        processes.host(),
    )


def head_at(checkout: Checkout, time: datetime) -> str | None:
    before = f"--before={time.isoformat(timespec='seconds')}"
    found = git.output(checkout.top, "rev-list", "-1", "--first-parent", before, "HEAD")
    return (found or "").strip() or None


def changes(checkout: Checkout, base: str | None) -> list[str] | None:
    """The paths committed since `base`, staged, modified or untracked. None if git fails.

    A rename counts as both of its paths. What was merged in from the trunk is others' work.
    """
    pending = git.output(
        checkout.top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"
    )
    committed = _committed(checkout, base)
    if pending is None or committed is None:
        return None
    return sorted({entry[3:].rstrip("/") for entry in pending.split("\0") if entry} | committed)


def _committed(checkout: Checkout, base: str | None) -> set[str] | None:
    if not checkout.head:
        return set()
    if base == UNBORN:
        base = (git.output(checkout.top, "hash-object", "-t", "tree", os.devnull) or "").strip()
        starts, own = _trunks(checkout), "HEAD"
    elif base and git.output(checkout.top, "cat-file", "-e", base) is not None:
        starts, own = [*_trunks(checkout), base], f"{base}..HEAD"
    else:  # the work began in another clone
        base, starts, own = None, _trunks(checkout), ""
    forks = (git.output(checkout.top, "merge-base", "--all", "HEAD", *starts) or "").split()
    try:
        differing = [_differing(checkout, fork) for fork in forks or filter(None, [base])]
        pushed = _differing(checkout, base) & _made_here(checkout, own) if base else set()
    except LookupError:
        return None
    return (set.intersection(*differing) if differing else set()) | pushed


def _differing(checkout: Checkout, since: str) -> set[str]:
    return _paths(checkout, "diff", since, "HEAD")


def _made_here(checkout: Checkout, revisions: str) -> set[str]:
    """The paths of the commits made in this directory, which the trunk may have by now."""
    log = (
        git.output(checkout.top, "reflog", "--format=%H %gs", f"-{_REFLOG}", "HEAD") or ""
    ).splitlines()
    made = {
        line.split()[0] for line in log if re.match(r"\w+ commit(:| \((amend|initial)\))", line)
    }
    own = made & set((git.output(checkout.top, "rev-list", revisions) or "").split())
    return _paths(checkout, "show", "--format=", *own) if own else set()


def _paths(checkout: Checkout, command: str, *revisions: str) -> set[str]:
    listed = git.output(
        checkout.top, command, "--name-only", "-z", "--no-renames", *revisions, "--"
    )
    if listed is None:
        raise LookupError(revisions)
    return set(filter(None, listed.split("\0")))


def _trunks(checkout: Checkout) -> list[str]:
    """The remotes' default branches, a linked worktree's local one, and other todos' merged in."""
    patterns = [f"refs/remotes/*/{name}" for name in ("HEAD", *_TRUNKS)]
    if checkout.common.parent != checkout.top:
        patterns += [f"refs/heads/{name}" for name in _TRUNKS]
    listing = ("for-each-ref", "--format=%(HEAD)%(objectname)")
    refs = git.output(checkout.top, *listing, *patterns) or ""
    refs += git.output(checkout.top, *listing, "--merged=HEAD", f"refs/heads/{BRANCHES}") or ""
    return [line.strip() for line in refs.splitlines() if not line.startswith("*")]


def top_of(directory: Path) -> Path | None:
    found = git.output(directory, "rev-parse", "--show-toplevel")
    return Path(found.rstrip("\n")) if found else None


def prefix_of(directory: Path) -> str:
    """The directory's path within its checkout."""
    return (git.output(directory, "rev-parse", "--show-prefix") or "").rstrip("\n")


def blob_at(checkout: Checkout, revision: str, path: str) -> str | None:
    """The id of a file's content at a revision."""
    return git.output(checkout.top, "rev-parse", "--verify", "--quiet", f"{revision}:{path}")


def create_empty(directory: Path, remote: str) -> bool:
    """A repository with a remote and no commit. False without git."""
    git.output(directory.parent, "init", "--quiet", directory.name)
    return git.output(directory, "remote", "add", "origin", remote) is not None
