"""Commands about goals."""

from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.records import Goal
from loopx.kernel.team import goals
from loopx.kernel.todos import authority
from loopx.views import serializers, status

commands = Commands({"goal": "Add, list and close goals, which group the todos."})

GoalId = Annotated[str, Argument(metavar="GOAL", help="The goal's id.")]


@commands.add("goal add")
def add(
    call: Call,
    title: Annotated[str, Argument(help="What is to be achieved.")],
    goal_id: Annotated[
        str | None, Option("--id", help="The id to give it. By default, one made from the title.")
    ] = None,
    parent: Annotated[
        str | None, Option(metavar="GOAL", help="Make it a sub-goal of this goal.")
    ] = None,
    description: options.Description = None,
    file: options.File = None,
) -> Reply:
    """Add a goal. One without a parent is called a mission.

    Example:
      loopx goal add 'Open the shop' --id shop
    """
    text = options.long_text(description, file) or ""
    with call.transaction() as tx:
        goal = goals.add(tx, title, goal_id, parent, text)
    return _reply(goal, output.outcome(call, "Added goal", "There is already goal"))


@commands.add("goal list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List goals."""
    with call.read() as state:
        every = state.find(Goal)
    shown = every[: limit or None]
    rows = [(g.goal_id, "closed" if g.closed_at else g.mode, g.parent_id, g.title) for g in shown]
    lines = output.table(("ID", "STATE", "PARENT", "TITLE"), rows, len(every), "No goals")
    return Reply({"goals": [serializers.goal(goal) for goal in shown], "total": len(every)}, lines)


@commands.add("goal show")
def show(call: Call, goal_id: GoalId) -> Reply:
    """Show a goal, with the todos of its sub-goals counted in."""
    with call.read() as state:
        goal = state.require(Goal, goal_id)
        report = status.report(state, goal_id)
        children = [child.goal_id for child in state.find(Goal, "parent_id = ?", goal_id)]
        granted = [grant.scope for grant in authority.grants(state, goal_id)]
    (own, *_), counts = report.goals, {name: n for name, n in report.counts.items() if n}
    facts = {
        "state": "closed" if goal.closed_at else goal.mode,
        "outcome": goal.outcome,
        "parent": goal.parent_id,
        "sub-goals": children,
        "progress": f"{own.done:,} of {own.total:,} done" if own.total else "",
        "todos": report.work_in_words,
        "permissions": granted,
    }
    return Reply(
        {
            "goal": serializers.goal(goal),
            "counts": counts,
            "done": own.done,
            "total": own.total,
            "sub_goals": children,
            "authority": granted,
        },
        [f"{goal.goal_id}: {goal.title}", *output.details(facts), *output.quoted(goal.description)],
    )


@commands.add("goal close")
def close(
    call: Call,
    goal_id: GoalId,
    outcome: Annotated[str | None, Option(metavar="TEXT", help="What came of it.")] = None,
    file: options.File = None,
) -> Reply:
    """Close a goal that has nothing open under it."""
    outcome = options.long_text(outcome, file)
    with call.transaction() as tx:
        goal = goals.close(tx, goal_id, outcome)
    return _reply(goal, output.outcome(call, "Closed goal", "Already closed:"))


@commands.add("goal reopen")
def reopen(call: Call, goal_id: GoalId) -> Reply:
    """Open a closed goal, and its parents, again. For people only."""
    with call.transaction() as tx:
        goal = goals.reopen(tx, goal_id)
    return _reply(goal, output.outcome(call, "Reopened goal", "Already open:"))


@commands.add("goal remove")
def remove(call: Call, goal_id: GoalId) -> Reply:
    """Remove a goal that has no todos or sub-goals."""
    with call.transaction() as tx:
        goal = goals.remove(tx, goal_id)
    return _reply(goal, "Removed goal")


def _reply(goal: Goal, verb: str) -> Reply:
    return Reply({"goal": serializers.goal(goal)}, [f"{verb} {goal.goal_id}: {goal.title}"])
