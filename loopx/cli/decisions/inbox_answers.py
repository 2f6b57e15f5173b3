"""The answers that the inbox offers at a terminal."""

from typing import NamedTuple


class Answer(NamedTuple):
    label: str
    """With the letter that chooses it in brackets."""
    outcome: str
    is_yes: bool
    question: str = ""
    """What asks for the words that go with it, if any do."""

    def is_chosen_by(self, typed: str) -> bool:
        word = next(word for word in self.label.split() if word.startswith("["))
        return typed in (word[1], word[1] + word[3:])


def _or_with_note(answer: Answer) -> list[Answer]:
    verb = answer.label.replace("[", "").replace("]", "")
    return [answer, answer._replace(label=f"{verb} with a [n]ote", question="Your note")]


BY_KIND = {
    "gate": [
        *_or_with_note(Answer("[a]pprove", "Approved", True)),
        Answer("[r]eject", "Rejected", False, "Why"),
    ],
    "review": [
        *_or_with_note(Answer("[a]pprove", "Approved", True)),
        Answer("[r]equest changes", "Sent back", False, "What to change"),
    ],
    "plan": [
        Answer("[a]ccept", "Accepted the plan of", True),
        Answer("[r]eject", "Rejected the plan of", False, "Why"),
    ],
    "blocked": _or_with_note(Answer("[u]nblock", "Unblocked", True)),
    "assigned": _or_with_note(Answer("[d]one", "Finished", True)),
}
