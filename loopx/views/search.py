"""Finding text in titles, descriptions and comments. It is compared, and never interpreted."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from loopx.kernel.model import limits
from loopx.kernel.model.records import FINISHED, Goal, Note, NoteKind, Todo
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.kernel.todos import conditions
from loopx.views import serializers
from loopx.views.text import dumps
from loopx_state import Fields

PHRASES = 20

_OWN = ("title", "description")
_COMMENTS = (NoteKind.COMMENT, NoteKind.REVIEW)
_SHOWN = 3
_AROUND = 40
_PAGE = 5000


class Match(NamedTuple):
    """A place where a phrase stands, with the words around it."""

    field: str
    before: str
    text: str
    after: str
    comment: Note | None = None

    def fields(self) -> serializers.Shape:
        own = {"field": self.field, "excerpt": self.before + self.text + self.after}
        note = self.comment and serializers.note(self.comment)
        return own | {k: note[k] for k in ("note_id", "author", "created_at") if note and k in note}


class Results(NamedTuple):
    todos: list[tuple[Todo, list[Match]]]
    total: int
    goals: list[tuple[Goal, list[Match]]]

    def fields(self) -> serializers.Shape:
        def listed(matches: list[Match]) -> serializers.Shape:
            return {"matches": [match.fields() for match in matches]}

        return {
            "todos": [serializers.listed(todo) | listed(matches) for todo, matches in self.todos],
            "total": self.total,
            "goals": [
                {"goal_id": goal.goal_id, "title": goal.title} | listed(matches)
                for goal, matches in self.goals
            ],
        }


def search(
    state: State, phrases: Sequence[str], goal_id: str | None = None, limit: int = 0
) -> Results:
    """What holds every phrase: in its title first, then open before finished, then the newest."""
    limits.at_most(PHRASES, phrases, "texts to search for")
    wanted = [_folded(_tidy(limits.title(phrase, "the text to search for"))) for phrase in phrases]
    under = goals.under(state, goal_id)
    places, comments = _places(state, wanted)
    rows = state.select(
        "SELECT t.key, t.goal_id, t.status, t.seq FROM json_each(?) j "
        "CROSS JOIN todos t ON t.key = j.value",
        dumps(list(places)).decode(),
    )
    ranked = sorted(
        (places[key], status in FINISHED, -seq, key)
        for key, goal, status, seq in rows
        if under is None or goal in under
    )
    todos = []
    for *_, key in ranked[: limit or None]:
        todo = conditions.as_of_now(state, state.require(Todo, key))
        notes = [state.require(Note, note_id) for note_id in dict.fromkeys(comments.get(key, ()))]
        todos.append((todo, _matches(todo, notes, wanted)))
    named = [
        (goal, _matches(goal, [], wanted))
        for goal in state.find(Goal)
        if under is None or goal.goal_id in under
        if all(any(_holds(vars(goal)[name], phrase) for name in _OWN) for phrase in wanted)
    ]
    return Results(todos, len(ranked), named[: limit or None])


def _places(state: State, wanted: list[str]) -> tuple[dict[str, int], dict[str, list[str]]]:
    """The todos that hold all phrases, each with how far from its title; and their comments."""
    places: dict[str, int] | None = None
    comments: dict[str, list[str]] = {}
    for phrase in wanted:
        found: dict[str, int] = {}
        newest: dict[str, list[str]] = {}
        for note in _candidates(state, Note.ledger, phrase):
            if note["kind"] in _COMMENTS and _holds(note.get("text", ""), phrase):
                found[key := note["todo_id"]] = len(_OWN)
                newest[key] = [note["note_id"], *newest.get(key, ())][:_SHOWN]
        for todo in _candidates(state, Todo.ledger, phrase):
            for place, name in enumerate(_OWN):
                if _holds(todo.get(name, ""), phrase):
                    found[todo["todo_id"]] = place
                    break
        for key, note_ids in newest.items():
            comments.setdefault(key, []).extend(note_ids)
        if places is not None:
            found = {key: max(place, places[key]) for key, place in found.items() if key in places}
        if not (places := found):
            break
    return places or {}, comments


def _candidates(state: State, ledger: str, phrase: str) -> Iterator[Fields]:
    """Every record that may hold the phrase, a page at a time, since that can be all of them.

    `mentions` knows less about equal texts than `_folded` does, so it is asked only about pieces
    with no space and no i, in both of the ways in which accents are written.
    """
    pieces = sorted(filter(None, re.split("[ i]", phrase)), key=len, reverse=True)[:3]
    forms = [sorted({normalize("NFC", piece), normalize("NFD", piece)}) for piece in pieces]
    tests = "".join(f" AND ({' OR '.join('mentions(body, ?)' for _ in f)})" for f in forms)
    sql = f"SELECT body FROM {ledger} WHERE seq > ? AND seq <= ?{tests} ORDER BY seq"
    for start in range(0, state.value(f"SELECT max(seq) FROM {ledger}") or 0, _PAGE):
        yield from state.store.records(sql, [start, start + _PAGE, *(w for f in forms for w in f)])


def _tidy(text: str) -> str:
    return normalize("NFC", " ".join(text.split()))


def _folded(text: str) -> str:
    """Turkish pairs I with a dotless i, and i with a dotted I, so all four count as one."""
    return text.casefold().replace("i\N{COMBINING DOT ABOVE}", "i").replace("\u0131", "i")


def _holds(text: str, phrase: str) -> bool:
    return phrase in _folded(_tidy(text))


def _matches(record: Todo | Goal, comments: list[Note], wanted: list[str]) -> list[Match]:
    texts: list[tuple[str, str, Note | None]] = [(name, vars(record)[name], None) for name in _OWN]
    texts += [("comment", note.text, note) for note in comments]
    return [
        Match(field, *_excerpt(_tidy(text), phrase, is_whole=field == "title"), note)
        for field, text, note in texts
        if (phrase := next((phrase for phrase in wanted if _holds(text, phrase)), None))
    ]


def _excerpt(text: str, phrase: str, is_whole: bool) -> tuple[str, str, str]:
    """Folding changes lengths, as of ß to ss, so the place in the text itself is searched for."""

    def folded_length(end: int) -> int:
        return len(_folded(text[:end]))

    at, ends = _folded(text).index(phrase), range(len(text) + 1)
    start = bisect_right(ends, at, key=folded_length) - 1
    end = bisect_left(ends, at + len(phrase), key=folded_length)
    before, after = text[:start], text[end:]
    if not is_whole:
        before = before if len(before) <= _AROUND else f"...{before[-_AROUND:].lstrip()}"
        after = after if len(after) <= _AROUND else f"{after[:_AROUND].rstrip()}..."
    return before, text[start:end], after
