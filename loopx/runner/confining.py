"""A confined run: its sandbox, and the process that serves its socket."""

import os
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopx.kernel.model import repositories
from loopx.kernel.model.records import Agent, Repository, Run, Sandbox
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace
from loopx.runner import environment, logins, workers
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.places import Place
from loopx.sandbox import bubblewrap, server, variables
from loopx.sandbox.requests import Answer
from loopx.system import process_trees
from loopx.system.signals import Signals

Commands = Callable[[], Answer]
"""Loads all the commands that a run may use, and gives what runs one."""

_TO_FINISH = timedelta(seconds=1)


class Confined(NamedTuple):
    prefix: list[str]
    variables: dict[str, str]
    share_login: Callable[[], None]
    """To be called now and then, while it runs."""


@contextmanager
def confined(
    workspace: Workspace,
    run: Run,
    sandbox: Sandbox,
    place: Place,
    command: Sequence[str],
    commands: Commands,
) -> Iterator[tuple[Confined, int]]:
    """Gives the pid of the socket's server too."""
    with workspace.read() as state:
        agent = state.require(Agent, run.agent)
    identity = environment.identity(workspace.home, run, place.directory)
    with TemporaryDirectory(prefix="loopx-run-") as name:
        served = Path(name) / "loopx"
        with server.listen(served) as listener:
            serve = partial(_serve, workspace, run, place, listener, commands)
            pid = workers.start(workspace, serve)
        try:
            with sandboxed(workspace, agent, sandbox, place, command, served) as inside:
                given = inside.variables | identity
                given["PATH"] = f"{server.INSIDE / 'bin'}{os.pathsep}{given['PATH']}"
                yield inside._replace(variables=given), pid
        finally:
            process_trees.end_with_its_own(pid, _TO_FINISH)


@contextmanager
def sandboxed(
    workspace: Workspace,
    agent: Agent,
    sandbox: Sandbox,
    place: Place,
    command: Sequence[str],
    served: Path | None = None,
) -> Iterator[Confined]:
    """`served` is the directory of the run's socket."""
    with workspace.read() as state:
        secrets, barred = confinement.secrets(state), confinement.reply_secrets(state)
        tops = [repositories.directory(state, r) for r in state.every(Repository)]
    login = adapter_for(agent).login
    named = {*agent.requires_env, *sandbox.pass_env, *({*login.variables} - secrets)}
    scripts = [Path(word) for word in command if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113 (Path's would raise)
    layout = bubblewrap.Layout(
        workspace.home, workspace.project, place.directory, place.git_directories, scripts, tops
    )
    mounts = bubblewrap.mounts_for(sandbox, layout)
    if served:
        mounts.forbid(served.parent)
        mounts.cover(server.INSIDE, "--ro-bind", str(served))
    with logins.lent(login, logins.home_of(workspace.home, agent.name), mounts) as share_login:
        prefix = bubblewrap.prefix(sandbox, layout, mounts)
        yield Confined(prefix, variables.confined(named - barred, secrets), share_login)


def _serve(
    workspace: Workspace,
    run: Run,
    place: Place,
    listener: socket.socket,
    commands: Commands,
    signals: Signals,
) -> None:
    signals.let_through()  # a short run may be over before the commands are loaded
    os.environ.update(workspace.environment() | {"LOOPX_AGENT": run.agent, "LOOPX_RUN": run.run_id})
    os.chdir(workspace.project)
    server.serve(listener, run.run_id, place.directory, commands())
