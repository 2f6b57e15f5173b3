"""Commands that find stuck work and deal with it."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.liveness import subtree_watchdog
from loopx.kernel.model.records import Action, Todo
from loopx.kernel.notices import alerts
from loopx.kernel.work import resolution
from loopx.operations import run_endings
from loopx.views import serializers

commands = Commands(
    {"recovery": "List and resolve alerts: problems that loopx asks a person to look at."}
)


@commands.add("recover")
def recover(
    call: Call,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would do.")] = False,
    directory: options.Directory = ".",
) -> Reply:
    """Free the todos of runs that have died, and raise alerts about stuck work.

    Each heartbeat does this too. It never finishes a todo or gives it to another agent.
    """
    steps, stranded = run_endings.recover(call, Path(directory), dry_run)
    lines = ["A dry run, so nothing is written"] if dry_run else []
    lines += [step.line for step in steps] or ["Nothing to recover"]
    if stranded:
        lines.append(f"Still stuck, for a person to look at: {stranded:,}; see loopx status")
    return Reply(
        {"steps": [serializers.filled(step) for step in steps], "stranded": stranded}, lines
    )


@commands.add("recovery list")
def list_(
    call: Call,
    status: Annotated[
        Literal["open", "resolved"] | None, Option(help="Only the open ones, or only the resolved.")
    ] = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List the alerts: the open ones, then the resolved, newest first."""
    with call.read() as state:
        found = [] if status == "resolved" else alerts.all_open(state)
        if status != "open":
            found += state.find(Action, "open_subject IS NULL", order="seq DESC")
    shown = found[: limit or None]
    rows = [
        (a.action_id, "resolved" if a.resolved_at else a.severity, a.kind, a.todo_id, a.reason)
        for a in shown
    ]
    lines = output.table(
        ("ID", "SEVERITY", "KIND", "TODO", "REASON"), rows, len(found), "No alerts"
    )
    return Reply(
        {"actions": [serializers.action(action) for action in shown], "total": len(found)}, lines
    )


@commands.add("recovery resolve")
def resolve(
    call: Call,
    action_id: Annotated[
        str, Argument(metavar="ALERT", help="The alert's id, from inbox or recovery list.")
    ],
    release: Annotated[
        bool, Option("--release", help="Let any agent take its todo, and not only the same one.")
    ] = False,
    note: Annotated[str, Option(metavar="TEXT", help="What you did about it.")] = "",
) -> Reply:
    """Close an alert, so that the work which it stopped is tried afresh. For people only."""
    with call.transaction() as tx:
        action = resolution.resolve(tx, action_id, release, note)
        todo = tx.get(Todo, action.todo_id)
    lines = [f"{output.outcome(call, 'Resolved', 'Already resolved:')} {action_id}"]
    lines += [f"  {todo.todo_id} is {todo.status}, for {todo.owner or 'any agent'}"] if todo else []
    return Reply(
        {"action": serializers.action(action), "todo": todo and serializers.todo(todo)}, lines
    )


@commands.add("watch")
def watch(
    call: Call,
    todo_id: options.TodoId,
    off: Annotated[bool, Option("--off", help="End the watch.")] = False,
) -> Reply:
    """Notify a todo's owner if all the work below it gets stuck.

    For a live view of the workspace, use `status --watch`.
    """
    with call.transaction() as tx:
        if off:
            subtree_watchdog.stop(tx, todo_id)
        else:
            subtree_watchdog.start(tx, todo_id)
        todo = tx.require(Todo, todo_id)
    line = f"{todo_id} is {'not watched' if off else 'watched, with all below it'}"
    return Reply({"todo": serializers.todo(todo), "watched": not off}, [line])
