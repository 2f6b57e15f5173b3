"""What a PR needs next: the first row of one table that holds."""

from collections.abc import Callable, Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from loopx_packs.issue_fix import Bucket, Check, MergeState, Observation, ReviewDecision, State

Test = Callable[[Observation], bool]
READY = (MergeState.CLEAN, MergeState.HAS_HOOKS, MergeState.UNSTABLE)


class Kind(StrEnum):
    RUNNABLE_SUCCESSOR = auto()
    MONITOR_CONTINUATION = auto()
    USER_GATE = auto()
    NO_FOLLOWUP = auto()


class Rule(NamedTuple):
    bucket: Bucket
    kind: Kind
    reason: str
    holds: Test
    gone: Test | None = None
    """For a cause of work or of a question: it is known to be over, and not merely out of sight."""


def _some_check(*results: Check) -> Test:
    return lambda pr: any(result in pr.checks for result in results)


def _no_check(*results: Check) -> Test:
    return lambda pr: bool(pr.checks) and not _some_check(Check.UNSEEN, *results)(pr)


def _awaits_review(pr: Observation) -> bool:
    return pr.review_decision is ReviewDecision.REVIEW_REQUIRED or (
        pr.merge_state is MergeState.BLOCKED and pr.review_decision is not ReviewDecision.APPROVED
    )


TABLE = (
    Rule(
        Bucket.MERGED,
        Kind.NO_FOLLOWUP,
        "it is merged",
        lambda pr: pr.state is State.MERGED,
    ),
    Rule(
        Bucket.CLOSED,
        Kind.NO_FOLLOWUP,
        "it was closed without a merge",
        lambda pr: pr.state is State.CLOSED,
        gone=lambda pr: pr.state is not State.CLOSED,
    ),
    Rule(
        Bucket.MERGE_QUEUE,
        Kind.MONITOR_CONTINUATION,
        "it is in the merge queue",
        lambda pr: pr.in_merge_queue is True,
    ),
    Rule(
        Bucket.BRANCH_CONFLICT,
        Kind.RUNNABLE_SUCCESSOR,
        "its branch conflicts with the base",
        lambda pr: pr.mergeable is False,
        gone=lambda pr: pr.mergeable is True,
    ),
    Rule(
        Bucket.CHANGES_REQUESTED,
        Kind.RUNNABLE_SUCCESSOR,
        "a request for changes is not addressed",
        lambda pr: bool(pr.unaddressed),
        gone=lambda pr: pr.change_requests is not None and not pr.unaddressed,
    ),
    Rule(
        Bucket.CHECKS_FAILED,
        Kind.RUNNABLE_SUCCESSOR,
        "a check failed",
        _some_check(Check.FAILED),
        gone=_no_check(Check.FAILED, Check.NEEDS_APPROVAL, Check.PENDING),
    ),
    Rule(
        Bucket.CHECKS_NEED_APPROVAL,
        Kind.USER_GATE,
        "its checks need a maintainer's approval",
        _some_check(Check.NEEDS_APPROVAL),
        gone=_no_check(Check.NEEDS_APPROVAL),
    ),
    Rule(
        Bucket.CHECKS_PENDING,
        Kind.MONITOR_CONTINUATION,
        "not every check is known to be finished",
        _some_check(Check.PENDING, Check.UNSEEN),
    ),
    Rule(
        Bucket.CHECKS_CANCELLED,
        Kind.RUNNABLE_SUCCESSOR,
        "a check was cancelled or went stale",
        _some_check(Check.CANCELLED),
        gone=_no_check(Check.CANCELLED),
    ),
    Rule(
        Bucket.DRAFT,
        Kind.USER_GATE,
        "it is a draft",
        lambda pr: pr.draft is True,
        gone=lambda pr: pr.draft is False,
    ),
    Rule(
        Bucket.AWAITING_REREVIEW,
        Kind.MONITOR_CONTINUATION,
        "every request for changes is addressed",
        lambda pr: bool(pr.change_requests) and not pr.unaddressed,
    ),
    Rule(
        Bucket.MERGEABILITY_UNKNOWN,
        Kind.MONITOR_CONTINUATION,
        "whether it can merge is not known yet",
        lambda pr: pr.mergeable is None or pr.merge_state is None,
    ),
    Rule(
        Bucket.AWAITING_REVIEW,
        Kind.MONITOR_CONTINUATION,
        "it waits for a review",
        _awaits_review,
    ),
    Rule(
        Bucket.BRANCH_BEHIND,
        Kind.RUNNABLE_SUCCESSOR,
        "its branch is behind the base",
        lambda pr: pr.merge_state is MergeState.BEHIND,
        gone=lambda pr: pr.merge_state not in (None, MergeState.BEHIND),
    ),
    Rule(
        Bucket.READY_TO_MERGE,
        Kind.MONITOR_CONTINUATION,
        "a maintainer can merge it",
        lambda pr: pr.merge_state in READY,
    ),
    Rule(
        Bucket.MERGE_BLOCKED,
        Kind.MONITOR_CONTINUATION,
        "GitHub blocks the merge",
        lambda pr: True,
    ),
)


def holding(pr: Observation) -> Iterator[Rule]:
    """The rows that hold, in order. The last always does."""
    return (rule for rule in TABLE if rule.holds(pr))
