"""All that loopx pushes to a remote, and reads back from one. Nothing is pushed with force."""

from loopx.git import branches, git
from loopx.git.git import GitError
from loopx.git.repos import Repo
from loopx.kernel.model.repository_names import plain_name


def push(repo: Repo, remote: str, commit: str, branch: str) -> None:
    """The target, or a pull request's branch."""
    _push(repo, remote, commit, f"refs/heads/{branch}")


def fetch(repo: Repo, remote: str, branch: str) -> None:
    repo.fetch(remote, f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}")


def tip(repo: Repo, remote: str, branch: str) -> str | None:
    """Where it is now. The repository has that commit afterwards."""
    return _tip(repo, remote, f"refs/heads/{branch}")


def pull_head(repo: Repo, remote: str, number: int) -> str | None:
    """The same for a pull request, whose branch may be in a fork, or gone."""
    return _tip(repo, remote, f"refs/pull/{number}/head")


def free_name(repo: Repo, remote: str, wanted: str) -> str:
    taken = _listed(repo, remote, f"refs/heads/{wanted}*")
    return next(name for name in branches.numbered(wanted) if f"refs/heads/{name}" not in taken)


def delete(repo: Repo, remote: str, branch: str, commit: str | None) -> None:
    """Only if it is at that commit."""
    ref = f"refs/heads/{branch}"
    try:
        if commit and _listed(repo, remote, ref).get(ref) == commit:
            _delete(repo, remote, ref)
    except GitError:
        if _listed(repo, remote, ref):  # or else another host, or the forge, was quicker
            raise


# Between hosts, each commit travels by a ref of its own. A branch would have to be forced when
# an agent rewrites its commits, and would set off CI.


def send(repo: Repo, remote: str, todo_id: str, commit: str) -> None:
    if any(repo.common.glob("lfs/objects/*/*/*")):  # a clone of loopx's has no hook to upload them
        repo.run("-c", "lfs.allowIncompletePush=true", "lfs", "push", remote, commit)
    _push(repo, remote, commit, _sent_as(todo_id, commit))


def receive(repo: Repo, remote: str, todo_id: str) -> None:
    if refs := _listed(repo, remote, _sent_as(todo_id, "*")):
        repo.fetch(remote, *refs)
        commits = [ref.rpartition("/")[2] for ref in refs]
        # A confined checkout has no key to fetch them with, and a push may need them.
        if repo.query("grep", "-q", "filter=lfs", *commits, "--", "*.gitattributes") is not None:
            git.output(repo.top, "lfs", "fetch", remote, *commits)


def forget(repo: Repo, remote: str, todo_id: str, commit: str) -> None:
    if refs := _listed(repo, remote, _sent_as(todo_id, commit)):
        _delete(repo, remote, *refs)


def _sent_as(todo_id: str, commit: str) -> str:
    return f"refs/loopx/{plain_name(todo_id)}/{commit}"


def _push(repo: Repo, remote: str, commit: str, ref: str) -> None:
    """The pre-push hook runs, as Git LFS needs."""
    git.run(repo.top, "push", "--quiet", "--no-follow-tags", "--", remote, f"{commit}:{ref}")


def _tip(repo: Repo, remote: str, ref: str) -> str | None:
    commit = _listed(repo, remote, ref).get(ref)
    if commit and not repo.commit(commit):
        repo.fetch(remote, ref)
    return commit


def _listed(repo: Repo, remote: str, pattern: str) -> dict[str, str]:
    """The commit of each ref that matches."""
    words = repo.run("ls-remote", "--", remote, pattern).split()
    return dict(zip(words[1::2], words[::2], strict=True))


def _delete(repo: Repo, remote: str, *refs: str) -> None:
    repo.run("push", "--quiet", "--delete", "--", remote, *refs)
