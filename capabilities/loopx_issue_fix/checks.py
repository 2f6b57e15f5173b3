"""What the checks of a PR's head come to."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from loopx_issue_fix.payloads import Attempt, Pull, Rollup
from loopx_packs.issue_fix import Check

A = TypeVar("A", bound=Attempt)

_FINISHED = {
    **dict.fromkeys(("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE"), Check.FAILED),
    "ACTION_REQUIRED": Check.NEEDS_APPROVAL,
    **dict.fromkeys(("CANCELLED", "STALE"), Check.CANCELLED),
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), Check.PASSED),
}


def results(pull: Pull) -> tuple[Check, ...]:
    head = pull.head
    found = set(_of_rollup(pull.status_check_rollup or head.status_check_rollup or Rollup()))
    # Held runs show only as suites. Other states of a suite say nothing: unused apps stay queued.
    if Check.NEEDS_APPROVAL in map(_result, head.check_suites.shown):
        found.add(Check.NEEDS_APPROVAL)
    if pull.unread & {"commits", "statusCheckRollup"}:
        found.add(Check.UNSEEN)
    return tuple(result for result in Check if result in found)


def failed(attempts: Sequence[A]) -> list[A]:
    return [attempt for attempt in _newest(attempts) if _result(attempt) is Check.FAILED]


def _of_rollup(rollup: Rollup) -> Iterator[Check]:
    yield from map(_result, _newest(rollup.contexts.shown))
    if rollup.contexts.is_cut:
        yield Check.UNSEEN
    # GitHub's summary also counts superseded attempts, so it stands in only for missing ones.
    if rollup.state and not rollup.contexts.is_whole:
        yield _FINISHED.get(rollup.state, Check.PENDING)


def _result(attempt: Attempt) -> Check:
    if attempt.status != "COMPLETED":
        return Check.PENDING
    return _FINISHED.get(attempt.conclusion, Check.PENDING)


def _newest(attempts: Sequence[A]) -> Iterator[A]:
    """The attempts that no later one of the same check is known to supersede."""
    latest: dict[tuple[str | None, ...], datetime] = {}
    for attempt in attempts:
        if started := attempt.started_at:
            latest[_check(attempt)] = max(started, latest.get(_check(attempt), started))
    return (a for a in attempts if a.started_at in (None, latest.get(_check(a))))


def _check(attempt: Attempt) -> tuple[str | None, ...]:
    """The name alone won't do: two workflows may share one, and disagree."""
    return attempt.name, attempt.context, attempt.workflow, attempt.event
