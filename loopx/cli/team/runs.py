"""Commands about runs."""

from collections.abc import Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Option

from loopx.cli.framework import ids, options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.cli.framework.options import RunId
from loopx.cli.framework.replies import deadline
from loopx.cli.team import run_logs
from loopx.kernel import processes
from loopx.kernel.liveness import run_watchdog
from loopx.kernel.model.records import Run, RunStatus
from loopx.kernel.model.state import State
from loopx.kernel.model.steps import Step
from loopx.kernel.model.times import parse_duration, relative
from loopx.kernel.runs import runs
from loopx.kernel.work import run_control
from loopx.operations import run_endings
from loopx.views import listings, outcomes, serializers
from loopx.views.text import dollars

commands = Commands(
    {"run": "Look at, start and stop runs, each of which is one session of an agent."}
)


class End(StrEnum):
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


@commands.add("run start")
def start(
    call: Call,
    run_id: Annotated[
        str | None, Option("--id", help="The id to give the run. By default, loopx makes one up.")
    ] = None,
    pid: options.Pid = None,
    ttl: options.Ttl = None,
    status_only: Annotated[
        bool,
        Option(
            "--status-only", help="The run may report, but not finish todos or change documents."
        ),
    ] = False,
) -> Reply:
    """Start a run by hand, for an agent that your own script starts.

    It lasts until `run finish`, however many todos it claims. The heartbeat and `claim` start runs
    by themselves.
    """
    process = None if pid is None else processes.identify(pid)
    with call.transaction() as tx:
        run = run_control.start(tx, run_id, options.duration(ttl), process, status_only)
    lines = [deadline(run), f"  end it: loopx run finish {run.run_id}"]
    return Reply(
        {"run_id": run.run_id, "expires_at": run.expires_at, "run": serializers.run(run)}, lines
    )


@commands.add("run finish")
def finish(
    call: Call,
    run_id: RunId,
    status: Annotated[End | None, Option(help="How the run ended. By default, succeeded.")] = None,
    cost_usd: Annotated[float | None, Option(metavar="X", help="What it cost, in dollars.")] = None,
    tokens: Annotated[int | None, Option(metavar="N", help="How many tokens it used.")] = None,
    summary: Annotated[str, Option(metavar="TEXT", help="A line for the history.")] = "",
    retry_after: Annotated[
        str | None,
        Option(
            metavar="DURATION",
            help="Its model's provider said to wait this long. That doesn't count as a failure.",
        ),
    ] = None,
    directory: options.Directory = ".",
) -> Reply:
    """End a run, and record its cost. A todo that it still holds is not done, and is retried."""
    result = run_control.RunResult(
        RunStatus(status) if status else None,
        summary,
        cost_usd,
        tokens,
        options.duration(retry_after),
    )
    return _ended(*run_endings.finish(call, Path(directory), run_id, result))


@commands.add("run cancel")
def cancel(call: Call, run_id: RunId) -> Reply:
    """End a run and, if the heartbeat started it, all its processes."""
    run_endings.stop_at_once(call, run_id)
    return _ended(*run_endings.cancel(call, ids.whole(call, Run, run_id)))


def _ended(run: Run, steps: Sequence[Step]) -> Reply:
    fields = {"run": serializers.run(run), "steps": [serializers.filled(step) for step in steps]}
    ended = f"has ended: {run.status}" if run.ended_at else "ends when its process does"
    return Reply(fields, [f"Run {run.run_id} {ended}", *(step.line for step in steps)])


commands.add("run logs")(run_logs.show)


@commands.add("run list")
def list_(
    call: Call,
    status: Annotated[
        list[RunStatus] | None, Option(help="Only runs with this recorded status. Repeatable.")
    ] = None,
    todo: Annotated[
        str | None, Option("--todo", metavar="TODO", help="Only this todo's runs.")
    ] = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """List runs and what came of each, newest first: all of them, or those of --agent."""
    with call.read() as state:
        found, total = listings.runs(state, status or (), todo, limit)
        listed = [_shape(state, run) for run in found]
    rows = [
        (
            r.run_id,
            r.agent,
            relative(r.started_at, state.now),
            r.todo_id,
            None if r.cost_usd is None else dollars(r.cost_usd),
            shape["outcome"],
        )
        for r, shape in zip(found, listed, strict=True)
    ]
    lines = output.table(
        ("ID", "AGENT", "STARTED", "TODO", "COST", "OUTCOME"), rows, total, "No runs"
    )
    return Reply({"runs": listed, "total": total}, lines)


@commands.add("run show")
def show(call: Call, run_id: RunId) -> Reply:
    """Show a run, the todos that it holds, and whether it has gone silent."""
    with call.read() as state:
        return _reply(state, state.require(Run, run_id))


@commands.add("run snooze")
def snooze(
    call: Call,
    run_id: RunId,
    duration: Annotated[str, Option("--for", metavar="DURATION", help="For how long.")] = "4h",
) -> Reply:
    """Stop the alerts about a silent run for a while. For people only."""
    with call.transaction() as tx:
        return _reply(tx, run_watchdog.snooze(tx, run_id, parse_duration(duration)))


@commands.add("run continue")
def continue_(call: Call, run_id: RunId) -> Reply:
    """Give a silent run 30 more minutes. For people only."""
    with call.transaction() as tx:
        return _reply(tx, run_watchdog.snooze(tx, run_id))


@commands.add("run dismiss")
def dismiss(call: Call, run_id: RunId) -> Reply:
    """Stop the alerts about a silent run for good. For people only."""
    with call.transaction() as tx:
        return _reply(tx, run_watchdog.dismiss(tx, run_id))


def _shape(state: State, run: Run) -> serializers.Shape:
    """A lost run is shown as what it will be recorded as."""
    shape = outcomes.shape(state, run) | {"silence": run_watchdog.of(state, run)}
    if run.ended_at or runs.is_live(state, run):
        return shape
    lost = {"status": runs.loss(state, run), "summary": runs.describe_loss(state, run)}
    return shape | lost | {"unrecorded": True}


def _reply(state: State, run: Run) -> Reply:
    shape = _shape(state, run) | {"holds": [todo.todo_id for todo in runs.held(state, run)]}
    facts = {name: value for name, value in shape.items() if name not in ("run_id", "outcome")}
    if "confined" in facts:
        facts["sandbox"] = "yes" if facts.pop("confined") else "no"
    return Reply({"run": shape}, [f"Run {run.run_id}: {shape['outcome']}", *output.details(facts)])
