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
    reason: Annotated[str, Option(metavar="TEXT", help="Why it is paused. Status shows this.")],
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Pause a todo and all the todos below it, until unhold. For people only.

    No agent can claim them, but a run that is under way goes on. To pause a whole goal or an agent,
    use `mode set`. To put one todo off until later, use `todo park`.

    Example:
      loopx hold redesign --reason 'Waiting for the client' --user kim
    """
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
    """Let a todo that is on hold go on. For people only."""
    with call.transaction() as tx:
        todo = holds.lift(tx, todo_id)
    return todo_reply(call, todo, "Lifted the hold on")
