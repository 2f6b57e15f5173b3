"""The open issues that nobody has dealt with yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import Field

from loopx.capability import BadInput, Reading
from loopx_issue_fix import references, rows
from loopx_issue_fix.batches import paged
from loopx_issue_fix.github import MOST_PAGES, GitHub, bad_input_as_failure, dig, parse
from loopx_issue_fix.payloads import Connection, Node, Number, Word, at
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import Route, State, key

TERMINAL, TRIAGED, COVERED, UNDER_WAY = "terminal", "triaged", "covered_by_pr", "under_way"

_ISSUE = """
    number title url state labels(first: 20) { nodes { name } }
    assignees(first: 1) { totalCount }
    closedByPullRequestsReferences(first: 20, includeClosedPrs: true) { nodes { state } }
"""
_NEWEST_OPEN = "states: OPEN, labels: $labels, orderBy: {field: CREATED_AT, direction: DESC}"
_LIST = paged("issues", _ISSUE, _NEWEST_OPEN)
_ONE = f"issue(number: $number) {{ {_ISSUE} }}"


class _Label(Node):
    name: str


class _Closer(Node):
    state: Word


class _Someone(Node):
    pass


class Issue(Node):
    """From GraphQL or REST. REST doesn't tell which PRs would close it."""

    number: Number
    title: str = ""
    url: str = Field(validation_alias=at("html_url", "url"))
    state: Word
    labels: Connection[_Label] = Connection[_Label]()
    assignees: Connection[_Someone] = Connection[_Someone]()
    closed_by_pull_requests_references: Connection[_Closer] = Connection[_Closer]()

    @property
    def is_assigned(self) -> bool:
        return bool(self.assignees.total_count or self.assignees.shown)

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels.shown]


class Choice(NamedTuple):
    issues: list[Issue]
    left_out: Counter[str]
    """How many were passed over, by the reason."""


def settled(reading: Reading) -> dict[str, str]:
    """Why this workspace needn't look at an issue again, by its key."""
    assessed, prs = rows.issues(reading), rows.pulls(reading)
    reasons = {r.key: TRIAGED if r.route is Route.TRIAGE_ONLY else UNDER_WAY for r in assessed}
    for state, reason in ((State.OPEN, COVERED), (State.MERGED, TERMINAL)):
        linked = (issue for pr in prs if pr.observation.state is state for issue in pr.issues)
        reasons |= dict.fromkeys(linked, reason)
    return reasons


def open_issues(github: GitHub, repo: str, labels: Sequence[str]) -> Iterator[Issue]:
    """Newest first. A page is read only once it is needed."""
    declared, after = "$labels: [String!], $after: String", None
    for _ in range(MOST_PAGES):
        answer = github.ask(repo, _LIST, declared, labels=labels or None, after=after)
        page = dig(answer.field("repository"), "issues")
        issues = parse(Connection[Issue], page)
        yield from issues.shown
        if not issues.has_next_page:
            return
        after = dig(page, "pageInfo", "endCursor")


def one_issue(github: GitHub, ref: Ref) -> Issue:
    if github.site.token:
        answer = github.ask(ref.repo, _ONE, "$number: Int!", number=ref.number)
        return parse(Issue, dig(answer.field("repository"), "issue"))
    found = github.get(f"/repos/{ref.repo}/issues/{ref.number}")
    if dig(found, "pull_request") is not None:
        raise BadInput(f"{ref.key} is a pull request, not an issue")
    return parse(Issue, found)


def choose(issues: Iterable[Issue], repo: str, known: Mapping[str, str], limit: int) -> Choice:
    choice = Choice([], Counter())
    for issue in issues:
        if reason := _exclusion_reason(issue, repo, known):
            choice.left_out[reason] += 1
        else:
            choice.issues.append(issue)
        if limit and len(choice.issues) == limit:
            break
    return choice


def _exclusion_reason(issue: Issue, repo: str, known: Mapping[str, str]) -> str | None:
    closers = {pr.state for pr in issue.closed_by_pull_requests_references.shown}
    if issue.state != "OPEN":
        return TERMINAL
    with bad_input_as_failure():
        current_key = references.issue_key(issue.url, "an issue's url", repo)
    reason = known.get(key(repo, issue.number)) or known.get(current_key)
    return reason or (COVERED if closers & {"OPEN", "MERGED"} else None)
