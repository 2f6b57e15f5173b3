"""Recalling knowledge. Hits are advice: they carry their source, and decide nothing."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from loopx.extensions.contract import Hit, Memory, ProviderError
from loopx.git import checkouts
from loopx.kernel.model.checkouts import Checkout
from loopx.kernel.model.records import ProviderKind, Todo
from loopx.kernel.notices import outbox
from loopx.kernel.workspace import Workspace
from loopx.views.entries import Entry
from loopx.views.text import clip, encodable

_HITS = 5
_QUERY = 1000
_TEXT = 1000
_URI = 300

Freshness = Literal["current", "stale", "unchecked"]


class Advice(NamedTuple):
    provider: str
    uri: str
    text: str
    freshness: Freshness
    path: str | None
    revision: str | None


class Recalled(NamedTuple):
    advice: list[Advice]
    problems: list[str]


def recall(workspace: Workspace, query: str, directory: Path, repository: str | None) -> Recalled:
    """What is cited is checked in the directory, if that is a checkout of the repository."""
    with workspace.read() as state:
        memories = outbox.enabled(state, ProviderKind.MEMORY)
    recalled = Recalled([], [])
    if not memories:
        return recalled
    from loopx.extensions import registry  # finding entry points is slow

    def search(memory: Memory, clean: Callable[[str], str]) -> list[Hit]:
        hits = memory.search(query[:_QUERY], _HITS)[:_HITS]
        return [_bounded(hit, clean) for hit in hits]

    checkout = checkouts.at(directory)
    checkout = checkout if checkout and (not repository or checkout.is_of(repository)) else None
    for extension in memories:
        try:
            for hit in registry.use(workspace, extension, search):
                freshness = _freshness(hit, checkout)
                recalled.advice.append(
                    Advice(extension.name, hit.uri, hit.text, freshness, hit.path, hit.revision)
                )
        except ProviderError as error:
            recalled.problems.append(f"{extension.name} was skipped: {error}")
    return recalled


def _bounded(hit: Hit, clean: Callable[[str], str]) -> Hit:
    def short(text: str, size: int) -> str:
        return clip(clean(encodable(text)), size)

    revision = hit.revision if re.fullmatch(r"[0-9a-f]{7,64}", hit.revision or "") else None
    return Hit(
        short(hit.uri, _URI), short(hit.text, _TEXT), hit.path and short(hit.path, _URI), revision
    )


def _freshness(hit: Hit, checkout: Checkout | None) -> Freshness:
    if not (checkout and checkout.head and hit.path and hit.path.isprintable()):
        return "unchecked"

    now = checkouts.blob_at(checkout, checkout.head, hit.path)
    then = checkouts.blob_at(checkout, hit.revision, hit.path) if hit.revision else None
    if now is None or (then and then != now):
        return "stale"
    return "current" if then else "unchecked"


def for_context(
    workspace: Workspace, todo_id: str, directory: Path
) -> tuple[list[Entry], list[str]]:
    with workspace.read() as state:
        todo = state.require(Todo, todo_id)
    query = f"{todo.title}\n{todo.description}".strip()
    advice, problems = recall(workspace, query, directory, todo.task_repository)
    entries = [
        Entry(f"({found.freshness})", f"{found.uri}\n{found.text}", f"provider:{found.provider}")
        for found in advice
    ]
    return entries, problems
