"""Which route an issue takes, and the todos of that route."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loopx.capability import (
    BadInput,
    Conflict,
    Execution,
    Outcome,
    Proposal,
    Reading,
    Refused,
    TodoFacts,
    checkout_at,
)
from loopx_issue_fix import proposals, rows, sites
from loopx_issue_fix.causes import WORK
from loopx_issue_fix.references import Ref
from loopx_packs.issue_fix import (
    FEASIBILITY,
    Assessment,
    CommentValue,
    FeasibilityRow,
    Reproduction,
    Route,
    Scope,
    digest,
)

PATCH, PUBLISH, COMMENT = "patch_issue", "publish_pr", "comment_on_issue"

_PRIVATE_READ = "private_read"


class Decision(NamedTuple):
    row: FeasibilityRow
    proposals: Sequence[Proposal]
    """Each waits for the one before it."""
    outcomes: Sequence[Outcome] = ()
    withdrawn: Sequence[str] = ()
    own: str | None = None
    """The todo that a label made for the issue. It takes the route itself."""


class Boundary(NamedTuple):
    scopes: Sequence[str] = ()
    capabilities: Sequence[str] = ()


def obstacles(found: Assessment) -> list[str]:
    """What stands against a fix."""
    is_reproducible = found.reproduction in (Reproduction.CONFIRMED, Reproduction.PLANNED)
    tests = {
        f"the reproduction is {found.reproduction}": is_reproducible,
        f"the scope is {found.scope}": found.scope is Scope.BOUNDED,
        "no validation is named": found.validation is not None,
    }
    return [obstacle for obstacle, passes in tests.items() if not passes]


def decide(issue: Ref, found: Assessment, boundary: Boundary, directory: Path) -> Decision:
    checkout = checkout_at(directory)
    revision = checkout.head if checkout and checkout.is_of(issue.repo) else None
    row = FeasibilityRow(
        repo=issue.repo,
        issue_ref=issue.number,
        host=issue.host,
        route=_route(found),
        assessment=found,
        revision=revision,
        fingerprint=digest(f"{found.model_dump_json()} {revision}"),
    )
    return Decision(row, _proposals(row, boundary))


def fitted(reading: Reading, decision: Decision) -> Decision:
    """With `--land pr`, loopx does the publishing, and a route is one todo."""
    row, forge = decision.row, reading.forge_of(decision.row.repo)
    if not forge or row.route is Route.TRIAGE_ONLY:
        return decision
    link = f"{forge.url}/issues/{row.issue_ref}"
    own = {
        "description": f"{link}\n{next_step(row)}",
        "task_repository": row.repo,
        "issue_url": link,
        "prove": row.route is Route.FIX_PR and forge.has_checks,
    }
    return decision._replace(proposals=[decision.proposals[0].model_copy(update=own)])


def execute(execution: Execution, decision: Decision) -> Decision:
    row = decision.row.after(_earlier(execution, decision.row))
    under_way = [t for t in execution.todos_about(row.key) if t.is_open and _is_of_route(t)]
    if own := next((todo for todo in under_way if not todo.proposal_key), None):
        if own.claimed_by:
            _require_own(execution, row, own)
        execution.put(FEASIBILITY, row.key, row.record())
        return Decision(row, [], own=own.todo_id)
    decision = fitted(execution, decision)
    for todo in under_way:
        _require_own(execution, row, todo)
        _require_not_evaded(todo, decision.proposals)
    outcomes: list[Outcome] = []
    for proposal in decision.proposals:
        blockers = [outcome.todo_id for outcome in outcomes if outcome.todo_id]
        outcomes.append(execution.propose(proposal.model_copy(update={"blocked_by": blockers})))
        if outcomes[-1].result == "refused":  # half a route is none, so nothing is committed
            raise Refused(f"{row.key} can't take the route {row.route}: {outcomes[-1].reason}")
    wanted = {outcome.todo_id for outcome in outcomes}
    stale = [t for t in reversed(under_way) if t.todo_id not in wanted and t.status != "blocked"]
    reason = f"{row.key} was assessed again"
    withdrawn = [todo.todo_id for todo in stale if execution.withdraw(todo.todo_id, reason)]
    execution.put(FEASIBILITY, row.key, row.record())
    return Decision(row, decision.proposals, outcomes, withdrawn)


def publisher(reading: Reading, issue: str) -> TodoFacts | None:
    """The todo that publishes an issue's patch. It has the patch's scopes."""
    todos = [t for t in reading.todos_about(issue) if t.in_goal and t.status != "cancelled"]
    return next((todo for todo in reversed(todos) if todo.action_kind == PUBLISH), None)


def _route(found: Assessment) -> Route:
    if not obstacles(found):
        return Route.FIX_PR
    return Route.TRIAGE_ONLY if found.comment_value is CommentValue.NONE else Route.COMMENT_ONLY


def _is_of_route(todo: TodoFacts) -> bool:
    return todo.action_kind in (PATCH, PUBLISH, COMMENT)


def _earlier(reading: Reading, row: FeasibilityRow) -> FeasibilityRow | None:
    earlier = rows.issue(reading, row.key)
    if earlier and row.host and earlier.host and row.host != earlier.host:
        raise BadInput(f"this workspace knows {row.key} on {earlier.host}, not on {row.host}")
    return earlier


def _require_own(execution: Execution, row: FeasibilityRow, todo: TodoFacts) -> None:
    if todo.claimed_by != execution.agent:
        raise Refused(
            f"{row.key} is in the hands of {todo.claimed_by or 'someone else'}, as {todo.todo_id}",
            f"a person can move it: loopx todo assign {todo.todo_id} --assign-agent NAME",
            "not_yours",
        )
    if todo.goal_id != execution.goal_id:
        raise Conflict(f"{row.key} is under way in goal {todo.goal_id}, as {todo.todo_id}")


def _require_not_evaded(todo: TodoFacts, proposed: Sequence[Proposal]) -> None:
    """A blocked todo may carry a person's refusal, so it is neither withdrawn nor replaced."""
    twins = (p for p in proposed if p.action_kind == todo.action_kind)
    if todo.status == "blocked" and any(twin.key != todo.proposal_key for twin in twins):
        raise Refused(
            f"{todo.todo_id} is blocked, so a new assessment can't replace it",
            f"loopx why {todo.todo_id}",
        )


def _proposals(row: FeasibilityRow, boundary: Boundary) -> list[Proposal]:
    if row.route is Route.FIX_PR:
        return _fix(row, sorted(set(boundary.scopes)), sorted(set(boundary.capabilities)))
    if row.route is Route.COMMENT_ONLY:
        return [_comment(row)]
    reason = f"{row.key} gets no fix and no comment: {'; '.join(obstacles(row.assessment))}"
    key = f"issue:{row.key}:triage"
    return [Proposal(key=key, kind="no_followup", reason=reason, subjects=[row.key])]


def _fix(row: FeasibilityRow, scopes: Sequence[str], needs: Sequence[str]) -> list[Proposal]:
    # Only another boundary makes it another piece of work.
    stem = f"issue:{row.key}:{digest(repr((scopes, row.assessment.private_repro, *needs)))}"
    patch = Proposal(
        key=f"{stem}:patch",
        kind=WORK,
        title=f"Fix {row.key}",
        description=f"{_url(row)}\nValidation: {row.assessment.validation}\n"
        "Show that it fails with `loopx issue-fix validate --label LABEL --phase before -- "
        "COMMAND`, make a focused patch, and show that it passes with `--phase after`.",
        subjects=[row.key],
        action_kind=PATCH,
        task_repository=row.repo,
        required_write_scopes=scopes,
        required_capabilities=needs,
        authority=needed_authority(row),
        issue_url=f"https://{row.host or sites.PUBLIC}/{row.repo}/issues/{row.issue_ref}",
    )
    publish = {
        "key": f"{stem}:publish",
        "title": f"Open the PR for {row.key}",
        "description": f"{_url(row)}\nPush this branch with `git push REMOTE HEAD`, and open a "
        f"PR with `gh pr create --repo {row.repo} --title TITLE --body 'Closes {row.key}'`. "
        "Finish this with `--product PR_URL`, and the PR is watched from then on. If the "
        "repository has been registered with `--land pr` since, just finish, and loopx does that.",
        "needs_product": "its pull request",
        "required_capabilities": (),
        "action_kind": PUBLISH,
        "authority": [proposals.publishing(row.repo)],
    }
    return [patch, patch.model_copy(update=publish)]


def next_step(row: FeasibilityRow) -> str:
    """For a todo whose work loopx publishes."""
    found = row.assessment
    if row.route is Route.FIX_PR:
        return f"Make a focused patch, with a test that fails without it: {found.validation}."
    if row.route is Route.COMMENT_ONLY:
        return f"Post your {found.comment_value} with `loopx issue-fix comment TEXT`, and stop."
    return "Say why nothing is to be done, with `loopx done --no-change REASON`."


def _comment(row: FeasibilityRow) -> Proposal:
    found = row.assessment
    private = ":private" if found.private_repro else ""
    return Proposal(
        key=f"issue:{row.key}:{found.comment_value}{private}",
        kind=WORK,
        title=f"Comment on {row.key} with a {found.comment_value}",
        description=f"{_url(row)}\nNo fix is planned: {'; '.join(obstacles(found))}. Post one "
        "comment, unless yours is there already, and finish this with `--product COMMENT_URL`.",
        subjects=[row.key],
        action_kind=COMMENT,
        authority=[*needed_authority(row), proposals.publishing(row.repo)],
    )


def needed_authority(row: FeasibilityRow) -> list[str]:
    return [_PRIVATE_READ] if row.assessment.private_repro else []


def _url(row: FeasibilityRow) -> str:
    return f"https://{row.host}/{row.repo}/issues/{row.issue_ref}" if row.host else row.key
