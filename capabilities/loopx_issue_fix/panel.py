"""Outcomes on the dashboard: open PRs first, then the newest."""

from collections import Counter
from collections.abc import Collection, Iterator

from loopx.capability import Cell, Panel, Reading, Tone
from loopx_issue_fix import outcomes, sites
from loopx_issue_fix.outcomes import Case, Group
from loopx_packs.issue_fix import Bucket, Check, PullRequestRow, State

_HEADER = ("Pull request", "State", "Issue", "Stage", "Next")
_TONES: dict[Bucket | None, Tone] = {
    Bucket.MERGED: "good",
    Bucket.READY_TO_MERGE: "good",
    Bucket.CLOSED: "plain",
    Bucket.DRAFT: "plain",
    Bucket.BRANCH_CONFLICT: "bad",
    Bucket.CHECKS_FAILED: "bad",
    Bucket.CHANGES_REQUESTED: "warning",
    Bucket.CHECKS_NEED_APPROVAL: "warning",
    Bucket.CHECKS_CANCELLED: "warning",
    Bucket.MERGE_BLOCKED: "warning",
}


def of(reading: Reading, limit: int) -> Panel | None:
    groups = sorted(outcomes.groups(reading, None), key=_rank, reverse=True)
    if reading.goal_id:
        groups = [g for g in groups if any(todo.in_goal for todo in g.case(reading).todos)]
    if not groups:
        return None
    rows = [row for group in groups[: limit or None] for row in _rows(group.case(reading))]
    prs = {pr.key: pr for group in groups for pr in group.prs}
    total = sum(len(group.prs) or 1 for group in groups)
    return Panel(_HEADER, rows[: limit or None], total, _figures(prs.values()), keeps_to_goal=True)


def _rank(group: Group) -> tuple[bool, int]:
    """Rows hold no times, but a repository numbers its issues and PRs in order."""
    numbers = [pr.pr_ref for pr in group.prs] + ([group.row.issue_ref] if group.row else [])
    return any(pr.observation.state is State.OPEN for pr in group.prs), max(numbers)


def _figures(prs: Collection[PullRequestRow]) -> dict[str, str]:
    states = Counter(pr.observation.state for pr in prs)
    verdicts = [pr.first_push.ci is Check.PASSED for pr in prs if pr.first_push.ci]
    figures = {
        str(state): f"{states[state]:,}" for state in (State.OPEN, State.MERGED, State.CLOSED)
    }
    if verdicts:
        figures["passed checks on the first push"] = f"{sum(verdicts):,} of {len(verdicts):,}"
    return figures


def _rows(case: Case) -> Iterator[list[str | Cell]]:
    host = next((row.host for row in (*case.prs, case.row) if row), None)
    steps = (Cell(_words(t.action_kind or "todo"), todo_id=t.todo_id) for t in case.open_todos)
    proven = ", patch proven" if case.is_proven else ""
    rest: list[str | Cell] = [
        _link(host, case.issue, "issues") if case.issue else "",
        _words(case.stage) + proven,
        next(steps, ""),
    ]
    for pr in case.prs:
        state = Cell(_words(pr.bucket or pr.observation.state), _TONES.get(pr.bucket, "busy"))
        yield [_link(pr.host, pr.key, "pull"), state, *rest]
    if not case.prs:
        url = case.carrier and case.carrier.pull_url
        yield [
            Cell(url, url=url) if url else "",
            (case.carrier and case.carrier.pull_state) or "",
            *rest,
        ]


def _link(host: str | None, key: str, kind: str) -> Cell:
    return Cell(key, url=f"https://{host or sites.PUBLIC}/{key.replace('#', f'/{kind}/')}")


def _words(name: str) -> str:
    return name.replace("pr_", "PR ").replace("_", " ")
