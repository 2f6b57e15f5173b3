"""The branches that loopx publishes. None is ever pushed with force."""

from itertools import count

from loopx.git import git
from loopx.git.repos import Repo


def tip(repo: Repo, remote: str, ref: str) -> str | None:
    """What a ref of the remote is at now. The repository has that commit afterwards."""
    commit = _listed(repo, remote, ref).get(ref)
    if commit and not repo.commit(commit):
        repo.fetch(remote, ref)
    return commit


def free_name(repo: Repo, remote: str, wanted: str) -> str:
    taken = _listed(repo, remote, f"refs/heads/{wanted}*")
    options = (f"{wanted}.{number}" if number > 1 else wanted for number in count(1))
    return next(name for name in options if f"refs/heads/{name}" not in taken)


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    refspec = f"{commit}:refs/heads/{branch}"
    git.run(repo.top, "push", "--quiet", "--no-follow-tags", "--", remote, refspec)


def delete(repo: Repo, remote: str, branch: str, commit: str | None) -> None:
    """Only if it is at that commit."""
    ref = f"refs/heads/{branch}"
    if commit and _listed(repo, remote, ref).get(ref) == commit:
        repo.run("push", "--quiet", "--delete", "--", remote, ref)


def _listed(repo: Repo, remote: str, pattern: str) -> dict[str, str]:
    words = repo.run("ls-remote", "--", remote, pattern).split()
    return dict(zip(words[1::2], words[::2], strict=True))
