"""Registered repositories, and how far a todo's work has come on its way into one."""

from datetime import datetime, timedelta
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, Value, record
from loopx.kernel.model.records.sandbox import Sandbox


class Land(StrEnum):
    """What becomes of work that has passed."""

    MERGE = auto()
    PR = auto()
    NONE = auto()


@record
class Repository(Record):
    ledger = "repositories"

    name: str
    path: str
    """From the project's directory if one holds the other, so that both can move together."""
    target: str
    check_timeout: timedelta
    land: Land = Land.MERGE
    remote: str | None = None
    url: str | None = None
    """The remote's, from which another host clones it."""
    names: tuple[str, ...] = ()
    """The identities of all its remotes."""
    host: str | None = None
    """Where it was registered, in a workspace that hosts share."""
    setup: str | None = None
    copy: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    sandbox: Sandbox | None = None
    forge: str | None = None
    forge_secrets: tuple[str, ...] = ()
    """The variables that may hold the forge's token."""
    push_remote: str | None = None
    """The fork that branches go to, and its address."""
    push_url: str | None = None
    auto_merge: bool = False
    issue_label: str | None = None


@record
class CheckResult(Value):
    command: str
    exit_code: int | None = None
    """None if it ran out of time."""
    seconds: float = 0
    tail: str = ""
    flaky: bool = False
    """It failed, and then passed on the same files."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    @property
    def verdict(self) -> str:
        if self.passed:
            return "passed on its second try" if self.flaky else "passed"
        return "timed out" if self.exit_code is None else f"failed with exit {self.exit_code}"


@record
class CheckRun(Record):
    """What some checks gave on one set of files."""

    ledger = "check_runs"

    check_run_id: str
    repository: str = ""
    results: tuple[CheckResult, ...] = ()


class Stage(StrEnum):
    CHECKING = auto()
    REVIEW = auto()
    QUEUED = auto()
    PR_OPEN = auto()
    LANDED = auto()
    UNCHANGED = auto()
    UNDONE = auto()
    ON_BRANCH = auto()
    """Finished, in a repository that lands nothing."""
    RETURNED = auto()


IN_FLIGHT = (Stage.CHECKING, Stage.REVIEW, Stage.QUEUED, Stage.PR_OPEN)
"""The stages of a todo that is `in_review`."""

_WORDS = {
    Stage.CHECKING: "waiting for its checks",
    Stage.REVIEW: "in review",
    Stage.QUEUED: "queued to land on {target}",
    Stage.PR_OPEN: "in a pull request to {target}",
    Stage.LANDED: "{checked} and landed on {target} as {landed}",
    Stage.UNCHANGED: "finished with no change",
    Stage.UNDONE: "landed on {target}, and then undone",
    Stage.ON_BRANCH: "{checked} and left on its branch",
    Stage.RETURNED: "sent back for more work",
}


@record
class Move(Value):
    host: str
    began_at: datetime


@record
class Size(Value):
    files: int = 0
    insertions: int = 0
    deletions: int = 0


@record
class Delivery(Value):
    """A todo's last submission. To the kernel, a commit is only a token."""

    stage: Stage
    target: str
    commit: str | None = None
    """None if there is no change."""
    base: str | None = None
    """The commit that its changes are counted from."""
    submitted_in: int = 0
    """Its place in the queue."""
    no_change: str = ""
    branch: str | None = None
    is_checked: bool = False
    checks: tuple[CheckResult, ...] = ()
    failures: int = 0
    """How often it was returned."""
    strikes: int = 0
    """The same, since a person was last asked."""
    is_repeat: bool = False
    """It is the work that was last returned, with nothing new."""
    failed: bool = False
    gate_id: str | None = None
    protected: tuple[str, ...] = ()
    """The paths that the gate asks about."""
    landing: tuple[Move, ...] = ()
    """The hosts that are moving the target to it. It is too late to stop them."""
    landed_commit: str | None = None
    size: Size | None = None
    """Of its change, as it was handed in."""

    @property
    def is_in_flight(self) -> bool:
        return self.stage in IN_FLIGHT

    @property
    def words(self) -> str:
        return _WORDS[self.stage].format(
            target=self.target,
            checked="checked" if self.checks else "not checked,",
            landed=short(self.landed_commit or ""),
        )


def short(commit: str) -> str:
    return commit[:10]
