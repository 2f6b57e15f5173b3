"""A todo, and what is kept beside it."""

from dataclasses import field
from datetime import datetime
from enum import StrEnum, auto

from loopx.kernel.model.actors import agent_in, agent_label, user_label
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records.base import Record, Value, record, replace
from loopx.kernel.model.records.delivery import Delivery
from loopx.kernel.model.records.forges import IssueLink, PullRequest


class Status(StrEnum):
    BACKLOG = auto()
    TODO = auto()
    IN_PROGRESS = auto()
    IN_REVIEW = auto()
    BLOCKED = auto()
    DONE = auto()
    CANCELLED = auto()


FINISHED = (Status.DONE, Status.CANCELLED)


class TaskClass(StrEnum):
    ADVANCEMENT_TASK = auto()
    CONTINUOUS_MONITOR = auto()
    USER_GATE = auto()


class Decision(StrEnum):
    APPROVED = auto()
    REJECTED = auto()


@record
class Route(Value):
    """Who has to do what before a blocked todo can move: `agent:A`, `user:U` or `board`."""

    owner: str
    action: str
    set_by: str = ""
    gate_id: str | None = None
    """The gate whose rejection made it."""
    for_plan: bool = False
    action_id: str | None = None
    """The recovery action that made it."""
    for_manager: bool = False
    """The todo is stuck, and its agent's manager may change it."""


@record
class Todo(Record):
    """Work, a monitor or a gate."""

    ledger = "todos"

    todo_id: str
    title: str
    goal_id: str
    created_at: datetime
    status: Status = Status.TODO
    task_class: TaskClass = TaskClass.ADVANCEMENT_TASK
    priority: int = 2
    action_kind: str | None = None
    description: str = ""
    labels: tuple[str, ...] = ()
    created_by: str = ""
    edited_by: str | None = None
    """Who last changed its title or description."""
    moved_at: datetime | None = None
    request: str = ""
    """A digest of what was asked for, to tell a repeated add from a clash of ids."""

    # Structure and dependency
    parent_id: str | None = None
    blocked_by: tuple[str, ...] = ()
    blockers_set_by: dict[str, str] = field(default_factory=dict)
    """Who set each blocker, and the condition, where it wasn't the todo's creator."""
    gates: tuple[str, ...] = ()
    route: Route | None = None
    blocker_keys: tuple[str, ...] = ()
    """The keys of the blocker proposals that it has taken."""
    resume_when: str | None = None

    # Ownership and execution
    claimed_by: str | None = None
    assignee_user: str | None = None
    checkout_run_id: str | None = None
    execution_run_id: str | None = None

    # Recovery
    lost_run: str | None = None
    """The run that ended while holding it, until the retry rule has dealt with that."""
    was_lost: bool = False
    """It has had its one continuation."""
    idle_releases: int | None = None
    """How often in a row it was let go without new evidence."""
    dispatches: int | None = None
    """The runs that the heartbeat has started to advance it."""
    leaving_run: str | None = None
    """A supervised run that has let it go, and whose process may still be at work."""
    went_to_manager: bool = False
    has_news: bool = False
    """There is new evidence since it was last claimed."""

    # Boundary
    task_repository: str | None = None
    no_repository: bool = False
    """It belongs to no registered repository, not even the only one."""
    required_write_scopes: tuple[str, ...] = ()
    required_capabilities: tuple[str, ...] = ()
    authority: tuple[str, ...] = ()
    """The decision scopes that work needs, or the one that a gate decides."""
    approved: tuple[str, ...] = ()
    """The decision scopes that a person granted for this todo alone."""

    # Review
    reviewers: tuple[str, ...] = ()
    """One `agent:A` or `user:U` for each stage."""
    approvals: tuple[str, ...] = ()
    """Who passed each stage so far."""
    reviewer: str | None = None
    """While in review: whose turn it is."""
    review_rounds: int | None = None
    executors: tuple[str, ...] = ()
    """Everyone who has worked on it, and so can't review it."""

    # Delivery
    checks: tuple[str, ...] = ()
    """Its own, which run after its repository's."""
    prove: bool = False
    """Its tests have to fail without the rest of its change."""
    delivery: Delivery | None = None
    undoes: str | None = None
    """The todo whose landed work it reverts."""
    started_from: str | None = None
    """The target's commit that its checkout builds on, to tell if the target drops that."""
    checkout_hosts: tuple[str, ...] = ()
    """Where it has a checkout of its registered repository."""
    pull: PullRequest | None = None
    issue: IssueLink | None = None
    needs_product: str = ""
    """What an agent has to name with `--product`."""

    # Origin
    from_outside: bool = False
    """Its description was written by someone outside the team, as an issue's body is."""
    source_id: str | None = None
    proposal_key: str | None = None
    subjects: tuple[str, ...] = ()
    """The outside objects that it is about or, for a monitor, that it watches."""
    waives: str | None = None
    """For a gate: the event that approval stops its todos from waiting for."""

    is_question: bool = False
    """For a gate: it grants nothing, so any words can answer it."""
    options: tuple[str, ...] = ()

    # Result
    evidence: str = ""
    products: tuple[str, ...] = ()
    no_followup: str = ""
    finalize_pending: bool = False
    finalize_by_hand: bool = False
    """Its agent asked for the wait, so removing its worktree doesn't end that."""
    has_worktree: bool = False
    branch: str | None = None
    """The one that loopx made for it."""
    branch_host: str | None = None
    """Where it was last worked on, and so where its branch is."""
    branch_commit: str | None = None
    """What its last run there left, which another host must have to go on."""
    decision: Decision | None = None
    decided_by: str | None = None
    is_answered: bool = False
    """Its `reason` is the answer to a question, and no yes or no."""
    reason: str = ""
    overstepped: str = ""
    """Why the guard last refused it, if it may have published its changes all the same."""
    unwanted: bool = False
    """Its proposer took it back while a run held it."""
    withdrawn: bool = False
    """Cancelled because the need for it passed, so it may be proposed again."""

    @property
    def is_open(self) -> bool:
        return self.status not in FINISHED

    @property
    def unblocks_dependants(self) -> bool:
        """Whether what waits for it may go on."""
        return self.status is Status.DONE and not self.finalize_pending

    @property
    def awaits_a_person(self) -> bool:
        """What a person has refused, or has yet to see, isn't for its proposer to take back."""
        route = self.route
        is_asked = route and not route.action_id and not agent_in(route.owner)
        return bool(self.overstepped or is_asked or (route and route.gate_id))

    def with_retries_reset(self) -> "Todo":
        """With its losses forgotten, so that it gets its one retry again."""
        return replace(self, was_lost=False, idle_releases=None)

    def with_dispatch_returned(self) -> "Todo":
        """Its last run was no attempt at it."""
        return replace(self, dispatches=max((self.dispatches or 0) - 1, 0) or None)

    def executed_by(self, label: str) -> "Todo":
        return replace(self, executors=distinct(*self.executors, label))

    @property
    def is_in_flight(self) -> bool:
        """Whether it has been submitted to a registered repository, and has no verdict yet."""
        return self.delivery is not None and self.delivery.is_in_flight

    @property
    def is_public(self) -> bool:
        """Whether its work is meant for a forge, where others see it."""
        return bool(self.pull or self.issue)

    @property
    def is_work(self) -> bool:
        return self.task_class is TaskClass.ADVANCEMENT_TASK

    @property
    def is_gate(self) -> bool:
        return self.task_class is TaskClass.USER_GATE

    @property
    def is_monitor(self) -> bool:
        return self.task_class is TaskClass.CONTINUOUS_MONITOR

    @property
    def verdict(self) -> str | None:
        """What became of a gate, in a word."""
        return "answered" if self.is_answered else self.decision

    @property
    def owner(self) -> str | None:
        if self.claimed_by:
            return agent_label(self.claimed_by)
        return user_label(self.assignee_user) if self.assignee_user else None


@record
class Hold(Record):
    ledger = "holds"

    todo_id: str
    reason: str
    placed_by: str
    lifted_at: datetime | None = None


@record
class Plan(Record):
    ledger = "plans"

    todo_id: str
    revision: int
    accepted: int | None = None
    pending: bool = False
    """Its newest revision waits for a person."""


@record
class Decomposition(Record):
    ledger = "decompositions"

    decomposition_id: str
    todo_id: str
    revision: int
    children: dict[str, str] = field(default_factory=dict)
    """Todo ids by key."""
    holder: str = ""
    completed: bool = False


@record
class NoFollowup(Record):
    """An agent's finding that nothing more is to be done."""

    ledger = "no_followups"

    no_followup_id: str
    goal_id: str
    agent: str
    reason: str
    subjects: tuple[str, ...] = ()


@record
class Imported(Record):
    """A todo as its backlog file last had it, to tell the file's changes from those made here."""

    ledger = "imports"

    todo_id: str
    title: str
    status: Status
    priority: int | None = None
    description: str = ""
    """Only a digest."""
    labels: tuple[str, ...] = ()
    parent_id: str | None = None
    blocked_by: tuple[str, ...] = ()
    task_repository: str | None = None
    required_write_scopes: tuple[str, ...] = ()
    authority: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    resume_when: str | None = None
