"""Handing in a commit: what `done` means in a registered repository."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from loopx.kernel import processes
from loopx.kernel.delivery import guard, protection
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Delivery, Repository, Size, Stage, Todo, replace
from loopx.kernel.model.state import Transaction

_NAMED = 20


class Work(NamedTuple):
    """What git showed of a todo. It is gathered before the lock, and judged under it."""

    directory: Path
    commit: str
    base: str
    changed: Sequence[str]
    """The paths that its commits change."""
    unsaved: Sequence[str] = ()
    is_merging: bool = False
    same_as: str | None = None
    """The commit that was submitted last, if all that came since is a clean merge."""
    published: Sequence[str] = ()
    """Those of the changed paths that are as its pull request has them, and maybe others' work."""
    size: Size | None = None

    @property
    def own(self) -> list[str]:
        return [path for path in self.changed if path not in self.published]


def submit(
    tx: Transaction, repository: Repository, todo: Todo, work: Work | None, no_change: str | None
) -> Todo:
    """The todo with its new submission. With no `work`, it has neither checkout nor branch."""
    if work:
        _require_saved(work)
    elif not tx.actor.is_person or todo.branch_commit:
        hint = f"loopx claim {todo.todo_id}" + (f" --run {tx.actor.run}" if tx.actor.run else "")
        raise Conflict(f"{todo.todo_id} has no checkout here to hand in", hint, "no_checkout")
    changed = work.changed if work else ()
    is_an_answer = todo.pull and changed  # a review may need no commit
    reason = _reason_for_no_change(tx, todo, changed, None if is_an_answer else no_change)
    if work and not tx.actor.is_person:
        guard.check_scopes(todo, work.own)
    last = todo.delivery or Delivery(Stage.RETURNED, repository.target)
    fresh = Delivery(
        Stage.CHECKING,
        repository.target,
        work.commit if work and changed else None,
        work.base if work and changed else None,
        tx.number,
        reason,
        todo.branch,
        failures=last.failures,
        strikes=last.strikes,
        size=work.size if work and changed else None,
    )
    if work:
        todo = replace(todo, branch_host=processes.host(), branch_commit=work.commit)
    todo = replace(todo, task_repository=todo.task_repository or repository.name)
    if _is_same_work(last, fresh, work):
        kept = replace(fresh, is_repeat=last.failed, gate_id=last.gate_id, protected=last.protected)
        return replace(todo, delivery=kept)
    return replace(protection.without_gate(tx, todo), delivery=fresh, approvals=())


def _is_same_work(last: Delivery, fresh: Delivery, work: Work | None) -> bool:
    """If so, its approvals stand."""
    if work and fresh.commit:
        return last.commit == (work.same_as or work.commit)
    return not last.commit and last.no_change == fresh.no_change


def _require_saved(work: Work) -> None:
    if work.unsaved:
        raise Refused(
            f"{work.directory} has uncommitted work: {format_list(work.unsaved, _NAMED)}",
            "commit what belongs to the todo, and remove the rest",
            "uncommitted",
        )
    if work.is_merging:
        detail = f"a merge or a rebase is under way in {work.directory}"
        raise Refused(detail, "finish it, and commit the result", "uncommitted")


def _reason_for_no_change(
    tx: Transaction, todo: Todo, changed: Sequence[str], given: str | None
) -> str:
    if changed and given is not None:
        detail = f"{todo.todo_id} does change {format_list(changed)}"
        raise BadInput(detail, "leave out --no-change")
    if given is not None:
        return limits.title(given, "the reason")
    if not changed and not tx.actor.is_person:
        raise Refused(
            f"{todo.todo_id} has no commit that changes anything",
            "commit the work. If the task needs no change, say why with --no-change REASON",
            "no_commit",
        )
    return "" if changed else f"{tx.actor.label} marked it as done"
