"""Ending runs: by their own word, by cancelling them, or by finding that they are lost."""

from pathlib import Path

from loopx.kernel import processes
from loopx.kernel.liveness import recovery
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model import settings
from loopx.kernel.model.records import Run
from loopx.kernel.model.steps import Step
from loopx.kernel.processes import Life
from loopx.kernel.work import run_control
from loopx.operations.caller import Caller
from loopx.system import process_groups


def finish(
    caller: Caller, directory: Path, run_id: str, result: run_control.RunResult
) -> tuple[Run, list[Step]]:
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        return run_control.finish(tx, run_id, result, checkout)


def cancel(caller: Caller, run_id: str) -> tuple[Run, list[Step]]:
    """First its processes, then its locks.

    Only a process that the heartbeat started is ended. Any other just can't write any more.
    """
    with caller.transaction() as tx:
        run, grace = run_control.ask_to_cancel(tx, run_id), settings.duration(tx, "kill_grace")
    if run.by_heartbeat and run.process and processes.probe(run.process) is Life.ALIVE:
        process_groups.end_group(run.process.pid, grace)
    with caller.transaction() as tx:
        return run_control.record_cancelled(tx, run_id)


def recover(caller: Caller, directory: Path, dry_run: bool = False) -> tuple[list[Step], int]:
    """The steps that were taken, and how many todos are stranded even so."""
    checkout = caller.checkout(directory)
    with caller.transaction(dry_run) as tx:
        steps = recovery.recover(tx, checkout)
        return steps, sum(some.size for some in Liveness(tx).stranded())
