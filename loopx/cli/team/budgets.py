"""Commands about budgets."""

from typing import Annotated

from typer import Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Agent, Budget, Period
from loopx.kernel.model.state import State
from loopx.kernel.model.times import relative
from loopx.kernel.team import budgets
from loopx.kernel.team.budgets import Amounts
from loopx.views import serializers

_BUDGET = """Limit the dollars, tokens or runs that are spent in a day or a month.

Use a budget to cap the bill. To share the agents' time between goals, use `quota set`, which
counts minutes of work."""

commands = Commands({"budget": _BUDGET})


@commands.add("budget set")
def set_(
    call: Call,
    per: Annotated[Period, Option(help="The calendar day or month, in UTC.")],
    agent_name: Annotated[str | None, Option(metavar="NAME", help="Limit this agent.")] = None,
    goal: Annotated[
        str | None,
        Option(*options.GOAL_FLAGS, metavar="GOAL", help="Limit this goal, with its sub-goals."),
    ] = None,
    usd: Annotated[
        float | None,
        Option(metavar="X", help="The most dollars, as the agents' programs report them."),
    ] = None,
    tokens: Annotated[int | None, Option(metavar="N", help="The most tokens.")] = None,
    runs: Annotated[int | None, Option(metavar="N", help="The most runs.")] = None,
    unlimited: Annotated[bool, Option("--unlimited", help="Take the budget away.")] = False,
) -> Reply:
    """Limit what an agent, a goal or, with neither, the workspace spends. For people only.

    Once it is spent, no run starts until the next day or month. To limit a goal's minutes of work
    instead, use `quota set`.

    Example:
      loopx budget set --usd 20 --runs 100 --per day --user kim
    """
    amounts = Amounts(usd, tokens, runs)
    if agent_name is not None and goal is not None:
        raise BadInput("name --agent-name or --goal, not both")
    if unlimited is (amounts != Amounts()):
        raise BadInput("give --usd, --tokens or --runs, or else --unlimited")
    with call.transaction() as tx:
        budget = budgets.change(tx, agent_name, goal, per, amounts)
        team = [a for a in tx.find(Agent) if a.is_startable and agent_name in (None, a.name)]
        if usd is not None and (uncapped := [a.name for a in team if a.run_cap_usd is None]):
            output.warn(
                f"a run of {format_list(uncapped)} can overshoot: see loopx agent set --run-cap-usd"
            )
        is_dollars_only = not unlimited and (budget.runs, budget.tokens) == (None, None)
        if is_dollars_only and (silent := [a.name for a in team if a.adapter != "claude-code"]):
            output.warn(f"{format_list(silent)} may report no cost, so add --runs as well")
        return _reply(tx, [] if unlimited else [budget])


@commands.add("budget show")
def show(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """Show each budget, and what has been spent of it."""
    with call.read() as state:
        return _reply(state, state.find(Budget), limit)


def _reply(state: State, found: list[Budget], limit: int = 0) -> Reply:
    spent = {budget: budgets.spending(state, budget) for budget in found[: limit or None]}
    rows = [
        (budget.key, relative(spending.end, state.now), budgets.format_spending(budget, spending))
        for budget, spending in spent.items()
    ]
    listed = [serializers.budget(budget, spending) for budget, spending in spent.items()]
    lines = output.table(("BUDGET", "RESETS", "SPENT"), rows, len(found), "No limit")
    return Reply({"budgets": listed, "total": len(found)}, lines)
