"""The issues of one repository, as `gh issue list --json` prints them."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from loopx.importers import words
from loopx.importers.beads import Time
from loopx.importers.listing import Listing, at, comment, quote, tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status
from loopx.kernel.planning.imports import Entry
from loopx.system import inputs

_HINT = "gh issue list --state all --limit 10000 --json number,title,body,state,labels,url"
_DEFAULT_LIMIT = 30
_FIELDS_OF = {
    "description": {"body"},
    "status": {"state", "closed"},
    "priority": {"labels"},
    "labels": {"labels"},
    "parent_id": {"parent"},
    "blocked_by": {"blocked_by"},
}


def _inner(name: str) -> BeforeValidator:
    """One field of an object; or the value itself, where `--jq` has already taken it out."""
    return BeforeValidator(lambda value: value.get(name) if isinstance(value, dict) else value)


class _Link(BaseModel):
    number: Annotated[int, Field(gt=0, le=limits.NUMBER)]
    url: str | None = None

    @property
    def todo_id(self) -> str:
        return f"gh-{self.number}"

    @property
    def repository(self) -> str | None:
        found = re.fullmatch(r"https?://([^/]+/[^/]+/[^/]+)/\w+/\d+", (self.url or "").strip())
        return limits.token(found[1].lower(), "the url") if found else None


class _Comment(BaseModel):
    author: Annotated[str | None, _inner("login")] = None
    body: str
    created_at: Time | None = Field(None, alias="createdAt")


class _Issue(_Link):
    title: str
    body: str | None = None
    state: str | None = None
    closed: bool | None = None
    reason: str | None = Field(None, alias="stateReason")
    labels: list[Annotated[str, _inner("name")]] | None = None
    created_at: Time | None = Field(None, alias="createdAt")
    comments: list[_Comment] | None = None
    parent: _Link | None = None
    blocked_by: Annotated[list[_Link] | None, _inner("nodes")] = Field(None, alias="blockedBy")


def read(lines: Iterable[str], file: str) -> Listing:
    listing = Listing(file=file)
    given: set[str] = set()
    for position, record in enumerate(_records("".join(lines), file), 1):
        place = f"item {position}"
        try:
            issue = inputs.validate(_Issue, record, f"{place} of {file}")
        except BadInput as error:
            raise BadInput(str(error), _HINT) from None
        with at(f"{place} of {file}"):
            listing.repository = listing.repository or issue.repository
            if issue.repository not in (None, listing.repository):
                raise BadInput(
                    f"it is in {issue.repository}, and those before it in {listing.repository}",
                    "import one repository at a time",
                )
            listing.add(place, _entry(issue))
        given |= issue.model_fields_set
    if not listing.entries:
        raise BadInput(f"{file} holds no issues", _HINT)
    listing.absent = {name for name, fields in _FIELDS_OF.items() if not fields & given}
    if len(listing.entries) == _DEFAULT_LIMIT:
        listing.warnings.append(f"gh lists only {_DEFAULT_LIMIT} issues unless it has a --limit")
    return listing


def _records(text: str, file: str) -> Iterator[object]:
    """One array; or several, or bare objects, as `>>` and `--jq '.[]'` leave them."""
    decoder, value, end = json.JSONDecoder(), re.compile(r"\S"), 0
    while start := value.search(text, end):
        try:
            found, end = decoder.raw_decode(text, start.start())
        except RecursionError:
            raise BadInput(f"{file} is nested too deeply") from None
        except ValueError as error:
            raise BadInput(f"{file} is not JSON: {error}", _HINT) from None
        yield from found if isinstance(found, list) else [found]


def _entry(issue: _Issue) -> Entry:
    labels = limits.tokens(issue.labels or (), "label")
    return Entry(
        issue.todo_id,
        tidy(issue.title),
        _status(issue),
        min((p for label in labels if (p := _priority(label)) is not None), default=None),
        limits.text((issue.body or "").replace("\r\n", "\n").strip(), "the body"),
        labels,
        issue.created_at,
        _links(issue, [issue.parent] if issue.parent else []),
        _links(issue, issue.blocked_by or []),
        tuple(comment(c.author, c.body, c.created_at) for c in issue.comments or ()),
        from_outside=True,
    )


def _status(issue: _Issue) -> Status:
    status = words.status(issue.state or ("closed" if issue.closed else "open"))
    if status is None:
        raise BadInput(f"the state {quote(issue.state or '')} is neither OPEN nor CLOSED")
    is_dropped = status is Status.DONE and words.status(issue.reason or "") is Status.CANCELLED
    return Status.CANCELLED if is_dropped else status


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
