"""Taking the objects of Git LFS out of a checkout that can't be trusted."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import BinaryIO

from loopx.git.git import GitError
from loopx.kernel.model import limits

_OBJECTS = "lfs/objects/??/??/" + "[0-9a-f]" * 64


def copy_new(own: Path, theirs: Path) -> None:
    """From one git directory to another."""
    room = limits.PACK_BYTES
    for name in (file.relative_to(own) for file in own.glob(_OBJECTS)):
        if (theirs / name).exists() or not (original := _open(own.parent, Path(own.name, name))):
            continue
        with original:
            size = os.fstat(original.fileno()).st_size
            if (room := room - size) < 0:
                most = limits.size_name(limits.PACK_BYTES)
                raise GitError(f"its new files in Git LFS are larger than the limit of {most}")
            _copy_if_whole(original, size, theirs / name)


def _open(top: Path, name: Path) -> BinaryIO | None:
    """A regular file that no link leads to."""
    descriptor = os.open(top, os.O_RDONLY)
    for part in name.parts:
        above = descriptor
        try:
            descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=above)
        except OSError:
            return None
        finally:
            os.close(above)
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    return None


def _copy_if_whole(original: BinaryIO, size: int, to: Path) -> None:
    """An object is named by its hash. The copy is what is hashed, since the original may change."""
    from hashlib import file_digest  # slow to load, and most work has no large file

    to.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=to.parent) as copy:
        while size > 0 and (chunk := original.read(limits.MB)):
            size -= copy.write(chunk)
        copy.seek(0)
        if file_digest(copy, "sha256").hexdigest() == to.name:
            os.fchmod(copy.fileno(), 0o644)
            with suppress(FileExistsError):
                os.link(copy.name, to)
