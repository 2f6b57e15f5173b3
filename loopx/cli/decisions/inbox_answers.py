"""The answers that a person can give in the inbox, and what each does."""

from collections.abc import Callable
from typing import NamedTuple

from loopx.kernel.delivery import completion, verdicts
from loopx.kernel.model.state import Transaction
from loopx.kernel.planning import plans
from loopx.kernel.todos import grants, thread
from loopx.kernel.work import handoffs
from loopx.views.inbox import Entry


class Answer(NamedTuple):
    label: str
    """With the letter that chooses it in brackets."""
    outcome: str
    give: Callable[[Transaction, Entry, str], None]
    question: str = ""
    """What asks for the words that go with it, if any do."""

    def is_chosen_by(self, typed: str) -> bool:
        word = next(word for word in self.label.split() if word.startswith("["))
        return typed in (word[1], word[1] + word[3:])


def _or_with_note(answer: Answer) -> list[Answer]:
    verb = answer.label.replace("[", "").replace("]", "")
    return [answer, answer._replace(label=f"{verb} with a [n]ote", question="Your note")]


def _approve_gate(tx: Transaction, entry: Entry, note: str) -> None:
    grants.approve(tx, entry.item.todo_id, comment=note)


def _reject_gate(tx: Transaction, entry: Entry, reason: str) -> None:
    grants.reject(tx, entry.item.todo_id, reason)


def _approve_work(tx: Transaction, entry: Entry, note: str) -> None:
    verdicts.approve(tx, entry.item.todo_id, note)


def _request_changes(tx: Transaction, entry: Entry, comment: str) -> None:
    verdicts.request_changes(tx, entry.item.todo_id, comment)


def _accept_plan(tx: Transaction, entry: Entry, _: str) -> None:
    plans.accept(tx, entry.item.todo_id, entry.revision)


def _reject_plan(tx: Transaction, entry: Entry, reason: str) -> None:
    plans.reject(tx, entry.item.todo_id, reason)


def _unblock(tx: Transaction, entry: Entry, note: str) -> None:
    handoffs.unblock(tx, entry.item.todo_id)
    if note:
        thread.comment(tx, entry.item.todo_id, note, once=True)


def _finish(tx: Transaction, entry: Entry, note: str) -> None:
    completion.done(tx, entry.item.todo_id, completion.Result(note))


BY_KIND = {
    "gate": [
        *_or_with_note(Answer("[a]pprove", "Approved", _approve_gate)),
        Answer("[r]eject", "Rejected", _reject_gate, "Why"),
    ],
    "review": [
        *_or_with_note(Answer("[a]pprove", "Approved", _approve_work)),
        Answer("[r]equest changes", "Sent back", _request_changes, "What to change"),
    ],
    "plan": [
        Answer("[a]ccept", "Accepted the plan of", _accept_plan),
        Answer("[r]eject", "Rejected the plan of", _reject_plan, "Why"),
    ],
    "blocked": _or_with_note(Answer("[u]nblock", "Unblocked", _unblock)),
    "assigned": _or_with_note(Answer("[d]one", "Finished", _finish)),
}
