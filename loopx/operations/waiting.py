"""Letting a todo go until its monitor is due."""

from datetime import timedelta

from loopx.kernel.liveness import polling
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Todo
from loopx.operations.caller import Caller


def arm(caller: Caller, todo_id: str, wait: timedelta, bounds: polling.Bounds) -> Todo:
    with caller.transaction() as tx:
        armed = polling.arm(tx, todo_id, wait, bounds)
    if isinstance(armed, Reason):
        raise armed.error()
    return armed
