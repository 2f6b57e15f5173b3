"""A person's answer to an entry of the inbox, wherever it was shown."""

from collections.abc import Callable

from loopx.kernel.delivery import completion, verdicts
from loopx.kernel.model.state import Transaction
from loopx.kernel.planning import plans
from loopx.kernel.todos import grants
from loopx.kernel.work import handoffs
from loopx.operations.caller import Caller
from loopx.views import inbox
from loopx.views.inbox import Entry

_Effect = Callable[[Transaction, Entry, str], object]

_YES: dict[str, _Effect] = {
    "gate": lambda tx, entry, note: grants.approve(tx, entry.item.todo_id, comment=note),
    "review": lambda tx, entry, note: verdicts.pass_stage(tx, entry.item.todo_id, note),
    "plan": lambda tx, entry, _: plans.accept(tx, entry.item.todo_id, entry.revision),
    "blocked": lambda tx, entry, note: handoffs.unblock(tx, entry.item.todo_id, note or None),
    "assigned": lambda tx, entry, note: completion.done(
        tx, entry.item.todo_id, completion.Result(note)
    ),
}
_NO: dict[str, _Effect] = {
    "gate": lambda tx, entry, why: grants.reject(tx, entry.item.todo_id, why),
    "review": lambda tx, entry, why: verdicts.request_changes(tx, entry.item.todo_id, why),
    "plan": lambda tx, entry, why: plans.reject(tx, entry.item.todo_id, why),
}


def give(caller: Caller, entry: Entry, is_yes: bool, words: str) -> None:
    """An entry that has changed since it was shown is refused."""
    with caller.transaction() as tx:
        inbox.require_unchanged(tx, entry.item.todo_id, entry.version)
        (_YES if is_yes else _NO)[entry.item.kind](tx, entry, words)


def require_turn(caller: Caller, entry: Entry) -> None:
    """Nobody is asked for a verdict that isn't theirs to give."""
    if entry.item.kind == "review" and caller.actor.is_person:
        with caller.transaction(dry_run=True) as tx:
            verdicts.request_changes(tx, entry.item.todo_id, "a trial")
