"""What goes out, and when: each question that waits for a person, and the status report."""

from datetime import timedelta
from itertools import count, takewhile
from typing import NamedTuple

from loopx.extensions import questions
from loopx.kernel.model.records import (
    Action,
    Extension,
    Message,
    MessageState,
    ProviderKind,
    Question,
    Severity,
    Todo,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import outbox
from loopx.kernel.notices.alerts import About
from loopx.views import hold_ups, status, versions
from loopx.views.items import Item
from loopx.views.sections import Sorter
from loopx.views.text import visible
from loopx_state import digest, stamp

_NEW_AT_ONCE = 50
_REMIND_AFTER, _REMINDERS = timedelta(hours=4), 2
_ON_A_PHONE, _PER = 10, timedelta(minutes=5)
"""A question takes 2 to 5 requests. ntfy allows 60 at once, and as many again in this time."""


class _Need(NamedTuple):
    item: Item
    key: str
    """The same while the same thing is asked. A detail may tell the time, so it isn't part."""
    question: Question

    @property
    def name(self) -> str:
        return f"{self.key} {self.question.version}"


class _Asked(NamedTuple):
    """How one provider has asked for a need so far."""

    need: _Need
    messages: list[Message]
    next_key: str

    @property
    def times(self) -> int:
        """How often it was asked since it last changed."""
        asked = (message.question for message in reversed(self.messages))
        return len(list(takewhile(lambda question: question == self.need.question, asked)))


def queue(tx: Transaction) -> None:
    if extensions := outbox.enabled(tx, ProviderKind.NOTIFICATION):
        needs = _needs(tx)
        outbox.drop_needless(tx, {need.name for need in needs})
        for extension in extensions:
            _ask(tx, extension, [_asked(tx, extension, need) for need in needs])
    for extension in outbox.enabled(tx, ProviderKind.DISPLAY):
        outbox.display(tx, extension, _report(tx))


def _needs(state: State) -> list[_Need]:
    """That the outbox is stuck isn't said through the outbox."""
    found = {}
    for item in Sorter(state, None).needing_a_person():
        if item.kind != About.OUTBOX:
            todo = state.get(Todo, item.todo_id)
            since = stamp(todo.moved_at) if todo and todo.moved_at else ""
            key = f"need {item.todo_id} {item.kind} {since} {item.command}"
            version = versions.of(state, item.todo_id)
            found[key] = _Need(item, key, Question(item.todo_id, item.kind, version))
    return list(found.values())


def _asked(tx: Transaction, extension: Extension, need: _Need) -> _Asked:
    """A need's messages are numbered. Buttons are sent again to another topic, or person."""
    first, messages = need.key, list[Message]()
    if extension.takes_replies:
        first += digest([extension.settings, extension.enabled_by])
    for number in count():
        key = f"{first} #{number}" if number else first
        if not (message := outbox.find(tx, extension.name, key)):
            break
        if message.state is not MessageState.DROPPED:
            messages.append(
                message if message.question else outbox.adopt(tx, message, need.name, need.question)
            )
    return _Asked(need, messages, key)


def _ask(tx: Transaction, extension: Extension, needs: list[_Asked]) -> None:
    due, room = [asked for asked in needs if _is_news(tx, asked)], _NEW_AT_ONCE
    if extension.takes_replies:
        due += _to_repeat(tx, needs)
        room = _ON_A_PHONE - sum(_is_recent(tx, m) for asked in needs for m in asked.messages)
    for asked in due[: max(room, 0)]:
        need, text = asked.need, questions.text(tx, asked.need.item, is_reminder=asked.times > 0)
        outbox.tell(tx, extension.name, asked.next_key, text, need.name, need.question)


def _is_news(state: State, asked: _Asked) -> bool:
    """An alert may quote an error whose words differ at every try, which is no reason to ring."""
    if asked.times:
        return False
    is_reworded = asked.messages and state.get(Action, asked.need.item.todo_id)
    return not is_reworded or _is_old(state, asked.messages[-1])


def _is_recent(state: State, message: Message) -> bool:
    tried_at = message.tried_at or message.created_at
    return message.state is MessageState.QUEUED or state.now - tried_at < _PER


def _to_repeat(state: State, needs: list[_Asked]) -> list[_Asked]:
    """Those that hold up work, and have gone unanswered for long."""
    old = [
        asked
        for asked in needs
        if 0 < asked.times <= _REMINDERS and _is_old(state, asked.messages[-1])
    ]
    held = hold_ups.counted(state, {asked.need.item.todo_id for asked in old}) if old else {}

    def holds_up_work(item: Item) -> bool:
        if alert := state.get(Action, item.todo_id):  # it is about a goal, an agent or a queue
            return alert.severity is Severity.HIGH
        own = 1 if item.kind == "assigned" else 0  # a person's own todo keeps nobody waiting
        return held.get(item.todo_id, 0) > own

    return [asked for asked in old if holds_up_work(asked.need.item)]


def _is_old(state: State, message: Message) -> bool:
    is_sent = message.state in (MessageState.DELIVERED, MessageState.SENT_UNVERIFIED)
    return is_sent and state.now - (message.first_tried_at or message.created_at) >= _REMIND_AFTER


def _report(state: State) -> str:
    """Without times, so that it changes only when something has happened."""
    report = status.report(state)
    lines = [report.work_in_words or "No todos"]
    for name, (items, total) in report.sections().items():
        if total:
            lines += ["", f"{status.TITLES[name]} ({total:,})"]
        lines += [line for item in items for line in item._replace(detail="").lines()]
    lines += ["", f"Goals ({report.goals_total:,})"]
    lines += [
        f"  {goal.goal_id} {goal.done:,}/{goal.total:,}: {goal.title}" for goal in report.goals
    ]
    return "\n".join(map(visible, lines))
