"""A repository's open counts, and the flow since they were last different."""

from loopx.capability import Execution
from loopx_issue_fix.github import GitHub, dig, parse
from loopx_packs.issue_fix import SNAPSHOTS, Flow, SnapshotRow, Totals

_TOTALS = """
    open_issues: issues(states: OPEN) { totalCount }
    closed_issues: issues(states: CLOSED) { totalCount }
    open_prs: pullRequests(states: OPEN) { totalCount }
    closed_prs: pullRequests(states: CLOSED) { totalCount }
    merged_prs: pullRequests(states: MERGED) { totalCount }
"""


def count(github: GitHub, repo: str) -> Totals:
    found = github.ask(repo, _TOTALS).field("repository")
    return parse(Totals, {total: dig(found, total, "totalCount") for total in Totals.model_fields})


def record(execution: Execution, repo: str, totals: Totals) -> SnapshotRow:
    """The newest snapshot, which is an old one if nothing has changed."""
    rows = [*map(SnapshotRow.model_validate, execution.rows(SNAPSHOTS, SnapshotRow.prefix(repo)))]
    if rows and rows[-1].totals == totals:
        return rows[-1]
    today = execution.now.date()
    # Today's row is replaced, so its flow must cover the whole time since an earlier day's.
    earlier = next((row for row in reversed(rows) if row.day < today), None)
    flow = _flow(earlier, totals) if earlier else None
    row = SnapshotRow(repo=repo, day=today, totals=totals, flow=flow)
    execution.put(SNAPSHOTS, row.key, row.record())
    return row


def _flow(earlier: SnapshotRow, totals: Totals) -> Flow:
    more = Totals(**{name: now - getattr(earlier.totals, name) for name, now in totals})
    return Flow(
        since=earlier.day,
        issues_opened=more.open_issues + more.closed_issues,
        issues_closed=more.closed_issues,
        prs_opened=more.open_prs + more.closed_prs + more.merged_prs,
        prs_closed=more.closed_prs,
        prs_merged=more.merged_prs,
    )
