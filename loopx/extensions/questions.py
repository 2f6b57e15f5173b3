"""A question as a notice puts it: enough to decide on, and the ways to answer."""

import secrets
from collections.abc import Iterator
from itertools import accumulate

from loopx.extensions.contract import Button
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Delivery, Extension, Message, Todo
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import buttons
from loopx.kernel.notices.outbox import without_markup
from loopx.views import choices, graph, inbox
from loopx.views.choices import Choice
from loopx.views.inbox import Entry
from loopx.views.items import Item
from loopx.views.text import clip, counted, numbered

WITHOUT_WORDS = {"reject": "No reason was given."}
"""The choices that ask for words and can do with these, so that "no" is one tap, as "yes" is."""

_LINE, _SHORT_LINE, _EXCERPT, _IDS = 1500, 120, 2000, 3000
"""In bytes."""
_TITLED = 20
_LETTERS, _SECRET_LENGTH = "abcdefghjkmnpqrstuvwxyz", 14
"""63 bits, which can be typed on a phone's first keyboard."""


def text(state: State, item: Item, is_reminder: bool) -> str:
    """Its only empty line comes before the commands."""
    entry = inbox.entry_of(state, item)
    heading = f"loopx {'still ' if is_reminder else ''}needs you: {item.todo_id} ({item.label})"
    parts = ([heading, *_about(state, entry)], _commands(entry))
    return "\n\n".join(filter(None, ("\n".join(map(without_markup, part)) for part in parts)))


def body(text: str) -> str:
    """Without the commands, for where buttons take their place."""
    return text.partition("\n\n")[0]


def _about(state: State, entry: Entry) -> Iterator[str]:
    item = entry.item
    yield clip(item.title, _LINE)
    if item.detail and item.kind != "gate":  # a gate's names only the first of its todos
        yield clip(item.detail, _LINE)
    yield from numbered(entry.options)
    excerpt = clip(entry.text, _EXCERPT)
    yield from (f"│ {line}" for line in excerpt.splitlines() if line.strip())
    if excerpt != entry.text:
        yield "That is only the start. Read the rest in loopx inbox."
    if entry.decision_scope:
        yield f"It allows: {entry.decision_scope}"
    if todo := state.get(Todo, item.todo_id):
        yield from (f"Product: {product}" for product in entry.products[:3])
        yield from _work(todo)
        yield from _covered(state, todo)


def _work(todo: Todo) -> Iterator[str]:
    """What it last handed in."""
    if delivery := todo.delivery:
        yield f"Diff of {todo.key}: {_size(delivery)}"
        for result in delivery.checks:
            yield f"Check {result.verdict}: {clip(result.command, _SHORT_LINE)}"
        if delivery.commit and not delivery.checks:
            yield "No check has run on it."


def _size(delivery: Delivery) -> str:
    if not delivery.commit:
        return "no change"
    if not (size := delivery.size):
        return "its size wasn't recorded"
    return f"{counted(size.files, 'file')}, +{size.insertions:,} -{size.deletions:,}"


def _covered(state: State, todo: Todo) -> Iterator[str]:
    """The first by their titles, and the others by their ids."""
    if keys := sorted(graph.waiting_for(state, todo.key)):
        yield f"It {'covers' if todo.is_gate else 'holds up'} {counted(len(keys), 'todo')}:"
    for waiter in state.todos(keys[:_TITLED]):
        yield f"- {waiter.key}: {clip(waiter.title, _SHORT_LINE)}"
        yield from _work(waiter) if todo.is_gate else ()
    if others := keys[_TITLED:]:
        fit = sum(size <= _IDS for size in accumulate(len(key) + 2 for key in others))
        yield f"- {', '.join(others[:fit])}"
        if left := len(others) - fit:
            yield f"- and {left:,} more: loopx todo show {todo.key}"


def _commands(entry: Entry) -> list[str]:
    if not entry.choices:
        return [f"Answer with: {_as_someone(entry.item.command)}"] if entry.item.command else []
    lines = ["Answer with one of these."]
    for choice in entry.choices:
        said = f"Option {n}" if (n := choice.option) else f"{choice.label}: {choice.effect}"
        lines += [said, f"$ {_as_someone(choice.command)}"]
    return lines


def _as_someone(command: str) -> str:
    """A name with a sign that is sent as its look-alike would be another person's."""
    bare, _, user = command.partition(" --user ")
    return f"{bare} --user {user if user and without_markup(user) == user else 'YOUR_NAME'}"


def issue_buttons(tx: Transaction, message: Message) -> list[Button]:
    """None for what has changed since it was queued, or isn't this person's to answer."""
    extension, question = tx.require(Extension, message.provider), message.question
    if not (question and extension.takes_replies and extension.enabled_by):
        return []
    try:
        entry = inbox.find(tx, question)
    except Conflict:
        return []
    user = choices.user_of(tx, entry.item) or extension.enabled_by
    issued = []
    for choice in entry.choices if user.casefold() == extension.enabled_by.casefold() else ():
        secret = "".join(secrets.choice(_LETTERS) for _ in range(_SECRET_LENGTH))
        buttons.issue(tx, extension.name, question, choice.name, secret)
        issued.append(_button(choice, secret))
    return issued


def _button(choice: Choice, secret: str) -> Button:
    if number := choice.option:
        return Button(without_markup(f"{number}. {choice.label}"), "", secret)
    needs_words = bool(choice.asks) and choice.name not in WITHOUT_WORDS
    return Button(choice.label, choice.effect, secret, choice.asks, needs_words)
