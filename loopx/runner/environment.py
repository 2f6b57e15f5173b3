"""What an agent's process starts with, and what would keep it from starting at all."""

import os
import shutil
from collections.abc import Collection
from pathlib import Path

from loopx.git import git
from loopx.kernel import store_url
from loopx.kernel.model.records import Agent, Run, Switch
from loopx.kernel.model.secrets import is_secret
from loopx.kernel.model.state import State
from loopx.kernel.team import agents, confinement
from loopx.runner.adapters.protocol import Invocation
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.adapters.webhook import HOOK_TOKEN
from loopx.sandbox import support
from loopx.system import programs


def directory(project: Path, agent: Agent) -> Path:
    return Path(agent.directory) if agent.directory else project


def inherited(withheld: Collection[str]) -> dict[str, str]:
    """Unconfined. Never LOOPX_USER: whoever started the heartbeat lends a run no authority."""
    dropped = ("LOOPX_USER", "LOOPX_RUN_CAP_USD", HOOK_TOKEN, *withheld)
    return {name: value for name, value in git.environment().items() if name not in dropped}


def identity(home: Path, run: Run, place: Path) -> dict[str, str]:
    return {
        **programs.variables(place),
        "LOOPX_HOME": str(home),
        "LOOPX_AGENT": run.agent,
        "LOOPX_RUN": run.run_id,
        "LOOPX_TODO": run.todo_id or "",
        "LOOPX_WAKE_REASON": run.reason,
        **({"LOOPX_RUN_CAP_USD": f"{run.cap_usd:f}"} if run.cap_usd else {}),
    }


def executable(project: Path, agent: Agent, name: str) -> str | None:
    """A relative path starts at the agent's directory, and not at a todo's worktree."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path's would raise)
    if "/" in name:
        name = str(directory(project, agent) / name)
    found = shutil.which(name, path=programs.path())
    return found and str(Path(found).absolute())


def command(project: Path, agent: Agent, invocation: Invocation) -> list[str]:
    name, *words = invocation.command
    return [*invocation.through, executable(project, agent, name) or name, *words]


def secrets(state: State) -> list[str]:
    """Every agent's, since they all inherit one environment."""
    required = confinement.secrets(state) | confinement.forge_secrets(state)
    required |= confinement.reply_secrets(state)
    team = [agent for agent in agents.active(state) if agent.is_startable]
    required |= {name for a in team for name in adapter_for(a).login.variables if is_secret(name)}
    required |= {HOOK_TOKEN, "PGPASSWORD"}
    found = [value for name in required if (value := os.environ.get(name))]
    if (server := store_url.named()) and server.secrets:
        found += [os.environ["LOOPX_STORE"], *server.secrets.values()]
    return found


def missing_requirement(project: Path, agent: Agent) -> str | None:
    """What a person has to do before this agent can be started."""
    if missing := [name for name in agent.requires_env if not os.environ.get(name)]:
        return f"set {', '.join(missing)[:300]} for the heartbeat: agent {agent.name} requires it"
    if confinement.switch_of(agent, by_default=False) is Switch.ON:
        if agent.url:
            return f"turn off the sandbox of agent {agent.name}: it runs on another machine"
        if (found := support.here()).problem:
            return f"{found.mend}. Agent {agent.name} needs the sandbox, but {found.problem}"
    needed = adapter_for(agent).programs()
    if needed and not os.path.isdir(directory(project, agent)):  # noqa: PTH112 (Path's would raise)
        return (
            f"create the directory of agent {agent.name}, or change it with loopx agent set --dir"
        )
    for name in needed:
        if not executable(project, agent, name):
            return f"put {name[:300]} on the heartbeat's PATH: agent {agent.name} can't find it"
    return None
