"""A person's answer to an entry of the inbox, wherever it was shown."""

from collections.abc import Callable
from functools import partial

from loopx.kernel.delivery import completion, verdicts
from loopx.kernel.liveness import recovery, run_watchdog
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Agent, Mode, Plan, Question, Status, Todo
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.planning import plans
from loopx.kernel.team import modes
from loopx.kernel.todos import authority, closing, deferrals, dependencies, grants, thread
from loopx.kernel.work import edits, handoffs, resolution
from loopx.operations import finishing, run_endings
from loopx.operations.caller import Caller
from loopx.views import inbox, versions
from loopx.views.choices import Choice
from loopx.views.inbox import Entry


def _grant(tx: Transaction, todo_id: str, _: str) -> None:
    todo = tx.require(Todo, todo_id)
    grants.grant(tx, authority.missing(tx, todo)[0], todo.goal_id)


def _undepend(tx: Transaction, todo_id: str, _: str) -> None:
    blockers = tx.todos(tx.require(Todo, todo_id).blocked_by)
    dependencies.undepend(tx, todo_id, [b.key for b in blockers if b.status is Status.CANCELLED])


_EFFECTS: dict[str, Callable[[Transaction, str, str], object]] = {
    "approve": lambda tx, key, note: grants.approve(tx, key, comment=note),
    "answer": grants.answer,
    "reject": grants.reject,
    "pass": verdicts.pass_stage,
    "request_changes": verdicts.request_changes,
    "accept_plan": lambda tx, key, _: plans.accept(tx, key, tx.require(Plan, key).revision),
    "reject_plan": plans.reject,
    "unblock": lambda tx, key, note: handoffs.unblock(tx, key, note or None),
    "resolve": lambda tx, key, note: resolution.resolve(tx, key, note=note),
    "release": lambda tx, key, note: resolution.resolve(tx, key, True, note),
    "assign": lambda tx, key, name: edits.assign(tx, key, name.strip()),
    "cancel": closing.cancel,
    "grant": _grant,
    "continue": lambda tx, key, _: run_watchdog.snooze(tx, key),
    "reply": thread.comment,
    "acknowledge": lambda tx, key, _: wakes.acknowledge(tx, key),
    "review_myself": lambda tx, key, _: edits.edit(tx, key, edits.Edit(reviewers=[tx.actor.label])),
    "recover": lambda tx, _, __: recovery.recover(tx),
    "undepend": _undepend,
    "unpark": lambda tx, key, _: deferrals.unpark(tx, key),
    "resume": lambda tx, key, _: modes.change(tx, tx.require(Agent, key), Mode.ACTIVE),
}
"""By a choice's name. Each gets its target, and the person's words."""


def give(caller: Caller, question: Question, name: str, words: str = "") -> Choice:
    """Take one of an entry's choices. If it has changed since it was shown, that is refused."""
    caller.actor.require_person("answer what waits in the inbox")
    with caller.read() as state:
        offered = inbox.find(state, question).choices
    if not (choice := next((choice for choice in offered if choice.name == name), None)):
        raise BadInput(f"{question.key} can't be answered with {name[:80]!r}", "loopx inbox")
    if choice.asks and not words.strip():
        raise BadInput(f"that needs a few words: {choice.asks.lower()}")
    with caller.requiring(
        partial(versions.require_unchanged, key=question.key, seen=question.version)
    ):
        _take(caller, choice, words)
    return choice


def _take(caller: Caller, choice: Choice, words: str) -> None:
    if choice.name == "done":
        finishing.done(caller, caller.workspace.project, choice.target, completion.Result(words))
    elif choice.name == "stop":
        run_endings.cancel(caller, choice.target)
    else:
        with caller.transaction() as tx:
            if choice.name.startswith("option"):
                grants.answer(tx, choice.target, option=int(choice.name.removeprefix("option")))
            else:
                _EFFECTS[choice.name](tx, choice.target, words)


def require_turn(caller: Caller, entry: Entry) -> None:
    """Nobody is asked for a verdict that isn't theirs to give."""
    if entry.item.kind == "review" and caller.actor.is_person:
        with caller.transaction(dry_run=True) as tx:
            verdicts.request_changes(tx, entry.item.todo_id, "a trial")
