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
            hits = registry.use(workspace, extension, search)
        except ProviderError as error:
            recalled.problems.append(f"{extension.name} was skipped: {error}")
            continue
        paths = []
        if checkout and checkout.head and any(hit.is_lower_cased for hit in hits):
            paths = checkouts.paths_at(checkout, checkout.head)
        recalled.advice.extend(_advice(extension.name, hit, checkout, paths) for hit in hits)
    return recalled


def _advice(provider: str, hit: Hit, checkout: Checkout | None, paths: list[str]) -> Advice:
    """A path that has lost its capitals gets them back, if just one of the files is spelled so."""
    alike = [path for path in paths if path.lower() == hit.path] if hit.is_lower_cased else []
    if len(alike) == 1:
        hit = hit._replace(path=alike[0])
    freshness: Freshness = "unchecked" if len(alike) > 1 else _freshness(hit, checkout)
    return Advice(provider, hit.uri, hit.text, freshness, hit.path, hit.revision)


def _bounded(hit: Hit, clean: Callable[[str], str]) -> Hit:
    def short(text: str, size: int) -> str:
        return clip(clean(encodable(text)), size)

    revision = hit.revision if re.fullmatch(r"[0-9a-f]{7,64}", hit.revision or "") else None
    path = hit.path and short(hit.path, _URI)
    return Hit(short(hit.uri, _URI), short(hit.text, _TEXT), path, revision, hit.is_lower_cased)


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
