"""Observing PRs on GitHub: through GraphQL or, with no token, through REST."""

from collections.abc import Sequence

from loopx_issue_fix import batches, observations, payloads
from loopx_issue_fix.batches import Path, Selection, paged
from loopx_issue_fix.github import Failure, GitHub, bad_input_as_failure, dig, parse
from loopx_issue_fix.payloads import Pull
from loopx_issue_fix.references import Mention, Ref
from loopx_packs.issue_fix import PullRequestRow

AUTHOR = "author { __typename login }"
CHECK = """
    ... on CheckRun {
      name status conclusion startedAt checkSuite { workflowRun { event workflow { name } } }
    }
    ... on StatusContext { context state createdAt }
"""
_ONLY_GITHUB = "this reads only GitHub. For Gitea: loopx repo add --land pr --forge gitea"
_HEAD = ("commits", "nodes", 0, "commit")
_REVIEW = "state submittedAt authorCanPushToRepository"
_THREAD = f"""
    isResolved path line originalLine
    comments(last: 50) {{
      totalCount nodes {{ id body {AUTHOR} pullRequestReview {{ {_REVIEW} }} }}
    }}
"""


def _of_head(fields: str) -> str:
    return f"commits(last: 1) {{ nodes {{ commit {{ oid committedDate {fields} }} }} }}"


def rollup(fields: str) -> dict[Path, str]:
    """Selects these fields of each check of the head."""
    contexts = _of_head(f"statusCheckRollup {{ state {paged('contexts', fields)} }}")
    return {(*_HEAD, "statusCheckRollup", "contexts"): contexts}


STANDING = Selection(
    "number state isDraft mergedAt mergeable mergeStateStatus reviewDecision isInMergeQueue "
    "author { login } repository { nameWithOwner }",
    {
        # `latestReviews` would hide a change request behind its author's later comment.
        ("reviews",): paged(
            "reviews",
            f"id body {_REVIEW} {AUTHOR} commit {{ oid }}",
            "states: [APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED]",
        ),
        ("reviewThreads",): paged("reviewThreads", _THREAD),
        (*_HEAD, "checkSuites"): _of_head(paged("checkSuites", "status conclusion")),
        **rollup(CHECK),
    },
    allows_gaps=True,
)
"""What the table needs."""
_LIFECYCLE = STANDING.plus("closingIssuesReferences", "number repository { nameWithOwner }")


def observe(github: GitHub, ref: Ref) -> PullRequestRow:
    if github.site.token:
        return row_of(github, ref, parse(Pull, batches.read_one(github, ref, _LIFECYCLE)))
    try:
        return row_of(github, ref, _through_rest(github, ref))
    except Failure as failure:
        if not github.site.is_github:
            failure.hint = "; ".join(filter(None, [failure.hint, _ONLY_GITHUB]))
        raise


def observe_all(github: GitHub, refs: Sequence[Ref]) -> dict[Ref, PullRequestRow | Failure]:
    """Needs a token: without one, GitHub allows too few requests to watch anything."""
    nodes = batches.read(github, refs, _LIFECYCLE)
    return batches.each(nodes, lambda ref, node: row_of(github, ref, parse(Pull, node)))


def row_of(github: GitHub, ref: Ref, pull: Pull) -> PullRequestRow:
    asked = Mention("the request", github.site.host, None if pull.repo else ref.repo, ref.number)
    with bad_input_as_failure():
        row = observations.row(pull.model_copy(update={"url": None}), [asked])
    return row.known_as(ref.repo)


def _through_rest(github: GitHub, ref: Ref) -> Pull:
    path = f"/repos/{ref.repo}/pulls/{ref.number}"
    answer = github.get(path)
    with bad_input_as_failure():
        pull = payloads.parse(answer, "the answer")
    if pull.state != "OPEN" or not pull.head_ref_oid:
        return pull
    head = f"/repos/{ref.repo}/commits/{pull.head_ref_oid}"
    runs = map(_check_run, github.get_all(f"{head}/check-runs", "check_runs"))
    rest = {
        "statusCheckRollup": [*runs, *github.get_all(f"{head}/status", "statuses")],
        "reviews": [*map(_review, github.get_all(f"{path}/reviews"))],
        "reviewRequests": dig(answer, "requested_reviewers"),
    }
    more = parse(Pull, rest)
    return pull.model_copy(update={name: getattr(more, name) for name in more.model_fields_set})


def _check_run(run: object) -> object:
    return {
        **{name: dig(run, name) for name in ("name", "status", "conclusion")},
        "startedAt": dig(run, "started_at"),
        # REST names no workflow, and the suite tells two of them apart as well.
        "workflowName": str(dig(run, "check_suite", "id")),
    }


def _review(review: object) -> object:
    return {
        "state": dig(review, "state"),
        "submittedAt": dig(review, "submitted_at"),
        "author": dig(review, "user"),
        "commit": {"oid": dig(review, "commit_id")},
    }
