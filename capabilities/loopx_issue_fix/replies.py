"""What the commands print, for programs and for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from loopx.capability import Advice, Outcome, Proposal, Reply, table
from loopx_issue_fix.feasibility import PUBLISH, Decision, next_step, obstacles
from loopx_issue_fix.lifecycle import Result
from loopx_issue_fix.outcomes import Case
from loopx_issue_fix.validation import Finding, evidence
from loopx_packs.issue_fix import PullRequestRow, SnapshotRow

if TYPE_CHECKING:  # these load httpx
    from loopx_issue_fix.asking import Asked
    from loopx_issue_fix.candidates import Choice
    from loopx_issue_fix.polling import Round
    from loopx_issue_fix.reviewers import Ranking

_NOUNS = {
    "advancement_task": "todo",
    "continuous_monitor": "monitor",
    "user_gate": "gate",
    "no_followup": "no follow-up",
}
_LAND_PR = "To have loopx check, push and watch it: loopx repo add --land pr --check COMMAND"


def lifecycle(result: Result, changed: bool | None) -> Reply:
    """`changed` is None for a preview."""
    row, transition, proposals = result.plan
    answered = list(zip_longest(proposals, result.outcomes))
    fields = {
        "repo": row.repo,
        "pr_ref": row.pr_ref,
        "fingerprint": row.observation.fingerprint,
        "transition": transition._asdict(),
        "changed": bool(changed),
        "proposals": [_fields(*pair) for pair in answered],
        "withdrawn": result.withdrawn,
        "resumed": result.resumed,
    }
    if row.renamed_to:
        fields["renamed_to"] = row.renamed_to
    note = [_line("note", _LAND_PR)] if result.is_self_published else []
    return Reply(fields, [*_transition(result), *note, *_written(changed)])


def _transition(result: Result) -> Iterator[str]:
    row, transition, proposals = result.plan
    yield f"{row.key}: {transition.reason}"
    yield _line("decision", f"{transition.kind} ({transition.bucket})")
    for proposal, outcome in zip_longest(proposals, result.outcomes):
        yield from _lines(proposal, outcome)
    yield from (_line("withdrawn", todo_id) for todo_id in result.withdrawn)
    yield from (_line("resumed", todo_id) for todo_id in result.resumed)
    if row.renamed_to:
        yield _line("renamed", f"the repository is now {row.renamed_to}")


def poll(done: Round, answered: Sequence[str]) -> Reply:
    moved = [result for result in done.results if result.changed]
    failed = [
        {"pr": pr, "code": f.code, "message": str(f), "retry_in": int(f.wait.total_seconds())}
        for pr, f in done.failures.items()
    ]
    fields = {
        "monitors": done.monitors,
        "read": len(done.results),
        "transitions": [lifecycle(result, True).fields for result in moved],
        "failed": failed,
        **({"answered": answered} if answered else {}),
    }
    lines = [
        *(line for result in moved for line in _transition(result)),
        *(f"{pr} was not read: {failure}" for pr, failure in done.failures.items()),
        *(f"{issue} has had a reply" for issue in answered),
        f"Monitors due: {done.monitors}. PRs read: {len(done.results)}, changed: {len(moved)}.",
    ]
    return Reply(fields, lines)


def candidates(repo: str, choice: Choice) -> Reply:
    listed = [
        {
            "issue_ref": issue.number,
            "url": issue.url,
            "title": issue.title,
            "labels": issue.label_names,
            "assigned": issue.is_assigned,
        }
        for issue in choice.issues
    ]
    rows = [
        (issue.number, "yes" if issue.is_assigned else "", ",".join(issue.label_names), issue.title)
        for issue in choice.issues
    ]
    lines = table(("ISSUE", "ASSIGNED", "LABELS", "TITLE"), rows, len(rows), "No candidates.")
    lines += [f"Left out as {why.replace('_', ' ')}: {n}" for why, n in choice.left_out.items()]
    return Reply({"repo": repo, "candidates": listed, "left_out": dict(choice.left_out)}, lines)


def feasibility(decision: Decision, changed: bool | None, advice: Sequence[Advice]) -> Reply:
    row, against = decision.row, obstacles(decision.row.assessment)
    answered = list(zip_longest(decision.proposals, decision.outcomes))
    fields = {
        "repo": row.repo,
        "issue_ref": row.issue_ref,
        "route": row.route,
        "obstacles": against,
        "revision": row.revision,
        "fingerprint": row.fingerprint,
        "changed": bool(changed),
        "proposals": [_fields(*pair) for pair in answered],
        "withdrawn": decision.withdrawn,
        **({"todo_id": decision.own, "next": next_step(row)} if decision.own else {}),
        "memory": [found._asdict() for found in advice],
    }
    lines = [
        f"{row.key}: {'; '.join([row.route, *against])}",
        _line("revision", row.revision or f"none, as this is no checkout of {row.repo}"),
        *(line for pair in answered for line in _lines(*pair)),
        *(_line("withdrawn", todo_id) for todo_id in decision.withdrawn),
        *([_line("next", next_step(row))] if decision.own else []),
        *(_line("note", _LAND_PR) for p in decision.proposals if p.action_kind == PUBLISH),
        *(_line("recalled", f"({a.freshness}) {a.uri}: {a.text}") for a in advice),
    ]
    return Reply(fields, [*lines, *_written(changed)])


def validation(finding: Finding) -> Reply:
    check, issue = finding.check, finding.issue
    fields = {
        "todo_id": finding.todo_id,
        "label": check.label,
        "phase": check.phase,
        **finding.trial.model_dump(),
        "as_expected": finding.is_as_expected,
        "proven": issue.is_proven if issue else None,
    }
    lines = [evidence(check, finding.trial)]
    if not finding.is_as_expected:
        lines.append("That proves nothing: it must fail before the patch, and pass after it.")
    elif issue and check.phase == "after":
        lines.append(f"The patch for {issue.key} is {'' if issue.is_proven else 'not '}proven.")
    return Reply(fields, lines, 0 if finding.is_as_expected else 1)


def reviewers(pr: str, ranking: Ranking, limit: int) -> Reply:
    shown = ranking.candidates[: limit or None]
    fields = {
        "pr": pr,
        "reviewers": [c._asdict() | {"reasons": c.reasons} for c in shown],
        "total": len(ranking.candidates),
        "left_out": ranking.left_out,
    }
    rows = [(candidate.reviewer, "; ".join(candidate.reasons)) for candidate in shown]
    lines = table(("REVIEWER", "WHY"), rows, len(ranking.candidates), "Nobody to ask.")
    return Reply(fields, lines + [f"Left out: {n} {why}" for n, why in ranking.left_out.items()])


def asked(done: Asked) -> Reply:
    when = "is now" if done.sent else "was already"
    lines = [f"{done.reviewer} {when} asked to review {done.pr}, by a {done.via}"]
    return Reply(done._asdict(), lines + ([_line("receipt", done.receipt)] if done.receipt else []))


def snapshot(row: SnapshotRow, changed: bool | None) -> Reply:
    totals, flow = row.totals, row.flow
    lines = [f"{row.repo}, {row.day}: {totals.open_issues} open issues, {totals.open_prs} open PRs"]
    if flow:
        lines += [
            _line("since", str(flow.since)),
            _line("issues", f"{flow.issues_opened} opened, {flow.issues_closed} closed"),
            _line(
                "PRs",
                f"{flow.prs_opened} opened, {flow.prs_merged} merged, {flow.prs_closed} closed",
            ),
        ]
    return Reply(row.model_dump(mode="json"), [*lines, *_written(changed)])


def outcomes(cases: Sequence[Case], limit: int) -> Reply:
    shown = cases[: limit or None]
    fields = {
        "outcomes": [_case(case) for case in shown],
        "total": len(cases),
        "writes_source_state": False,
        "creates_parallel_state_machine": False,
        "external_reads_performed": False,
        "external_writes_performed": False,
    }
    rows = [
        (
            case.issue,
            case.row and case.row.route,
            case.stage,
            "proven" if case.is_proven else None,
            case.branch,
            ", ".join(f"{pr.key} ({pr.bucket})" for pr in case.prs)
            or (case.carrier and case.carrier.pull_url),
        )
        for case in shown
    ]
    header = ("ISSUE", "ROUTE", "STAGE", "EVIDENCE", "BRANCH", "PRS")
    return Reply(fields, table(header, rows, len(cases), "No issue or PR is recorded."))


def _case(case: Case) -> dict[str, object]:
    row = case.row
    return {
        "issue": case.issue,
        "route": row and row.route,
        "stage": case.stage,
        "proven": case.is_proven,
        "evidence": {label: proof.record() for label, proof in row.proofs.items()} if row else {},
        "branch": case.branch,
        "pr_url": case.carrier and case.carrier.pull_url,
        "prs": [_pull(pr) for pr in case.prs],
        "open_todos": [todo.todo_id for todo in case.open_todos],
    }


def _pull(pr: PullRequestRow) -> dict[str, object]:
    return {
        "pr": pr.key,
        "state": pr.observation.state,
        "bucket": pr.bucket,
        "first_push_ci": pr.first_push.ci,
        "receipts": pr.receipts,
    }


def _written(changed: bool | None) -> list[str]:
    if changed is None:
        return ["Nothing was written. To act on it, add --execute-transition."]
    return [] if changed else ["Nothing has changed, so nothing was written."]


def _fields(proposal: Proposal, outcome: Outcome | None) -> dict[str, object]:
    asked = proposal.model_dump(exclude_defaults=True, exclude={"description"})
    return asked | {k: v for k, v in outcome._asdict().items() if v} if outcome else asked


def _lines(proposal: Proposal, outcome: Outcome | None) -> Iterator[str]:
    label = outcome.result if outcome else "proposes"
    name = (outcome and outcome.todo_id) or _NOUNS[proposal.kind]
    yield _line(label, f"{name}: {proposal.title}" if proposal.title else name)
    if outcome and outcome.reason:
        yield _line("", outcome.reason)


def _line(label: str, text: str) -> str:
    return f"  {label:9}  {text}"
