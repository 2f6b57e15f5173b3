"""Commands about wakes, and the events that resume todos."""

from typing import Annotated

from typer import Argument

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Todo
from loopx.kernel.model.times import relative
from loopx.kernel.notices import wakes
from loopx.kernel.team import agents
from loopx.kernel.todos import deferrals
from loopx.views import serializers

commands = Commands(
    {
        "wake": "Read the notices to an agent, such as a mention or a request to review.",
        "event": "Report an event that parked todos wait for.",
    }
)


@commands.add("wake list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the notices that an agent hasn't seen yet."""
    with call.read() as state:
        every = wakes.pending(state, agents.current(state).name)
        found, total = every[: limit or None], len(every)
        rows = [
            (
                wake.wake_id,
                relative(wake.created_at, state.now),
                ", ".join(wake.reasons),
                wake.todo_id,
                f"{wake.sender or 'loopx'}: {wake.note}"
                if wake.note
                else state.require(Todo, wake.todo_id).title,
            )
            for wake in found
        ]
    lines = output.table(("ID", "WHEN", "WHY", "TODO", "ABOUT"), rows, total, "No notices")
    if found:
        lines.append("Read it: loopx context TODO. Then act on it, or: loopx wake ack ID")
    return Reply({"wakes": [serializers.wake(wake) for wake in found], "total": total}, lines)


@commands.add("wake ack")
def acknowledge(
    call: Call, wake_id: Annotated[str, Argument(help="The notice's id, from wake list.")]
) -> Reply:
    """Mark a notice as seen."""
    with call.transaction() as tx:
        wake = wakes.acknowledge(tx, wake_id)
    return Reply({"wake": serializers.wake(wake)}, [f"{wake_id} is marked as seen"])


@commands.add("event emit")
def emit(
    call: Call,
    key: Annotated[str, Argument(help="The event's name, as it was given to --resume-when.")],
) -> Reply:
    """Record that something has happened, and resume what waits for it. For people only.

    Example:
      loopx todo add 'Announce it' --resume-when v2-released
      loopx event emit v2-released --user kim
    """
    with call.transaction() as tx:
        resumed = [todo.todo_id for todo in deferrals.announce(tx, key)]
    verb = output.outcome(call, "Recorded", "Already recorded:")
    lines = [f"{verb} {key}", *output.details({"resumed": format_list(resumed)})]
    return Reply({"event": key, "resumed": resumed}, lines)
