"""Commands that write to a todo's thread, and read it."""

from typing import Annotated

from typer import Argument

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.records import Todo
from loopx.kernel.todos import thread
from loopx.views import serializers, timeline

commands = Commands()


@commands.add("comment")
def comment(
    call: Call,
    todo_id: options.TodoId,
    text: Annotated[str | None, Argument(metavar="[TEXT]", help="What you have to say.")] = None,
    file: options.File = None,
) -> Reply:
    """Comment on a todo. @NAME notifies that agent or person.

    A comment gives no permission: only `gate approve` and `authority grant` do.

    Example:
      loopx comment api '@ada keep the old route working' --user kim
    """
    said = options.long_text(text, file) or ""
    with call.transaction() as tx:
        note = thread.comment(tx, todo_id, said)
        todo, named = tx.require(Todo, todo_id), thread.mentioned(tx, said)
    lines = [f"Commented on {todo_id}", *output.details({"mentions": named})]
    if todo.is_open and todo.claimed_by and todo.claimed_by not in named and not tx.actor.label:
        lines.append(f"  {todo.claimed_by} isn't notified: add --user NAME, or mention them")
    return Reply({"comment": serializers.note(note), "mentions": named}, lines)


@commands.add("thread")
def show(call: Call, todo_id: options.TodoId, limit: options.Limit = options.LIMIT) -> Reply:
    """Show all that has happened to a todo, oldest first."""
    with call.read() as state:
        entries, total = timeline.entries(state, todo_id, limit)
    earlier = total - len(entries)
    lines = [f"{earlier:,} earlier entries; --limit 0 shows all"] if earlier else []
    for entry in entries:
        lines.append(f"{entry.at.astimezone():%Y-%m-%d %H:%M}  {entry.actor or '-'}  {entry.words}")
        lines += output.quoted(entry.text)
    return Reply(
        {"entries": [serializers.filled(entry) for entry in entries], "total": total}, lines
    )
