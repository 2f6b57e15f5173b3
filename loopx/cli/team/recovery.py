"""Commands that find stranded work and deal with it."""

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

commands = Commands({"recovery": "What recovery asks of a person."})


@commands.add("recover")
def recover(
    call: Call,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what it would do.")] = False,
    directory: options.Directory = ".",
) -> Reply:
    """Deal with lost runs, and run the watchdogs. It never completes or reassigns."""
    steps, stranded = run_endings.recover(call, Path(directory), dry_run)
    lines = ["A dry run, so nothing is written"] if dry_run else []
    lines += [step.line for step in steps] or ["Nothing to recover"]
    if stranded:
        lines.append(f"Stranded beyond what recovery may do: {stranded:,}; see loopx status")
    return Reply(
        {"steps": [serializers.filled(step) for step in steps], "stranded": stranded}, lines
    )


@commands.add("recovery list")
def list_(
    call: Call,
    status: Annotated[Literal["open", "resolved"] | None, Option(help="By default, both.")] = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List recovery actions: the open ones, then the resolved, newest first."""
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
        ("ID", "SEVERITY", "KIND", "TODO", "REASON"), rows, len(found), "No actions"
    )
    return Reply(
        {"actions": [serializers.action(action) for action in shown], "total": len(found)}, lines
    )


@commands.add("recovery resolve")
def resolve(
    call: Call,
    action_id: Annotated[str, Argument(metavar="ACTION", show_default=False)],
    release: Annotated[bool, Option("--release", help="Put its todo back in the pool.")] = False,
    note: Annotated[str, Option(metavar="TEXT", help="What you did about it.")] = "",
) -> Reply:
    """Let the work go on, with its count of losses reset. For people only."""
    with call.transaction() as tx:
        action = resolution.resolve(tx, action_id, release, note)
        todo = tx.get(Todo, action.todo_id)
    lines = [f"{output.outcome(call, 'Resolved', 'Already resolved:')} {action_id}"]
    lines += [f"  {todo.todo_id} is {todo.status}, with {todo.owner or 'the pool'}"] if todo else []
    return Reply(
        {"action": serializers.action(action), "todo": todo and serializers.todo(todo)}, lines
    )


@commands.add("watch")
def watch(
    call: Call,
    todo_id: options.TodoId,
    off: Annotated[bool, Option("--off", help="End the watch.")] = False,
) -> Reply:
    """Have recovery wake a todo's owner when nothing under it has a next step."""
    with call.transaction() as tx:
        if off:
            subtree_watchdog.stop(tx, todo_id)
        else:
            subtree_watchdog.start(tx, todo_id)
        todo = tx.require(Todo, todo_id)
    line = f"{todo_id} is {'not watched' if off else 'watched, with all below it'}"
    return Reply({"todo": serializers.todo(todo), "watched": not off}, [line])
