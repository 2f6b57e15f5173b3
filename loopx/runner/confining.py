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

from loopx.kernel.model.records import Agent, Run, Sandbox
from loopx.kernel.workspace import Workspace
from loopx.runner import environment, forks
from loopx.runner.adapters.protocol import Login
from loopx.runner.adapters.registry import adapter_for
from loopx.runner.places import Place
from loopx.sandbox import bubblewrap, server, variables
from loopx.sandbox.mounts import Mounts
from loopx.sandbox.requests import Answer
from loopx.system import process_trees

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
    answer: Answer,
) -> Iterator[Confined]:
    with workspace.read() as state:
        agent, team = state.require(Agent, run.agent), state.find(Agent)
    login, secrets = adapter_for(agent).login, {name for a in team for name in a.requires_env}
    named = [
        *agent.requires_env,
        *sandbox.pass_env,
        *(n for n in login.variables if n not in secrets),
    ]
    given = variables.confined(named, secrets) | environment.identity(
        workspace.home, run, place.directory
    )
    given["PATH"] = f"{server.INSIDE / 'bin'}{os.pathsep}{given['PATH']}"
    scripts = [Path(word) for word in command if word.startswith("/") and os.path.isfile(word)]  # noqa: PTH113 (Path's would raise)
    layout = bubblewrap.Layout(
        workspace.home, workspace.project, place.directory, place.git_directories, scripts
    )
    with TemporaryDirectory(prefix="loopx-run-") as name:
        folder, mounts = Path(name), bubblewrap.mounts_for(sandbox, layout)
        mounts.forbid(folder)
        mounts.cover(server.INSIDE, "--ro-bind", str(folder / "loopx"))
        for top in place.not_its_own:
            mounts.bind(top)
        _add_login(mounts, login, folder)
        prefix = bubblewrap.prefix(sandbox, layout, mounts)
        with server.listen(folder / "loopx") as listener:
            pid = forks.start(workspace, lambda _: _serve(workspace, run, place, listener, answer))
        try:
            yield Confined(prefix, given, pid)
        finally:
            process_trees.end(
                lambda: [*process_trees.group(pid), *process_trees.below(pid)], _TO_FINISH
            )


def _serve(
    workspace: Workspace, run: Run, place: Place, listener: socket.socket, answer: Answer
) -> None:
    os.environ.update(workspace.environment() | {"LOOPX_AGENT": run.agent, "LOOPX_RUN": run.run_id})
    os.chdir(workspace.project)
    server.serve(listener, run.run_id, place.directory, answer)


def _add_login(mounts: Mounts, login: Login, folder: Path) -> None:
    """The program keeps its login and its history. It can't leave a hook for its person's runs."""
    home = Path.home().resolve()
    if login.directory and home.is_dir():
        (own := home / login.directory).mkdir(mode=0o700, exist_ok=True)
        mounts.bind(own, is_writable=True)
        for name, blank in login.settings.items():
            if not os.path.lexists(path := own / name) and blank is None:
                path.mkdir()
            elif not os.path.lexists(path) and blank is not None:
                path.write_text(blank)
            if path.exists():
                mounts.bind(path)
    for name in login.copied:
        if (home / name).is_file():
            mounts.cover(home / name, "--bind", str(shutil.copy(home / name, folder)))
