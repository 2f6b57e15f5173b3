"""What calls an agent or a person back to a todo."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, record, replace


class Policy(StrEnum):
    WAKE_OWNER = auto()
    CREATE_RECOVERY_ISSUE = auto()
    ESCALATE_TO_BOARD = auto()


@record
class Monitor(Record):
    ledger = "monitors"

    todo_id: str
    cadence: timedelta
    due_at: datetime | None = None
    polled_at: datetime | None = None
    unchanged_polls: int = 0
    attempts: int = 0
    max_attempts: int | None = None
    timeout: timedelta | None = None
    timeout_at: datetime | None = None
    policy: Policy = Policy.ESCALATE_TO_BOARD
    exhausted: bool = False
    exhaustions: int | None = None
    unreported: int | None = None
    """The runs started for it since its last poll."""

    def renewed(self, now: datetime) -> "Monitor":
        """With the same bounds, counted from now."""
        return replace(
            self,
            attempts=0,
            exhausted=False,
            timeout_at=now + self.timeout if self.timeout else None,
        )


class ActionKind(StrEnum):
    RETRY = auto()
    RELEASE_LOCK = auto()
    ESCALATE = auto()


class Severity(StrEnum):
    MEDIUM = auto()
    HIGH = auto()


@record
class Action(Record):
    """What recovery asks of a person."""

    ledger = "actions"

    action_id: str
    subject: str
    """What it is about, such as `todo:T`, `run:R` or `watch:T`."""
    kind: ActionKind
    severity: Severity
    reason: str
    created_at: datetime
    todo_id: str | None = None
    resolved_at: datetime | None = None
    resolved_by: str = ""
    resolution: str = ""
    note: str = ""
    """The same, where it is a person's own words."""
    owner: str | None = None
    """The person whom it is for, as `user:U`. With none, whoever looks first."""


@record
class Watch(Record):
    ledger = "watches"

    todo_id: str
    created_at: datetime
    created_by: str = ""
    agent: str | None = None
    fingerprint: str = ""
    attempts: tuple[datetime, ...] = ()
    """When its owner was woken about the standstill with that fingerprint."""
    escalated: bool = False
    went_to_manager: bool = False


class WakeReason(StrEnum):
    ASSIGNED = auto()
    BLOCKERS_RESOLVED = auto()
    CHILDREN_COMPLETED = auto()
    RESUMED = auto()
    GATE_APPROVED = auto()
    GATE_REJECTED = auto()
    UNBLOCK_REQUESTED = auto()
    UNBLOCKED = auto()
    MENTIONED = auto()
    COMMENTED = auto()
    REVIEW_REQUESTED = auto()
    CHANGES_REQUESTED = auto()
    RETURNED = auto()
    PLAN_ACCEPTED = auto()
    PLAN_REJECTED = auto()
    HANDED_OFF = auto()
    CONTINUATION = auto()
    MONITOR_EXHAUSTED = auto()
    SUBTREE_STOPPED = auto()


@record
class Wake(Record):
    ledger = "wakes"

    wake_id: str
    agent: str
    """Or `user:U`, for a person who was mentioned."""
    todo_id: str
    reasons: tuple[WakeReason, ...]
    created_at: datetime
    note: str = ""
    """What a call is about, in the words of its `sender`."""
    sender: str = ""
    called_in: int | None = None
    """The commit that made it a call. Other wakes are about work, which `advance` finds."""
    delivered_at: datetime | None = None
    redelivered: bool = False


@record
class Doubt(Record):
    """An event that may never come, and what to ask a person when a todo starts to wait for it."""

    ledger = "doubts"

    event: str
    question: str


@record
class Event(Record):
    ledger = "events"

    event: str
    at: datetime
