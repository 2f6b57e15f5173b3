"""Commands that connect an agent's program, or a scheduler, to the workspace."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel import location
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, NotFound
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Agent, Extension
from loopx.kernel.team import agents
from loopx.setups import programs, schedulers
from loopx.setups.files import Edit
from loopx.setups.programs import Program
from loopx.setups.schedulers import Entry, Job
from loopx.views.text import encodable, visible

commands = Commands({"setup": "Connect Claude Code or Codex, or schedule the heartbeat."})

AgentName = Annotated[
    str | None,
    Option(
        "--agent-name",
        metavar="NAME",
        help="The agent's name in this workspace. It is added if new.",
    ),
]
Undo = Annotated[bool, Option("--undo", help="Take out what setup added.")]
HowToUndo = Annotated[bool, Option("--undo", help="Print the command that takes it out.")]
EnvFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Secrets, as NAME=value lines that a shell reads at each start."),
]


@commands.add("setup claude-code")
def claude_code(call: Call, name: AgentName = None, undo: Undo = False) -> Reply:
    """Give Claude Code its instructions and hooks.

    They go in CLAUDE.md and .claude/settings.json, beside whatever is there.
    """
    return _remove(call, programs.CLAUDE_CODE) if undo else _add(call, programs.CLAUDE_CODE, name)


@commands.add("setup codex")
def codex(call: Call, name: AgentName = None, undo: Undo = False) -> Reply:
    """Give Codex its instructions and hooks.

    They go in AGENTS.md and .codex/hooks.json, beside whatever is there.
    """
    return _remove(call, programs.CODEX) if undo else _add(call, programs.CODEX, name)


@commands.add("setup cron")
def cron(call: Call, env_file: EnvFile = None, undo: HowToUndo = False) -> Reply:
    """Print a crontab line that runs the heartbeat every 5 minutes. It installs nothing."""
    if sys.platform == "darwin" and not undo:
        output.warn("cron can't reach the Keychain, where logins are kept: loopx setup launchd")
    return _schedule(call, schedulers.cron, env_file, undo)


@commands.add("setup systemd")
def systemd(call: Call, env_file: EnvFile = None, undo: HowToUndo = False) -> Reply:
    """Print a user service that keeps the heartbeat running. It installs nothing."""
    return _schedule(call, schedulers.systemd, env_file, undo)


@commands.add("setup launchd")
def launchd(call: Call, env_file: EnvFile = None, undo: HowToUndo = False) -> Reply:
    """Print a macOS launch agent that keeps the heartbeat running. It installs nothing."""
    return _schedule(call, schedulers.launchd, env_file, undo)


def _add(call: Call, program: Program, name: str | None) -> Reply:
    top = programs.root(call.workspace)
    name = name or call.actor.agent or programs.agent_of(program, top)
    edits = programs.adding(program, top, limits.identifier(name, "the agent's name"))
    with call.transaction() as tx:
        agents.add_if_new(tx, name)
    added = [f"Added the agent {name}"] if call.changed else []
    fields, lines = _apply(call, program, top, edits, call.workspace.home)
    for warning in programs.warnings(program, top, call.workspace):
        output.warn(warning)
    lines += [*added, f"{program.title} works here as {name}. Next: {program.next_step}"]
    return Reply(fields | {"agent": name}, lines)


def _remove(call: Call, program: Program) -> Reply:
    try:
        top, home = programs.root(call.workspace), call.workspace.home
    except NotFound:  # whoever gives loopx up may well have deleted the workspace first
        top, home = location.here(), None
    return Reply(*_apply(call, program, top, programs.removing(program, top), home))


def _apply(
    call: Call, program: Program, top: Path, edits: list[Edit], home: Path | None
) -> tuple[dict[str, object], list[str]]:
    programs.apply(program, top, edits, home)
    call.changed = bool(call.changed) or any(edit.after != edit.before for edit in edits)
    files = [{"path": encodable(str(edit.file)), "outcome": edit.outcome} for edit in edits]
    return {"files": files}, [f"{edit.outcome.capitalize()}: {edit.file}" for edit in edits]


def _schedule(
    call: Call, write: Callable[[Job], Entry], env_file: Path | None, undo: bool
) -> Reply:
    if env_file and not os.path.isfile(env_file):  # noqa: PTH113 (Path's would raise)
        raise BadInput(f"there is no file {env_file}")
    with call.read() as state:
        only = agents.current(state) if state.actor.is_agent else None
        team = [a for a in state.find(Agent) if a.is_startable and only in (None, a)]
        tokens = [
            name for found in state.find(Extension) if found.enabled for name in found.secrets
        ]
        job = schedulers.job(call.workspace, state, env_file and env_file.absolute())
    entry = write(job)
    fields = {
        "name": job.name,
        "entry": entry.text,
        "install": entry.install,
        "remove": entry.remove,
    }
    if undo:
        return Reply(fields, [entry.remove])
    if not team:
        output.warn("no agent has a command yet, so none will be started: loopx agent set --help")
    secrets = {*schedulers.withheld(job), *(name for agent in team for name in agent.requires_env)}
    secrets |= {name for name in tokens if os.environ.get(name)}
    if secrets and not env_file:
        output.warn(
            f"an entry holds no secret: put {format_list(sorted(secrets))} in an --env-file"
        )

    def show() -> None:
        """The entry alone goes to standard output, so that it can be piped."""
        sys.stdout.buffer.write(f"{entry.text}\n".encode())
        if sys.stdout.isatty():
            print(f"\nTo install it, or bring it up to date:\n  {visible(entry.install)}")

    return Reply(fields, show)
