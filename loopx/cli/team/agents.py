"""Commands about agents and work modes."""

import shlex
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.sandbox_options import SandboxOptions
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Adapter, Agent, Goal, Mode, Repository, Switch
from loopx.kernel.model.state import State
from loopx.kernel.model.times import format_duration, on_the_clock, relative
from loopx.kernel.runs import runs
from loopx.kernel.team import agents, confinement, modes, profiles, refusals
from loopx.views import serializers

_MODE = """Pause or resume a whole goal or an agent.

To pause only one todo and those below it, use `hold`. To limit work without stopping it, use
`quota set` or `budget set`."""

commands = Commands({"agent": "Add agents, and say how each is started.", "mode": _MODE})

Capabilities = Annotated[
    list[str] | None,
    Option(
        metavar="NAME",
        help="Something that it can do, which todos ask for with --needs. Repeatable.",
    ),
]


@commands.add("agent add")
def add(
    call: Call,
    name: options.AgentName,
    capability: Capabilities = None,
    adapter: Annotated[
        Adapter | None, Option(help="The program that the heartbeat starts. For people only.")
    ] = None,
) -> Reply:
    """Add an agent, or replace its capabilities. `agent set` has its other settings.

    Example:
      loopx agent add bob --adapter codex --user kim
    """
    with call.transaction() as tx:
        agent = agents.add(tx, name, capability or ())
        if adapter:
            agent = profiles.change(tx, name, profiles.Profile(adapter=adapter))
    able = f", with {', '.join(agent.capabilities)}" if agent.capabilities else ""
    lines = [f"Agent {name} can take work{able}"]
    if not agent.is_startable and not call.actor.is_agent:
        lines.append(f"For the heartbeat to start it: loopx agent set {name} --adapter PROGRAM")
    return Reply({"agent": serializers.agent(agent)}, lines)


@commands.add("agent set")
def set_(
    call: Call,
    name: options.AgentName,
    *,
    command: Annotated[
        str | None,
        Option(
            metavar="CMD",
            help="A command that starts it. It runs without a shell, and gets the prompt on stdin.",
        ),
    ] = None,
    adapter: Annotated[
        Adapter | None, Option(help="An agent program that loopx knows how to start.")
    ] = None,
    acp: Annotated[
        str | None,
        Option(
            metavar="CMD",
            help="A command that starts any program which speaks the Agent Client Protocol.",
        ),
    ] = None,
    url: Annotated[
        str | None,
        Option(
            "--url",
            metavar="URL",
            help="A webhook to post the prompt to, for an agent that runs elsewhere.",
        ),
    ] = None,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="The model that its program uses.")
    ] = None,
    fallback: Annotated[
        str | None,
        Option(
            metavar="AGENT",
            help="The agent that takes its todos while its model's provider refuses it.",
        ),
    ] = None,
    reports_to: Annotated[
        str | None,
        Option(
            metavar="WHO", help="Who hears first when its work is stuck: agent:NAME or user:NAME."
        ),
    ] = None,
    requires_env: Annotated[
        list[str] | None,
        Option(
            metavar="VAR",
            help="An environment variable that it needs, such as an API key. Repeatable.",
        ),
    ] = None,
    timeout: Annotated[
        str | None, Option(metavar="DURATION", help="How long one run may take. By default, 2h.")
    ] = None,
    max_runs: Annotated[
        int | None, Option(metavar="N", help="How many runs it may have at once. By default, 1.")
    ] = None,
    run_cap_usd: Annotated[
        float | None, Option(metavar="X", help="How many dollars one run may cost.")
    ] = None,
    cheap_command: Annotated[
        str | None,
        Option(metavar="CMD", help="A cheaper command, for runs that only report on stuck work."),
    ] = None,
    cheap_model: Annotated[
        str | None,
        Option(metavar="MODEL", help="A cheaper model, for runs that only report on stuck work."),
    ] = None,
    directory: Annotated[
        str | None,
        Option(
            "--dir",
            metavar="DIR",
            help="The directory that it works in. By default, the one that holds .loopx.",
        ),
    ] = None,
    capability: Capabilities = None,
    sandbox: SandboxOptions,
    max_memory: Annotated[
        str | None,
        Option(
            metavar="SIZE", help="The memory that all of a run's processes may use, such as 8G."
        ),
    ] = None,
    max_processes: Annotated[
        int | None,
        Option(metavar="N", help="How many processes a run may have at once. 0 clears it."),
    ] = None,
) -> Reply:
    """Say how the heartbeat starts an agent. '' clears a value. For people only.

    Give one of --adapter, --command, --acp and --url.

    Examples:
      loopx agent set ada --adapter claude-code --run-cap-usd 2 --user kim
      loopx agent set bob --command ./my-agent.sh --timeout 30m --user kim
    """
    new = profiles.Profile(
        command,
        adapter,
        url,
        options.listed(requires_env),
        options.duration(timeout),
        max_runs,
        run_cap_usd,
        cheap_command,
        cheap_model,
        directory,
        options.listed(capability),
        sandbox.change(),
        max_memory,
        max_processes,
        acp,
        model,
        fallback,
        reports_to,
    )
    if new == profiles.Profile():
        raise BadInput("name something to set", "loopx agent set --help")
    with call.transaction() as tx:
        before = tx.require(Agent, name)
        agent = profiles.change(tx, name, new)
        is_off = confinement.switch_of(agent, bool(tx.every(Repository))) is Switch.OFF
    if is_off and (sandbox.writable or sandbox.readable or sandbox.pass_env):
        output.warn(f"{name}'s runs have no sandbox, so that has no effect: add --sandbox on")
    if command and before.adapter and not agent.adapter:
        output.warn(
            f"{name} now runs a plain command, and no longer has the adapter {before.adapter}. "
            f"To keep that, repeat this with --adapter {before.adapter}"
        )
    started = (
        "is started by loopx heartbeat" if agent.is_startable else "has nothing that starts it"
    )
    return Reply(
        {"agent": serializers.agent(agent)},
        [f"Agent {name} {started}", *output.details(_profile(agent))],
    )


def _profile(agent: Agent) -> dict[str, object]:
    return {
        "adapter": agent.adapter,
        "command": shlex.join(agent.command),
        "url": agent.url,
        "model": agent.model,
        "fallback": agent.fallback,
        "reports to": agent.reports_to,
        "directory": agent.directory,
        "requires": agent.requires_env,
        "timeout": agent.timeout and format_duration(agent.timeout),
        "runs at once": agent.max_runs,
        "cap per run": agent.run_cap_usd and f"${agent.run_cap_usd:g}",
        "cheap profile": agent.cheap_model or shlex.join(agent.cheap_command),
        **serializers.sandbox(agent.sandbox),
        "memory": agent.max_memory and limits.size_name(agent.max_memory),
        "processes": agent.max_processes,
    }


@commands.add("agent list")
def list_(call: Call, limit: options.Limit = options.LIMIT) -> Reply:
    """List agents."""
    with call.read() as state:
        every = state.find(Agent)
        shown = every[: limit or None]
        rows = [(a.name, _standing(state, a), ", ".join(a.capabilities)) for a in shown]
    lines = output.table(("NAME", "STATE", "CAPABILITIES"), rows, len(every), "No agents")
    return Reply(
        {"agents": [serializers.agent(agent) for agent in shown], "total": len(every)}, lines
    )


def _standing(state: State, agent: Agent) -> str:
    if agent.retired:
        return "retired"
    wait = refusals.obstacle(state, agent)
    return (
        f"waits until {on_the_clock(wait.until, state.now)}" if wait and wait.until else agent.mode
    )


@commands.add("agent show")
def show(call: Call, name: options.AgentName) -> Reply:
    """Show an agent's settings, and its runs that are under way."""
    with call.read() as state:
        agent = state.require(Agent, name)
        live = runs.live(state, name)
    facts = {
        "state": _standing(state, agent),
        "capabilities": agent.capabilities,
        "runs": [
            f"{r.run_id} on {r.todo_id} (due {relative(r.expires_at, state.now)})" for r in live
        ],
    }
    fields = {"agent": serializers.agent(agent), "runs": [serializers.run(run) for run in live]}
    return Reply(fields, [name, *output.details(facts | _profile(agent))])


@commands.add("agent retire")
def retire(call: Call, name: options.AgentName) -> Reply:
    """Give an agent no more work. Status then asks you to reassign its todos. For people only."""
    with call.transaction() as tx:
        agent = agents.retire(tx, name)
    return Reply({"agent": serializers.agent(agent)}, [f"Agent {name} is retired"])


@commands.add("mode set")
def set_mode(
    call: Call,
    mode: Annotated[
        Mode,
        Argument(
            help="active allows all work, monitor_only just the checking of monitors, and paused "
            "none."
        ),
    ],
    goal: Annotated[
        str | None, Option(*options.GOAL_FLAGS, metavar="GOAL", help="The goal to pause or resume.")
    ] = None,
    agent_name: Annotated[
        str | None, Option(metavar="NAME", help="The agent to pause or resume.")
    ] = None,
) -> Reply:
    """Pause or resume a goal, with its sub-goals, or an agent. For people only.

    To pause only one todo and those below it, use `hold`.

    Examples:
      loopx mode set paused --goal shop --user kim
      loopx mode set active --agent-name ada --user kim
    """
    if (goal is None) == (agent_name is None):
        raise BadInput("name either --goal or --agent-name")
    with call.transaction() as tx:
        if goal is not None:
            fields = {"goal": serializers.goal(modes.change(tx, tx.require(Goal, goal), mode))}
        else:
            agent = modes.change(tx, tx.require(Agent, str(agent_name)), mode)
            fields = {"agent": serializers.agent(agent)}
    return Reply(fields, [f"{'Goal' if goal else 'Agent'} {goal or agent_name} is {mode}"])
