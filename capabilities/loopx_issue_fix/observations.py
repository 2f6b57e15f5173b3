"""From a payload to the row that describes its PR."""

from collections.abc import Iterator, Sequence

from loopx.capability import BadInput
from loopx_issue_fix import checks, references, reviews, table
from loopx_issue_fix.payloads import Pull
from loopx_issue_fix.references import Mention
from loopx_packs.issue_fix import MergeState, Observation, PullRequestRow, ReviewDecision, State

_MERGEABLE: dict[str | None, bool] = {"MERGEABLE": True, "CONFLICTING": False}


def row(pull: Pull, named: Sequence[Mention]) -> PullRequestRow:
    """`named` is what the caller says of the PR."""
    state = _state(pull)
    pr = references.identify([*named, *_mentions(pull)])
    return PullRequestRow(
        repo=pr.repo,
        pr_ref=pr.number,
        host=pr.host,
        observation=_observe(pull, state, pr.repo),
    )


def linked(seen: PullRequestRow, issue: str | None) -> PullRequestRow:
    if issue is None:
        return seen
    key = references.issue_key(issue, "--issue-ref", seen.repo)
    return seen.model_copy(update={"issue_ref": key})


def _mentions(pull: Pull) -> Iterator[Mention]:
    yield Mention("the payload", number=pull.number)
    if pull.repo:
        yield references.repository(pull.repo, "the payload's repository")
    if pull.url:
        yield references.pull(pull.url, "the payload's url")


def _observe(pull: Pull, state: State, repo: str) -> Observation:
    merge_state = _merge_state(pull.merge_state_status)
    return Observation(
        state=state,
        head=pull.head.oid,
        draft=True if merge_state is MergeState.DRAFT else pull.is_draft,
        in_merge_queue=True if pull.merge_queue_state else pull.is_in_merge_queue,
        mergeable=False if merge_state is MergeState.DIRTY else _MERGEABLE.get(pull.mergeable),
        merge_state=None if pull.unread and merge_state in table.READY else merge_state,
        checks=checks.results(pull),
        review_decision=ReviewDecision.__members__.get(pull.review_decision or ""),
        change_requests=reviews.change_requests(pull),
        closes=_closes(pull, repo),
        partial=bool(pull.unread),
    )


def _state(pull: Pull) -> State:
    if pull.state is None:
        raise BadInput("the payload has no `state`", "add state to the fields of gh pr view --json")
    if pull.state not in State.__members__:
        raise BadInput(f"the payload's `state` is {pull.state[:40]!r}, not OPEN, CLOSED or MERGED")
    # To REST, a merged PR is just closed.
    return State.MERGED if pull.merged or pull.merged_at else State[pull.state]


def _merge_state(word: str | None) -> MergeState | None:
    if word is None or word == "UNKNOWN":
        return None
    return MergeState.__members__.get(word, MergeState.OTHER)


def _closes(pull: Pull, repo: str) -> tuple[str, ...] | None:
    """A bare number could be any repository's, so it links nothing."""
    issues = pull.closing_issues_references
    names = [
        f"{issue.repo}#{issue.number}" if issue.repo and issue.number else issue.url
        for issue in issues.shown
    ]
    keys = {references.issue_key(name, "a closing reference", repo) for name in names if name}
    return tuple(sorted(keys)) if keys or issues.is_whole else None
