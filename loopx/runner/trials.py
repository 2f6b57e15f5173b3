"""Whether an agent's program can start, found by starting it as a run would."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopx.kernel.model.records import Agent, Sandbox
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace
from loopx.landing.checks import tail
from loopx.runner import confining, environment
from loopx.runner.adapters.protocol import Invocation
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.places import Place
from loopx.system import commands, locks, programs
from loopx.system.launchers import Launcher
from loopx.system.secrets import Redactor

_SECONDS = 60
_SAID = 300


class Trial(NamedTuple):
    starts: bool
    said: str = ""
    """Its version, or what went wrong."""


def of(workspace: Workspace, agent: Agent, is_confined: bool) -> Trial:
    adapter = adapter_for(agent)
    if invocation := adapter.trial():
        return _start(workspace, agent, invocation, is_confined)
    # A plain command would set to work, so it is only looked at.
    for name in adapter.programs():
        file = environment.executable(workspace.project, agent, name)
        needed = file and _interpreter(file)
        if needed and not shutil.which(needed, path=programs.path()):
            return Trial(False, f"its first line names {needed!r}, which is not there")
    return Trial(True)


def _interpreter(file: str) -> str | None:
    try:
        with Path(file).open("rb") as stream:
            line = stream.readline(256).decode(errors="replace").removesuffix("\n")
    except OSError:
        return None
    words = [word for word in line[2:].replace("\t", " ").split(" ") if word]
    if not (line.startswith("#!") and words):
        return None
    return words[1] if words[0].endswith("/env") and len(words) == 2 else words[0]


def _start(workspace: Workspace, agent: Agent, invocation: Invocation, is_confined: bool) -> Trial:
    command = environment.command(workspace.project, agent, invocation)
    with workspace.read() as state:
        clean = Redactor(environment.secrets(state)).clean
        variables = environment.inherited(confinement.reply_secrets(state))
    prefix: list[str] = []
    with ExitStack() as stack:
        if is_confined:
            place = Place(Path(stack.enter_context(TemporaryDirectory(prefix="loopx-trial-"))))
            sandbox = agent.sandbox or Sandbox()
            prefix, variables, _ = stack.enter_context(
                confining.sandboxed(workspace, agent, sandbox, place, command)
            )
        else:
            place = Place(environment.directory(workspace.project, agent))
        variables |= {**programs.variables(place.directory), **invocation.variables}
        code, printed = commands.run(
            Launcher(variables, prefix), command, place.directory, _SECONDS, locks.never
        )
    lines = tail(clean(printed.decode(errors="replace"))).splitlines()
    if code is None:
        return Trial(False, f"it gave no answer within {_SECONDS} seconds")
    if code:
        return Trial(False, " ".join(" ".join(lines).split())[-_SAID:] or f"exit {code}")
    return Trial(True, lines[-1][:_SAID] if lines else "")
