"""Commands about agents and work modes."""

import shlex
from typing import Annotated

from typer import Option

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

commands = Commands(
    {"agent": "Agents: who can take work.", "mode": "Pause or resume a goal or an agent."}
)


@commands.add("agent add")
def add(
    call: Call,
    name: str,
    capability: Annotated[
        list[str] | None, Option(metavar="NAME", help="What it can do. Repeatable.")
    ] = None,
) -> Reply:
    """Add an agent, or replace its capabilities."""
    with call.transaction() as tx:
        agent = agents.add(tx, name, capability or ())
    able = f", with {', '.join(agent.capabilities)}" if agent.capabilities else ""
    return Reply({"agent": serializers.agent(agent)}, [f"Agent {name} can take work{able}"])


@commands.add("agent set")
def set_(
    call: Call,
    name: str,
    *,
    command: Annotated[
        str | None, Option(metavar="CMD", help="What starts it. No shell; the prompt is on stdin.")
    ] = None,
    adapter: Annotated[Adapter | None, Option(help="Or a program that loopx knows.")] = None,
    acp: Annotated[
        str | None,
        Option(metavar="CMD", help="Or any program that speaks the Agent Client Protocol."),
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Or a hook to call.")] = None,
    model: Annotated[
        str | None, Option("--model", metavar="MODEL", help="The model that its program uses.")
    ] = None,
    fallback: Annotated[
        str | None,
        Option(metavar="AGENT", help="Who takes its todos while its provider refuses it."),
    ] = None,
    reports_to: Annotated[
        str | None,
        Option(metavar="WHO", help="agent:NAME or user:NAME, who hears first of stuck work."),
    ] = None,
    requires_env: Annotated[
        list[str] | None, Option(metavar="VAR", help="A secret that it needs. Repeatable.")
    ] = None,
    timeout: Annotated[str | None, Option(metavar="DURATION", help="By default 2h.")] = None,
    max_runs: Annotated[int | None, Option(metavar="N", help="At once. By default 1.")] = None,
    run_cap_usd: Annotated[float | None, Option(metavar="X", help="What one run may cost.")] = None,
    cheap_command: Annotated[
        str | None, Option(metavar="CMD", help="What starts it for status-only recovery,")
    ] = None,
    cheap_model: Annotated[
        str | None, Option(metavar="MODEL", help="or its adapter's model then.")
    ] = None,
    directory: Annotated[
        str | None,
        Option("--dir", metavar="DIR", help="Where it works. By default, beside .loopx."),
    ] = None,
    capability: Annotated[list[str] | None, Option(metavar="NAME", help="Repeatable.")] = None,
    sandbox: SandboxOptions,
    max_memory: Annotated[
        str | None, Option(metavar="SIZE", help="For all of a run's processes, such as 8G.")
    ] = None,
    max_processes: Annotated[
        int | None, Option(metavar="N", help="Of one run, at once. 0 clears it.")
    ] = None,
) -> Reply:
    """Say how the heartbeat starts an agent. '' clears a value. For people only."""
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
        output.warn(f"{name}'s runs aren't confined, so that has no effect: add --sandbox on")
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
def show(call: Call, name: str) -> Reply:
    """Show an agent and its live runs."""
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
def retire(call: Call, name: str) -> Reply:
    """Give an agent no more work. Status asks you to pass on what it owns. For people only."""
    with call.transaction() as tx:
        agent = agents.retire(tx, name)
    return Reply({"agent": serializers.agent(agent)}, [f"Agent {name} is retired"])


@commands.add("mode set")
def set_mode(
    call: Call,
    mode: Mode,
    goal: options.Goal = None,
    agent_name: Annotated[str | None, Option(metavar="NAME", help="The agent's name.")] = None,
) -> Reply:
    """Set the work mode of a goal, with its sub-goals, or of an agent. For people only."""
    if (goal is None) == (agent_name is None):
        raise BadInput("name either --goal or --agent-name")
    with call.transaction() as tx:
        if goal is not None:
            fields = {"goal": serializers.goal(modes.change(tx, tx.require(Goal, goal), mode))}
        else:
            agent = modes.change(tx, tx.require(Agent, str(agent_name)), mode)
            fields = {"agent": serializers.agent(agent)}
    return Reply(fields, [f"{'Goal' if goal else 'Agent'} {goal or agent_name} is {mode}"])
