"""What a forge has to say about a todo. It is fetched for whoever works on that, and not stored."""

from collections.abc import Iterator
from typing import NamedTuple

from loopx.extensions.contract import ProviderError
from loopx.extensions.forge import Forge, Pull
from loopx.kernel.model.records import Todo
from loopx.kernel.workspace import Workspace
from loopx.landing import forges
from loopx.landing.checks import tail
from loopx.views.entries import Entry
from loopx.views.text import clip, encodable

_PATIENCE = 4
_ABOUT = 300


class Remarks(NamedTuple):
    entries: list[Entry]
    is_unwanted: bool = False
    """Its issue is closed, and no pull request of its own has done that."""


def fetch(workspace: Workspace, todo_id: str) -> Remarks:
    with workspace.read() as state:
        todo = state.require(Todo, todo_id)
        client = forges.of_todo(workspace, state, todo) if todo.is_open else None
    try:
        return client.call(lambda forge: _of(forge, todo), _PATIENCE) if client else Remarks([])
    except ProviderError as error:
        return Remarks([Entry("The forge couldn't be read", str(error), outside=True)])


def _of(forge: Forge, todo: Todo) -> Remarks:
    entries, is_closed = [*_of_pull(forge, todo)], False
    if link := todo.issue:
        issue = forge.issue(link.number)
        if is_closed := not issue.is_open:
            entries.insert(0, Entry(f"{link.url} has been closed."))
        if not todo.from_outside:
            entries.append(_outside(f"The issue {link.url}", f"{issue.title}\n\n{issue.body}"))
        replies = forge.replies(link.number, link.asked) if link.asked else ()
        entries += [_outside(*reply) for reply in replies]
    return Remarks(entries, is_closed and not todo.pull)


def _of_pull(forge: Forge, todo: Todo) -> Iterator[Entry]:
    if not (todo.pull and (number := todo.pull.number)):
        return
    if isinstance(seen := forge.read([number])[number], Pull):
        way = f"from the branch {seen.branch} of {seen.source} to {seen.base}"
        yield Entry(encodable(f"Its pull request, {seen.url}, is {seen.state}. It leads {way}."))
    for about, text in forge.feedback(number):
        yield _outside(about, tail(text) if "\x1b" in text else text)


def _outside(about: str, text: str) -> Entry:
    return Entry(clip(encodable(" ".join(about.split())), _ABOUT), encodable(text), outside=True)
