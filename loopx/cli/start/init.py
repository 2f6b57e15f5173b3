"""The command that starts a workspace."""

from typing import Annotated

from typer import Option

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.git import exclude
from loopx.kernel import location, store_url, workspace
from loopx.kernel.model.errors import Refused
from loopx.kernel.model.records import Agent
from loopx.kernel.model.state import State
from loopx.kernel.team import agents, goals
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
    is_furnished = mission is not None or agent_name is not None
    if is_furnished and call.actor.is_agent:
        hint = "--agent and LOOPX_AGENT say who is acting. To add an agent, use --agent-name alone"
        raise Refused("an agent may not add a mission or an agent", hint, "not_for_agents")
    server = None if store is None else store_url.parse(store, "--store")
    home = location.find() if store_url.named() and not server else location.for_init()
    if server:
        store_url.require_free(home, server)
    call.workspace = workspace.at(home, server)
    call.changed = call.workspace.create(call.actor)
    with call.read():  # an existing store has to be whole
        if server:
            store_url.note(home, server)
        exclude.hide_from_git(home)
    name = call.workspace.store.name
    lines = [f"Started a workspace in {name}" if call.changed else f"{name} is a workspace already"]
    if server and server.secrets:
        lines.append("The password is not kept: set PGPASSWORD, or put it in ~/.pgpass")
    fields: dict[str, object] = {"home": encodable(str(home)), "store": encodable(name)}
    if is_furnished:
        with call.transaction() as tx:
            if mission is not None:
                goal = goals.add(tx, mission)
                fields["goal"] = serializers.goal(goal)
                lines.append(f"Goal {goal.goal_id}: {goal.title}")
            if agent_name is not None:
                agent = tx.get(Agent, agent_name) or agents.add(tx, agent_name)
                fields["agent"] = serializers.agent(agent)
                lines.append(
                    f"Agent {agent.name} {'is retired' if agent.retired else 'can take work'}"
                )
    if call.changed:
        with call.read() as state:
            lines.append(f"Next: {_next_step(state)}")
    return Reply(fields, lines)


def _next_step(state: State) -> str:
    if goals.open_goals(state):
        return "loopx todo add 'The first thing to do', or loopx import FILE"
    return "loopx goal add 'What this is all for', or loopx import FILE"
