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
    todo_id: options.HeldTodoId = None,
    summary: Annotated[str | None, Option(metavar="TEXT", help="Where the work stands.")] = None,
    file: options.File = None,
    to: Annotated[str | None, Option(metavar="AGENT", help="Pass the todo to this agent.")] = None,
    directory: options.Directory = ".",
) -> Reply:
    """Stop work on a todo, and leave notes for the run that goes on with it.

    Example:
      loopx handoff api --run r-1a2b3c --summary 'It works' --next 'Write tests'
    """
    text = options.long_text(summary, file) or ""
    todo = claiming.hand_off(call, Path(directory), todo_id, text, next_step, to)
    return todo_reply(call, todo, f"Handed to {todo.claimed_by}:")


@commands.add("block")
def block(
    call: Call,
    todo_id: options.TodoId,
    on: Annotated[
        list[str] | None, Option(metavar="TODO", help="A todo to wait for. Repeatable.")
    ] = None,
    owner: Annotated[
        str | None,
        Option(
            metavar="WHO", help="Who has to act: agent:NAME, user:NAME, or board for any person."
        ),
    ] = None,
    action: Annotated[str | None, Option(metavar="TEXT", help="What --owner has to do.")] = None,
) -> Reply:
    """Stop work on a todo until another is done, or somebody has done something.

    It is for the agent that holds the todo and can't go on. To ask a person a question, use `gate
    open`, and then `block` with neither --on nor --owner: the todo then waits for that gate, or for
    its proposed plan. For work that can simply wait, use `todo park`.

    Examples:
      loopx block docs --run r-1a2b3c --on api
      loopx block deploy --run r-1a2b3c --owner board --action 'Renew the key'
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
        str | None, Option(metavar="TEXT", help="Your answer. The todo's agent reads this.")
    ] = None,
    file: options.File = None,
) -> Reply:
    """Say that what a blocked todo asked for has been done."""
    comment = options.long_text(comment, file)
    with call.transaction() as tx:
        todo = handoffs.unblock(tx, todo_id, comment)
    return todo_reply(call, todo, "Unblocked")
