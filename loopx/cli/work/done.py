"""Commands that finish a todo."""

from pathlib import Path
from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import todo_reply
from loopx.kernel.delivery import completion
from loopx.kernel.model.actors import party
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Todo
from loopx.operations import finishing
from loopx.views import serializers
from loopx.views.text import encodable

commands = Commands()


@commands.add("done")
def done(
    call: Call,
    todo_id: options.HeldTodoId = None,
    evidence: Annotated[
        str | None, Option(metavar="TEXT", help="What shows that the work is done.")
    ] = None,
    file: options.File = None,
    product: Annotated[
        list[str] | None, Option(metavar="URL", help="What it produced, such as a PR. Repeatable.")
    ] = None,
    next_title: Annotated[
        str | None,
        Option("--next", metavar="TITLE", help="Also add a todo with this title, to follow it."),
    ] = None,
    no_followup: Annotated[
        str | None, Option(metavar="REASON", help="Why no further todo is needed.")
    ] = None,
    finalize_pending: Annotated[
        bool,
        Option(
            "--finalize-pending",
            help="Keep the todos that depend on it waiting until loopx finalize.",
        ),
    ] = False,
    no_change: Annotated[
        str | None, Option(metavar="REASON", help="Why the todo needed no commit.")
    ] = None,
    directory: options.Directory = ".",
) -> Reply:
    """Finish a todo: as its run, with evidence, or as a person.

    In a registered repository, commit first. This hands the commit in to be checked, and the todo
    is done once that has landed. A todo with reviewers goes to them.

    Example:
      loopx done api --run r-1a2b3c --evidence 'Added the route; its tests pass'
    """
    text = options.long_text(evidence, file) or ""
    result = completion.Result(
        text, product or (), next_title, no_followup, finalize_pending, no_change
    )
    todo, successor, unseen = finishing.done(call, Path(directory), todo_id, result)
    fields = {"todo": serializers.todo(todo)}
    lines = [f"{_verb(call, todo)}: {todo.todo_id} {todo.title}"]
    if todo.delivery and not todo.reviewer:
        then = ". The next heartbeat sees to that, or `loopx land`" if todo.is_in_flight else ""
        lines.append(f"It is {todo.delivery.words}{then}")
    if todo.finalize_pending and todo.finalize_by_hand:
        lines.append(f"Once its files are saved: loopx finalize {todo.todo_id}")
    if successor:
        fields["successor"] = serializers.todo(successor)
        lines.append(f"Next: {successor.todo_id} {successor.title}")
    if unseen:
        fields["wake"] = serializers.wake(unseen)
        lines.append(
            f"{unseen.sender or 'Someone'} wrote during this run: loopx thread {todo.todo_id}"
        )
    return Reply(fields, lines)


def _verb(call: Call, todo: Todo) -> str:
    if todo.reviewer:
        return f"In review with {party(todo.reviewer)}"
    return "Handed in" if todo.is_open else output.outcome(call, "Done", "Already done")


@commands.add("guard")
def check(
    call: Call, todo_id: options.HeldTodoId = None, directory: options.Directory = "."
) -> Reply:
    """Check that a run works in its own checkout, and changes only its todo's write scope."""
    todo, paths = finishing.check_guard(call, Path(directory), todo_id)
    changed = [encodable(path) for path in paths or ()]
    verdict = (
        "names no repository, so nothing is checked"
        if paths is None
        else "has changed only what it may"
    )
    lines = [f"{todo.todo_id} {verdict}", *output.details({"changed": format_list(changed)})]
    return Reply({"todo": serializers.todo(todo), "paths": changed}, lines)


@commands.add("finalize")
def finalize(call: Call, todo_id: options.TodoId) -> Reply:
    """Say that a done todo's files are saved, so that what depends on it can start.

    Use it after `done --finalize-pending`.
    """
    with call.transaction() as tx:
        todo = completion.finalize(tx, todo_id)
    return todo_reply(call, todo, "Finalized")
