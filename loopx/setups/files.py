"""Editing files that are the user's: whole or not at all, and through any link."""

import os
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.system import inputs, outputs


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


def apply(edits: list[Edit], home: Path | None) -> None:
    """`home` is the workspace's state directory, into which no link may lead."""
    changed = [edit for edit in edits if edit.after != edit.before]
    # A link that the user made stays, so what it leads to is emptied and not deleted.
    written = {e.file: e.after.encode() for e in changed if e.after or e.file.is_symlink()}
    for edit in changed:
        outputs.require_outside(edit.file, home)
    for file in written:
        with outputs.explaining(file):
            Path(os.path.realpath(file)).parent.mkdir(exist_ok=True)
    outputs.write(written)
    for edit in changed:
        if edit.file not in written:
            with outputs.explaining(edit.file):
                edit.file.unlink()
