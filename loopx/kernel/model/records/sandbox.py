"""What a person has said about the sandbox, for an agent or for a repository's checks."""

from enum import StrEnum, auto

from loopx.kernel.model.records.base import Value, record


class Switch(StrEnum):
    ON = auto()
    OFF = auto()


@record
class Sandbox(Value):
    switch: Switch | None = None
    """With none, it is on in a workspace with a registered repository, where it works."""
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    no_network: bool = False
