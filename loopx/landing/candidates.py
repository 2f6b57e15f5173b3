"""What the target would become with a todo's work merged onto it."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.git import merges
from loopx.kernel.delivery import merge_queue, protection, stages
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Land, Todo, short
from loopx.landing import changes
from loopx.landing.sources import Source
from loopx.views.text import encodable


class Candidate(NamedTuple):
    todo: Todo
    parent: str
    commit: str
    tree: str
    commands: tuple[str, ...]
    """What has to pass on it, for its own todo and for those before it."""


def build(
    source: Source, target: str, todo: Todo, before: Sequence[Candidate] = ()
) -> Candidate | str:
    """Or else why it doesn't merge."""
    repo, delivery, branch = source.repo, stages.submitted(todo), source.repository.target
    parent = before[-1].commit if before else target
    commands = merge_queue.commands(source.repository, [*(c.todo for c in before), todo])
    if not (delivery.commit and delivery.base):
        return Candidate(todo, parent, parent, repo.tree(parent), commands)
    if not source.obtain(todo, delivery.commit):
        return f"its commit {short(delivery.commit)} can't be found"
    if source.repository.land is not Land.NONE and not repo.contains(target, delivery.base):
        return (
            f"it is built on commits that {branch} no longer has: leave them out with "
            f"git rebase --onto {branch} {short(delivery.base)}"
        )
    merged = merges.merge(repo, parent, delivery.commit)
    if not merged.is_clean:
        return conflict(branch, merged)
    commit = merges.commit(repo, merged.tree, [parent, delivery.commit], todo.title, todo.todo_id)
    return Candidate(todo, parent, commit, merged.tree, commands)


def conflict(other: str, merged: merges.Merge) -> str:
    where = f" in {format_list(map(encodable, merged.conflicts), 10)}" if merged.conflicts else ""
    return f"it conflicts with {other}{where}"


def chain(
    source: Source, target: str, todos: Sequence[Todo]
) -> tuple[list[Candidate], list[tuple[Todo, str]]]:
    """Each on top of the one before; and those that don't merge onto the target itself.

    One that conflicts only with another of these is in neither list: that other may never land.
    """
    built: list[Candidate] = []
    unmergeable = []
    for todo in todos:
        found = build(source, target, todo, built)
        if isinstance(found, Candidate):
            built.append(found)
            continue
        alone = build(source, target, todo) if built else found
        if isinstance(alone, str):
            unmergeable.append((todo, alone))
    return built, unmergeable


def unapproved(source: Source, candidate: Candidate) -> list[str]:
    """The protected paths that its merge changes, unless a person has allowed that."""
    changed = merges.changed_paths(source.repo, candidate.parent, candidate.commit)
    todo = candidate.todo
    public = changes.as_published(source, todo, stages.submitted(todo).commit or "", changed)
    with source.workspace.read() as state:
        return protection.unapproved(state, source.repository, todo, sorted({*changed} - {*public}))


def landed_as(source: Source, target: str, todo: Todo) -> str | None:
    """The step of the target's history in which loopx landed this very submission."""
    commit = stages.submitted(todo).commit
    if not (commit and source.repo.commit(commit)):
        return None
    for landing in merges.landings(source.repo, commit, target):
        if landing.todo_id == todo.todo_id and commit in landing.parents:
            return landing.commit
    return None
