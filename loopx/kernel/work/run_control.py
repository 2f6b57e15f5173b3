"""Runs that a caller starts and finishes itself, and that outlive the todos they hold."""

from datetime import datetime, timedelta
from typing import NamedTuple

from loopx.kernel.liveness import fallback, retries
from loopx.kernel.model import limits
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import Conflict, Refused
from loopx.kernel.model.reasons import refuse
from loopx.kernel.model.records import Process, Refusal, Run, RunStatus, replace
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.runs import evidence, runs
from loopx.kernel.team import admission, agents, allowances, budgets, refusals


class RunResult(NamedTuple):
    status: RunStatus | None = None
    """By default, succeeded."""
    summary: str = ""
    cost_usd: float | None = None
    tokens: int | None = None
    retry_after: timedelta | None = None


def start(
    tx: Transaction,
    run_id: str | None = None,
    ttl: timedelta | None = None,
    process: Process | None = None,
    status_only: bool = False,
) -> Run:
    agent = agents.require_active(tx, agents.current(tx).name)
    run_id = None if run_id is None else limits.identifier(run_id, "the run id")
    if first := tx.get(Run, run_id):
        if (first.agent, first.status_only) != (agent.name, status_only):
            raise Conflict(f"run {run_id} exists, and is another", code="id_taken")
        return runs.require_unended(first)
    with tx.as_kernel():  # the caller's own run has been counted, but this is one more
        refuse(admission.obstacle(tx, None, agent))
    run = replace(runs.start(tx, agent, run_id), standalone=True, status_only=status_only)
    return runs.renew(tx, run, ttl, process)


def finish(
    tx: Transaction, run_id: str, result: RunResult, checkout: Checkout | None = None
) -> tuple[Run, list[Step]]:
    """End a run. One that is supervised only reports, and ends when its process does."""
    run = _own(tx, run_id)
    tx.attribute_to(None)  # an ended run may still have its cost to report
    if result.retry_after and not run.ended_at:
        run = replace(run, retry_after=result.retry_after)
    run = tx.put(_with_cost(run, result))
    budgets.warn(tx)
    is_supervised = run.supervisor is not None and runs.is_live(tx, run)
    if (is_supervised or run.ended_at) and result.summary not in ("", run.summary):
        run = tx.put(replace(run, report=limits.title(result.summary, "the summary")))
    if is_supervised:
        return tx.put(replace(run, reported_status=result.status or run.reported_status)), []
    return end(tx, run, result, checkout)


def end(
    tx: Transaction,
    run: Run,
    result: RunResult,
    checkout: Checkout | None = None,
    refusal: Refusal | None = None,
    resets_at: datetime | None = None,
) -> tuple[Run, list[Step]]:
    """What the run still holds isn't done, whatever its status: that is retried or escalated."""
    if run.ended_at:
        if run.status is not (result.status or RunStatus.SUCCEEDED):
            runs.require_unended(run)
        return run, []
    held = [evidence.record_new_commit(tx, todo, checkout) for todo in runs.held(tx, run)]
    if refusal or run.retry_after:
        run = refusals.record(tx, run, refusal or Refusal.RATE_LIMIT, resets_at)
        for todo in held:
            tx.put(todo.with_dispatch_returned())
    summary = limits.title(
        result.summary or f"finished by {tx.actor.label or 'its caller'}", "the summary"
    )
    run = runs.end(tx, run, result.status or RunStatus.SUCCEEDED, summary)
    steps = [step for todo in held for step in retries.retry_or_escalate(tx, todo.todo_id)]
    budgets.warn(tx)
    steps += fallback.pass_on(tx) + allowances.check(tx)
    tx.mark_all_unseen()  # ending a run shows that its agent has seen nothing
    return run, steps


def ask_to_cancel(tx: Transaction, run_id: str) -> Run:
    """The first half of cancelling. A run's locks are freed only once its processes are gone."""
    run = _own(tx, run_id)
    if run.status is not RunStatus.CANCELLED and runs.require_unended(run).cancelled_by is None:
        run = tx.put(replace(run, cancelled_by=tx.actor.label or "nobody"))
    return run


def record_cancelled(tx: Transaction, run_id: str) -> tuple[Run, list[Step]]:
    """The second half, once its processes are gone."""
    if (run := tx.require(Run, run_id)).ended_at:  # its supervisor was quicker
        return run, []
    tx.attribute_to(None)
    return end(tx, run, RunResult(RunStatus.CANCELLED, cancellation_summary(run)))


def cancellation_summary(run: Run) -> str:
    return f"cancelled by {run.cancelled_by}"


def _own(state: State, run_id: str) -> Run:
    run, actor = state.require(Run, run_id), state.actor
    if actor.is_agent and (actor.agent != run.agent or actor.run not in (None, run_id)):
        raise Refused(f"run {run_id} is not the caller's own", code="not_yours")
    return run


def _with_cost(run: Run, result: RunResult) -> Run:
    cost = None if result.cost_usd is None else limits.dollars(result.cost_usd, "the cost")
    tokens = None if result.tokens is None else limits.token_count(result.tokens)
    for given, known in ((cost, run.cost_usd), (tokens, run.tokens)):
        if None not in (given, known) and given != known:
            raise Conflict(f"run {run.run_id} has reported {known} already", code="run_ended")
    return replace(
        run,
        cost_usd=run.cost_usd if cost is None else cost,
        tokens=run.tokens if tokens is None else tokens,
    )
