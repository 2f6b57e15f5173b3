"""The heartbeat's side of a run, with no process: what the kernel makes of starts and endings."""

import os

from loopx.kernel import processes, workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import RunStatus
from loopx.kernel.work import dispatch
from loopx.kernel.work.should_run import should_run


def start(agent="ada"):
    """The run that the heartbeat would start for an agent, or None."""
    with workspace.find().transaction(Actor(agent), "heartbeat") as tx:
        return dispatch.start(tx, should_run(tx), processes.identify(os.getpid()))


def end(run, status=RunStatus.SUCCEEDED, **seen):
    with workspace.find().transaction(Actor(), "heartbeat") as tx:
        dispatch.record_outcome(tx, run.run_id, dispatch.Outcome(status, "exit", **seen), None)


def drive(act, agents=("ada",), most=200):
    """Run the agents in turn until none may start. Returns how many runs that took."""
    for count in range(most):
        if not (run := next(filter(None, map(start, agents)), None)):
            return count
        act(run)
        end(run)
    raise AssertionError(f"still going after {most} runs")
