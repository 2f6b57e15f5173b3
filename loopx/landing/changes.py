"""What a todo changes, as the registered repository sees it. Its checkout could say anything."""

from collections.abc import Sequence

from loopx.git import branches, merges
from loopx.git.git import GitError
from loopx.kernel.delivery.submission import Work
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.records import Land, Size, Stage, Todo
from loopx.landing import saving
from loopx.landing.sources import Source
from loopx.system import requester, threads
from loopx.views.text import encodable


def work(source: Source, todo: Todo) -> Work | None:
    """The commit that its checkout is on or, with no checkout here, that its branch is on."""
    clone = source.checkout(todo)
    if not source.can_see(clone):
        last = last_commit(source, todo)
        return _of_commit(source, todo, last, source.target.newest_known()) if last else None
    if not requester.current:  # or it was linked as the run began
        clone.link()
    status = threads.meanwhile(clone.status)
    try:
        target = source.target.newest_known()
        # A confined run does one thing at a time, so asking it twice would save no waiting.
        commit = status().head if requester.current else clone.head()
        saving.collect(source, todo, commit, target)
        found = _of_commit(source, todo, commit, target)
    finally:
        _, unsaved, _, is_merging = status()
    return found._replace(unsaved=unsaved, is_merging=is_merging)


def _of_commit(source: Source, todo: Todo, commit: str, target: str) -> Work:
    forks = _forks(source, todo, commit, target)
    lines = merges.changed_lines(source.repo, forks[0], commit)
    others = (merges.changed_paths(source.repo, fork, commit) for fork in forks[1:])
    changed, same_as = sorted({*lines}.intersection(*others)), _same_as(source, todo, commit, forks)
    size = Size(len(changed), *(sum(lines[path][side] for path in changed) for side in (0, 1)))
    found = Work(source.checkout(todo).top, commit, forks[0], changed, same_as=same_as, size=size)
    return found._replace(published=as_published(source, todo, commit, changed))


def as_published(source: Source, todo: Todo, commit: str, paths: Sequence[str]) -> list[str]:
    """Those of the paths that a commit has taken from its todo's pull request as they were."""
    head = source.last_published(todo)
    if not (shared := merges.forks(source.repo, commit, [head]) if head else []):
        return []
    return sorted({*paths} - {*merges.changed_paths(source.repo, shared[0], commit)})


def last_commit(source: Source, todo: Todo) -> str | None:
    last, name = todo.branch_commit, branches.of(todo)
    if last and not source.obtain(todo, last):
        return None
    tip = branches.tip(source.repo, name) if name else None
    return tip if tip and (not last or source.repo.contains(tip, last)) else last


def _forks(source: Source, todo: Todo, commit: str, target: str) -> list[str]:
    """Where its own work begins. What would land along with it counts as its own."""
    repo, lands, start = source.repo, source.repository.land is not Land.NONE, todo.started_from
    points = [target] if lands else list(source.starting_points(todo, target).values())
    if not (forks := merges.forks(repo, commit, points)):
        branch = source.repository.target
        raise Refused(
            f"{todo.todo_id} shares no history with {branch}",
            f"git rebase {branch}",
            "guard_checkout",
        )
    was_dropped = lands and start and start not in forks and not repo.contains(target, start)
    return [start] if start and was_dropped and repo.contains(commit, start) else forks


def _same_as(source: Source, todo: Todo, commit: str, forks: list[str]) -> str | None:
    """The last submission, if merging what others have done into it gives these very files."""
    last = todo.delivery and todo.delivery.commit
    if not last or last == commit or not source.obtain(todo, last):
        return None
    try:
        return last if merges.gives(source.repo, last, forks[0], commit) else None
    except GitError:
        return None  # so it counts as new work, and is reviewed again


def diff(source: Source, todo: Todo, as_stat: bool) -> str:
    """Once handed in, the commit that was. Before that, its checkout's files as they are."""
    arguments = merges.diff_arguments(as_stat)
    delivery, clone = todo.delivery, source.checkout(todo)
    if not delivery or delivery.stage in (Stage.RETURNED, Stage.UNDONE):
        target = source.target.newest_known()
        if source.can_see(clone):
            clone.link()
            clone.hand_over(head := clone.head(), target)
            return encodable(clone.run(*arguments, _forks(source, todo, head, target)[0], "--"))
        if commit := last_commit(source, todo):
            base = _forks(source, todo, commit, target)[0]
            return encodable(source.repo.run(*arguments, base, commit, "--"))
    if not (delivery and delivery.commit and delivery.base):
        return ""
    source.obtain(todo, delivery.commit)
    return encodable(source.repo.run(*arguments, delivery.base, delivery.commit, "--"))
