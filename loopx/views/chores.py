"""What a commit of the heartbeat, `land` or `recover` did, in words, a row at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from loopx.kernel.model.actors import party
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import FINISHED, NoteKind, RunStatus, Stage, Status, TaskClass
from loopx.views import outcomes
from loopx_state import Commit, Fields, Row, stamp

Rows = Callable[[str], list[Row]]
"""The first few rows that the commit gave a ledger."""
_STAGES = {
    Stage.CHECKING: ("put", " up for checking"),
    Stage.REVIEW: ("checked", " and asked for a review"),
    Stage.QUEUED: ("queued", " to land on {target}"),
    Stage.PR_OPEN: ("looked after the pull request of", ""),
    Stage.LANDED: ("landed", " on {target}"),
    Stage.UNDONE: ("undid", ""),
    Stage.UNCHANGED: ("finished", " with no change"),
    Stage.ON_BRANCH: ("finished", " without landing"),
}


def told(commit: Commit, rows: Rows) -> Iterator[str]:
    def records(ledger: str) -> list[Fields]:
        return [row.record for row in rows(ledger) if row.record]

    runs, returns = records("runs"), [n for n in records("notes") if n["kind"] == NoteKind.RETURN]
    yield from map(_of_run, runs)
    yield from (f"returned {note['todo_id']}: {note['name']}" for note in returns)
    named = {record.get("todo_id") for record in (*runs, *returns)}
    todos = [todo for todo in records("todos") if todo["todo_id"] not in named]
    alike = defaultdict(list)
    for todo in todos:
        alike[_of_todo(commit, todo)].append(todo["todo_id"])
    for (before, after), keys in alike.items():
        are_more = len(keys) == len(rows("todos")) < commit.ledgers["todos"].rows
        yield f"{before} {format_list(keys) if not are_more else f'{keys[0]} and others'}{after}"
    for alert in records("actions"):
        yield (
            f"closed {alert['action_id']}"
            if "resolved_at" in alert
            else f"told a person: {alert['reason']}"
        )
    if any("sends_digest" in routine for routine in records("routines")):
        yield "made the digest"
    for note in records("notes"):
        if note["kind"] == NoteKind.SUMMARY and not runs:
            yield f"noted how run {note['run_id']} left {note['todo_id']}"
    if not (runs or rows("todos")):
        yield from ("ran the checks" for _ in rows("check_runs")[:1])
        yield from (f"prepared the checkout of {r['todo_id']}" for r in records("leases"))


def _of_run(run: Fields) -> str:
    name = f"run {run['run_id']}" + (f" on {run['todo_id']}" if "todo_id" in run else "")
    if run["status"] == RunStatus.QUEUED:
        return f"started {name}"
    if "ended_at" not in run:
        return f"saw {run['agent']}'s {name} at work"
    if "refusal" in run:
        return f"saw that {run['agent']}'s {name} {outcomes.REFUSED[run['refusal']]}"
    unfinished = ", with its todo unfinished" if "left_unfinished" in run else ""
    return f"saw {run['agent']}'s {name} end{unfinished} ({run.get('summary', run['status'])})"


def _of_todo(commit: Commit, todo: Fields) -> tuple[str, str]:
    """The words before its id, and those after."""
    delivery = todo.get("delivery", {})
    if todo["task_class"] == TaskClass.USER_GATE:
        return ("withdrew", "") if todo["status"] in FINISHED else ("asked", f": {todo['title']}")
    if "landing" in delivery:
        return "began to land", ""
    is_news = todo.get("moved_at") == stamp(commit.at) or todo["status"] == Status.IN_REVIEW
    if commit.command == "land" and is_news and delivery.get("stage") in _STAGES:
        before, after = _STAGES[delivery["stage"]]
        return before, after.format(target=delivery["target"])
    if todo["status"] in FINISHED:
        return "tidied up after", ""
    if "checkout_run_id" in todo:
        return "prepared the checkout of", ""
    if "route" in todo:
        return "blocked", f" on {party(todo['route']['owner'])}"
    owner = f" for {todo['claimed_by']}" if "claimed_by" in todo else ""
    return "added" if "routines" in commit.ledgers else "lined up", owner
