"""Commands about routines."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.planning import todos as shared
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Routine
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.planning import routines
from loopx.kernel.todos import creation
from loopx.views import serializers

commands = Commands({"routine": "Todos that the heartbeat adds on a schedule."})


@commands.add("routine add")
def add(
    call: Call,
    title: str,
    cron: Annotated[str, Option(metavar="EXPR", help="Such as '0 9 * * 1-5', or @daily.")],
    tz: Annotated[str | None, Option(metavar="ZONE", help="By default, this machine's.")] = None,
    catch_up: Annotated[bool, Option("--catch-up", help="Make up for every missed time.")] = False,
    routine_id: Annotated[str | None, Option("--id", help="By default, a new one.")] = None,
    goal: options.Goal = None,
    priority: shared.Priority = None,
    description: options.Description = None,
    file: options.File = None,
    label: shared.Labels = None,
    repository: shared.Repository = None,
    scope: shared.Scopes = None,
    needs: shared.Needs = None,
    authority: shared.Authority = None,
    reviewer: shared.Reviewers = None,
    to_agent: shared.ToAgent = None,
    to_user: shared.ToUser = None,
) -> Reply:
    """Add a todo at each due time, unless the last is still open. For people only."""
    new = creation.NewTodo(
        title,
        todo_id=routine_id,
        goal_id=goal,
        priority=priority,
        description=options.long_text(description, file) or "",
        labels=label or (),
        repository=repository,
        write_scopes=scope or (),
        capabilities=needs or (),
        authority=authority or (),
        reviewers=reviewer or (),
        agent=to_agent,
        user=to_user,
    )
    zone = _local_zone() if tz is None else tz
    with call.transaction() as tx:
        routine = routines.add(tx, new, cron, zone, catch_up)
        shape = serializers.routine(routine, routines.next_due(tx, routine))
        return Reply({"routine": shape}, _table(tx, [routine], 1))


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (LookupError, ValueError):
        raise BadInput("this machine's time zone has no name", "add --tz ZONE") from None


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
def remove(call: Call, routine_id: Annotated[str, Argument(metavar="ROUTINE")]) -> Reply:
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
        rows.append((routine.key, routine.cron, routine.zone, when, routine.template.title))
    return output.table(("ID", "CRON", "ZONE", "NEXT", "TITLE"), rows, total, "No routines")
