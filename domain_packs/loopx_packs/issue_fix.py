"""What issue-fix remembers: keys, row shapes, what survives an upsert, and what earns a receipt.

Rows hold fixed words, numbers, names, labels and digests, and never a title, body or log.
"""

from collections.abc import Mapping
from datetime import date, datetime
from enum import StrEnum, auto
from hashlib import sha256
from typing import Self

from pydantic import BaseModel, ConfigDict

FEASIBILITY = "issue_fix/feasibility"
PR_LIFECYCLE = "issue_fix/pr-lifecycle"
SNAPSHOTS = "issue_fix/repository-snapshots"


def key(repo: str, number: int) -> str:
    """Names a PR or an issue. GitHub ignores the case of owners and repositories."""
    return f"{repo.lower()}#{number}"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


class State(StrEnum):
    OPEN = auto()
    CLOSED = auto()
    MERGED = auto()


class Check(StrEnum):
    FAILED = auto()
    NEEDS_APPROVAL = auto()
    PENDING = auto()
    CANCELLED = auto()
    PASSED = auto()
    UNSEEN = auto()
    """It is on a page that wasn't read, or GitHub wouldn't show it."""


class MergeState(StrEnum):
    CLEAN = auto()
    HAS_HOOKS = auto()
    UNSTABLE = auto()
    BLOCKED = auto()
    BEHIND = auto()
    DIRTY = auto()
    DRAFT = auto()
    OTHER = auto()


class ReviewDecision(StrEnum):
    APPROVED = auto()
    CHANGES_REQUESTED = auto()
    REVIEW_REQUIRED = auto()


class Bucket(StrEnum):
    MERGED = auto()
    CLOSED = auto()
    MERGE_QUEUE = auto()
    BRANCH_CONFLICT = auto()
    CHANGES_REQUESTED = auto()
    CHECKS_FAILED = auto()
    CHECKS_NEED_APPROVAL = auto()
    CHECKS_PENDING = auto()
    CHECKS_CANCELLED = auto()
    DRAFT = auto()
    AWAITING_REREVIEW = auto()
    MERGEABILITY_UNKNOWN = auto()
    AWAITING_REVIEW = auto()
    BRANCH_BEHIND = auto()
    READY_TO_MERGE = auto()
    MERGE_BLOCKED = auto()


class _Shape(BaseModel):
    model_config = ConfigDict(frozen=True)

    def record(self) -> Mapping[str, object]:
        return self.model_dump(mode="json", exclude_defaults=True)


class ChangeRequest(_Shape):
    review: str
    """A digest that tells this review from the others."""
    addressed: bool = False
    blocks: bool = True
    """False for a plain comment, which wants an answer and holds up no merge."""


class Observation(_Shape):
    """One look at a PR. None is unknown."""

    state: State
    head: str | None = None
    draft: bool | None = None
    in_merge_queue: bool | None = None
    mergeable: bool | None = None
    merge_state: MergeState | None = None
    checks: tuple[Check, ...] = ()
    """Each result that some check has. With none, nothing is known: they may not have started."""
    review_decision: ReviewDecision | None = None
    change_requests: tuple[ChangeRequest, ...] | None = None
    """Oldest first."""
    closes: tuple[str, ...] | None = None
    """The keys of the issues that GitHub says it closes."""
    partial: bool = False
    """Some of it couldn't be read, so it is not known to be ready to merge."""

    @property
    def unaddressed(self) -> list[ChangeRequest]:
        return [request for request in self.change_requests or () if not request.addressed]

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump_json(exclude_defaults=True))

    def after(self, earlier: Self) -> Self:
        """This look, with what an earlier one knew and this one can't take back."""
        if earlier.state is State.MERGED:
            return earlier
        kept: dict[str, object] = {"closes": earlier.closes} if self.closes is None else {}
        if self.head and self.head == earlier.head and self.mergeable in (None, earlier.mergeable):
            kept["mergeable"] = earlier.mergeable
            if not self.partial:
                kept["merge_state"] = self.merge_state or earlier.merge_state
        return self.model_copy(update=kept)


class FirstPush(_Shape):
    """The first head that was seen, and the first verdict of its checks."""

    head: str | None = None
    ci: Check | None = None

    def seeing(self, seen: Observation) -> "FirstPush":
        if self.ci or self.head not in (None, seen.head):
            return self
        if Check.FAILED in seen.checks:
            return FirstPush(head=seen.head, ci=Check.FAILED)
        return FirstPush(
            head=seen.head, ci=Check.PASSED if seen.checks == (Check.PASSED,) else None
        )


class Tally(_Shape):
    """What the todos about one cause don't tell."""

    settled: int = 0
    """How many of them there were when the cause was last seen to be gone."""
    outlived: str | None = None
    """The proposal key of the finished successor that the cause has outlived."""
    polls: int = 0
    """By how many polls."""


class AskStage(StrEnum):
    GATED = auto()
    INTENDED = auto()
    """It may or may not have been sent."""
    DROPPED = auto()
    VERIFIED = auto()


class Via(StrEnum):
    REQUEST = auto()
    COMMENT = auto()


class Ask(_Shape):
    """How far the asking of one reviewer has come."""

    stage: AskStage
    until: datetime | None = None
    """Until then only the caller that recorded the intent may send."""
    via: Via | None = None
    head: str | None = None
    """The head at which they were asked."""
    again: bool = False
    """They had reviewed an older one."""

    def occasion(self, reviewer: str) -> str:
        """Tells this request from the PR's others."""
        return f"{reviewer} {self.head}" if self.again else reviewer


class PullRequestRow(_Shape):
    repo: str
    pr_ref: int
    host: str | None = None
    renamed_to: str | None = None
    issue_ref: str | None = None
    """The key of the issue that a caller linked."""
    observation: Observation
    bucket: Bucket | None = None
    first_push: FirstPush = FirstPush()
    tallies: Mapping[Bucket, Tally] = {}
    has_successor: bool = False
    """Its merge resumed a todo."""
    asks: Mapping[str, Ask] = {}
    """By reviewer. A retry needs the name, or it would choose and notify someone else."""
    receipts: tuple[str, ...] = ()
    """`sha256:` digests of the outside writes that were read back."""

    @property
    def key(self) -> str:
        return key(self.repo, self.pr_ref)

    @property
    def issues(self) -> list[str]:
        """The keys of the issues that it is explicitly linked to."""
        linked = [self.issue_ref, *(self.observation.closes or ())]
        return list(dict.fromkeys(filter(None, linked)))

    @property
    def aliases(self) -> list[Self]:
        """This row under each name of its repository."""
        renamed = [self.model_copy(update={"repo": self.renamed_to})] if self.renamed_to else []
        return [self, *renamed]

    def after(self, earlier: Self | None) -> Self:
        """This row as it replaces an earlier one, whose history it keeps."""
        seen = self.observation.after(earlier.observation) if earlier else self.observation
        earlier = earlier or self
        kept = {
            "host": self.host or earlier.host,
            "renamed_to": self.renamed_to or earlier.renamed_to,
            "issue_ref": self.issue_ref or earlier.issue_ref,
            "observation": seen,
            "first_push": earlier.first_push.seeing(seen),
            "receipts": tuple(dict.fromkeys(earlier.receipts + self.receipts)),
        }
        return earlier.model_copy(update=kept)

    def known_as(self, repo: str) -> Self:
        """This row under the name that its repository had, so that a rename changes no key."""
        if repo == self.repo:
            return self
        closes = self.observation.closes and tuple(
            self._moved(issue, repo) for issue in self.observation.closes
        )
        former = {
            "repo": repo,
            "renamed_to": None if self.renamed_to == repo else self.renamed_to or self.repo,
            "issue_ref": self.issue_ref and self._moved(self.issue_ref, repo),
            "observation": self.observation.model_copy(update={"closes": closes}),
        }
        return self.model_copy(update=former)

    def asking(self, reviewer: str, ask: Ask) -> Self:
        """A verified request, and nothing else, earns a receipt."""
        earned = [self.receipt(reviewer, ask)] if ask.stage is AskStage.VERIFIED else []
        receipts = tuple(dict.fromkeys([*self.receipts, *earned]))
        return self.model_copy(update={"asks": {**self.asks, reviewer: ask}, "receipts": receipts})

    def receipt(self, reviewer: str, ask: Ask) -> str:
        request = f"review-request {self.key} {ask.occasion(reviewer)}"
        return "sha256:" + sha256(request.encode()).hexdigest()

    def _moved(self, issue: str, repo: str) -> str:
        own, _, number = issue.partition("#")
        return key(repo, int(number)) if own == self.repo else issue


class Reproduction(StrEnum):
    CONFIRMED = auto()
    PLANNED = auto()
    MISSING = auto()
    BLOCKED = auto()


class Scope(StrEnum):
    BOUNDED = auto()
    UNCERTAIN = auto()
    OVERSIZED = auto()


class CommentValue(StrEnum):
    NONE = auto()
    CLARIFICATION = auto()
    DIAGNOSIS = auto()


class Route(StrEnum):
    FIX_PR = auto()
    COMMENT_ONLY = auto()
    TRIAGE_ONLY = auto()


class Assessment(_Shape):
    """What an agent has found out about an issue."""

    reproduction: Reproduction
    scope: Scope
    validation: str | None = None
    comment_value: CommentValue = CommentValue.NONE
    private_repro: bool = False


class Trial(_Shape):
    """One run of a validation command."""

    exit_status: int
    revision: str | None = None
    changed_files: tuple[str, ...] = ()


class Proof(_Shape):
    before: Trial | None = None
    after: Trial | None = None

    @property
    def has_failed_before(self) -> bool:
        """A command that a signal ended has shown nothing."""
        return self.before is not None and self.before.exit_status > 0

    @property
    def passes(self) -> bool:
        return self.after is not None and self.after.exit_status == 0


class FeasibilityRow(_Shape):
    repo: str
    issue_ref: int
    host: str | None = None
    route: Route
    assessment: Assessment
    revision: str | None = None
    """The commit that the assessment is about."""
    fingerprint: str
    proofs: Mapping[str, Proof] = {}
    """By label."""

    @property
    def key(self) -> str:
        return key(self.repo, self.issue_ref)

    @property
    def is_proven(self) -> bool:
        """Something that failed before passes after, and nothing fails after."""
        tried = [proof for proof in self.proofs.values() if proof.after]
        return any(p.has_failed_before for p in tried) and all(p.passes for p in tried)

    def after(self, earlier: Self | None) -> Self:
        if earlier is None:
            return self
        kept = {"host": self.host or earlier.host, "proofs": earlier.proofs}
        return self.model_copy(update=kept)


class Totals(_Shape):
    open_issues: int
    closed_issues: int
    open_prs: int
    closed_prs: int
    merged_prs: int


class Flow(_Shape):
    """Net changes: reopening an issue takes one off those closed."""

    since: date
    issues_opened: int
    issues_closed: int
    prs_opened: int
    prs_closed: int
    prs_merged: int


class SnapshotRow(_Shape):
    repo: str
    day: date
    totals: Totals
    flow: Flow | None = None

    @staticmethod
    def prefix(repo: str) -> str:
        return f"{repo.lower()}@"

    @property
    def key(self) -> str:
        return f"{self.prefix(self.repo)}{self.day}"
