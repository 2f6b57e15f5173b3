"""`resume_when`: `todo_done:T`, `at:TIME`, or any other key, which names an event."""

from datetime import datetime, timedelta

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Event, Status, Todo, replace
from loopx.kernel.model.schema import AFTER_TODO, AT_TIME, condition_key
from loopx.kernel.model.state import State
from loopx.kernel.model.times import parse_time, relative
from loopx_state import stamp


def parse(state: State, condition: str) -> str:
    condition = limits.token(condition, "the condition")
    if condition.startswith(AT_TIME):
        return AT_TIME + stamp(parse_time(condition.removeprefix(AT_TIME)))
    if todo_id := awaited_todo(condition):
        require_awaitable(state, todo_id)
    return condition


def require_awaitable(state: State, todo_id: str) -> Todo:
    todo = state.require(Todo, todo_id)
    if todo.is_gate:
        raise BadInput(
            f"{todo_id} is a gate, and even a rejected gate ends as done",
            "loopx gate open QUESTION --for TODO",
        )
    return todo


def awaited_todo(condition: str | None) -> str | None:
    if condition and condition.startswith(AFTER_TODO):
        return limits.identifier(condition.removeprefix(AFTER_TODO), "the todo's id")
    return None


def awaited_time(condition: str | None) -> datetime | None:
    if condition and condition.startswith(AT_TIME):
        return datetime.fromisoformat(condition.removeprefix(AT_TIME))
    return None


def is_met(state: State, condition: str) -> bool:
    if todo_id := awaited_todo(condition):
        return state.require(Todo, todo_id).unblocks_dependants
    if time := awaited_time(condition):
        return time <= state.now
    return state.get(Event, condition_key(condition)) is not None


def describe(state: State, condition: str) -> str:
    if todo_id := awaited_todo(condition):
        return f"resumes when {todo_id} is done"
    if time := awaited_time(condition):
        return f"resumes {relative(time, state.now)}"
    return f"resumes on {condition}"


def as_of_now(state: State, todo: Todo) -> Todo:
    """The todo as the next write will record it: a time that has come needs no writer."""
    time = awaited_time(todo.resume_when)
    if todo.status is Status.BACKLOG and time and time <= state.now:
        return replace(todo, status=Status.TODO, resume_when=None)
    return todo


def due_sql(state: State) -> tuple[str, str, str]:
    """A test on `todos`, with its parameters, for those that `as_of_now` changes."""
    return "resume_when BETWEEN ? AND ? AND status = 'backlog'", AT_TIME, AT_TIME + stamp(state.now)


def overdue(state: State, by: timedelta) -> list[str]:
    """The todos whose time came so long ago, with no write since to record it."""
    due, first, _ = due_sql(state)
    rows = state.select(
        f"SELECT key FROM todos WHERE {due}", first, AT_TIME + stamp(state.now - by)
    )
    return [key for (key,) in rows]


def next_time(state: State) -> datetime | None:
    """The next time that any todo waits for."""
    return awaited_time(
        state.value(
            "SELECT resume_when FROM todos WHERE resume_when > ? AND resume_when < ? "
            "ORDER BY resume_when LIMIT 1",
            AT_TIME + stamp(state.now),
            AT_TIME + "A",  # a stamp starts with a digit, so all sort before this
        )
    )
