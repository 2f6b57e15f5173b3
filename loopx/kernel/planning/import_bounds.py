"""What a backlog file says about where a todo is worked on, and who has to agree."""

from dataclasses import replace
from typing import Any, NamedTuple

from loopx.kernel.model.records import Imported, Todo
from loopx.kernel.model.state import State
from loopx.kernel.todos import creation


class Bounds(NamedTuple):
    """As the file has them, under the names that a todo has for them."""

    task_repository: str | None = None
    required_write_scopes: tuple[str, ...] = ()
    authority: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


def added(state: State, source: Imported, bounds: Bounds) -> Imported:
    """They are checked as `todo add` checks them."""
    if not any(bounds):
        return source
    asked = bounds._replace(reviewers=tuple(creation.stages(state, bounds.reviewers)))
    todo = creation.checked(Todo(source.todo_id, source.title, "", state.now, **asked._asdict()))
    creation.require_checkable(state, todo)
    return replace(source, **values(todo))


def values(record: Todo | Imported) -> dict[str, Any]:
    return {name: getattr(record, name) for name in Bounds._fields}
