"""The proposals that issue-fix makes about a PR, and their words."""

from typing import NamedTuple

from loopx.capability import Proposal
from loopx_issue_fix import sites
from loopx_issue_fix.causes import GATE, MOST_FIXES, WORK, Cause
from loopx_issue_fix.table import Rule
from loopx_packs.issue_fix import Bucket, PullRequestRow, State, digest

WATCH = "watch_prs"
REQUEST_REVIEW = "request_review"


_PUSHING = (
    "Commit on top of the PR's head. Push only if the repository isn't registered and you have the "
    "authority publish:{repo}, and never with force. Otherwise just finish, and loopx sees to it."
)


class _Words(NamedTuple):
    action_kind: str
    title: str
    advice: str


_WORDS = {
    Bucket.BRANCH_CONFLICT: _Words(
        "resolve_conflict",
        "Resolve the conflicts of {pr}",
        "Merge the base branch in, and resolve the conflicts.",
    ),
    Bucket.CHANGES_REQUESTED: _Words(
        "address_review",
        "Address the review of {pr}",
        "Make the changes that are asked for, and answer the questions.",
    ),
    Bucket.CHECKS_FAILED: _Words(
        "fix_checks",
        "Fix the failed checks of {pr}",
        "Read the logs of the checks that failed, and fix the cause.",
    ),
    Bucket.CHECKS_CANCELLED: _Words(
        "rerun_checks",
        "Run the cancelled checks of {pr} again",
        "Find out why they stopped, and start them again.",
    ),
    Bucket.BRANCH_BEHIND: _Words(
        "update_branch",
        "Update the branch of {pr}",
        "Merge the base branch in.",
    ),
    Bucket.CHECKS_NEED_APPROVAL: _Words(
        "approve_checks",
        "Can you get the checks of {pr} approved?",
        "Approve once you have let them run on GitHub, or asked a maintainer to. Reject to leave "
        "them. Either way the PR stays watched, and you are not asked again about this commit.",
    ),
    Bucket.DRAFT: _Words(
        "leave_draft",
        "Will you mark the draft {pr} ready for review?",
        "Approve once you have marked it ready on GitHub. Reject to leave it a draft. Either way "
        "the PR stays watched, and you are not asked again while it stays a draft.",
    ),
    Bucket.CLOSED: _Words(
        "waive_merge",
        "{pr} was closed. Resume the work that waits for its merge?",
        "Merge bots close the PRs that they land, so look whether its commits are in. Approve to "
        "resume the waiting todos. Reject to leave them blocked on you, to cancel or change.",
    ),
}


def url(row: PullRequestRow) -> str:
    return f"https://{row.host or sites.PUBLIC}/{row.repo}/pull/{row.pr_ref}"


def event(row: PullRequestRow, state: State) -> str:
    return f"pr_{state}:{row.key}"


def publishing(repo: str) -> str:
    """The authority to write anything that others will see in a repository."""
    return f"publish:{repo}"


def review_request(row: PullRequestRow, reviewer: str) -> Proposal:
    """The todo that keeps a request in mind while it waits for authority."""
    return Proposal(
        key=f"review:{row.key}:{digest(reviewer)}",
        kind=WORK,
        title=f"Ask {reviewer} to review {row.key}",
        description=f"Run `loopx issue-fix reviewer-request --url {url(row)} "
        f"--reviewer {reviewer}`.",
        subjects=[row.key],
        action_kind=REQUEST_REVIEW,
        authority=[publishing(row.repo)],
    )


def successor(cause: Cause, key: str, patch_id: str | None) -> Proposal:
    words = _WORDS[cause.rule.bucket]
    return Proposal(
        key=key,
        kind=WORK,
        title=words.title.format(pr=cause.row.key),
        description=_description(cause, f"{words.advice} {_PUSHING.format(repo=cause.row.repo)}"),
        subjects=[cause.row.key],
        action_kind=words.action_kind,
        source_id=patch_id,
        pull_url=url(cause.row),
        task_repository=cause.row.repo,
    )


def question(cause: Cause, key: str) -> Proposal:
    """The gate for a cause that no work can remove."""
    row, bucket = cause.row, cause.rule.bucket
    waives = event(row, State.MERGED) if bucket is Bucket.CLOSED else None
    return _gate(cause, key, _WORDS[bucket], waives)


def waiver_title(row: PullRequestRow) -> str:
    return _WORDS[Bucket.CLOSED].title.format(pr=row.key)


def retry_question(cause: Cause, key: str) -> Proposal:
    """The gate for a cause that work has failed to remove."""
    if cause.failed_fixes >= MOST_FIXES:
        tried, until = f"{cause.failed_fixes} fixes in a row", "this has been seen to clear"
    else:
        news = "review" if cause.rule.bucket is Bucket.CHANGES_REQUESTED else "commit"
        tried, until = "its todo ended", f"there is a new {news}"
    title = f"{{pr}}: {cause.rule.reason}, even after {tried}. Try once more?"
    advice = (
        "Approve to give the agent one more attempt, at the next poll. Reject to leave it be: "
        f"the PR stays watched, and nothing is tried or asked about this until {until}."
    )
    return _gate(cause, key, _Words("retry_fix", title, advice))


def monitor(row: PullRequestRow, bucket: Bucket, cadence: str | None) -> Proposal:
    return Proposal(
        key=f"prs:{row.repo}:{bucket}",
        kind="continuous_monitor",
        title=f"Watch the PRs of {row.repo}: {bucket.replace('_', ' ')}",
        description="Run `loopx issue-fix poll`, as the heartbeat does. It reads the PRs listed, "
        "acts on what has changed, and arms this monitor again.",
        subjects=[row.key],
        action_kind=WATCH,
        task_repository=row.repo,
        cadence=cadence,
    )


def no_followup(row: PullRequestRow, rule: Rule) -> Proposal:
    return Proposal(
        key=f"pr:{row.key}:{rule.bucket}",
        kind="no_followup",
        reason=f"{row.key} needs no more work: {rule.reason}",
        subjects=[row.key],
    )


def _gate(cause: Cause, key: str, words: _Words, waives: str | None = None) -> Proposal:
    return Proposal(
        key=key,
        kind=GATE,
        title=words.title.format(pr=cause.row.key),
        description=_description(cause, words.advice),
        subjects=[cause.row.key],
        action_kind=words.action_kind,
        waives=waives,
    )


def _description(cause: Cause, advice: str) -> str:
    return f"{url(cause.row)}: {cause.rule.reason}.\n{advice}"
