"""Undoing landed work. The revert is a todo of its own, and goes through the same queue."""

from loopx.kernel.delivery import completion, stages
from loopx.kernel.model import limits, repositories
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Delivery, NoteKind, Repository, Stage, Todo, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.team import goals
from loopx.kernel.todos import closing, thread


def require_landed(state: State, todo_id: str) -> tuple[Repository, Todo]:
    state.actor.require_person("undo landed work")
    todo = state.require(Todo, todo_id)
    repository = repositories.of(state, todo)
    if not (repository and todo.delivery and todo.delivery.stage is Stage.LANDED):
        stands = todo.delivery.words if repository and todo.delivery else todo.status
        raise Conflict(
            f"{todo_id} has no landed work to undo: it is {stands}",
            f"loopx todo {'cancel' if todo.is_open else 'reopen'} {todo_id}",
            "status",
        )
    return repository, todo


def request(tx: Transaction, todo_id: str, reason: str, revert: str) -> Todo:
    """Queue `revert`, a commit that takes the todo's work back. Asking twice gives the first."""
    repository, todo = require_landed(tx, todo_id)
    limits.statement(reason, "the reason")
    for earlier in tx.find(Todo, "open_undo = ?", todo_id):
        return earlier
    landed = stages.submitted(todo).landed_commit
    reverting = Todo(
        tx.new_id(Todo, "t"),
        f"Undo {todo_id}: {todo.title}"[: limits.TITLE_LENGTH],
        goals.require_open(tx, todo.goal_id).goal_id,
        tx.now,
        priority=0,
        description=reason,
        created_by=tx.actor.label,
        task_repository=repository.name,
        undoes=todo_id,
        branch_commit=revert,
        delivery=Delivery(Stage.CHECKING, repository.target, revert, landed, tx.number),
    )
    return completion.advance(tx, tx.put(reverting))


def complete(tx: Transaction, landed: Todo) -> None:
    """If what has landed is a revert, the todo that it undoes opens again."""
    todo = tx.get(Todo, landed.undoes)
    if todo and stages.submitted(todo).stage is Stage.LANDED:
        why = thread.draft(tx, todo, NoteKind.REOPENING, landed.description)
        closing.start_again(tx, todo, replace(why, author=landed.created_by), Stage.UNDONE)
