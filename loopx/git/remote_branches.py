"""The branches that loopx publishes. None is ever pushed with force."""

from loopx.git import branches
from loopx.git.git import GitError
from loopx.git.repos import Repo


def tip(repo: Repo, remote: str, ref: str) -> str | None:
    """What a ref of the remote is at now. The repository has that commit afterwards."""
    commit = repo.remote_refs(remote, ref).get(ref)
    if commit and not repo.commit(commit):
        repo.fetch(remote, ref)
    return commit


def free_name(repo: Repo, remote: str, wanted: str) -> str:
    taken = repo.remote_refs(remote, f"refs/heads/{wanted}*")
    return next(name for name in branches.numbered(wanted) if f"refs/heads/{name}" not in taken)


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    repo.push(remote, commit, f"refs/heads/{branch}")


def delete(repo: Repo, remote: str, branch: str, commit: str | None) -> None:
    """Only if it is at that commit."""
    ref = f"refs/heads/{branch}"
    try:
        if commit and repo.remote_refs(remote, ref).get(ref) == commit:
            repo.delete_remote_refs(remote, ref)
    except GitError:
        if repo.remote_refs(remote, ref):  # or else another host, or the forge, was quicker
            raise
