"""What git says about a directory: which repository it is, and what that holds."""

from pathlib import Path

from loopx.git import config, git
from loopx.git.git import GitError
from loopx.kernel import processes
from loopx.kernel.model.checkouts import Checkout

_NO_FETCH = {"GIT_ALLOW_PROTOCOL": "none"}
TRUNKS = ("main", "master")


def at(directory: Path) -> Checkout | None:
    """None if git can't say."""
    try:
        return find(directory)
    except GitError:
        return None


def find(directory: Path) -> Checkout | None:
    """None if it lies in no checkout. Any other failure raises."""
    upwards = (directory.absolute(), *directory.absolute().parents)
    if not (any((above / ".git").exists() for above in upwards) and directory.is_dir()):
        return None
    asked = ("rev-parse", "--show-toplevel", "--git-common-dir")
    top, common, *_ = git.run(directory, *asked).split("\n")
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
    for name in filter(None, (default.strip().removeprefix("refs/remotes/origin/"), *TRUNKS)):
        ref = f"refs/heads/{name}"
        if git.query(directory, "show-ref", "--verify", "--quiet", ref) is not None:
            return name
    return None


def top_of(directory: Path) -> Path | None:
    found = git.output(directory, "rev-parse", "--show-toplevel")
    return Path(found.rstrip("\n")) if found else None


def git_directories(directory: Path) -> list[Path]:
    """Its own, and the one that its repository's worktrees share. None outside a checkout."""
    found = git.output(directory, "rev-parse", "--git-dir", "--git-common-dir") or ""
    return [(directory / name).resolve() for name in found.splitlines()]


def prefix_of(directory: Path) -> str:
    """The directory's path within its checkout."""
    return (git.output(directory, "rev-parse", "--show-prefix") or "").rstrip("\n")


def blob_at(checkout: Checkout, revision: str, path: str) -> str | None:
    """The id of a file's content at a revision. A partial clone fetches nothing for it."""
    asked = ("rev-parse", "--verify", "--quiet", f"{revision}:{path}")
    return git.output(checkout.top, *asked, variables=_NO_FETCH)


def paths_at(checkout: Checkout, revision: str) -> list[str]:
    asked = ("ls-tree", "-r", "-z", "--name-only", revision)
    return git.names(git.output(checkout.top, *asked, variables=_NO_FETCH) or "")
