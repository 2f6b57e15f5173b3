"""The command line that confines a program."""

import os
import pwd
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.records import Sandbox, Switch
from loopx.sandbox import home, support
from loopx.sandbox.mounts import Mounts
from loopx.system import programs

_SHARED = ("/tmp", "/var/tmp", "/run")
"""They hold sockets, such as those of ssh-agent and Docker, which a read-only mount leaves open."""


class Layout(NamedTuple):
    state: Path
    project: Path
    directory: Path
    """The one place that it works in."""
    git_directories: Sequence[Path] = ()
    """Those of people's repositories."""
    programs: Sequence[Path] = ()
    repositories: Sequence[Path] = ()
    """All that are registered. It doesn't need them, but may be able to read them."""


def applies(sandbox: Sandbox) -> bool:
    """Whether to confine. If a person has insisted on what can't work, nothing is started."""
    if sandbox.switch is Switch.OFF:
        return False
    if (found := support.here()).problem and sandbox.switch is Switch.ON:
        raise OutsideFailure(
            f"it needs the sandbox, but {found.problem}: {found.mend}", "loopx doctor", "no_sandbox"
        )
    return not found.problem


def mounts_for(sandbox: Sandbox, layout: Layout) -> Mounts:
    mounts, state = Mounts(), layout.state.resolve()
    copies = state / "cache" / "sandbox"
    mounts.cover(Path("/dev"), "--dev")
    mounts.cover(Path("/proc"), "--proc")
    for shared in {Path(name).resolve() for name in (*_SHARED, tempfile.gettempdir())}:
        if shared.is_dir():
            mounts.cover(shared)
    mounts.forbid(state)
    for directory in (homes := _homes()):
        home.hide(mounts, directory)
    if homes:
        home.furnish(mounts, homes[0], copies, support.here().has_overlays)
    for path in (layout.project, Path("/etc/resolv.conf"), *_tools(layout.programs)):
        mounts.reveal(path)
    for is_writable, names in ((False, sandbox.readable), (True, sandbox.writable)):
        for path in map(Path, names):
            if path.exists() and not path.is_relative_to(state):
                mounts.bind(path, is_writable)
    if layout.directory.resolve() not in homes:  # or it could write what every shell runs
        mounts.bind(layout.directory, is_writable=True)
    for directory in layout.git_directories:
        mounts.bind(directory)
    _hide_git_secrets(mounts, layout, copies)
    mounts.cover(state)
    return mounts


def _hide_git_secrets(mounts: Mounts, layout: Layout, copies: Path) -> None:
    """A repository's settings may hold a password, as in the URL of a remote."""
    for directory in (*layout.git_directories, *(top / ".git" for top in layout.repositories)):
        settings = directory.resolve() / "config"
        if mounts.shows(settings) and (copy := home.without_secrets(settings, copies)):
            mounts.cover(settings, "--ro-bind", str(copy))


def prefix(sandbox: Sandbox, layout: Layout, mounts: Mounts) -> list[str]:
    mounts.hide_forbidden()
    mounts.pin_covers()
    network = [] if sandbox.no_network else ["--share-net"]
    last = ["--remount-ro", str(layout.state.resolve()), "--chdir", str(layout.directory.resolve())]
    return [support.here().program, *support.ISOLATION, *network, *mounts.arguments(), *last, "--"]


def _homes() -> list[Path]:
    """The one that programs use comes first."""
    names = [os.environ.get("HOME", "")]
    with suppress(KeyError):
        names.append(pwd.getpwuid(os.getuid()).pw_dir)
    found = (Path(name).resolve() for name in names if name.strip("/") and Path(name).is_dir())
    return list(dict.fromkeys(found))


def _tools(named: Sequence[Path]) -> Iterator[Path]:
    """What programs need of the places that are covered: their directories, and their libraries."""
    yield from (Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1])
    folders = [Path(name) for name in programs.path().split(os.pathsep) if name.startswith("/")]
    for file in named:
        yield file
        folders += [file.parent, file.resolve().parent]
    for folder in dict.fromkeys(folders):
        yield from (folder.parent, folder) if folder.name in ("bin", "shims") else (folder,)
