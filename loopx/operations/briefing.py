"""A todo's context, with what the memory providers recall about it."""

from collections.abc import Callable
from pathlib import Path

from loopx.extensions import memories
from loopx.kernel.model.records import Todo
from loopx.operations.caller import Caller
from loopx.system import requester
from loopx.views import context


def context_of(
    caller: Caller, directory: Path, todo_id: str, warn: Callable[[str], object]
) -> context.Context:
    recalled, problems = memories.for_context(caller.workspace, todo_id, directory)
    for problem in problems:
        warn(problem)
    with caller.read() as state:
        is_public = state.require(Todo, todo_id).is_public
    said = []
    if is_public and not requester.current:  # a confined run has it in its prompt
        from loopx.landing import remarks  # most calls have no need to load it

        said = remarks.fetch(caller.workspace, todo_id).entries
    with caller.read() as state:
        return context.of(state, todo_id, recalled, remarks=said)
