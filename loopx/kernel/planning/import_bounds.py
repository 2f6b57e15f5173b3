"""What a backlog file says about where a todo is worked on, and who has to agree."""

from typing import Any, NamedTuple

from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Imported, Todo, replace
from loopx.kernel.model.state import State
from loopx.kernel.todos import creation


class Bounds(NamedTuple):
    """As the file has them, under the names that a todo has for them."""

    task_repository: str | None = None
    required_write_scopes: tuple[str, ...] = ()
    authority: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


def checked(state: State, source: Imported) -> Imported:
    """As `todo add` checks them, and in the same plain spelling."""
    if not any((asked := values(source)).values()):
        return source
    asked["reviewers"] = tuple(creation.stages(state, source.reviewers))
    todo = creation.checked(Todo(source.todo_id, source.title, "", state.now, **asked))
    if todo.checks and not repositories.of(state, todo):
        raise BadInput("a check can run only in a registered repository")
    return replace(source, **values(todo))


def values(record: Todo | Imported) -> dict[str, Any]:
    return {name: getattr(record, name) for name in Bounds._fields}
