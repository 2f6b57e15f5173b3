"""Cancelling a run: first its processes, then its locks."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from loopx.kernel import processes
from loopx.kernel.model import settings
from loopx.kernel.model.records import Run, RunStatus
from loopx.kernel.model.state import Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.processes import Life
from loopx.kernel.work import run_control
from loopx.system import process_groups


def cancel(
    transaction: Callable[[], AbstractContextManager[Transaction]], run_id: str
) -> tuple[Run, list[Step]]:
    """Only a process that the heartbeat started is ended. Any other just can't write any more."""
    with transaction() as tx:
        run, grace = run_control.ask_to_cancel(tx, run_id), settings.duration(tx, "kill_grace")
    if run.by_heartbeat and run.process and processes.probe(run.process) is Life.ALIVE:
        process_groups.end_group(run.process.pid, grace)
    with transaction() as tx:
        if (run := tx.require(Run, run_id)).ended_at:  # its supervisor was quicker
            return run, []
        result = run_control.RunResult(RunStatus.CANCELLED, run_control.cancellation_summary(run))
        tx.actor = tx.actor._replace(run=None)
        return run_control.end(tx, run, result)
