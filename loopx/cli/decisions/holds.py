"""Commands that pause and resume a subtree."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import todo_reply
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Todo
from loopx.kernel.todos import holds
from loopx.views import serializers

commands = Commands()


@commands.add("hold")
def hold(
    call: Call,
    todo_id: options.TodoId,
    reason: Annotated[str, Option(metavar="TEXT", help="Why.")],
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Pause a todo and all below it. For people only."""
    with call.transaction() as tx:
        holds.place(tx, todo_id, reason)
        todo, members = tx.require(Todo, todo_id), holds.members(tx, todo_id)
    lines = [f"On hold: {todo_id} {todo.title}", *output.details({"covers": format_list(members)})]
    return Reply(
        {
            "todo": serializers.todo(todo),
            "members": members[: limit or None],
            "total": len(members),
        },
        lines,
    )


@commands.add("unhold")
def unhold(call: Call, todo_id: options.TodoId) -> Reply:
    """Lift a hold. For people only."""
    with call.transaction() as tx:
        todo = holds.lift(tx, todo_id)
    return todo_reply(call, todo, "Lifted the hold on")
