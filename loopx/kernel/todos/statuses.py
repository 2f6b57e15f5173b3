"""The moves that a todo's status can make. A move that isn't listed is a conflict."""

from loopx.kernel.model.actors import agent_in
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Action, Monitor, Stage, Status, Todo, WakeReason, replace
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About

MOVES = {
    Status.BACKLOG: (Status.TODO, Status.CANCELLED),
    Status.TODO: (
        Status.IN_PROGRESS,
        Status.BLOCKED,
        Status.BACKLOG,
        Status.CANCELLED,
        Status.DONE,
    ),
    Status.IN_PROGRESS: (
        Status.TODO,
        Status.IN_REVIEW,
        Status.BLOCKED,
        Status.DONE,
        Status.CANCELLED,
    ),
    Status.IN_REVIEW: (Status.TODO, Status.BLOCKED, Status.DONE, Status.CANCELLED),
    Status.BLOCKED: (Status.TODO, Status.CANCELLED),
    Status.DONE: (Status.TODO,),
    Status.CANCELLED: (Status.TODO,),
}


def move(tx: Transaction, todo: Todo, status: Status) -> Todo:
    """Store `todo` with this status. What belongs to the old one, such as a route, ends."""
    if status is not todo.status:
        require_move(todo, status)
        if todo.status is Status.IN_REVIEW:
            todo = _withdrawn(todo)
        todo = replace(
            todo,
            status=status,
            moved_at=tx.now,
            route=todo.route if status is Status.BLOCKED else None,
            reviewer=todo.reviewer if status is Status.IN_REVIEW else None,
            lost_run=None,
        )
        monitor = tx.get(Monitor, todo.todo_id)
        if monitor and (todo.is_work or status is not Status.TODO):
            tx.put(replace(monitor, due_at=None))
    if before := tx.get(Todo, todo.todo_id):
        _retract_requests(tx, before, todo)
    return tx.put(todo)


def require_move(todo: Todo, status: Status) -> None:
    if status not in MOVES[todo.status]:
        raise _wrong(todo, f"so it can't become {status}")


def _withdrawn(todo: Todo) -> Todo:
    """Whatever takes a todo out of review takes its submission out of the queue."""
    if not (todo.delivery and todo.is_in_flight):
        return todo
    refuse_while_landing(todo)
    return replace(todo, delivery=replace(todo.delivery, stage=Stage.RETURNED))


def refuse_while_landing(todo: Todo) -> None:
    if todo.delivery and todo.delivery.landing:
        detail = f"{todo.todo_id} is landing on {todo.delivery.target} at this moment"
        raise Conflict(detail, "loopx land", "status")


def _retract_requests(tx: Transaction, before: Todo, after: Todo) -> None:
    if before.reviewer and before.reviewer != after.reviewer:
        wakes.retract(tx, agent_in(before.reviewer), before.key, [WakeReason.REVIEW_REQUESTED])
    if before.route and before.route.owner != (after.route and after.route.owner):
        wakes.retract(tx, agent_in(before.route.owner), before.key, [WakeReason.UNBLOCK_REQUESTED])
    if before.pull and before.status is not after.status:
        alerts.close(tx, About.PULL_REQUEST.subject(before.todo_id), "the todo has moved on")
    alert = tx.get(Action, before.route.action_id if before.route else None)
    if alert and not alert.resolved_at and not alerts.blocks(alert, after):
        alerts.close(tx, alert.subject, "the todo has moved on")


def require_open(todo: Todo) -> None:
    if not todo.is_open:
        raise _wrong(todo, "so it can't be changed")


def next_command(todo: Todo) -> str:
    """The command that leads from this status back towards `todo`."""
    if todo.route and todo.route.action_id:
        return f"loopx recovery resolve {todo.route.action_id}"
    if todo.route and not todo.route.gate_id:  # after a rejection, the person has a choice to make
        return f"loopx unblock {todo.todo_id}"
    verb = "unpark" if todo.status is Status.BACKLOG else "show" if todo.is_open else "reopen"
    return f"loopx todo {verb} {todo.todo_id}"


def _wrong(todo: Todo, consequence: str) -> Conflict:
    return Conflict(f"{todo.todo_id} is {todo.status}, {consequence}", next_command(todo), "status")
