"""Files for people: each is whole or absent, and none lands among loopx's own."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from loopx.kernel.model.errors import BadInput
from loopx.system import requester, state_directory
from loopx_state import disk

_DESCRIPTORS = ("/dev/fd/", "/dev/stderr", "/proc/self/fd/")


def save(name: str, content: bytes, home: Path, *, replace: bool) -> None:
    """To a file that the caller has named. It may be a pipe or a device."""
    if requester.current:  # the run makes it, inside its sandbox
        with explaining(name), requester.current.open(name, "xb") as stream:
            stream.write(content)
        return
    file = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's would raise)
    require_outside(file, home)
    with explaining(name):
        if name.endswith("/") or file.is_dir():
            raise _error(errno.EISDIR)
        if name.startswith(_DESCRIPTORS) or (file.exists() and not file.is_file()):
            with file.open("ab") as stream:
                stream.write(content)
        elif os.path.lexists(file) and not replace:
            raise _error(errno.EEXIST)
        else:
            write({file: content})


def require_outside(file: Path, home: Path | None) -> None:
    with explaining(file):
        if state_directory.holds(file, home):
            message = f"{file} is in a state directory, which is for loopx's own files"
            raise BadInput(message, "name a file outside it")


def write(contents: Mapping[Path, bytes]) -> None:
    """Each is written beside its file before any takes a file's place. Symbolic links stay."""
    real = {file: Path(os.path.realpath(file)) for file in contents}
    scratch = {file: real[file].parent / f".loopx-{os.urandom(6).hex()}.part" for file in contents}
    try:
        for file, content in contents.items():
            with explaining(file):
                _stage(content, scratch[file], real[file])
        for file in contents:
            with explaining(file):
                scratch[file].replace(real[file])
    finally:
        for left in scratch.values():
            with suppress(OSError):
                left.unlink()


def _stage(content: bytes, scratch: Path, file: Path) -> None:
    with scratch.open("xb") as stream:
        with suppress(FileNotFoundError):  # first, since settings may hold secrets
            old = file.stat()
            if not os.access(file, os.W_OK):
                raise _error(errno.EACCES)
            with suppress(OSError):  # only root may give a file away
                os.fchown(stream.fileno(), old.st_uid, old.st_gid)
            os.fchmod(stream.fileno(), stat.S_IMODE(old.st_mode))
        stream.write(content)
    disk.sync(scratch)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


@contextmanager
def explaining(file: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{file} can't be written: {error.strerror}") from None
