"""Every write that has to survive a power cut goes through here."""

import errno
import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

_ANYONE = 0o666


def append(file: Path | str, data: bytes) -> None:
    _write(file, os.O_APPEND, [data])


def append_to_new(file: Path, data: bytes, root: Path) -> None:
    """Append to a file whose name, and directories below `root`, may not be durable yet."""
    file.parent.mkdir(parents=True, exist_ok=True)
    append(file, data)
    _sync_names(file, root)


def replace(file: Path, chunks: Iterable[bytes], root: Path) -> None:
    """Write a whole file, which is never seen in part."""
    file.parent.mkdir(exist_ok=True)
    scratch = file.with_name(f".{file.name}.{os.getpid()}.part")
    try:
        _write(scratch, os.O_TRUNC, chunks, file.stat().st_mode if file.exists() else _ANYONE)
        scratch.rename(file)
    finally:
        scratch.unlink(missing_ok=True)
    _sync_names(file, root)


def truncate(file: Path, length: int) -> None:
    os.truncate(file, length)
    sync(file)


def rename(source: Path, target: Path) -> None:
    source.rename(target)
    sync(target.parent)


def sync(path: Path | str) -> None:
    """Flush a file, or the names in a directory."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _write(file: Path | str, flags: int, chunks: Iterable[bytes], mode: int = _ANYONE) -> None:
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | flags, mode)
    try:
        for chunk in chunks:
            while chunk:
                chunk = chunk[os.write(descriptor, chunk) :]
        _flush(descriptor)
    finally:
        os.close(descriptor)


def _flush(descriptor: int) -> None:
    """On macOS, `fsync` leaves the bytes in the drive's cache. Some disks there know no better."""
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def _sync_names(file: Path, root: Path) -> None:
    for directory in file.relative_to(root).parents:
        sync(root / directory)
