"""Finding text in titles, descriptions and comments. It is compared, and never interpreted."""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from operator import itemgetter
from typing import NamedTuple

from loopx.kernel.model import limits
from loopx.kernel.model.folding import caseless, folded, tidy
from loopx.kernel.model.records import Goal, Note, Todo
from loopx.kernel.model.state import State
from loopx.kernel.team import goals
from loopx.kernel.todos import conditions
from loopx.views import serializers
from loopx.views.listings import in_goals

PHRASES = 20

_OWN = ("title", "description")
_SHOWN = 3
_AROUND = 40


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
    state: State,
    phrases: Sequence[str],
    goal_id: str | None = None,
    limit: int = 0,
    offset: int = 0,
    only: Container[str] | None = None,
) -> Results:
    """What holds every phrase: in its title first, then open before finished, then the newest."""
    limits.at_most(PHRASES, phrases, "texts to search for")
    wanted = [folded(limits.title(phrase, "the text to search for")) for phrase in phrases]
    under = goals.under(state, goal_id)
    keys = [key for key in _ranked(state, wanted, under) if only is None or key in only]
    todos = []
    for todo in state.todos(keys[offset:][: limit or None]):
        todo = conditions.as_of_now(state, todo)
        todos.append((todo, _matches(todo, _comments(state, todo, wanted), wanted)))
    named = [
        (goal, _matches(goal, [], wanted))
        for goal in state.find(Goal)
        if under is None or goal.goal_id in under
        if all(any(_holds(vars(goal)[name], phrase) for name in _OWN) for phrase in wanted)
    ]
    return Results(todos, len(keys), named[: limit or None])


def _ranked(state: State, wanted: list[str], under: set[str] | None) -> list[str]:
    """Each phrase is as far from the title as its nearest place, and the farthest counts."""
    places = (
        f"CASE WHEN instr(title_words, ?{n}) THEN 0 WHEN instr(description_words, ?{n}) THEN 1 "
        f"WHEN key IN (SELECT todo_id FROM notes WHERE words > '' AND instr(words, ?{n})) "
        "THEN 2 END"
        for n in range(1, len(wanted) + 1)
    )
    here, *goal_ids = in_goals(under)
    rows = state.select(
        f"SELECT 2 * max(0, {', '.join(places)}) + (status IN ('done', 'cancelled')) AS rank, key "
        f"FROM todos WHERE rank IS NOT NULL AND {here} ORDER BY seq DESC",
        *wanted,
        *goal_ids,
    )
    return [key for _, key in sorted(rows, key=itemgetter(0))]


def _comments(state: State, todo: Todo, wanted: list[str]) -> list[Note]:
    where = "todo_id = ? AND instr(words, ?)"
    found = (
        state.find(Note, where, todo.todo_id, phrase, order="+seq DESC", limit=_SHOWN)
        for phrase in wanted
    )
    return list({note.note_id: note for notes in found for note in notes}.values())


def _holds(text: str, phrase: str) -> bool:
    return phrase in folded(text)


def _matches(record: Todo | Goal, comments: list[Note], wanted: list[str]) -> list[Match]:
    texts: list[tuple[str, str, Note | None]] = [(name, vars(record)[name], None) for name in _OWN]
    texts += [("comment", note.text, note) for note in comments]
    return [
        Match(field, *_excerpt(tidy(text), phrase, is_whole=field == "title"), note)
        for field, text, note in texts
        if (phrase := next((phrase for phrase in wanted if _holds(text, phrase)), None))
    ]


def _excerpt(text: str, phrase: str, is_whole: bool) -> tuple[str, str, str]:
    """Folding changes lengths, as of ß to ss, so the place in the text itself is searched for."""

    def folded_length(end: int) -> int:
        return len(caseless(text[:end]))

    at, ends = caseless(text).index(phrase), range(len(text) + 1)
    start = bisect_right(ends, at, key=folded_length) - 1
    end = bisect_left(ends, at + len(phrase), key=folded_length)
    before, after = text[:start], text[end:]
    if not is_whole:
        before = before if len(before) <= _AROUND else f"...{before[-_AROUND:].lstrip()}"
        after = after if len(after) <= _AROUND else f"{after[:_AROUND].rstrip()}..."
    return before, text[start:end], after
