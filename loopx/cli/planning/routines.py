"""Commands about routines."""

import os
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.planning.todo_options import OwnerOptions, TodoOptions
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import ProviderKind, Routine
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.notices import outbox
from loopx.kernel.planning import routines
from loopx.runner import digests
from loopx.system import zones
from loopx.views import serializers

commands = Commands({"routine": "Add a todo, or send the digest, on a schedule."})


@commands.add("routine add")
def add(
    call: Call,
    title: Annotated[str, Argument(help="The title of each todo that it adds.")],
    cron: Annotated[
        str, Option(metavar="EXPR", help="When, as in a crontab: '0 9 * * 1-5', or @daily.")
    ],
    tz: Annotated[
        str | None,
        Option(
            metavar="ZONE", help="The time zone, such as Europe/Berlin. By default, this machine's."
        ),
    ] = None,
    catch_up: Annotated[bool, Option("--catch-up", help="Make up for every missed time.")] = False,
    digest: Annotated[
        bool, Option("--digest", help="Add no todo, and send the digest as a notification.")
    ] = False,
    routine_id: Annotated[
        str | None,
        Option("--id", help="The id to give the routine. By default, loopx makes one up."),
    ] = None,
    *,
    given: TodoOptions,
    owner: OwnerOptions,
) -> Reply:
    """Have the heartbeat add a todo on a schedule. For people only.

    It adds none while the last one is still open.

    Example:
      loopx routine add 'Update the dependencies' --cron '0 9 * * 1' --user kim
    """
    new = given.new(title, routine_id, owner)
    if digest and (catch_up or given != TodoOptions(given.goal) or owner != OwnerOptions()):
        raise BadInput(
            "a --digest routine adds no todo: it takes only --cron, --tz, --goal and --id"
        )
    zone = _local_zone() if tz is None else tz
    with call.transaction() as tx:
        routine = routines.add(tx, new, cron, zone, catch_up, digest)
        shape = serializers.routine(routine, routines.next_due(tx, routine))
        lines = _table(tx, [routine], 1)
        is_unheard = digest and not outbox.enabled(tx, ProviderKind.NOTIFICATION)
    if is_unheard:
        output.warn(f"{digests.UNHEARD}. See: loopx extension list")
    return Reply({"routine": shape}, lines)


def _local_zone() -> str:
    if name := zones.local_name():
        return name
    setting = f" (TZ is {os.environ['TZ'][:80]!r})" if "TZ" in os.environ else ""
    raise BadInput(
        f"this machine's time zone has no name{setting}, so give --tz",
        "add --tz ZONE, such as --tz Europe/Berlin",
    )


@commands.add("routine list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List the routines."""
    with call.read() as state:
        every = state.find(Routine)
        shown = every[: limit or None]
        listed = [
            serializers.routine(routine, routines.next_due(state, routine)) for routine in shown
        ]
        return Reply({"routines": listed, "total": len(every)}, _table(state, shown, len(every)))


@commands.add("routine remove")
def remove(
    call: Call, routine_id: Annotated[str, Argument(metavar="ROUTINE", help="The routine's id.")]
) -> Reply:
    """End a routine. Its todos stay. For people only."""
    with call.transaction() as tx:
        routine = routines.remove(tx, routine_id)
    return Reply({"routine": serializers.routine(routine, None)}, [f"Removed {routine_id}"])


def _table(state: State, shown: list[Routine], total: int) -> list[str]:
    rows = []
    for routine in shown:
        due = routines.next_due(state, routine)
        when = (
            relative(due, state.now)
            if due
            else f"after {routine.last_todo_id or 'its goal reopens'}"
        )
        title = routine.template.title + (" (sends the digest)" if routine.sends_digest else "")
        rows.append((routine.key, routine.cron, routine.zone, when, title))
    return output.table(("ID", "CRON", "ZONE", "NEXT", "TITLE"), rows, total, "No routines")
