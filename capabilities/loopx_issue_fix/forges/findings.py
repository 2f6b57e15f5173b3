"""What a pull request that loopx carries waits for. The table of `pr-lifecycle` decides that."""

from collections.abc import Iterator

from loopx.provider import Finding
from loopx_issue_fix import table
from loopx_issue_fix.table import Rule
from loopx_packs.issue_fix import Bucket, Observation


def of(seen: Observation) -> list[Finding]:
    return [finding for rule in table.holding(seen) for finding in _of_rule(rule, seen)]


def _of_rule(rule: Rule, seen: Observation) -> Iterator[Finding]:
    match rule.bucket:
        case Bucket.BRANCH_CONFLICT:
            yield Finding("conflict", rule.reason)
        case Bucket.CHANGES_REQUESTED:
            for asked in seen.unaddressed:
                reason = rule.reason if asked.blocks else "a comment has no answer yet"
                yield Finding("answer", reason, asked.review)
        case Bucket.CHECKS_FAILED:
            yield Finding("fix", rule.reason)
        case Bucket.CHECKS_NEED_APPROVAL | Bucket.CHECKS_CANCELLED | Bucket.DRAFT:
            yield Finding("person", rule.reason)
        case Bucket.AWAITING_REREVIEW | Bucket.AWAITING_REVIEW:
            yield Finding("reviewer", rule.reason)
        case Bucket.MERGE_BLOCKED:  # it always holds, and counts only if nothing comes before it
            yield Finding("reviewer", "the forge blocks the merge")
        case Bucket.BRANCH_BEHIND:
            yield Finding("update", rule.reason)
        case Bucket.READY_TO_MERGE if any(asked.blocks for asked in seen.unaddressed):
            yield Finding("reviewer", "it waits for its reviewer to look again")
        case Bucket.READY_TO_MERGE:
            yield Finding("merge", "it is ready to merge")
        case Bucket.MERGE_QUEUE | Bucket.CHECKS_PENDING | Bucket.MERGEABILITY_UNKNOWN:
            yield Finding("time", rule.reason)
