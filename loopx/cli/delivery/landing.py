"""Commands that move work onto the target, and take it off again."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Repository, Todo
from loopx.kernel.model.steps import Step
from loopx.landing import passes
from loopx.operations import delivering
from loopx.system.locks import Stopped
from loopx.system.signals import Signals
from loopx.views import items, serializers
from loopx.views.text import NO_REPOSITORY

commands = Commands()


@commands.add("land")
def land(
    call: Call,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be tried. No check runs, and nothing moves.")
    ] = False,
) -> Reply:
    """Check the work that has been handed in, and merge what passes.

    Each heartbeat does this too. It exits 7 while GitHub or Gitea refuses loopx.
    """
    steps: list[Step] = []

    def tell(step: Step) -> None:
        steps.append(step)
        if not call.as_json and step.todo_id:
            output.say(step.line)

    with Signals() as signals, suppress(Stopped):
        if dry_run:
            delivering.preview(call, tell)
        else:
            delivering.land(call, tell, signals.is_stopping)
    told = {kind: [s.todo_id for s in steps if s.step == kind] for kind in ("landed", "returned")}
    with call.read() as state:
        left = [
            t
            for t in state.find(Todo, "in_flight = 1")
            if not dry_run or not any(t.key in ids for ids in told.values())
        ]
        lines = [
            f"{todo.todo_id}: {items.of_todo(state, todo).detail}"
            for todo in left
            if todo.key not in {step.todo_id for step in steps}
        ]
        problems = [a.reason for r in passes.served(state) for a in passes.troubles(state, r)]
        none = "Nothing waits to land" if state.every(Repository) else NO_REPOSITORY
        refusal = None if dry_run or signals.stop else results.forge_refusal(state)
    fields = {
        **told,
        "waiting": [todo.todo_id for todo in left],
        "problems": problems,
        "steps": [serializers.filled(step) for step in steps],
    }
    lines += problems
    code = output.INTERRUPTED if signals.stop else 0
    reply = Reply(fields, lines if lines or steps else [none], code)
    return output.failed(reply, refusal) if refusal else reply


@commands.add("undo")
def undo(
    call: Call,
    todo_id: options.TodoId,
    reason: Annotated[str, Option(metavar="TEXT", help="What is wrong. Its agent reads this.")],
) -> Reply:
    """Revert a todo's landed work, and open it again. For people only.

    The revert is checked and lands as any work does.

    Example:
      loopx undo api --reason 'It breaks the login page' --user kim
    """
    revert, later = delivering.revert(call, todo_id, reason)
    verb = output.outcome(call, "Queued", "There is already")
    lines = [f"{verb} the revert of {todo_id}, as {revert.todo_id}"]
    if later:
        lines.append(f"Landed on top of it since: {format_list(later, 20)}")
    lines.append(
        f"{todo_id} opens again once that has landed, at the next heartbeat or with: loopx land"
    )
    with call.read() as state:
        todo = state.require(Todo, todo_id)
    return Reply(
        {"todo": serializers.todo(todo), "revert": serializers.todo(revert), "landed_after": later},
        lines,
    )
