"""The issues of one repository, as `gh issue list --json` prints them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from loopx.importers import records, words
from loopx.importers.listing import Item, Listing
from loopx.importers.records import Model, Records
from loopx.importers.texts import tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status

_DEFAULT_LIMIT = 30
_FIELDS_OF = {
    "description": {"body"},
    "status": {"state", "closed"},
    "priority": {"labels"},
    "labels": {"labels"},
    "parent_id": {"parent"},
    "blocked_by": {"blockedBy"},
}


def _inner(name: str) -> BeforeValidator:
    """One field of an object; or the value itself, where `--jq` has already taken it out."""
    return BeforeValidator(lambda value: value.get(name) if isinstance(value, dict) else value)


class _Link(Model):
    number: Annotated[int, Field(gt=0, le=limits.NUMBER)]
    url: str | None = None

    @property
    def todo_id(self) -> str:
        return f"gh-{self.number}"

    @property
    def repository(self) -> str | None:
        found = re.fullmatch(r"https?://([^/]+/[^/]+/[^/]+)/\w+/\d+", (self.url or "").strip())
        return limits.token(found[1].lower(), "the url") if found else None


class _Comment(Model):
    author: Annotated[str | None, _inner("login")] = None
    body: str
    created_at: str | None = Field(None, alias="createdAt")


class _Issue(_Link):
    title: str
    body: str = ""
    state: str = ""
    closed: bool = False
    reason: str = Field("", alias="stateReason")
    labels: tuple[Annotated[str, _inner("name")], ...] = ()
    created_at: str = Field("", alias="createdAt")
    comments: tuple[_Comment, ...] = ()
    parent: _Link | None = None
    blocked_by: Annotated[list[_Link] | None, _inner("nodes")] = Field(None, alias="blockedBy")


def read(found: Records, listing: Listing) -> None:
    given: set[str] = set()
    for place, record in found:
        repository = None
        with listing.trying(place):
            issue = records.parse(_Issue, record, place, listing)
            repository = issue.repository
            given |= record.keys()
            listing.add(place, _item(issue))
        listing.repository = listing.repository or repository
        if repository not in (None, listing.repository):
            raise BadInput(
                f"{place} of {listing.file}: it is in {repository}, and those before it in "
                f"{listing.repository}",
                "import one repository at a time",
            )
    listing.absent = {name for name, fields in _FIELDS_OF.items() if not fields & given}
    if len(listing.entries) == _DEFAULT_LIMIT:
        listing.warnings.append(f"gh lists only {_DEFAULT_LIMIT} issues unless it has a --limit")


def _item(issue: _Issue) -> Item:
    status = words.status(issue.state or ("closed" if issue.closed else "open"))
    is_dropped = status is Status.DONE and words.status(issue.reason) is Status.CANCELLED
    priorities = (str(p) for label in issue.labels if (p := _priority(tidy(label))) is not None)
    return Item(
        issue.todo_id,
        tidy(issue.title),
        issue.state,
        Status.CANCELLED if is_dropped else status,
        min(priorities, default=""),
        issue.body.replace("\r\n", "\n").strip(),
        issue.labels,
        issue.created_at,
        _links(issue, [issue.parent] if issue.parent else []),
        _links(issue, issue.blocked_by or []),
        [(c.author or "", c.body, c.created_at or "") for c in issue.comments],
        from_outside=True,
    )


def _priority(label: str) -> int | None:
    """`P1`, `priority: high` or `high priority`. A bare `minor` or `1` may mean anything."""
    rest, said = re.subn(r"priority|prio\b", "", label, flags=re.I)
    return words.priority(rest.strip(" :/-_")) if said or re.match(r"[pP]\d", label) else None


def _links(issue: _Issue, links: list[_Link]) -> tuple[str, ...]:
    """An issue of another repository gets a name that no todo has, and so counts as missing."""
    return tuple(
        f"{link.repository}#{link.number}"
        if issue.repository and link.repository not in (None, issue.repository)
        else link.todo_id
        for link in links
    )
