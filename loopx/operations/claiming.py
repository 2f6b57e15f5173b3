"""Taking a todo, and letting it go unfinished."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from loopx.kernel import processes
from loopx.kernel.model import repositories as registered
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.errors import LoopxError, OutsideFailure
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Repository, Run, Todo
from loopx.kernel.runs import runs
from loopx.kernel.work import claims, handoffs
from loopx.operations import repositories
from loopx.operations.caller import Caller

if TYPE_CHECKING:  # a workspace with no registered repository never loads these
    from loopx.git.working_trees import Behind


class Claimed(NamedTuple):
    todo: Todo
    run: Run
    directory: Path | None = None
    """Its checkout, in a registered repository."""
    behind: "Behind | None" = None


def claim(
    caller: Caller,
    directory: Path,
    todo_id: str | None = None,
    goal_id: str | None = None,
    ttl: timedelta | None = None,
    pid: int | None = None,
) -> Claimed | None:
    process = None if pid is None else processes.identify(pid)
    repositories.learn_names(caller.workspace)
    checkout = caller.checkout(directory)
    with caller.transaction() as tx:
        claimed = claims.claim(tx, todo_id, goal_id, ttl, process, checkout)
        repository = registered.of(tx, claimed.todo) if isinstance(claimed, claims.Claim) else None
    if isinstance(claimed, Reason):
        raise claimed.error()
    if claimed and repository:
        return _with_checkout(caller, repository, claimed)
    return Claimed(claimed.todo, claimed.run) if claimed else None


def claim_as_person(
    caller: Caller, todo_id: str | None, goal_id: str | None
) -> tuple[Todo | None, Path | None]:
    """The todo, and its checkout if it is in a registered repository."""
    with caller.transaction() as tx:
        todo = claims.claim_as_person(tx, todo_id, goal_id)
        repository = registered.of(tx, todo) if todo else None
    if not (todo and repository):
        return todo, None
    from loopx.git.working_trees import CheckoutError
    from loopx.landing import checkouts
    from loopx.system import locks

    directory = registered.checkout_directory(caller.workspace.home, todo.todo_id)
    try:
        if caller.changed or not directory.exists():  # else they are at work in it
            checkouts.prepare(caller.workspace, repository, todo.todo_id, locks.never)
    except (CheckoutError, checkouts.Unusable) as error:
        hint = f"fix that, and claim it again; or give it back: loopx release {todo.todo_id}"
        detail = f"{todo.todo_id} is yours, but has no checkout: {error}"
        raise OutsideFailure(detail, hint, "no_checkout") from None
    with caller.read() as state:
        return state.require(Todo, todo.todo_id), directory


def _with_checkout(caller: Caller, repository: Repository, claimed: claims.Claim) -> Claimed:
    from loopx.git.working_trees import CheckoutError
    from loopx.landing import checkouts
    from loopx.system import locks

    todo, run, is_new = claimed
    directory = registered.checkout_directory(caller.workspace.home, todo.todo_id)
    if not is_new and todo.checkout_hosts and directory.exists():  # the run is at work in it
        return Claimed(todo, run, directory)
    try:
        prepared = checkouts.prepare(caller.workspace, repository, todo.todo_id, locks.never)
    except (CheckoutError, checkouts.Unusable) as error:
        action = str(error) if isinstance(error, CheckoutError) else None
        with caller.workspace.transaction(caller.actor._replace(run=run.key), caller.name) as tx:
            claims.give_back(tx, runs.require_holding(tx, todo.todo_id).todo_id, action)
        detail = f"{todo.todo_id} has no checkout, and a person has been told: {error}"
        raise OutsideFailure(detail, "loopx status", "no_checkout") from None
    with caller.read() as state:
        return Claimed(state.require(Todo, todo.todo_id), run, directory, prepared.behind)


def release(caller: Caller, directory: Path, todo_id: str | None, keep_owner: bool) -> Todo:
    checkout = _left_behind(caller, directory, todo_id)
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
    checkout = _left_behind(caller, directory, todo_id)
    with caller.transaction() as tx:
        return handoffs.hand_off(tx, todo_id, summary, next_step, to, checkout)


def _left_behind(caller: Caller, directory: Path, todo_id: str | None) -> Checkout | None:
    """The checkout of a todo that is let go. Its commits are saved for whoever comes next."""
    repository = None
    with caller.read() as state, suppress(LoopxError):  # the transaction says what is wrong
        todo = runs.require_holding(state, todo_id)
        repository = registered.of(state, todo)
    if not repository:
        return caller.checkout(directory)
    from loopx.landing import saving

    return saving.save_if_possible(caller.workspace, repository, todo)
