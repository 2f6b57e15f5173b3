"""A git worktree and a branch for each todo that has a repository. Branches are never deleted."""

import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from loopx.git import checkouts, git
from loopx.kernel import processes
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import Todo
from loopx.system import locks
from loopx.system.locks import Stop
from loopx_state import digest

_MERGER = (
    "-c",
    "user.name=loopx",
    "-c",
    "user.email=loopx@localhost",
    "-c",
    "commit.gpgsign=false",
)


class WorktreeError(Exception):
    """What a person has to do before the todo can be worked on."""


def _name(todo_id: str) -> str:
    """Git refuses some ids, such as `a..b`, and some disks take `A` for `a`."""
    plain = re.sub(r"[^a-z0-9_-]", "_", todo_id.lower())
    return plain if plain == todo_id else f"{plain}-{digest(todo_id)[:6]}"


def directory(home: Path, todo_id: str) -> Path:
    return home / "worktrees" / _name(todo_id)


def branch(todo_id: str) -> str:
    return checkouts.BRANCHES + _name(todo_id)


def existing(home: Path, todo_id: str) -> Checkout | None:
    place = directory(home, todo_id)
    found = checkouts.at(place) if place.is_dir() else None
    return found if found and found.top == place.resolve() else None


def prepare(
    home: Path, todo: Todo, near: Sequence[Path], built_on: Sequence[Todo], stop: Stop
) -> Checkout:
    """The todo's worktree, made or reused, with the branches of the todos `built_on` merged in."""
    assert todo.task_repository
    place = directory(home, todo.todo_id)
    with _alone(home, stop):
        if not place.exists():
            source = _source(todo.task_repository, near)
            _require_branches(source, [todo])
            _add(source, place, branch(todo.todo_id))
        tree = existing(home, todo.todo_id)
        if not (tree and tree.is_of(todo.task_repository)):
            raise WorktreeError(f"move {place} away: it is no worktree of {todo.task_repository}")
        if _is_behind(tree, todo):
            raise WorktreeError(
                f"pull the branch {branch(todo.todo_id)} from {todo.branch_host} into {place}"
            )
        _require_branches(tree, built_on)
        _merge_blockers(tree, [earlier.todo_id for earlier in built_on])
    return checkouts.at(place) or tree


def _source(repository: str, near: Sequence[Path]) -> Checkout:
    for place in [Path(repository)] if repository.startswith("/") else near:
        found = checkouts.at(place)
        if found and found.is_of(repository):
            if not found.head:
                raise WorktreeError(f"make a first commit in {found.top}")
            return found
    raise WorktreeError(
        f"clone {repository}, and point its agent there with loopx agent set NAME --dir CLONE"
    )


def _require_branches(checkout: Checkout, todos: Sequence[Todo]) -> None:
    """Starting without what another host has done would do it twice."""
    for todo in todos:
        if _is_behind(checkout, todo):
            name = branch(todo.todo_id)
            raise WorktreeError(
                f"fetch the branch {name} from {todo.branch_host} into {checkout.top}"
            )


def _is_behind(checkout: Checkout, todo: Todo) -> bool:
    ref = f"refs/heads/{branch(todo.todo_id)}"
    question = ("merge-base", "--is-ancestor", todo.branch_commit or ref, ref)
    return is_elsewhere(todo) and git.output(checkout.top, *question) is None


def is_elsewhere(todo: Todo) -> bool:
    return todo.branch_host not in (None, processes.host())


def _has_branch(checkout: Checkout, name: str) -> bool:
    return git.output(checkout.top, "rev-parse", "--verify", f"refs/heads/{name}") is not None


def _add(source: Checkout, place: Path, name: str) -> None:
    if f"worktree {place.resolve()}\n" in (
        git.output(source.top, "worktree", "list", "--porcelain") or ""
    ):
        git.output(
            source.top, "worktree", "remove", str(place)
        )  # its directory was deleted by hand
    start = [str(place), name] if _has_branch(source, name) else ["-b", name, str(place), "HEAD"]
    if git.output(source.top, "worktree", "add", "--quiet", *start) is None:
        raise WorktreeError(
            f"see why this fails in {source.top}: git worktree add {' '.join(start)}"
        )


def _merge_blockers(tree: Checkout, todo_ids: Sequence[str]) -> None:
    refs = [f"refs/heads/{branch(todo_id)}" for todo_id in todo_ids]
    lacking = refs and git.output(
        tree.top, "for-each-ref", "--format=%(refname:short)", "--no-merged=HEAD", *refs
    )
    if lacking and git.output(tree.top, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"):
        raise WorktreeError(f"commit the merge that is under way in {tree.top}")
    for name in (lacking or "").split():
        merging = ("merge", "--quiet", "--ff", "--no-edit", "--no-verify", name)
        if git.output(tree.top, *_MERGER, *merging) is None:
            conflicts = git.output(tree.top, "diff", "--name-only", "--diff-filter=U")
            git.output(tree.top, "merge", "--abort")
            cause = "it conflicts with what is there" if conflicts else "git refused to"
            raise WorktreeError(f"merge {name} by hand in {tree.top}, and commit that: {cause}")


def remove(home: Path, todo_id: str, stop: Stop) -> str | None:
    """Remove a worktree that holds nothing unsaved. Otherwise, say what a person has to do."""
    place = directory(home, todo_id)
    with _alone(home, stop):
        if not place.exists():
            return None
        tree = existing(home, todo_id)
        if (
            tree is None
            or git.output(place, "status", "--porcelain", "--untracked-files=all") != ""
        ):
            return f"commit or discard what is unsaved in {place}"
        if not git.output(place, "for-each-ref", "--count=1", "--contains=HEAD"):
            return f"put the commits in {place} on a branch"
        if not _catch_up(tree, branch(todo_id)):
            return f"bring the work in {place} onto {branch(todo_id)}, which dependants start from"
        if git.output(tree.common, "worktree", "remove", os.fspath(place)) is None:
            return f"see why this fails: git worktree remove {place}"
    return None


def _catch_up(tree: Checkout, name: str) -> bool:
    """An agent may have made a branch of its own. The todo's follows it, if that loses nothing."""

    def leads_to(earlier: str, later: str) -> bool:
        return git.output(tree.top, "merge-base", "--is-ancestor", earlier, later) is not None

    if leads_to("HEAD", name):
        return True
    return leads_to(name, "HEAD") and git.output(tree.top, "branch", "--force", name) is not None


def _alone(home: Path, stop: Stop) -> AbstractContextManager[None]:
    """Git's own locks make a rival fail where it should wait."""
    return locks.held(home / "worktrees" / ".lock", stop)
