"""The confined run, if this process answers a request of one.

Whatever such a request names is opened, and whatever it sets off is run, by the run itself.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, Protocol

if TYPE_CHECKING:
    from loopx.system.launchers import Launcher

Mode = Literal["rb", "xb"]


class Requester(Protocol):
    run_id: str
    directory: Path
    """Where the run works."""

    def open(self, file: str, mode: Mode) -> BinaryIO: ...

    def launcher(self, environment: Mapping[str, str]) -> "Launcher": ...

    def pace(self) -> None:
        """Wait, if it has asked for too much of late."""


current: Requester | None = None


def open_file(file: str, mode: Mode) -> BinaryIO:
    """A file that the caller has named."""
    return current.open(file, mode) if current else Path(file).open(mode)
