"""Taking a todo, and letting it go unfinished."""

from datetime import timedelta
from pathlib import Path

from loopx.kernel import processes
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Todo
from loopx.kernel.work import claims, handoffs
from loopx.operations import repositories
from loopx.operations.caller import Caller


def claim(
    caller: Caller,
    directory: Path,
    todo_id: str | None = None,
    goal_id: str | None = None,
    ttl: timedelta | None = None,
    pid: int | None = None,
) -> claims.Claim | None:
    process = None if pid is None else processes.identify(pid)
    repositories.learn_names(caller.workspace)
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        claimed = claims.claim(tx, todo_id, goal_id, ttl, process, checkout)
    if isinstance(claimed, Reason):
        raise claimed.error()
    return claimed


def release(caller: Caller, directory: Path, todo_id: str | None, keep_owner: bool) -> Todo:
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        return claims.release(tx, todo_id, keep_owner, checkout)


def hand_off(
    caller: Caller,
    directory: Path,
    todo_id: str | None,
    summary: str,
    next_step: str,
    to: str | None,
) -> Todo:
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        return handoffs.hand_off(tx, todo_id, summary, next_step, to, checkout)
