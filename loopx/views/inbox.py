"""All that waits for a person, with what it takes to answer, the most blocking first."""

from datetime import datetime
from typing import NamedTuple

from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import FINISHED, NoteKind, Question, Todo
from loopx.kernel.model.state import State
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.planning import plans
from loopx.kernel.team import goals
from loopx.kernel.todos import documents, thread
from loopx.views import choices, graph, hold_ups, items, serializers, versions
from loopx.views.choices import Choice
from loopx.views.items import Item
from loopx.views.sections import Sorter

_WAITING = 5
_OWN_KINDS = ("gate", "review", "plan")
"""Where the todo itself is the question."""


class Waiter(NamedTuple):
    todo_id: str
    title: str


class Entry(NamedTuple):
    item: Item
    """As status has it under "needs you"."""
    holds_up: int
    """The open todos that can't end before it is answered: its own, and those behind it."""
    goal_id: str | None = None
    since: datetime | None = None
    text: str = ""
    """What there is to read: a plan, a review's evidence, or else the description."""
    products: tuple[str, ...] = ()
    decision_scope: str = ""
    revision: int | None = None
    waiting: tuple[Waiter, ...] = ()
    """The first few todos that wait for it directly."""
    findings: tuple[str, ...] = ()
    """For a review: what loopx itself has found, apart from what the author says."""
    reject_command: str = ""
    version: str = ""
    """A digest of what was asked. An answer to an older one is refused."""
    options: tuple[str, ...] = ()
    choices: tuple[Choice, ...] = ()

    @property
    def question(self) -> Question:
        return Question(self.item.todo_id, self.item.kind, self.version)

    def fields(self) -> serializers.Shape:
        own = serializers.filled(self._replace(waiting=()))
        if self.choices:
            shown = ("name", "label", "effect", "command")
            own["choices"] = [{key: getattr(c, key) for key in shown} for c in self.choices]
        waiting = {"waiting": [w._asdict() for w in self.waiting]} if self.waiting else {}
        return serializers.filled(own.pop("item")) | {"holds_up": self.holds_up} | own | waiting


class Inbox(NamedTuple):
    entries: list[Entry]
    total: int
    for_others: int = 0
    """How many were left out, since they wait for someone else."""

    def fields(self) -> serializers.Shape:
        others = {"for_others": self.for_others} if self.for_others else {}
        return {"items": [entry.fields() for entry in self.entries], "total": self.total, **others}


def inbox(
    state: State, goal_id: str | None = None, limit: int = 0, user: str | None = None
) -> Inbox:
    """The first `limit` entries, or with 0 all of them. Only those are read.

    With a `user`, what waits for another person by name is left out.
    """
    under = goals.under(state, goal_id)
    asked = [(key, group) for group in Sorter(state, under).needs_you() for key in group.ids]
    everyones = len(asked)
    if user and (theirs := _for_others(state, user)):
        asked = [(key, group) for key, group in asked if key not in theirs]
    weights = hold_ups.counted(state, {key for key, _ in asked})
    weights.update(_stopped(state))
    asked.sort(key=lambda pair: -weights[pair[0]])
    shown = asked[: limit or None]
    entries = [entry_of(state, group.describe(key), weights[key]) for key, group in shown]
    return Inbox(entries, len(asked), everyones - len(asked))


def _stopped(state: State) -> dict[str, int]:
    """For the alert of each goal that has stopped, the open work there."""
    counts = {}
    for alert in alerts.all_open(state, About.ALLOWANCE.subject()):
        found = goals.todo_counts(state, goals.subtree(state, alerts.about(alert)[1]))
        counts[alert.key] = sum(n for status, n in found.items() if status not in FINISHED)
    return counts


def _for_others(state: State, user: str) -> set[str]:
    named = "SELECT key FROM todos WHERE for_user > '' AND for_user <> ?"
    rows = state.select(named, user.casefold())
    others = [name for name in thread.people(state) if name.casefold() != user.casefold()]
    return {key for (key,) in rows} | {wake.key for wake in wakes.mentions_of(state, others)}


def find(state: State, question: Question) -> Entry:
    """The entry that was asked, if it still waits and hasn't changed."""
    versions.require_unchanged(state, question.key, question.version)
    todo = state.get(Todo, question.key)
    for item in [items.of_todo(state, todo)] if todo and todo.is_open else ():
        if item.kind == question.kind and item.kind in _OWN_KINDS:  # which saves sorting all work
            return entry_of(state, item)
    for group in Sorter(state, None).needs_you():
        if (
            question.key in group.ids
            and (item := group.describe(question.key)).kind == question.kind
        ):
            return entry_of(state, item)
    raise Conflict(f"{question.key} no longer waits for an answer", "loopx inbox", "changed")


def entry_of(state: State, item: Item, holds_up: int = 0) -> Entry:
    version = versions.of(state, key := item.todo_id)
    offered = tuple(choices.of(state, item, version))
    entry = Entry(item, holds_up, version=version, choices=offered)
    for choice in offered:  # so that a command which is copied is refused too, once it is stale
        if choice.command.startswith(f"{item.command} ") and item == entry.item:
            entry = entry._replace(item=item._replace(command=choice.command))
        if choice.name in ("reject", "request_changes", "reject_plan"):
            entry = entry._replace(reject_command=choice.command)
    if not (todo := state.get(Todo, key)):
        return entry
    first = state.todos(graph.waiting_for(state, key, _WAITING))
    entry = entry._replace(
        goal_id=todo.goal_id,
        since=todo.moved_at or todo.created_at,
        text=todo.description,
        waiting=tuple(Waiter(t.key, t.title) for t in first),
    )
    if item.kind == "gate":
        return entry._replace(decision_scope=" ".join(todo.authority), options=todo.options)
    if item.kind == "review":
        return entry._replace(findings=_findings(todo), text=todo.evidence, products=todo.products)
    if item.kind == "plan":
        plan = documents.get(state, key, NoteKind.DOCUMENT, plans.DOCUMENT)
        return entry._replace(since=plan.created_at, text=plan.text, revision=plan.revision)
    return entry


def _findings(todo: Todo) -> tuple[str, ...]:
    if not (todo.delivery and todo.is_in_flight):
        return ()
    results = [f"`{result.command}` {result.verdict}" for result in todo.delivery.checks]
    return *results, f"read it: loopx diff {todo.key}" if todo.delivery.commit else "no change"
