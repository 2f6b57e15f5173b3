"""The two graphs between todos, `blocked_by` and `parent_id`. Neither may have a cycle."""

from collections.abc import Iterable, Sequence

from loopx.kernel.model import graphs
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import Decomposition, Todo, WakeReason, replace
from loopx.kernel.model.schema import at_or_above
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.todos import authority, blocking, conditions, statuses


def check_blockers(state: State, ids: Iterable[str]) -> tuple[str, ...]:
    return tuple(conditions.require_awaitable(state, key).todo_id for key in distinct(*ids))


def depend(tx: Transaction, todo_id: str, on: Sequence[str]) -> Todo:
    todo = require_changeable(tx, todo_id)
    new = [key for key in check_blockers(tx, on) if key not in todo.blocked_by]
    todo = with_setter(tx, replace(todo, blocked_by=(*todo.blocked_by, *new)), new)
    return put_acyclic(tx, todo) if new else todo


def undepend(tx: Transaction, todo_id: str, on: Sequence[str]) -> Todo:
    todo = require_changeable(tx, todo_id)
    gone = {blocker.todo_id for blocker in tx.todos(on)} & set(todo.blocked_by)
    if not all(was_set_by_caller(tx, todo, key) for key in gone):
        tx.actor.require_person("remove a blocker that someone else set")
    if not gone:
        return todo
    todo = replace(
        todo,
        blocked_by=tuple(key for key in todo.blocked_by if key not in gone),
        blockers_set_by={key: by for key, by in todo.blockers_set_by.items() if key not in gone},
    )
    return blocking.resume_if_clear(tx, tx.put(todo), WakeReason.BLOCKERS_RESOLVED)


def with_setter(state: State, todo: Todo, waits: Sequence[str]) -> Todo:
    """The todo, remembering that the caller set these blockers or this condition."""
    setters = todo.blockers_set_by | dict.fromkeys(waits, state.actor.label)
    return replace(
        todo, blockers_set_by={k: by for k, by in setters.items() if by != todo.created_by}
    )


def was_set_by_caller(state: State, todo: Todo, wait: str) -> bool:
    return todo.blockers_set_by.get(wait, todo.created_by) == state.actor.label


def require_changeable(state: State, todo_id: str) -> Todo:
    """Open work that the caller may change."""
    todo = state.require(Todo, todo_id)
    authority.require_may_change(state, todo)
    statuses.require_open(todo)
    if not todo.is_work:
        noun = "gate" if todo.is_gate else "monitor"
        raise Refused(f"{todo_id} is a {noun}, not work", f"loopx {noun} --help", "task_class")
    return todo


def waits_for(todo: Todo) -> tuple[str, ...]:
    awaited = conditions.awaited_todo(todo.resume_when)
    return (*todo.blocked_by, awaited) if awaited else todo.blocked_by


def put_acyclic(tx: Transaction, todo: Todo) -> Todo:
    tx.put(todo)
    unfinished = tx.find(Decomposition, "in_flight IS NOT NULL")

    def awaited(key: str) -> tuple[str, ...]:
        """A todo that is being split is about to wait for its children."""
        children = (c for some in unfinished if some.todo_id == key for c in some.children.values())
        return (*waits_for(tx.require(Todo, key)), *children)

    if cycle := graphs.find_cycle([todo.todo_id], awaited):
        raise cycle_error("blockers", cycle)
    return todo


def cycle_error(graph: str, cycle: Sequence[str]) -> Refused:
    return Refused(f"that makes a cycle of {graph}: {graphs.format_path(cycle)}", code="cycle")


def ancestors(state: State, todo_id: str) -> list[str]:
    """The todo's id, then those of its parents up to the top."""
    return [key for (key,) in state.select(at_or_above("?"), todo_id)]


def check_parent(state: State, parent_id: str, child_id: str | None = None) -> Todo:
    """The parent, if a new todo, or the existing `child_id`, may go under it."""
    parent = state.require(Todo, parent_id)
    if parent.is_gate:
        raise Refused(f"{parent_id} is a gate, so it has no parts", "loopx todo list", "task_class")
    above = ancestors(state, parent_id)
    if child_id is not None and child_id in above:
        raise cycle_error("parents", [child_id, *above[: above.index(child_id) + 1]])
    height = child_id and state.value(
        "WITH RECURSIVE below (key, level) AS (SELECT ?, 0 UNION ALL SELECT t.key, level + 1 "
        "FROM todos t JOIN below ON t.parent_id = below.key) SELECT max(level) FROM below",
        child_id,
    )
    graphs.check_depth(len(above) + (height or 0))
    return parent
