"""Commands about whether to run, and how much."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.work import should_run
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Goal
from loopx.kernel.model.state import State
from loopx.kernel.model.times import format_duration, relative
from loopx.kernel.runs import quota
from loopx.kernel.team import goals

_QUOTA = """Ask whether an agent should run now, or limit a goal's minutes of work.

Use a quota so that one goal doesn't take all of the agents' time. To cap the bill, use
`budget set`, which counts dollars, tokens or runs."""

commands = Commands({"quota": _QUOTA})


@commands.add("quota should-run")
def ask(call: Call, goal: options.OnlyGoal = None) -> Reply:
    """Exit 0 if the agent has something to do now, and 1 if not. It changes nothing.

    Example:
      loopx quota should-run --agent ada && ./my-agent.sh
    """
    return should_run.reply(call, goal)


@commands.add("quota set")
def set_(
    call: Call,
    goal: options.RequiredGoal,
    slot_count: Annotated[
        int | None,
        Option("--slots", metavar="N", help="The minutes of work that are allowed in each window."),
    ] = None,
    share: Annotated[
        float | None,
        Option(
            metavar="SHARE", help="The same as a part of the window: 0.25 of 24h is 360 minutes."
        ),
    ] = None,
    unlimited: Annotated[bool, Option("--unlimited", help="Take the quota away.")] = False,
    window: Annotated[
        str | None, Option(metavar="DURATION", help="How far back work counts. By default, 24h.")
    ] = None,
) -> Reply:
    """Limit the minutes of work on a goal and its sub-goals. For people only.

    Each minute for which a run holds one of its todos counts, until it is older than --window. To
    limit dollars, tokens or runs instead, use `budget set`.

    Example:
      loopx quota set --goal docs --slots 120 --window 24h --user kim
    """
    if [slot_count is not None, share is not None, unlimited].count(True) != 1:
        raise BadInput("give one of --slots, --share and --unlimited")
    allowance = share if slot_count is None else slot_count
    with call.transaction() as tx:
        return _usage(tx, [quota.set_quota(tx, goal, allowance, options.duration(window))])


@commands.add("quota show")
def show(call: Call, goal: options.Goal = None, limit: options.Limit = options.LIMIT) -> Reply:
    """Show the quotas, or those that apply to one goal, and how much of each is used."""
    with call.read() as state:
        return _usage(state, goals.chain(state, goal) if goal else goals.open_goals(state), limit)


def _usage(state: State, among: list[Goal], limit: int = 0) -> Reply:
    every = [(goal.goal_id, usage) for goal in among if (usage := quota.usage(state, goal))]
    used = dict(every[: limit or None])
    quotas = [
        {
            "goal_id": goal_id,
            "slots": usage.slots,
            "used": usage.used,
            "remaining": max(usage.slots - usage.used, 0),
            "window_seconds": usage.window,
            "free_at": usage.free_at,
        }
        for goal_id, usage in used.items()
    ]
    rows = [
        (
            goal_id,
            u.used,
            u.slots,
            format_duration(u.window),
            u.free_at and relative(u.free_at, state.now),
        )
        for goal_id, u in used.items()
    ]
    header = ("GOAL", "USED", "MINUTES", "WINDOW", "FREE AGAIN")
    return Reply(
        {"quotas": quotas, "total": len(every)}, output.table(header, rows, len(every), "No limit")
    )
