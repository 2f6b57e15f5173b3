"""A program's login inside the sandbox.

The program gets folders of its own, with the person's settings mounted in. So it keeps its
history, and can leave nothing for the person's own sessions. Its credentials are copies, since
programs renew one by renaming a file over it, which can't be done to a mount.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from loopx.kernel.model.repository_names import plain_name
from loopx.runner.adapters.protocol import Login
from loopx.sandbox.mounts import Mounts
from loopx.system import directories, untrusted

_LARGEST = 1 << 20


def home_of(state: Path, agent: str) -> Path:
    return state.resolve() / "logins" / plain_name(agent)


@contextmanager
def lent(login: Login, own: Path, mounts: Mounts) -> Iterator[Callable[[], None]]:
    """Gives what to call now and then: a login that one side renews stops working for the other."""
    if not login.folders:
        yield lambda: None
        return
    home = Path.home().resolve()
    own.mkdir(mode=0o700, parents=True, exist_ok=True)
    _mount(login, home, own, mounts)
    names = [Path(folder.name, name) for folder in login.folders for name in folder.credentials]
    pairs = [((home / name).resolve(), own / name) for name in names if (home / name).is_file()]

    def keep_in_step() -> None:
        for theirs, copy in pairs:
            with suppress(OSError):
                _level(theirs, copy)

    with (own / "in-use").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        for _, copy in pairs:
            if not untrusted.end_of(copy, 1):  # no other run's copy, but something left behind
                directories.remove(copy)
        keep_in_step()
        try:
            yield keep_in_step
        finally:
            keep_in_step()
            with suppress(OSError):  # the agent's last run takes the copies away
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for _, copy in pairs:
                    directories.remove(copy)


def _mount(login: Login, home: Path, own: Path, mounts: Mounts) -> None:
    for folder in login.folders:
        (kept := own / folder.name).mkdir(parents=True, exist_ok=True)
        mounts.cover(home / folder.name, "--bind", str(kept))
        for name in folder.settings:
            if (theirs := home / folder.name / name).exists():
                _clear(kept / name, theirs.is_dir())
                mounts.cover(theirs, "--ro-bind", str(theirs.resolve()))
    for name in login.copied:
        _clear(own / name, for_directory=False)
        if (home / name).is_file():
            _replace(own / name, (home / name).read_bytes(), time.time_ns())
        elif not (own / name).exists():
            _replace(own / name, b"{}", time.time_ns())
        if "/" not in name:  # the others are in one of its folders
            mounts.cover(home / name, "--bind", str(own / name))


def _clear(place: Path, for_directory: bool) -> None:
    """An earlier run may have left a link, or something of the wrong kind, where a mount goes."""
    if place.is_symlink() or not (place.is_dir() if for_directory else place.is_file()):
        directories.remove(place)


def _level(theirs: Path, copy: Path) -> None:
    """The newer replaces the older. An empty file is about to be written."""
    theirs_at, found = theirs.stat().st_mtime_ns, os.path.lexists(copy) and copy.lstat()
    copy_at = found.st_mtime_ns if found else 0
    if copy_at != theirs_at:
        source, target = (copy, theirs) if copy_at > theirs_at else (theirs, copy)
        if content := untrusted.end_of(source, _LARGEST):
            _replace(target, content, max(copy_at, theirs_at))


def _replace(file: Path, content: bytes, modified: int) -> None:
    with NamedTemporaryFile(dir=file.parent, delete=False) as new:
        try:
            new.write(content)
            new.flush()
            os.utime(new.fileno(), ns=(modified, modified))
            Path(new.name).replace(file)
        finally:
            Path(new.name).unlink(missing_ok=True)
