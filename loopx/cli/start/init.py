"""The command that starts a workspace."""

from contextlib import suppress
from typing import Annotated

import typer
from typer import Option

from loopx.cli.framework import confirmation, options, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.git.git import GitError
from loopx.kernel import store_url
from loopx.kernel.delivery.registration import Settings
from loopx.kernel.model import repositories
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Adapter
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.operations import registering, unchecked, workspaces
from loopx.views import serializers
from loopx.views.text import encodable, visible

commands = Commands()


@commands.add("init")
def init(
    call: Call,
    mission: Annotated[
        str | None, Option(metavar="TITLE", help="Also add this goal, for the todos to go in.")
    ] = None,
    agent_name: Annotated[str | None, Option(metavar="NAME", help="Also add this agent.")] = None,
    adapter: Annotated[Adapter | None, Option(help="The program that runs that agent.")] = None,
    check: options.Checks = None,
    setup: options.Setup = None,
    store: Annotated[
        str | None, Option(metavar="URL", help="Keep the ledgers in PostgreSQL, for many hosts.")
    ] = None,
) -> Reply:
    """Start a workspace here, or at LOOPX_HOME. It overwrites nothing.

    With --check or --setup, it registers the git checkout that it is in, as `repo add` does.
    """
    settings = Settings(setup=setup, checks=check) if check or setup else None
    if settings:
        registering.require_registrable(call, settings)
    server = None if store is None else store_url.parse(store, "--store")
    is_new, goal, agent = workspaces.start(call, server, mission, agent_name, adapter)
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
    found = unchecked.find(call.workspace)
    if found and not settings and is_new and confirmation.can_be_asked(call):
        settings = _ask(found)
    if settings:
        more, told = _register(call, is_new, settings)
        fields, lines = fields | more, lines + told
    elif found:
        fields["unchecked"] = {"detail": encodable(found.warning), "hint": found.suggestion.command}
        lines += [f"Note: {found.warning}. To change that:", f"  {found.suggestion.command}"]
    if call.changed:
        with call.read() as state:
            lines.append(f"Next: {_next_step(state)}")
    return Reply(fields, lines)


def _ask(found: unchecked.Unchecked) -> Settings | None:
    """Ctrl-C or an empty answer is a no: the workspace has been made either way."""
    question = visible(f"Check agents' work in {found.top}, and land what passes?")
    with suppress(typer.Abort, GitError, BadInput):
        registering.open_repo(found.top)
        if typer.confirm(question, default=True, err=True):
            check, setup = found.suggestion
            typed = typer.prompt(
                "The command that has to pass", check or "", show_default=bool(check), err=True
            )
            return (
                Settings(checks=[typed], setup=setup if typed == check else None)
                if typed.strip()
                else None
            )
    return None


def _register(call: Call, is_new: bool, settings: Settings) -> tuple[dict[str, object], list[str]]:
    repository, is_added = registering.add_at_init(call, is_new, settings)
    with call.read() as state:
        shape = serializers.repository(repository, repositories.directory(state, repository))
    if not is_added:
        same = f"{repository.name} is registered already, and stays as it is: loopx repo set --help"
        return {"repository": shape}, [same]
    tried = registering.try_out(call.workspace, repository)
    lines = [f"Registered {repository.name}. {results.destination(repository)}"]
    return {"repository": shape, **results.fields(tried)}, lines + results.of_first_try(
        call, repository, tried
    )


def _next_step(state: State) -> str:
    if goals.open_goals(state):
        return "loopx todo add 'The first thing to do', or loopx import FILE"
    return "loopx goal add 'What this is all for', or loopx import FILE"
