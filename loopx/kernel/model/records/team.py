"""Goals and agents, and what a person allows them."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, record
from loopx.kernel.model.records.sandbox import Sandbox
from loopx.kernel.model.records.todos import Todo


class Mode(StrEnum):
    """From the least restrictive to the most."""

    ACTIVE = auto()
    MONITOR_ONLY = auto()
    PAUSED = auto()


@record
class Goal(Record):
    ledger = "goals"

    goal_id: str
    title: str
    created_at: datetime
    description: str = ""
    parent_id: str | None = None
    created_by: str = ""
    mode: Mode = Mode.ACTIVE
    mode_since: datetime | None = None
    slots: int | None = None
    window: timedelta | None = None
    closed_at: datetime | None = None
    outcome: str = ""


class Adapter(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


@record
class Agent(Record):
    ledger = "agents"

    name: str
    created_at: datetime
    capabilities: tuple[str, ...] = ()
    mode: Mode = Mode.ACTIVE
    mode_since: datetime | None = None
    retired: bool = False

    # How the heartbeat starts it
    command: tuple[str, ...] = ()
    adapter: Adapter | None = None
    url: str | None = None
    directory: str | None = None
    requires_env: tuple[str, ...] = ()
    timeout: timedelta | None = None
    max_runs: int | None = None
    run_cap_usd: float | None = None
    cheap_command: tuple[str, ...] = ()
    cheap_model: str | None = None

    sandbox: Sandbox | None = None
    max_memory: int | None = None
    """In bytes."""
    max_processes: int | None = None
    limited_until: datetime | None = None
    failed_on: tuple[str, ...] = ()
    """The todos of its failed runs since the last that succeeded."""

    @property
    def is_startable(self) -> bool:
        return bool(self.command or self.adapter or self.url) and not self.retired


@record
class Grant(Record):
    ledger = "grants"

    grant_id: str
    goal_id: str
    scope: str
    granted_by: str
    expires_at: datetime | None = None


class Period(StrEnum):
    DAY = auto()
    MONTH = auto()


@record
class Budget(Record):
    ledger = "budgets"

    budget_id: str
    per: Period
    set_at: datetime
    agent: str | None = None
    goal_id: str | None = None
    usd: float | None = None
    tokens: int | None = None
    runs: int | None = None
    warned_for: datetime | None = None
    """The start of the last period in which a person was told."""


@record
class Routine(Record):
    ledger = "routines"

    routine_id: str
    template: Todo
    cron: str
    zone: str
    after: datetime
    """Due times up to this one have been dealt with."""
    last_todo_id: str | None = None
    catch_up: bool = False


@record
class Setting(Record):
    ledger = "settings"

    name: str
    value: str


@record
class Clone(Record):
    """A repository that todos name by its path, and the other names that it goes by."""

    ledger = "clones"
    path: str
    names: tuple[str, ...] = ()
    """The identities of its remotes."""
