"""Ending runs: by their own word, by cancelling them, or by finding that they are lost."""

import time
from datetime import timedelta
from pathlib import Path

from loopx.kernel import location, processes
from loopx.kernel.liveness import recovery
from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Process, Run
from loopx.kernel.model.steps import Step
from loopx.kernel.processes import Life
from loopx.kernel.work import run_control
from loopx.operations.caller import Caller
from loopx.system import stop_files

_LOOK = 0.02
_LATE = 2


def finish(
    caller: Caller, directory: Path, run_id: str, result: run_control.RunResult
) -> tuple[Run, list[Step]]:
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        return run_control.finish(tx, run_id, result, checkout)


def cancel(caller: Caller, run_id: str) -> tuple[Run, list[Step]]:
    """First its processes, then its locks.

    Only a process that this workspace's heartbeat started is ended. Any other can't write any more.
    """
    with caller.transaction() as tx:
        run_control.ask_to_cancel(tx, run_id)
    _stop(caller.workspace.home, run_id, tx.actor)
    with caller.transaction() as tx:
        return run_control.record_cancelled(tx, run_id)


def stop_at_once(caller: Caller, run_id: str) -> None:
    """Before the store is opened, which may be locked or out of reach.

    Only the store says whose a run is, so an agent has to wait for that.
    """
    if not caller.actor.is_agent and _stop(location.find(), run_id, caller.actor.checked()):
        caller.changed = True


def _stop(home: Path, run_id: str, actor: Actor) -> bool:
    if not (running := stop_files.find(home, run_id)):
        return False
    running.ask_to_stop(actor.label or "nobody")
    deadline = time.monotonic() + running.grace_seconds * 2 + _LATE
    while running.file.exists() and _lives(running.supervisor) and time.monotonic() < deadline:
        time.sleep(_LOOK)
    if _lives(running.process):  # its supervisor is gone, or stuck
        from loopx.system import process_trees

        grace = timedelta(seconds=running.grace_seconds)
        process_trees.end_with_its_own(running.process.pid, grace)
    return True


def _lives(process: Process) -> bool:
    return processes.probe(process) is Life.ALIVE


def recover(caller: Caller, directory: Path, dry_run: bool = False) -> tuple[list[Step], int]:
    """The steps that were taken, and how many todos are stranded even so."""
    checkout = caller.checkout(directory)
    with caller.transaction(dry_run) as tx:
        steps = recovery.recover(tx, checkout)
        return steps, sum(some.size for some in Liveness(tx).stranded())
