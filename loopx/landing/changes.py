"""What a todo changes, as the registered repository sees it. Its checkout could say anything."""

from loopx.git import branches, merges
from loopx.git.git import GitError
from loopx.kernel.delivery.submission import Work
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.records import Stage, Todo
from loopx.landing import checkouts
from loopx.landing.sources import Source
from loopx.views.text import encodable


def work(source: Source, todo: Todo) -> Work | None:
    """The commit that its checkout is on or, with no checkout here, that its branch is on."""
    clone = source.checkout(todo)
    if clone.exists:
        clone.link()
        commit, unsaved, _, is_merging = clone.status()
        checkouts.collect(source, todo, commit)
    elif last := last_commit(source, todo):
        commit, unsaved, is_merging = last, [], False
    else:
        return None
    forks = _forks(source, todo, commit)
    differing = (set(merges.changed_paths(source.repo, fork, commit)) for fork in forks)
    changed = sorted(set.intersection(*differing))
    same_as = _same_as(source, todo, commit, forks)
    return Work(clone.top, commit, forks[0], changed, unsaved, is_merging, same_as)


def last_commit(source: Source, todo: Todo) -> str | None:
    last, name = todo.branch_commit, branches.of(todo)
    if last and not source.obtain(todo, last):
        return None
    tip = branches.tip(source.repo, name) if name else None
    return tip if tip and (not last or source.repo.contains(tip, last)) else last


def _forks(source: Source, todo: Todo, commit: str) -> list[str]:
    points = source.starting_points(todo, source.target.newest_known())
    if forks := merges.forks(source.repo, commit, list(points.values())):
        return forks
    branch = source.repository.target
    raise Refused(
        f"{todo.todo_id} shares no history with {branch}", f"git rebase {branch}", "guard_checkout"
    )


def _same_as(source: Source, todo: Todo, commit: str, forks: list[str]) -> str | None:
    """The last submission, if merging what others have done into it gives these very files."""
    last = todo.delivery and todo.delivery.commit
    if not last or last == commit or not source.obtain(todo, last):
        return None
    try:
        merged = merges.merge(source.repo, last, forks[0])
    except GitError:
        return None  # so it counts as new work, and is reviewed again
    return last if merged.is_clean and merged.tree == source.repo.tree(commit) else None


def diff(source: Source, todo: Todo, as_stat: bool) -> str:
    """Once handed in, the commit that was. Before that, its checkout's files as they are."""
    arguments, delivery, clone = (
        merges.diff_arguments(as_stat),
        todo.delivery,
        source.checkout(todo),
    )
    is_handed_in = delivery and delivery.stage not in (Stage.RETURNED, Stage.UNDONE)
    if clone.exists and not is_handed_in:
        clone.link()
        clone.hand_over(commit := clone.head())
        return encodable(clone.run(*arguments, _forks(source, todo, commit)[0], "--"))
    if not is_handed_in and (commit := last_commit(source, todo) or ""):
        return encodable(source.repo.run(*arguments, _forks(source, todo, commit)[0], commit, "--"))
    if not (delivery and delivery.commit and delivery.base):
        return ""
    source.obtain(todo, delivery.commit)
    return encodable(source.repo.run(*arguments, delivery.base, delivery.commit, "--"))
