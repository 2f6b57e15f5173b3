"""Goals and agents, and what a person allows them."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, record
from loopx.kernel.model.records.runs import Refusal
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
    GEMINI = "gemini"
    OPENCODE = "opencode"
    GOOSE = "goose"
    COPILOT = "copilot"
    QWEN = "qwen"
    ACP = "acp"
    """Any other program that speaks the Agent Client Protocol. The agent's command starts it."""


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
    model: str | None = None
    fallback: str | None = None
    """The agent that takes its todos while its provider refuses it."""
    fell_back_to: str | None = None
    fell_back_at: datetime | None = None
    reports_to: str | None = None
    """Its manager, as `agent:A` or `user:U`."""
    limited_until: datetime | None = None
    refusal: Refusal | None = None
    """The last one, which it waits out or was paused for."""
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
    sends_digest: bool = False
    """It adds no todo, and sends the digest instead."""


@record
class Allowance(Record):
    """The runs that the heartbeat has started in a goal, and that no progress has paid for."""

    ledger = "allowances"
    goal_id: str
    without_progress: int = 0
    self_directed: int = 0
    counted_in: int = 0
    """The commit of the last self-directed run. A person's later commit voids that count."""
    renewed_at: datetime | None = None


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
