"""What a todo has on a forge: its pull request, and the issue that it comes from."""

from datetime import datetime
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Value, record


class PullState(StrEnum):
    OPEN = auto()
    MERGED = auto()
    CLOSED = auto()


@record
class PullRequest(Value):
    number: int | None = None
    """None until it is known to be open."""
    url: str = ""
    state: PullState = PullState.OPEN
    opened_at: datetime | None = None
    is_adopted: bool = False
    """Someone else opened it."""
    key: str = ""
    """Marks its body, so that it is found after a crash."""
    branch: str | None = None
    """On the remote. It is stored before anything is pushed there."""
    pushed: str | None = None
    """The last commit that loopx set out to push."""
    reported_in: int | None = None
    """The submission whose summary was last posted."""
    head: str | None = None
    head_since: datetime | None = None
    has_ci: bool = False
    waits: str = ""
    """What it was last seen to wait for."""
    waits_since: datetime | None = None
    told: str = ""
    """What a person has been told of this head."""
    answered: tuple[str, ...] = ()
    """The keys of the reviews that its todo has been sent back for."""
    cause: str = ""
    tries: int = 0
    """How often in a row it was sent back for that cause."""
    is_tidied: bool = False
    """Its todo is finished, and nothing is left to do on the forge."""

    @property
    def words(self) -> str:
        return f"in the pull request {self.url}" + (f": {self.waits}" if self.waits else "")


@record
class IssueLink(Value):
    number: int
    url: str
    label: str | None = None
    """The one that made it a todo."""
    question: str = ""
    """What is still to be posted there."""
    asked: str | None = None
    """The key of the last question."""
