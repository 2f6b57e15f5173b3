"""A confined run: its sandbox, and the process that serves its socket."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from loopx.kernel.model import repositories
from loopx.kernel.model.records import Agent, Repository, Run, Sandbox
from loopx.kernel.model.repository_names import plain_name
from loopx.kernel.team import confinement
from loopx.kernel.workspace import Workspace
from loopx.runner import environment, forks
from loopx.runner.adapters.protocol import Login
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.places import Place
from loopx.sandbox import bubblewrap, server, variables
from loopx.sandbox.mounts import Mounts
from loopx.sandbox.requests import Answer
from loopx.system import directories, process_trees

Commands = Callable[[], Answer]
"""Loads all the commands that a run may use, and gives what runs one."""

_TO_FINISH = timedelta(seconds=1)


class Confined(NamedTuple):
    prefix: list[str]
    variables: dict[str, str]
    server_pid: int


@contextmanager
def confined(
    workspace: Workspace,
    run: Run,
    sandbox: Sandbox,
    place: Place,
    command: Sequence[str],
    commands: Commands,
) -> Iterator[Confined]:
    with workspace.read() as state:
        agent, secrets = state.require(Agent, run.agent), confinement.secrets(state)
        barred = confinement.reply_secrets(state)
        tops = [repositories.directory(state, r) for r in state.every(Repository)]
    login = adapter_for(agent).login
    named = [
        *agent.requires_env,
        *sandbox.pass_env,
        *(n for n in login.variables if n not in secrets),
    ]
    given = variables.confined({*named} - barred, secrets) | environment.identity(
        workspace.home, run, place.directory
    )
    given["PATH"] = f"{server.INSIDE / 'bin'}{os.pathsep}{given['PATH']}"
    scripts = [Path(word) for word in command if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113 (Path's would raise)
    layout = bubblewrap.Layout(
        workspace.home, workspace.project, place.directory, place.git_directories, scripts, tops
    )
    with TemporaryDirectory(prefix="loopx-run-") as name:
        folder, mounts = Path(name), bubblewrap.mounts_for(sandbox, layout)
        mounts.forbid(folder)
        mounts.cover(server.INSIDE, "--ro-bind", str(folder / "loopx"))
        if login.directory:
            _add_login(mounts, login, workspace.home.resolve() / "logins" / plain_name(agent.name))
        prefix = bubblewrap.prefix(sandbox, layout, mounts)
        with server.listen(folder / "loopx") as listener:
            pid = forks.start(
                workspace, lambda _: _serve(workspace, run, place, listener, commands)
            )
        try:
            yield Confined(prefix, given, pid)
        finally:
            process_trees.end(
                lambda: [*process_trees.group(pid), *process_trees.below(pid)], _TO_FINISH
            )


def _serve(
    workspace: Workspace, run: Run, place: Place, listener: socket.socket, commands: Commands
) -> None:
    os.environ.update(workspace.environment() | {"LOOPX_AGENT": run.agent, "LOOPX_RUN": run.run_id})
    os.chdir(workspace.project)
    server.serve(listener, run.run_id, place.directory, commands())


def _add_login(mounts: Mounts, login: Login, own: Path) -> None:
    """The program gets a directory of its own, with the person's login and settings mounted in.

    So it keeps its history, and can leave nothing for the person's own sessions.
    """
    home = Path.home().resolve()
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in login.copied:
        if (home / name).is_file():
            mounts.cover(home / name, "--bind", str(shutil.copy(home / name, own)))
    (kept := own / login.directory).mkdir(exist_ok=True)
    mounts.cover(home / login.directory, "--bind", str(kept))
    for option, names in (("--bind", login.credentials), ("--ro-bind", login.settings)):
        for name in names:
            if (theirs := home / login.directory / name).exists():
                _clear(kept / name, theirs.is_dir())
                mounts.cover(theirs, option, str(theirs.resolve()))


def _clear(place: Path, for_directory: bool) -> None:
    """An earlier run may have left a link, or something of the wrong kind, where a mount goes."""
    if place.is_symlink() or not (place.is_dir() if for_directory else place.is_file()):
        directories.remove(place)
