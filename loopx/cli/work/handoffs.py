"""Commands that stop work short of done, and start it again."""

from pathlib import Path
from typing import Annotated

from typer import Option

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import todo_reply
from loopx.kernel.todos import blocking
from loopx.kernel.work import handoffs
from loopx.operations import claiming

commands = Commands()


@commands.add("handoff")
def handoff(
    call: Call,
    next_step: Annotated[str, Option("--next", metavar="TEXT", help="The very next step.")],
    todo_id: options.OptionalTodoId = None,
    summary: Annotated[str | None, Option(metavar="TEXT", help="Where the work stands.")] = None,
    file: options.File = None,
    to: Annotated[str | None, Option(metavar="AGENT", help="Pass the todo to this agent.")] = None,
    directory: options.Directory = ".",
) -> Reply:
    """Let a todo go for a fresh run, with a summary and the next step."""
    text = options.long_text(summary, file) or ""
    todo = claiming.hand_off(call, Path(directory), todo_id, text, next_step, to)
    return todo_reply(call, todo, f"Handed to {todo.claimed_by}:")


@commands.add("block")
def block(
    call: Call,
    todo_id: options.TodoId,
    on: Annotated[list[str] | None, Option(metavar="TODO", help="A blocker. Repeatable.")] = None,
    owner: Annotated[
        str | None, Option(metavar="WHO", help="Or who must act: agent:NAME, user:NAME or board,")
    ] = None,
    action: Annotated[str | None, Option(metavar="TEXT", help="and what they must do.")] = None,
) -> Reply:
    """Let a todo go until its blockers are done, or someone has acted.

    With neither, it waits for its open gate or its proposed plan.
    """
    with call.transaction() as tx:
        route = blocking.parse_route(tx, owner, action)
        todo = handoffs.block(tx, todo_id, on or (), route)
    return todo_reply(call, todo, "Blocked")


@commands.add("unblock")
def unblock(
    call: Call,
    todo_id: options.TodoId,
    comment: Annotated[
        str | None, Option(metavar="TEXT", help="An answer, for its thread.")
    ] = None,
    file: options.File = None,
) -> Reply:
    """Say that what a blocked todo asked for has been done."""
    comment = options.long_text(comment, file)
    with call.transaction() as tx:
        todo = handoffs.unblock(tx, todo_id, comment)
    return todo_reply(call, todo, "Unblocked")
