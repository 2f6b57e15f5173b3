"""The command that starts a workspace."""

import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from loopx.cli.framework import confirmation, options, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.git import checkouts
from loopx.git.git import GitError
from loopx.kernel import location, store_url
from loopx.kernel.delivery.registration import Settings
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
    agent_name: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also add this agent. Repeatable.")
    ] = None,
    adapter: Annotated[Adapter | None, Option(help="The program that runs those agents.")] = None,
    check: options.Checks = None,
    setup: options.Setup = None,
    store: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Keep the data in PostgreSQL, so that several machines can share it.",
        ),
    ] = None,
) -> Reply:
    """Start a workspace, the .loopx directory that holds the todos. It overwrites nothing.

    It goes here, or at LOOPX_HOME. With --check or --setup, this also registers the git checkout
    that it is in, as `repo add` does.

    Example:
      loopx init --check 'make test' --agent-name ada --adapter codex
    """
    if adapter and not agent_name:
        raise BadInput("--adapter says how an agent is started", "name it with --agent-name")
    if adapter is Adapter.ACP:
        hint = "leave --adapter out, and then: loopx agent set NAME --acp COMMAND"
        raise BadInput("--adapter acp needs the command that speaks the protocol", hint)
    settings = Settings(setup=setup, checks=check) if check or setup else None
    if settings:
        registering.require_registrable(call, settings)
    server = None if store is None else store_url.parse(store, "--store")
    named = dict.fromkeys(agent_name or (), adapter)
    is_new, goal, team = workspaces.start(call, server, mission, named)
    can_ask = is_new and confirmation.can_be_asked(call)
    if can_ask and not adapter and (chosen := _offer_programs(list(named))):
        with call.transaction() as tx:
            team = workspaces.hire(call, tx, is_new, named | chosen)
    name, home = call.workspace.store.name, call.workspace.home
    lines = [f"Started a workspace in {name}" if is_new else f"{name} is a workspace already"]
    if server and server.secrets:
        lines.append("The password is not kept: set PGPASSWORD, or put it in ~/.pgpass")
    fields: dict[str, object] = {"home": encodable(str(home)), "store": encodable(name)}
    if goal:
        fields["goal"] = serializers.goal(goal)
        lines.append(f"Goal {goal.goal_id}: {goal.title}")
    if team:
        shapes = [serializers.agent(agent) for agent in team]
        fields |= {"agent": shapes[-1], "agents": shapes}
        lines += [f"Agent {a.name} {'is retired' if a.retired else 'can take work'}" for a in team]
    if is_new and not location.named() and _is_below_the_top(home):
        lines.append("Note: loopx finds it only from here and below, not from the repository's top")
    found = unchecked.find(call.workspace)
    if found and not settings and can_ask:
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


def _is_below_the_top(home: Path) -> bool:
    return home.name == location.NAME and checkouts.top_of(home.parent) not in (None, home.parent)


def _offer_programs(names: Sequence[str]) -> dict[str, Adapter]:
    """Which runs each named agent or, with none named, which to add as agents. Ctrl-C ends it."""
    from loopx.runner.adapters.registry import PROGRAMS

    found = [adapter for adapter, program in PROGRAMS.items() if shutil.which(program)]
    chosen: dict[str, Adapter] = {}
    with suppress(typer.Abort):
        for name in names if found else ():
            question = f"Which program runs {name}? ({', '.join(found)}, or none)"
            answer = None
            while answer not in (*found, "none"):
                answer = typer.prompt(question, found[0].value, err=True).strip().lower()
            chosen |= {} if answer == "none" else {name: Adapter(answer)}
        for adapter in () if names else found:
            question = f"Found {PROGRAMS[adapter]}. Add it as an agent, for the heartbeat to start?"
            if typer.confirm(question, default=not chosen, err=True):
                chosen[PROGRAMS[adapter]] = adapter
    return chosen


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
    fields: dict[str, object] = {"repository": results.shape(call, repository)}
    if not is_added:
        flags = ["--setup", settings.setup] if settings.setup else []
        flags += [word for check in settings.checks or () for word in ("--check", check)]
        command = shlex.join(["loopx", "repo", "set", repository.name, *flags])
        same = f"{repository.name} is registered already, and stays as it is. To change it:"
        return fields, [same, f"  {command}"]
    more, tried = results.first_try(call, repository)
    registered = f"Registered {repository.name}. {results.destination(repository)}"
    return fields | more, [registered, *tried]


def _next_step(state: State) -> str:
    if goals.open_goals(state):
        return "loopx todo add 'The first thing to do', or loopx import FILE"
    return "loopx goal add 'What this is all for', or loopx import FILE"
