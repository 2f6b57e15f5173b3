"""What has changed in a checkout of an unregistered repository, for the guard to judge."""

import os
import re
from datetime import datetime
from pathlib import Path

from loopx.git import branches, checkouts, git
from loopx.git.git import GitError
from loopx.kernel.delivery import guard
from loopx.kernel.delivery.guard import Inspection
from loopx.kernel.model.checkouts import UNBORN, Checkout
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import leases

_REFLOG = 1000
_COMMITTED = r"\w+ commit(:| \((amend|initial)\))"


def inspect(state: State, todo: Todo, directory: Path) -> Inspection | None:
    lease = leases.of(state, todo)
    if not (lease and todo.task_repository):
        return None
    try:
        checkout = checkouts.find(directory)
    except GitError as error:
        return Inspection(directory, None, failure=str(error))
    if not (checkout and checkout.is_of(todo.task_repository)):
        return Inspection(directory, checkout)
    has_moved = lease.checkout != checkout.place
    carried = guard.carried_base(state, lease, checkout) if has_moved else None
    base = carried or lease.base or _head_at(checkout, lease.taken_at)
    try:
        return Inspection(directory, checkout, base, _changed(checkout, base))
    except GitError as error:
        return Inspection(directory, checkout, base, failure=str(error))


def _head_at(checkout: Checkout, time: datetime) -> str | None:
    before = f"--before={time.isoformat(timespec='seconds')}"
    found = git.output(checkout.top, "rev-list", "-1", "--first-parent", before, "HEAD")
    return (found or "").strip() or None


def changes(checkout: Checkout, base: str | None) -> list[str] | None:
    """The paths committed since `base`, staged, modified or untracked. None if git fails.

    A rename counts as both of its paths. What was merged in from the trunk is others' work.
    """
    try:
        return _changed(checkout, base)
    except GitError:
        return None


def _changed(checkout: Checkout, base: str | None) -> list[str]:
    """The same, but a failure raises."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    pending = git.names(git.run(checkout.top, "status", *options))
    return sorted({entry[3:].rstrip("/") for entry in pending} | _committed(checkout, base))


def _committed(checkout: Checkout, base: str | None) -> set[str]:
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
    differing = [_differing(checkout, fork) for fork in forks or filter(None, [base])]
    pushed = _differing(checkout, base) & _made_here(checkout, own) if base else set()
    return (set.intersection(*differing) if differing else set()) | pushed


def _differing(checkout: Checkout, since: str) -> set[str]:
    return _paths(checkout, "diff", since, "HEAD")


def _made_here(checkout: Checkout, revisions: str) -> set[str]:
    """The paths of the commits made in this directory, which the trunk may have by now."""
    log = git.output(checkout.top, "reflog", "--format=%H %gs", f"-{_REFLOG}", "HEAD") or ""
    made = {line.split()[0] for line in log.splitlines() if re.match(_COMMITTED, line)}
    own = made & set((git.output(checkout.top, "rev-list", revisions) or "").split())
    return _paths(checkout, "show", "--format=", *own) if own else set()


def _paths(checkout: Checkout, command: str, *revisions: str) -> set[str]:
    listed = git.run(checkout.top, command, "--name-only", "-z", "--no-renames", *revisions, "--")
    return set(git.names(listed))


def _trunks(checkout: Checkout) -> list[str]:
    """The remotes' default branches, a linked worktree's local one, and other todos' merged in."""
    patterns = [f"refs/remotes/*/{name}" for name in ("HEAD", *checkouts.TRUNKS)]
    if checkout.common.parent != checkout.top:
        local = (checkouts.trunk(checkout.top), *checkouts.TRUNKS)
        patterns += [f"refs/heads/{name}" for name in local if name]
    listing = ("for-each-ref", "--format=%(HEAD)%(objectname)")
    refs = git.run(checkout.top, *listing, *patterns)
    refs += git.run(checkout.top, *listing, "--merged=HEAD", f"refs/heads/{branches.PREFIX}")
    return [line.strip() for line in refs.splitlines() if not line.startswith("*")]
