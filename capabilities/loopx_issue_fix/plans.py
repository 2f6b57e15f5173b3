"""From a PR's row and the todos about it to a transition and its proposals, with no I/O."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopx.capability import Proposal, TodoFacts
from loopx_issue_fix import proposals, table
from loopx_issue_fix.causes import GATE, WORK, Cause, Role, Step
from loopx_issue_fix.table import Kind
from loopx_packs.issue_fix import Bucket, PullRequestRow, State, Tally


class Setting(NamedTuple):
    """What a workspace adds to an observation. By default, nothing."""

    goal_id: str | None = None
    todos: Sequence[TodoFacts] = ()
    patch_id: str | None = None
    merge_is_awaited: bool = False
    cadence: str | None = None


class Transition(NamedTuple):
    kind: Kind
    bucket: Bucket
    reason: str


class Plan(NamedTuple):
    row: PullRequestRow
    transition: Transition
    proposals: list[Proposal]


class _Response(NamedTuple):
    """What one row of the table asks for."""

    kind: Kind | None
    """None if it gives its turn to the later rows."""
    proposals: list[Proposal]


def obsolete(row: PullRequestRow, todos: Sequence[TodoFacts]) -> list[TodoFacts]:
    """The open successors and gates whose reason has passed."""
    passed = [todo for cause in _causes(row, todos) for todo in cause.obsolete()]
    if row.observation.state is not State.OPEN:
        passed += [t for t in todos if t.is_open and t.action_kind == proposals.REQUEST_REVIEW]
    return passed


def make(row: PullRequestRow, setting: Setting) -> Plan:
    gone = (cause for cause in _causes(row, setting.todos) if cause.is_gone and cause.todos)
    tallies = {**row.tallies, **{c.rule.bucket: Tally(settled=len(c.todos)) for c in gone}}
    proposed: list[Proposal] = []
    set_aside: list[str] = []
    for rule in table.holding(row.observation):
        cause = Cause(rule, row, setting.todos)
        response = _RESPOND[rule.kind](cause, setting)
        proposed += response.proposals
        if cause.polled() != cause.tally:
            tallies[rule.bucket] = cause.polled()
        if response.kind:
            break
        set_aside.append(f"left to a person: {rule.reason}")
    assert response.kind, "the last row always holds"
    if response.kind is not Kind.NO_FOLLOWUP:
        proposed.append(proposals.monitor(row, rule.bucket, setting.cadence))
    return Plan(
        row.model_copy(update={"bucket": rule.bucket, "tallies": tallies}),
        Transition(response.kind, rule.bucket, "; ".join([rule.reason, *set_aside])),
        proposed,
    )


def _causes(row: PullRequestRow, todos: Sequence[TodoFacts]) -> Iterator[Cause]:
    return (Cause(rule, row, todos) for rule in table.TABLE if rule.gone)


def _fix(cause: Cause, setting: Setting) -> _Response:
    step = cause.step()
    if step is Step.LEAVE:
        return _Response(None, [])
    if step in (Step.FIX, Step.AWAIT_EFFECT):
        fix = cause.open(WORK) if step is Step.FIX else cause.last(WORK)
        keys = _keys(cause, WORK, fix, setting)
        return _Response(
            Kind.RUNNABLE_SUCCESSOR, [proposals.successor(cause, k, setting.patch_id) for k in keys]
        )
    keys = _keys(cause, GATE, cause.open(GATE), setting)
    kind = Kind.USER_GATE if step is Step.ASK_EXHAUSTED else None
    return _Response(kind, [proposals.retry_question(cause, key) for key in keys])


def _ask(cause: Cause, setting: Setting) -> _Response:
    keys = _keys(cause, GATE, cause.open(GATE) or cause.answered(), setting)
    return _Response(Kind.USER_GATE, [proposals.question(cause, key) for key in keys])


def _watch(cause: Cause, setting: Setting) -> _Response:
    return _Response(Kind.MONITOR_CONTINUATION, [])


def _end(cause: Cause, setting: Setting) -> _Response:
    proposed = [] if cause.row.has_successor else [proposals.no_followup(cause.row, cause.rule)]
    # An approval resumed all that waited then, so what waits now hasn't been asked about.
    is_rejected = (answer := cause.answered()) and answer.decision == "rejected"
    if cause.rule.bucket is Bucket.CLOSED and setting.merge_is_awaited and not is_rejected:
        keys = _keys(cause, GATE, cause.open(GATE), setting)
        proposed += [proposals.question(cause, key) for key in keys]
    return _Response(Kind.NO_FOLLOWUP, proposed)


def _keys(cause: Cause, role: Role, existing: TodoFacts | None, setting: Setting) -> list[str]:
    """The key to propose, if any. In another goal, an existing todo's key would make its twin."""
    if existing is None:
        return [cause.new_key(role)]
    is_here = existing.goal_id == setting.goal_id
    return [existing.proposal_key] if is_here and existing.proposal_key else []


_RESPOND = {
    Kind.RUNNABLE_SUCCESSOR: _fix,
    Kind.USER_GATE: _ask,
    Kind.MONITOR_CONTINUATION: _watch,
    Kind.NO_FOLLOWUP: _end,
}
