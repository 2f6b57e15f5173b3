"""The command that starts a workspace."""

from typing import Annotated

from typer import Option

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel import store_url
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.operations import workspaces
from loopx.views import serializers
from loopx.views.text import encodable

commands = Commands()


@commands.add("init")
def init(
    call: Call,
    mission: Annotated[
        str | None, Option(metavar="TITLE", help="Also add this goal, for the todos to go in.")
    ] = None,
    agent_name: Annotated[str | None, Option(metavar="NAME", help="Also add this agent.")] = None,
    store: Annotated[
        str | None, Option(metavar="URL", help="Keep the ledgers in PostgreSQL, for many hosts.")
    ] = None,
) -> Reply:
    """Start a workspace here, or at LOOPX_HOME. It overwrites nothing."""
    server = None if store is None else store_url.parse(store, "--store")
    is_new, goal, agent = workspaces.start(call, server, mission, agent_name)
    name, home = call.workspace.store.name, call.workspace.home
    lines = [f"Started a workspace in {name}" if is_new else f"{name} is a workspace already"]
    if server and server.secrets:
        lines.append("The password is not kept: set PGPASSWORD, or put it in ~/.pgpass")
    fields: dict[str, object] = {"home": encodable(str(home)), "store": encodable(name)}
    if goal:
        fields["goal"] = serializers.goal(goal)
        lines.append(f"Goal {goal.goal_id}: {goal.title}")
    if agent:
        fields["agent"] = serializers.agent(agent)
        lines.append(f"Agent {agent.name} {'is retired' if agent.retired else 'can take work'}")
    if call.changed:
        with call.read() as state:
            lines.append(f"Next: {_next_step(state)}")
    return Reply(fields, lines)


def _next_step(state: State) -> str:
    if goals.open_goals(state):
        return "loopx todo add 'The first thing to do', or loopx import FILE"
    return "loopx goal add 'What this is all for', or loopx import FILE"
