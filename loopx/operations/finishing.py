"""Saying that work is done. Git is asked first, and the kernel judges what it showed."""

from pathlib import Path
from typing import NamedTuple

from loopx.git import inspection
from loopx.kernel.delivery import completion, guard
from loopx.kernel.model.records import Todo, Wake
from loopx.kernel.notices import wakes
from loopx.kernel.runs import runs
from loopx.operations.caller import Caller


class Done(NamedTuple):
    todo: Todo
    successor: Todo | None
    unseen: Wake | None
    """What someone said about the todo while its run was at work."""


def done(caller: Caller, directory: Path, todo_id: str | None, result: completion.Result) -> Done:
    seen = _inspect(caller, directory, todo_id)
    with caller.transaction() as tx:
        todo, successor = completion.done(tx, todo_id, result, seen)
        return Done(todo, successor, wakes.arrived_during_run(tx, todo.todo_id))


def check_guard(
    caller: Caller, directory: Path, todo_id: str | None
) -> tuple[Todo, guard.Inspection | None]:
    seen = _inspect(caller, directory, todo_id)
    with caller.transaction() as tx:
        todo = runs.require_holding(tx, todo_id)
        guard.check(tx, todo, seen)
    return todo, seen


def _inspect(caller: Caller, directory: Path, todo_id: str | None) -> guard.Inspection | None:
    with caller.read() as state:
        return inspection.inspect_held(state, todo_id, directory)
