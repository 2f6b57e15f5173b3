"""Which repository a todo belongs to, and whether work in that can start on this host."""

from pathlib import Path

from loopx.kernel import processes
from loopx.kernel.model import repositories
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Repository, Todo, replace
from loopx.kernel.model.schema import NO_REPOSITORY
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About


def key(todo: Todo) -> str:
    """As the index has it."""
    return NO_REPOSITORY if todo.no_repository else todo.task_repository or ""


def obstacle(state: State, name: str, todo_id: str) -> Reason | None:
    """What stops all work with this `key`."""
    if name == NO_REPOSITORY or not state.every(Repository):
        return None
    if not (repository := repositories.named(state, name)):
        hint = f"loopx todo edit {todo_id} --repository NAME"
        detail = "it names no repository, and several are registered"
        return None if name else Reason("repository", detail, hint)
    if not is_here(repository):
        detail = f"repository {repository.name} is only on the host {repository.host}"
        return Reason("elsewhere", detail, f"loopx repo set {repository.name} --remote origin")
    if alert := alerts.find_open(state, About.CHECKOUT.here(repository.name)):
        summary = f"repository {repository.name} can't be set up"
        return Reason("setup", alert.reason, f"loopx repo show {repository.name}", None, summary)
    return None


def is_here(repository: Repository) -> bool:
    """Commits reach another host only through a remote."""
    return bool(repository.remote) or repository.host in (None, processes.host())


def inherited(state: State, todo: Todo) -> Todo:
    """Among registered repositories, a todo that names none is in its parent's.

    One that names another todo's checkout, as `.` may, is in that todo's.
    """
    if todo.task_repository and (other := _working_in(state, todo.task_repository)):
        return replace(todo, task_repository=other.task_repository)
    parent = state.get(Todo, todo.parent_id) if state.every(Repository) else None
    if parent and not key(todo) and len(state.every(Repository)) > 1:
        return replace(
            todo, task_repository=parent.task_repository, no_repository=parent.no_repository
        )
    return todo


def _working_in(state: State, path: str) -> Todo | None:
    if not path.startswith(f"{repositories.checkouts(state.home)}/"):
        return None
    working = state.find(Todo, "open_repository IS NOT NULL")
    return next(
        (
            t
            for t in working
            if Path(path).is_relative_to(repositories.checkout_directory(state.home, t.key))
        ),
        None,
    )


def hand_down(tx: Transaction, parent: Todo) -> None:
    """Pass a todo's repository on to its open descendants that name none."""
    pending = [parent] if key(parent) and len(tx.every(Repository)) > 1 else []
    while pending:
        children = tx.find(Todo, "open_child_of = ? AND +repository = ''", pending.pop().todo_id)
        pending += [tx.put(inherited(tx, child)) for child in children]
