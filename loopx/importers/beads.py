"""The issues of Beads, as `bd export`, `bd list --json` and `bd show --json` write them."""

import re

from pydantic import AliasChoices, Field

from loopx.importers import records, words
from loopx.importers.listing import Item, Listing
from loopx.importers.records import Model, Records, Texts
from loopx.importers.texts import as_id, described, plain, quote
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import FINISHED, Status

_STATUSES = words.meanings(
    {
        Status.TODO: "open, in_progress, hooked",  # nothing here holds them
        Status.BACKLOG: "deferred, pinned",
        Status.BLOCKED: "blocked",
        Status.DONE: "closed",
    }
)
_BLOCKS, _PARENT = "blocks", "parent-child"
_OTHER_WAITS = ("conditional-blocks", "waits-for")
_REDUNDANT = ("_type", "dependency_count", "dependent_count", "comment_count", "content_hash")


class _Dependency(Model):
    issue_id: str | None = None
    depends_on_id: str = Field(validation_alias=AliasChoices("depends_on_id", "id"))
    type: str = Field(_BLOCKS, validation_alias=AliasChoices("type", "dependency_type"))


class _Comment(Model):
    author: str | None = None
    text: str
    created_at: str | None = None


class _Issue(Model):
    id: str
    title: str
    description: str = ""
    design: str = ""
    acceptance_criteria: str = ""
    notes: str = ""
    status: str = ""
    pinned: bool = False
    is_template: bool = False
    priority: str = ""
    labels: Texts = ()
    created_at: str = ""
    defer_until: str = ""
    close_reason: str = ""
    parent: Texts = ()
    dependencies: tuple[_Dependency, ...] = ()
    comments: tuple[_Comment, ...] = ()


def read(found: Records, listing: Listing) -> None:
    listing.ids_name_project = True
    elsewhere: list[tuple[str, str, str]] = []
    for place, record in found:
        if isinstance(record, dict) and _is_no_todo(record):
            key = as_id(str(record.get("id", "")))
            listing.skip(place, "tombstones and records that are no issues", key)
            continue
        with listing.trying(place):
            issue = records.parse(_Issue, record, place, listing)
            if not issue.id:
                raise BadInput("it has no id")
            edges = _edges(issue, place, listing)
            key = listing.add(place, _item(issue, edges))
            elsewhere += (edge for edge in edges if edge[0] != key)
            if issue.is_template or (issue.pinned and issue.status != "pinned"):
                listing.park(place, "they are templates or pinned")
    for key, kind, target in elsewhere:
        if not (entry := listing.entries.get(key)):
            listing.warn(key, "dependencies of missing or skipped records were left out")
        elif kind == _BLOCKS:
            listing.link(key, [target])
        else:
            listing.entries[key] = entry._replace(parents=(*entry.parents, target))
    _point_out_blocked_parents(listing)
    for name in _REDUNDANT:
        listing.unused.pop(name, None)


def _is_no_todo(record: dict[str, object]) -> bool:
    return record.get("status") == "tombstone" or (record.get("_type") or "issue") != "issue"


def _edges(issue: _Issue, place: str, listing: Listing) -> list[tuple[str, str, str]]:
    """Each one's issue, type and target."""
    edges = []
    for edge in issue.dependencies:
        kind = re.sub(r"[\s_]+", "-", plain(edge.type))
        if kind in (_BLOCKS, _PARENT):
            edges.append((as_id(edge.issue_id or issue.id), kind, as_id(edge.depends_on_id)))
        elif kind in _OTHER_WAITS:
            listing.park(place, f"loopx has no dependency of the type {quote(kind)}")
        else:
            listing.warn(place, f"dependencies of the type {quote(kind)} were left out")
    return edges


def _item(issue: _Issue, edges: list[tuple[str, str, str]]) -> Item:
    own = [(kind, target) for key, kind, target in edges if key == as_id(issue.id)]
    comments = [(c.author or "", c.text, c.created_at or "") for c in issue.comments]
    if issue.close_reason:
        comments.append(("", f"Closed: {issue.close_reason}", str(getattr(issue, "closed_at", ""))))
    parts = {
        "Design": issue.design,
        "Acceptance criteria": issue.acceptance_criteria,
        "Notes": issue.notes,
    }
    return Item(
        issue.id,
        issue.title,
        issue.status,
        _STATUSES.get(words.squeezed(issue.status)),
        issue.priority,
        described(issue.description, parts),
        issue.labels,
        issue.created_at,
        [target for kind, target in own if kind == _PARENT]
        or [*map(as_id, filter(None, issue.parent))],
        [target for kind, target in own if kind == _BLOCKS],
        comments,
        issue.defer_until,
    )


def _point_out_blocked_parents(listing: Listing) -> None:
    unfinished = {key: e for key, e in listing.entries.items() if e.status not in FINISHED}
    blocked = {key for key, e in unfinished.items() if any(b in unfinished for b in e.blocked_by)}
    for key, entry in unfinished.items():
        if key not in blocked and not blocked.isdisjoint(entry.parents):
            listing.warn(key, "issues don't wait for their parents' blockers, as they did in Beads")
