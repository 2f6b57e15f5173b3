"""Showing or executing the transition of one PR."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.capability import BadInput, Execution, Outcome, Reading, TodoFacts
from loopx_issue_fix import feasibility, plans, proposals, rows, table
from loopx_issue_fix.plans import Plan, Setting, Transition
from loopx_issue_fix.table import Kind
from loopx_packs.issue_fix import PR_LIFECYCLE, Bucket, PullRequestRow, State


class Result(NamedTuple):
    plan: Plan
    outcomes: Sequence[Outcome] = ()
    """The kernel's answer to each of the plan's proposals."""
    withdrawn: Sequence[str] = ()
    resumed: Sequence[str] = ()
    changed: bool = False
    is_self_published: bool = False
    """It has led to work that an agent will have to push by itself."""


def preview(seen: PullRequestRow, cadence: str | None) -> Result:
    """What would happen to a PR that has no history."""
    return Result(plans.make(seen, Setting(cadence=cadence)))


def execute(execution: Execution, seen: PullRequestRow, cadence: str | None) -> Result:
    earlier = known(execution, seen)
    row = seen.known_as(earlier.repo if earlier else seen.repo).after(earlier)
    execution.require_may_handle(row.key)
    if carrier := _carrier(execution, row):
        return _leave_to(execution, carrier, row)
    # While a monitor still lists the PR, its owner may withdraw what an earlier owner proposed.
    withdrawn = [
        todo.todo_id
        for todo in plans.obsolete(row, execution.todos_about(row.key))
        if execution.withdraw(todo.todo_id, f"{row.key} no longer needs it")
    ]
    resumed = _announce(execution, row)
    if resumed and row.observation.state is State.MERGED:
        row = row.model_copy(update={"has_successor": True})
        execution.unwatch(row.key)
    plan = plans.make(row, _setting(execution, row, cadence))
    outcomes = [execution.propose(proposal) for proposal in plan.proposals]
    is_new = execution.put(PR_LIFECYCLE, row.key, plan.row.record())
    if plan.row.bucket is not Bucket.READY_TO_MERGE:
        execution.ask_to_act(row.key, None)
    elif not earlier or earlier.bucket is not Bucket.READY_TO_MERGE:
        execution.ask_to_act(row.key, f"{row.key} is ready to merge: {proposals.url(row)}")
    took_effect = any(outcome.result in ("accepted", "gated") for outcome in outcomes)
    changed = is_new or took_effect or bool(withdrawn)
    is_self_published = any(p.pull_url for p in plan.proposals) and not execution.forge_of(row.repo)
    return Result(plan, outcomes, withdrawn, resumed, changed, is_self_published)


def _carrier(reading: Reading, row: PullRequestRow) -> TodoFacts | None:
    pushed = (todo for todo in reading.todos_about(row.key) if todo.is_open and todo.pull_state)
    return next((todo for todo in pushed if is_url_of(todo.pull_url, row)), None)


def is_url_of(url: str | None, row: PullRequestRow) -> bool:
    plain = (url or "").lower().replace("/pulls/", "/pull/")
    return plain.endswith(f"/{row.repo}/pull/{row.pr_ref}")


def _leave_to(execution: Execution, carrier: TodoFacts, row: PullRequestRow) -> Result:
    """loopx has pushed to it, and sends that todo back itself. A successor would be its twin."""
    rule = next(table.holding(row.observation))
    row = row.model_copy(update={"bucket": rule.bucket})
    execution.unwatch(row.key)
    execution.ask_to_act(row.key, None)
    reason = f"{rule.reason}; {carrier.todo_id} sees to it"
    plan = Plan(row, Transition(Kind.MONITOR_CONTINUATION, rule.bucket, reason), [])
    return Result(plan, changed=execution.put(PR_LIFECYCLE, row.key, row.record()))


def known(reading: Reading, seen: PullRequestRow) -> PullRequestRow | None:
    """The row of a PR, which may be under its repository's former name."""
    row = rows.pull(reading, seen.key) or _before_rename(reading, seen)
    if row and seen.host and row.host and seen.host != row.host:
        raise BadInput(
            f"this workspace knows {seen.key} as a PR on {row.host}, not on {seen.host}",
            "keep repositories that share a name in separate workspaces",
        )
    return row


def maker(reading: Reading, row: PullRequestRow) -> TodoFacts | None:
    """The todo that opened the PR. Later ones may name it as their product too."""
    products = [name for alias in row.aliases for name in (proposals.url(alias), alias.key)]
    makers = (todo for product in products for todo in reading.todos_producing(product))
    return next((todo for todo in makers if todo.in_goal), None)


def _before_rename(reading: Reading, seen: PullRequestRow) -> PullRequestRow | None:
    for record in reading.rows(PR_LIFECYCLE):
        if record["pr_ref"] == seen.pr_ref:
            row = PullRequestRow.model_validate(record)
            if {alias.key for alias in row.aliases} & {alias.key for alias in seen.aliases}:
                return row
    return None


def _announce(execution: Execution, row: PullRequestRow) -> list[str]:
    """Record that the PR has ended, if it has, and return the todos that this resumed."""
    state = row.observation.state
    question = proposals.waiver_title(row) if state is State.CLOSED else None
    execution.doubt(proposals.event(row, State.MERGED), question)
    if state is State.OPEN:
        return []
    if state is State.MERGED:
        execution.record_run(proposals.event(row, state), f"{row.key} was merged")
    return [todo for alias in row.aliases for todo in execution.emit(proposals.event(alias, state))]


def _setting(execution: Execution, row: PullRequestRow, cadence: str | None) -> Setting:
    return Setting(
        execution.goal_id,
        execution.todos_about(row.key),
        _patch_id(execution, row),
        execution.is_awaited(proposals.event(row, State.MERGED)),
        cadence,
    )


def _patch_id(reading: Reading, row: PullRequestRow) -> str | None:
    """The todo whose boundary successors keep: the PR's maker, or a linked issue's publisher."""
    publishers = (feasibility.publisher(reading, issue) for issue in row.issues)
    source = maker(reading, row) or next(filter(None, publishers), None)
    return source.todo_id if source else None
