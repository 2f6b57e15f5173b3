"""Commands that pass judgement on work."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import options
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.replies import todo_reply
from loopx.kernel.delivery import verdicts
from loopx.kernel.model.records import Verdict
from loopx.kernel.runs import rewards
from loopx.views import serializers

commands = Commands({"review": "Decide a review stage."})

Comment = Annotated[str | None, Option(metavar="TEXT", help="For the todo's thread.")]


@commands.add("review approve")
def approve(
    call: Call,
    todo_id: options.TodoId,
    comment: Comment = None,
    file: options.File = None,
) -> Reply:
    """Pass this stage. After the last, the todo lands, or is done."""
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
    """Return the todo to its executor, saying what to change."""
    text = options.long_text(comment, file) or ""
    with call.transaction() as tx:
        todo = verdicts.request_changes(tx, todo_id, text)
    return todo_reply(call, todo, "Requested changes to")


@commands.add("reward")
def reward(
    call: Call,
    run_id: options.RunId,
    verdict: Verdict,
    lesson: Annotated[str | None, Option(metavar="TEXT", help="For later runs' context.")] = None,
    file: options.File = None,
) -> Reply:
    """Give a verdict on a run. For people only."""
    text = options.long_text(lesson, file) or ""
    with call.transaction() as tx:
        given = rewards.give(tx, run_id, verdict, text)
    return Reply({"reward": serializers.note(given)}, [f"Run {run_id} is rated {verdict}"])
