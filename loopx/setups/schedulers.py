"""The heartbeat as an entry for cron, systemd or launchd. None has a login shell's environment."""

import os
import plistlib
import re
import shlex
import shutil
import sys
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Agent
from loopx.kernel.model.state import State
from loopx.kernel.workspace import Workspace
from loopx.runner.adapters.registry import adapter_for

_CRON_BYTES = 990
"""Debian's cron takes a command of under 1,000."""
_LOGINS = ("LOOPX_STORE", "PGPASSWORD")
_UNITS = "~/.config/systemd/user"
_LAUNCH_AGENTS = "~/Library/LaunchAgents"
_LOGS = "Library/Logs"


class Job(NamedTuple):
    directory: Path
    variables: dict[str, str]
    """Those that lead to the workspace."""
    path: list[str]
    programs: list[str]
    """What it is known to look for on the path."""
    env_file: Path | None
    agent: str | None

    @property
    def name(self) -> str:
        """The same for the same workspace and agent, so that an entry replaces the one before."""
        identity = ascii((sorted(self.variables.items()), self.agent)).encode()
        words = re.findall(r"[A-Za-z0-9]+", self.directory.name[:30])
        return "-".join(["loopx", *words, f"{zlib.crc32(identity):08x}"])


class Entry(NamedTuple):
    text: str
    install: str
    """A shell line that may be repeated."""
    remove: str


def job(workspace: Workspace, state: State, env_file: Path | None) -> Job:
    path = dict.fromkeys(os.environ.get("PATH", os.defpath).split(os.pathsep))
    team = [agent for agent in state.find(Agent) if agent.is_startable]
    programs = [name for agent in team for name in adapter_for(agent).programs()]
    programs += [agent.cheap_command[0] for agent in team if agent.url and agent.cheap_command]
    host = os.environ.get("LOOPX_HOST")
    return Job(
        workspace.project,
        workspace.environment() | ({"LOOPX_HOST": host} if host else {}),
        [folder for folder in path if folder.startswith("/") and os.access(folder, os.X_OK)],
        ["git", "gh", "node", *programs],
        env_file,
        state.actor.agent,
    )


def withheld(job: Job) -> list[str]:
    """The variables by which this process may have logged in to the store, and the job can't."""
    return [
        name for name in _LOGINS if os.environ.get(name, "") not in ("", job.variables.get(name))
    ]


def cron(job: Job) -> Entry:
    command = _cron_command(job)
    if len(command.encode()) > _CRON_BYTES:
        command = _cron_command(job._replace(path=_needed(job)))
    if len(command.encode()) > _CRON_BYTES:
        raise BadInput(
            f"the entry would be longer than cron's limit of {_CRON_BYTES} bytes",
            "loopx setup systemd",
        )
    others = f"crontab -l 2>/dev/null | grep -v ' # {job.name}$'"
    return Entry(
        f"*/5 * * * * {command}",
        f'entry=$({_setup_line(job, "cron")}) && ({others}; printf "%s\\n" "$entry") | crontab -',
        f"{others} | crontab -",
    )


def systemd(job: Job) -> Entry:
    # ExecStart refuses a program whose path has a quote, and EnvironmentFile skips `export` lines.
    start = _unit_quoted(_heartbeat(job, "--loop")).replace("$", "$$")
    variables = _variables(job).items()
    lines = [
        "[Unit]",
        f"Description=The loopx heartbeat ({job.name})",
        "",
        "[Service]",
        # It takes no quotes, and the slash keeps a last space or backslash from being syntax.
        f"WorkingDirectory={_plain(str(job.directory)).replace('%', '%%')}/",
        *(f"Environment={_unit_quoted(f'{name}={value}')}" for name, value in variables),
        f"ExecStart=/bin/sh -c {start}",
        "Restart=always",
        "RestartSec=30",
        "# Told to stop, the heartbeat ends its runs itself. If it crashes, they go on.",
        "KillMode=process",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    unit, ctl = f"{job.name}.service", "systemctl --user"
    return Entry(
        "\n".join(lines),
        f"{_saving(job, 'systemd', _UNITS, unit)} && "
        f"{ctl} daemon-reload && {ctl} enable {unit} && {ctl} restart {unit}",
        f"{ctl} disable --now {unit} && rm {_UNITS}/{unit}",
    )


def launchd(job: Job) -> Entry:
    """An agent of the login session, which has the Keychain. Launchd expands no `~`."""
    log = _plain(str(Path.home() / _LOGS / f"{job.name}.log"))
    properties = {
        "Label": job.name,
        "ProgramArguments": ["/bin/sh", "-c", _heartbeat(job, "--loop")],
        "WorkingDirectory": _plain(str(job.directory)),
        "EnvironmentVariables": {name: _plain(value) for name, value in _variables(job).items()},
        "RunAtLoad": True,
        "KeepAlive": True,
        "ThrottleInterval": 30,
        # Told to stop, the heartbeat ends its runs itself. If it crashes, they go on.
        "ExitTimeOut": 90,
        "AbandonProcessGroup": True,
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file, domain = f"{job.name}.plist", "gui/$(id -u)"
    # Bootout returns before the job has gone, and until then it can't be loaded again.
    stop = (
        f"{{ launchctl bootout {domain}/{job.name} 2>/dev/null; "
        f"while launchctl print {domain}/{job.name} >/dev/null 2>&1; do sleep 1; done; }}"
    )
    return Entry(
        plistlib.dumps(properties, sort_keys=False).decode().rstrip().expandtabs(2),
        f"mkdir -p ~/{_LOGS} && {_saving(job, 'launchd', _LAUNCH_AGENTS, file)} && {stop} && "
        f"launchctl bootstrap {domain} {_LAUNCH_AGENTS}/{file}",
        f"{stop} && rm {_LAUNCH_AGENTS}/{file}",
    )


def _saving(job: Job, scheduler: str, folder: str, name: str) -> str:
    """A shell line that leaves the entry before as it is, unless the new one is whole."""
    file = f"{folder}/{name}"
    return (
        f"mkdir -p {folder} && {_setup_line(job, scheduler)} > {file}.new && mv {file}.new {file}"
    )


def _cron_command(job: Job) -> str:
    exports = " ".join(f"{name}={_quoted([value])}" for name, value in _variables(job).items())
    line = f"cd {_quoted([job.directory])} && export {exports} && {_heartbeat(job, '--until-idle')}"
    # Cron ends a command at a bare %. Crons differ on a backslash before another, so the quotes
    # that each one stands in are closed and opened again after it.
    return line.replace("\\", "\\''").replace("%", "\\%") + f" # {job.name}"


def _needed(job: Job) -> list[str]:
    """For a path too long for cron: the folders of the known programs, and the system's."""
    found = (shutil.which(name, path=os.pathsep.join(job.path)) for name in job.programs)
    folders = {*(Path(file).parent for file in found if file), *map(Path, os.defpath.split(":"))}
    return [folder for folder in job.path if Path(folder) in folders]


def _variables(job: Job) -> dict[str, str]:
    return job.variables | {"PATH": os.pathsep.join(job.path) or os.defpath}


def _heartbeat(job: Job, flag: str) -> str:
    """With -P, no file of the project is mistaken for a module."""
    secrets = f"set -a && . {_quoted([job.env_file])} && " if job.env_file else ""
    only = ["--agent", job.agent] if job.agent else []
    return (
        f"{secrets}exec {_quoted([sys.executable, '-P', '-m', 'loopx', 'heartbeat', flag, *only])}"
    )


def _setup_line(job: Job, scheduler: str) -> str:
    options = {"--agent": job.agent, "--env-file": job.env_file}
    given = (word for name, value in options.items() if value for word in (name, value))
    return _quoted(["loopx", "setup", scheduler, *given])


def _quoted(words: Iterable[str | Path]) -> str:
    return shlex.join(_plain(str(word)) for word in words)


def _unit_quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", _plain(text)).replace("%", "%%") + '"'


def _plain(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", text):
        raise BadInput(f"{text!a} has a control character or isn't UTF-8, so no entry can hold it")
    return text
