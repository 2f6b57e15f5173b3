"""Saying that work is done. Git is asked first, and the kernel judges what it showed."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.delivery import completion, guard
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import Conflict, LoopxError
from loopx.kernel.model.records import Repository, Todo, Wake
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.operations.caller import Caller


class Done(NamedTuple):
    todo: Todo
    successor: Todo | None
    unseen: Wake | None
    """What someone said about the todo while its run was at work."""


def done(caller: Caller, directory: Path, todo_id: str | None, result: completion.Result) -> Done:
    todo, repository = _meant(caller, todo_id)
    if not (todo and repository):
        return _record(caller, todo_id, result, _inspect(caller, todo, directory))
    from loopx.landing import changes, saving, sources  # each loads only what it needs

    source = sources.Source(caller.workspace, repository)
    work = changes.work(source, todo)
    finished = _record(caller, todo_id, result, work)
    if work:
        saving.move_branch(source, todo, work.commit)
    return finished


def _record(
    caller: Caller, todo_id: str | None, result: completion.Result, seen: completion.Seen
) -> Done:
    with caller.transaction() as tx:
        todo, successor = completion.done(tx, todo_id, result, seen)
        return Done(todo, successor, wakes.arrived_during_run(tx, todo.todo_id))


def check_guard(
    caller: Caller, directory: Path, todo_id: str | None
) -> tuple[Todo, list[str] | None]:
    """The todo, and the paths that it changes if it has a repository."""
    todo, repository = _meant(caller, todo_id)
    if todo and repository and caller.actor.run:
        from loopx.landing import changes, sources

        if not (work := changes.work(sources.Source(caller.workspace, repository), todo)):
            raise Conflict(f"{todo.todo_id} has no checkout here", "loopx claim", "no_checkout")
        guard.check_scopes(todo, changed := sorted({*work.changed, *work.unsaved}))
        return todo, changed
    seen = _inspect(caller, todo, directory)
    with caller.transaction() as tx:
        todo = runs.require_holding(tx, todo_id)
        guard.check(tx, todo, seen)
    return todo, seen.changed if seen else None


def _meant(caller: Caller, todo_id: str | None) -> tuple[Todo | None, Repository | None]:
    """If the call is wrong, or is a repeat, the transaction that follows deals with that."""
    with caller.read() as state, suppress(LoopxError):
        todo = completion.finishable(state, todo_id)
        return todo, repositories.of(state, todo) if todo.is_open else None
    return None, None


def _inspect(caller: Caller, todo: Todo | None, directory: Path) -> guard.Inspection | None:
    if not (todo and todo.task_repository):
        return None
    from loopx.git import inspection

    with caller.read() as state:
        return inspection.inspect(state, todo, directory.absolute())
