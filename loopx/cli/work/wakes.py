"""Commands about wakes, and the events that resume todos."""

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
        "wake": "What an agent has yet to hear about.",
        "event": "Things that deferred todos wait for.",
    }
)


@commands.add("wake list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List an agent's undelivered wakes."""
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
    lines = output.table(("ID", "WHEN", "WHY", "TODO", "ABOUT"), rows, total, "No wakes")
    if found:
        lines.append("Read it: loopx context TODO. Then act on it, or: loopx wake ack ID")
    return Reply({"wakes": [serializers.wake(wake) for wake in found], "total": total}, lines)


@commands.add("wake ack")
def acknowledge(call: Call, wake_id: str) -> Reply:
    """Say that a wake has been seen. Any write to its todo does too."""
    with call.transaction() as tx:
        wake = wakes.acknowledge(tx, wake_id)
    return Reply({"wake": serializers.wake(wake)}, [f"{wake_id} is delivered"])


@commands.add("event emit")
def emit(call: Call, key: str) -> Reply:
    """Record that something has happened, and resume what waits for it. For people only."""
    with call.transaction() as tx:
        resumed = [todo.todo_id for todo in deferrals.announce(tx, key)]
    verb = output.outcome(call, "Recorded", "Already recorded:")
    lines = [f"{verb} {key}", *output.details({"resumed": format_list(resumed)})]
    return Reply({"event": key, "resumed": resumed}, lines)
