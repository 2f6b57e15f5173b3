"""The words that go out: what newly needs a person, and the status report."""

from collections.abc import Iterator

from loopx.kernel.model.records import ProviderKind, Todo
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import outbox
from loopx.kernel.notices.alerts import About
from loopx.views import status
from loopx.views.items import Item
from loopx.views.sections import Sorter
from loopx.views.text import clip, visible
from loopx_state import stamp

_NEW_AT_ONCE = 50
_TEXT = 1000


def queue(tx: Transaction) -> None:
    if outbox.enabled(tx, ProviderKind.NOTIFICATION):
        needs = {_key(tx, item): _asking(item) for item in _needs(tx)}
        outbox.drop_needless(tx, needs)
        new = 0
        for key, text in needs.items():
            if new < _NEW_AT_ONCE:
                new += bool(outbox.notify(tx, key, text, is_need=True))
    for extension in outbox.enabled(tx, ProviderKind.DISPLAY):
        outbox.display(tx, extension, _report(tx))


def _needs(state: State) -> Iterator[Item]:
    """That the outbox is stuck isn't said through the outbox."""
    found = Sorter(state, None).needing_a_person()
    return (item for item in found if item.kind != About.OUTBOX)


def _key(state: State, item: Item) -> str:
    """The same while the same thing is asked. A detail may tell the time, so it isn't part."""
    todo = state.get(Todo, item.todo_id)
    since = stamp(todo.moved_at) if todo and todo.moved_at else ""
    return f"need {item.todo_id} {item.kind} {since} {item.command}"


def _asking(item: Item) -> str:
    lines = [
        f"loopx needs you: {item.todo_id} ({item.kind})",
        clip(item.title, _TEXT),
        clip(item.detail, _TEXT),
    ]
    if item.command:
        lines.append(f"Answer with: {item.command} --user YOUR_NAME")
    return "\n".join(outbox.without_markup(line) for line in lines if line)


def _report(state: State) -> str:
    """Without times, so that it changes only when something has happened."""
    report = status.report(state)
    counts = (f"{n:,} {name.replace('_', ' ')}" for name, n in report.work.items() if n)
    lines = [", ".join(counts) or "No todos"]
    for name, (items, total) in report.sections().items():
        if total:
            lines += ["", f"{name.replace('_', ' ').capitalize()} ({total:,})"]
        for item in items:
            lines.append(f"  {item.todo_id} ({item.kind}): {item.title}")
            if item.command:
                lines.append(f"    $ {item.command}")
    lines += ["", f"Goals ({report.goals_total:,})"]
    lines += [
        f"  {goal.goal_id} {goal.done:,}/{goal.total:,}: {goal.title}" for goal in report.goals
    ]
    return "\n".join(map(visible, lines))
