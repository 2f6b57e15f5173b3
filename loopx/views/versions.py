"""What a person saw when they answered. An answer to what has since changed is refused."""

from loopx.kernel.liveness import run_watchdog
from loopx.kernel.model.codec import plain
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Action, Plan, Run, Todo, Wake
from loopx.kernel.model.state import State
from loopx_state import digest

_LENGTH = 10


def of(state: State, key: str) -> str:
    """Of the todo, alert, mention or run with this id."""
    return digest(plain(_shown(state, key)))[:_LENGTH]


def _shown(state: State, key: str) -> list[object]:
    """Of every record with that id, since a run may be named after its todo."""
    alert, wake, run = state.get(Action, key), state.get(Wake, key), state.get(Run, key)
    todo = state.get(Todo, alert.todo_id if alert else key)
    return [
        alert and [alert.reason, alert.resolved_at],
        wake and [wake.note, wake.delivered_at],
        run and not todo and [run.ended_at, run.snoozed_until, run.dismissed],
        todo and _of_todo(state, todo),
    ]


def _of_todo(state: State, todo: Todo) -> list[object]:
    """Only what bears on the answer: an agent that blocks its todo on a gate changes nothing."""
    key, plan = todo.todo_id, state.get(Plan, todo.todo_id)
    route = None if todo.route and todo.route.for_plan else todo.route
    asking = state.find(Action, "todo_id = ? AND +open_subject NOT LIKE 'run:%'", key)
    holder = state.get(Run, todo.checkout_run_id)
    silent = [holder] if holder and holder in run_watchdog.alarming(state) else []
    covered = "SELECT gist FROM todos WHERE key IN (SELECT key FROM todos_awaits WHERE value = ?)"
    return [
        *(todo.is_open, todo.title, todo.description, todo.options, todo.authority),
        *(todo.owner, todo.reviewer, todo.approvals, todo.evidence, todo.products),
        *(route, todo.moved_at if todo.reviewer or route else None),
        todo.delivery and todo.delivery.commit,
        [(alert.key, alert.reason) for alert in asking],
        [(run.key, run.snoozed_until) for run in silent],
        plan and (plan.revision, plan.pending),
        sorted(gist or 0 for (gist,) in state.select(covered, key)) if todo.is_gate else None,
    ]


def require_unchanged(state: State, key: str, seen: str | None) -> None:
    """Call it in the transaction that decides, so that nothing is decided unseen."""
    if seen is None or of(state, key) == seen:
        return
    what = "has changed"
    if (todo := state.get(Todo, key)) and not todo.is_open:
        who = f" by {todo.decided_by}" if todo.decided_by else ""
        what = f"has been {todo.verdict or todo.status}{who}"
    raise Conflict(f"{key} {what} since it was shown", "loopx inbox", "changed")
