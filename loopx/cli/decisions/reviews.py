"""Commands that pass judgement on work."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import todo_reply
from loopx.kernel.delivery import verdicts
from loopx.kernel.model.records import Verdict
from loopx.kernel.runs import rewards
from loopx.views import serializers

commands = Commands({"review": "Approve work that is in review, or send it back."})

Comment = Annotated[
    str | None,
    Option(metavar="TEXT", help="What you have to say about the work. Its agent reads this."),
]


@commands.add("review approve")
def approve(
    call: Call,
    todo_id: options.TodoId,
    comment: Comment = None,
    file: options.File = None,
) -> Reply:
    """Approve the work. It goes to its next reviewer or, after the last, lands or is done."""
    text = options.long_text(comment, file) or ""
    with call.transaction() as tx:
        todo = verdicts.approve(tx, todo_id, text)
    if todo.reviewer:
        again = "To pass this stage too, add a new --comment. No change to"
        return todo_reply(call, todo, "Approved a stage of", again)
    return todo_reply(call, todo, "Approved" if todo.is_open else "Approved and done:")


@commands.add("review request-changes")
def request_changes(
    call: Call,
    todo_id: options.TodoId,
    comment: Comment = None,
    file: options.File = None,
) -> Reply:
    """Send the work back to whoever did it, saying what to change.

    Example:
      loopx review request-changes api --comment 'Test the empty list' --user kim
    """
    text = options.long_text(comment, file) or ""
    with call.transaction() as tx:
        todo = verdicts.request_changes(tx, todo_id, text)
    return todo_reply(call, todo, "Requested changes to")


@commands.add("reward")
def reward(
    call: Call,
    run_id: options.RunId,
    verdict: Annotated[Verdict, Argument(help="How the run went.")],
    lesson: Annotated[
        str | None,
        Option(metavar="TEXT", help="Advice that later runs in the same goal are given."),
    ] = None,
    file: options.File = None,
) -> Reply:
    """Rate a run, and leave a lesson for later runs. For people only.

    Example:
      loopx reward r-1a2b3c negative --lesson 'Never edit dist/' --user kim
    """
    text = options.long_text(lesson, file) or ""
    with call.transaction() as tx:
        given = rewards.give(tx, run_id, verdict, text)
    return Reply({"reward": serializers.note(given)}, [f"Run {run_id} is rated {verdict}"])
