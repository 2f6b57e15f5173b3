"""Editing files that are the user's: whole or not at all, and through any link."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.system import inputs


class Edit(NamedTuple):
    """An empty text stands for no file."""

    file: Path
    before: str
    after: str

    @property
    def outcome(self) -> str:
        if self.after == self.before:
            return "unchanged"
        return "created" if not self.before else "updated" if self.after else "removed"


def read(file: Path) -> str:
    """With its byte-order mark and line ends, since they are written back."""
    try:
        data = inputs.read_bytes(str(file), limits.TEXT_BYTES) if os.path.exists(file) else b""  # noqa: PTH110 (Path's would raise)
        return data.decode()
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text", "save it as UTF-8") from None


def apply(edits: list[Edit]) -> None:
    """Every new text is written beside its file before any takes a file's place."""
    changed = [edit for edit in edits if edit.after != edit.before]
    # A link that the user made stays, so what it leads to is emptied and not deleted.
    written = [edit for edit in changed if edit.after or edit.file.is_symlink()]
    try:
        for edit in written:
            with _write_errors_as_bad_input(edit.file):
                _stage(edit)
        for edit in changed:
            with _write_errors_as_bad_input(edit.file):
                if edit in written:
                    _scratch(edit).replace(_real(edit))
                else:
                    edit.file.unlink()
    finally:
        for edit in written:
            with suppress(OSError):
                _scratch(edit).unlink()


def _stage(edit: Edit) -> None:
    real, scratch = _real(edit), _scratch(edit)
    real.parent.mkdir(exist_ok=True)
    scratch.touch()
    if real.exists():  # first, since settings may hold secrets, and read-only means hands off
        shutil.copymode(real, scratch)
    scratch.write_bytes(edit.after.encode())


def _real(edit: Edit) -> Path:
    return Path(os.path.realpath(edit.file))


def _scratch(edit: Edit) -> Path:
    return _real(edit).with_name(f".{edit.file.name}.{os.getpid()}.new")


@contextmanager
def _write_errors_as_bad_input(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{file} can't be written: {error.strerror}") from None
