"""Saying that work is done. Git is asked first, and the kernel judges what it showed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.delivery import completion, guard, self_publishing
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.errors import Conflict, LoopxError, Refused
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
        with _noting_overstep(caller, todo):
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
        writes = tx.writes
        todo, successor = completion.done(tx, todo_id, result, seen)
        if result.products and tx.writes != writes:
            from loopx.kernel.liveness import products

            products.watch(tx, todo, [*result.products])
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
        guard.check_scopes(todo, changed := sorted({*work.own, *work.unsaved}))
        return todo, changed
    seen = _inspect(caller, todo, directory)
    with _noting_overstep(caller, todo), caller.transaction() as tx:
        todo = runs.require_holding(tx, todo_id)
        guard.check(tx, todo, seen)
    return todo, seen.changed if seen else None


@contextmanager
def _noting_overstep(caller: Caller, todo: Todo | None) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if todo and todo.pull and refusal.code == "guard_scope":
            with caller.transaction() as tx:
                self_publishing.record_overstep(tx, todo.todo_id, str(refusal))
        raise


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
        seen = inspection.inspect(state, todo, directory.absolute())
    if not (todo.is_public and seen and seen.checkout):
        return seen
    from loopx.git import upstream
    from loopx.views.text import clip, encodable

    diff = upstream.unpublished(seen.checkout.top, todo, seen.base)
    return seen._replace(diff=clip(encodable(diff), limits.GATE_DIFF))
