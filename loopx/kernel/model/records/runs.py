"""Runs, and what they hold and earn."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, Value, record


class RunStatus(StrEnum):
    QUEUED = auto()
    RUNNING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()
    TIMED_OUT = auto()


class Refusal(StrEnum):
    """Why a model's provider turned a run down. None of these is the work's fault."""

    RATE_LIMIT = auto()
    """Or a plan that is used up."""
    OUTAGE = auto()
    LOGIN = auto()
    BILLING = auto()


@record
class Process(Value):
    """Enough to tell a process from any other that ever has its pid."""

    host: str
    pid: int
    started: float
    boot: str = ""
    namespace: str = ""


@record
class Run(Record):
    ledger = "runs"

    run_id: str
    agent: str
    status: RunStatus
    started_at: datetime
    expires_at: datetime
    ttl: timedelta
    todo_id: str | None = None
    """The todo that it claimed last."""
    started_in: int = 0
    """The commit in which it started. It can't know of what came later."""
    process: Process | None = None
    ended_at: datetime | None = None
    summary: str = ""
    report: str = ""
    """What its agent said of it, where the summary is loopx's."""
    reported_status: RunStatus | None = None
    standalone: bool = False
    """It lives until it is finished, and not only while it holds a todo."""
    status_only: bool = False
    goal_id: str | None = None
    reason: str = ""
    """Why the heartbeat started it. Empty for every other run."""
    wake_id: str | None = None
    supervisor: Process | None = None
    confined: bool = False
    cancelled_by: str | None = None
    left_unfinished: bool = False
    """It ended while it still held a todo."""
    excused: bool = False
    """It ended through no fault of the work's, so no loss is counted."""
    is_free: bool = False
    """Nothing ran, so no budget counts it."""
    refusal: Refusal | None = None
    retry_after: timedelta | None = None
    """Its agent has said that its provider wants it to wait this long."""
    session: str | None = None
    """What its program calls the conversation, so that a later run can resume it."""
    cap_usd: float | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    output_at: datetime | None = None
    snoozed_until: datetime | None = None
    dismissed: bool = False
    evaluation_id: str | None = None
    """The todo or gate that decides about its silence."""
    last_call: str = ""
    """A digest of the last call that let a todo go. Repeating that call succeeds."""

    @property
    def by_heartbeat(self) -> bool:
        return bool(self.reason)


@record
class Lease(Record):
    """One spell of a run holding a todo. Slots are counted from these."""

    ledger = "leases"

    lease_id: str
    todo_id: str
    run_id: str
    goal_id: str
    taken_at: datetime
    repository: str | None = None
    scopes: tuple[str, ...] = ()
    checkout: str | None = None
    """A digest of the directory that its run works in."""
    base: str | None = None
    """The git commit at which the work began."""
    head: str | None = None
    """The one at which its directory was last seen."""
    released_at: datetime | None = None


class Verdict(StrEnum):
    POSITIVE = auto()
    NEGATIVE = auto()
    MIXED = auto()
    NEUTRAL = auto()


@record
class Reward(Record):
    ledger = "rewards"

    run_id: str
    verdict: Verdict
    author: str
    created_at: datetime
    commit: int
    lesson: str = ""
    todo_id: str | None = None
    goal_id: str | None = None
