"""What git says about a directory: which repository it is, and what has changed in it."""

import os
import re
from datetime import datetime
from pathlib import Path

from loopx.git import branches, config, git
from loopx.git.git import GitError
from loopx.kernel import processes
from loopx.kernel.model.checkouts import UNBORN, Checkout

_REFLOG = 1000
_TRUNKS = ("main", "master")


def at(directory: Path) -> Checkout | None:
    """None if git can't say."""
    try:
        return find(directory)
    except GitError:
        return None


def find(directory: Path) -> Checkout | None:
    """None if it lies in no checkout. Any other failure raises."""
    if not any(
        (above / ".git").exists() for above in (directory.absolute(), *directory.absolute().parents)
    ):
        return None
    if not directory.is_dir():
        return None
    top, common = git.run(directory, "rev-parse", "--show-toplevel", "--git-common-dir").split(
        "\n"
    )[:2]
    head = git.query(directory, "rev-parse", "--verify", "--quiet", "HEAD")
    # As configured and as rewritten by `insteadOf`: either may be the spelling that the todo has.
    remotes = [url for _, url in config.read(directory, r"^remote\..*\.(push)?url$")]
    rewritten = git.run(directory, "remote", "--verbose").splitlines() if remotes else []
    remotes += [line.partition("\t")[2].rpartition(" (")[0] for line in rewritten]
    return Checkout(
        Path(top).resolve(),
        (directory / common).resolve(),
        head and head.strip(),
        remotes,
        processes.host(),
    )


def trunk(directory: Path) -> str | None:
    """The local branch that work starts from: the remote's default one, else main or master."""
    default = git.query(directory, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD") or ""
    for name in filter(None, (default.strip().removeprefix("refs/remotes/origin/"), *_TRUNKS)):
        if (
            git.query(directory, "show-ref", "--verify", "--quiet", f"refs/heads/{name}")
            is not None
        ):
            return name
    return None


def head_at(checkout: Checkout, time: datetime) -> str | None:
    before = f"--before={time.isoformat(timespec='seconds')}"
    found = git.output(checkout.top, "rev-list", "-1", "--first-parent", before, "HEAD")
    return (found or "").strip() or None


def changes(checkout: Checkout, base: str | None) -> list[str] | None:
    """The paths committed since `base`, staged, modified or untracked. None if git fails.

    A rename counts as both of its paths. What was merged in from the trunk is others' work.
    """
    try:
        return changed(checkout, base)
    except GitError:
        return None


def changed(checkout: Checkout, base: str | None) -> list[str]:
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
    log = (
        git.output(checkout.top, "reflog", "--format=%H %gs", f"-{_REFLOG}", "HEAD") or ""
    ).splitlines()
    made = {
        line.split()[0] for line in log if re.match(r"\w+ commit(:| \((amend|initial)\))", line)
    }
    own = made & set((git.output(checkout.top, "rev-list", revisions) or "").split())
    return _paths(checkout, "show", "--format=", *own) if own else set()


def _paths(checkout: Checkout, command: str, *revisions: str) -> set[str]:
    listed = git.run(checkout.top, command, "--name-only", "-z", "--no-renames", *revisions, "--")
    return set(git.names(listed))


def _trunks(checkout: Checkout) -> list[str]:
    """The remotes' default branches, a linked worktree's local one, and other todos' merged in."""
    patterns = [f"refs/remotes/*/{name}" for name in ("HEAD", *_TRUNKS)]
    if checkout.common.parent != checkout.top:
        patterns += [f"refs/heads/{name}" for name in (trunk(checkout.top), *_TRUNKS) if name]
    listing = ("for-each-ref", "--format=%(HEAD)%(objectname)")
    refs = git.run(checkout.top, *listing, *patterns)
    refs += git.run(checkout.top, *listing, "--merged=HEAD", f"refs/heads/{branches.PREFIX}")
    return [line.strip() for line in refs.splitlines() if not line.startswith("*")]


def top_of(directory: Path) -> Path | None:
    found = git.output(directory, "rev-parse", "--show-toplevel")
    return Path(found.rstrip("\n")) if found else None


def prefix_of(directory: Path) -> str:
    """The directory's path within its checkout."""
    return (git.output(directory, "rev-parse", "--show-prefix") or "").rstrip("\n")


def blob_at(checkout: Checkout, revision: str, path: str) -> str | None:
    """The id of a file's content at a revision. A partial clone fetches nothing for it."""
    asked = ("rev-parse", "--verify", "--quiet", f"{revision}:{path}")
    return git.output(checkout.top, *asked, variables={"GIT_ALLOW_PROTOCOL": "none"})


def paths_at(checkout: Checkout, revision: str) -> list[str]:
    asked = ("ls-tree", "-r", "-z", "--name-only", revision)
    return git.names(
        git.output(checkout.top, *asked, variables={"GIT_ALLOW_PROTOCOL": "none"}) or ""
    )
