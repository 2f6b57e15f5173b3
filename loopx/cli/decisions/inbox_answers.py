"""The answers that the inbox offers at a terminal, and the keys that choose them."""

from typing import NamedTuple

from loopx.views.choices import Choice
from loopx.views.inbox import Entry

_WORDING = {
    "approve": ("[a]pprove", "Approved"),
    "answer": ("answer in [w]ords", "Answered"),
    "reject": ("[r]eject", "Rejected"),
    "pass": ("[a]pprove", "Approved"),
    "request_changes": ("[r]equest changes", "Sent back"),
    "accept_plan": ("[a]ccept", "Accepted the plan of"),
    "reject_plan": ("[r]eject", "Rejected the plan of"),
    "unblock": ("[u]nblock", "Unblocked"),
    "done": ("[d]one", "Finished"),
    "reply": ("[r]eply", "Replied to"),
}
_ASKED = ("gate", "review", "plan", "blocked", "assigned", "mention")
"""The kinds that it stops at. For the others it shows the commands."""


class Answer(NamedTuple):
    label: str
    """With the key that chooses it in brackets."""
    outcome: str
    choice: str
    question: str = ""
    """What asks for the words that go with it, if any do."""

    def is_chosen_by(self, typed: str) -> bool:
        key, _, rest = self.label.partition("[")[2].partition("]")
        return typed in (key, key + rest.partition(" ")[0])


def of(entry: Entry) -> list[Answer]:
    is_refused = entry.item.command.startswith("loopx todo show")  # which they have just done
    if entry.item.kind not in _ASKED or is_refused:
        return []
    return [answer for choice in entry.choices for answer in _of(choice)]


def _of(choice: Choice) -> list[Answer]:
    if choice.option:
        return [Answer(f"[{choice.option}]", "Answered", choice.name)]
    if choice.name not in _WORDING:
        return []
    answer = Answer(*_WORDING[choice.name], choice.name, choice.asks)
    noted = answer._replace(label=f"{choice.label.lower()} with a [n]ote", question="Your note")
    return [answer, noted] if choice.takes_note else [answer]
