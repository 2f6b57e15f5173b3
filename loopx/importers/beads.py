"""The JSONL export of the Beads issue tracker: one record a line."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, StrictInt

from loopx.importers.listing import comment
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Status
from loopx.kernel.planning.imports import Backlog, Entry
from loopx.system import inputs

_STATUSES = {
    "open": Status.TODO,
    "in_progress": Status.TODO,  # nothing here holds them
    "hooked": Status.TODO,
    "blocked": Status.BLOCKED,
    "closed": Status.DONE,
}
_BLOCKS, _PARENT = "blocks", "parent-child"


def _in_utc(time: datetime) -> datetime | None:
    """Go writes an unset time as the year 1. A time without a zone is local."""
    return time.astimezone(UTC) if 1 < time.year < 9999 else None


Time = Annotated[datetime, AfterValidator(_in_utc)]


def _whole(value: object) -> object:
    """A file that went through another tool may have `"1"` or `1.0`."""
    return int(str(value)[0]) if re.fullmatch(r"[0-9](\.0)?", str(value)) else value


class _Dependency(BaseModel):
    issue_id: str | None = None
    depends_on_id: str
    type: Annotated[
        str, AfterValidator(lambda kind: re.sub(r"[\s_]+", "-", kind.strip().lower()))
    ] = _BLOCKS


class _Comment(BaseModel):
    author: str | None = None
    text: str
    created_at: Time | None = None


class _Issue(BaseModel):
    id: str
    title: str
    description: str | None = None
    status: str | None = None
    priority: Annotated[StrictInt | None, BeforeValidator(_whole)] = None
    labels: list[str] | None = None
    created_at: Time | None = None
    dependencies: list[_Dependency] | None = None
    comments: list[_Comment] | None = None


def read(lines: Iterable[str], file: str) -> Backlog:
    backlog = Backlog()
    seen: dict[str, tuple[int, list[_Dependency]]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"line {number} of {file}"
        record = inputs.parse_json(line, where)
        if isinstance(record, dict) and _is_no_todo(record):
            backlog.skipped.add(str(record.get("id", where)))
            continue
        issue = inputs.validate(_Issue, record, where)
        try:
            entry = _entry(issue)
        except BadInput as error:
            raise BadInput(f"{where}: {error}") from None
        first, edges = seen.setdefault(issue.id, (number, issue.dependencies or []))
        if backlog.entries.setdefault(issue.id, entry) != entry or edges != (
            issue.dependencies or []
        ):
            raise BadInput(f"{where}: {issue.id} differs from itself on line {first}")
    _link(backlog, [(e.issue_id or key, e) for key, (_, edges) in seen.items() for e in edges])
    return backlog


def _is_no_todo(record: dict[str, object]) -> bool:
    return record.get("status") == "tombstone" or (record.get("_type") or "issue") != "issue"


def _entry(issue: _Issue) -> Entry:
    return Entry(
        limits.identifier(issue.id, "the id"),
        limits.title(issue.title),
        _STATUSES.get((issue.status or "open").strip().lower(), Status.BACKLOG),
        None if issue.priority is None else limits.priority(issue.priority),
        limits.text(issue.description or "", "the description"),
        limits.tokens(issue.labels or (), "label"),
        issue.created_at,
        comments=tuple(comment(c.author, c.text, c.created_at) for c in issue.comments or ()),
    )


def _link(backlog: Backlog, edges: list[tuple[str, _Dependency]]) -> None:
    targets: dict[str, dict[str, list[str]]] = {}
    left_out: Counter[str] = Counter()
    for todo_id, edge in edges:
        if edge.type not in (_BLOCKS, _PARENT):
            left_out[f"dependencies of the type {edge.type[:40]} were left out"] += 1
        elif todo_id not in backlog.entries:
            left_out["dependencies of missing or skipped records were left out"] += 1
        else:
            targets.setdefault(todo_id, {_BLOCKS: [], _PARENT: []})[edge.type].append(
                edge.depends_on_id
            )
    for todo_id, found in targets.items():
        backlog.entries[todo_id] = backlog.entries[todo_id]._replace(
            parents=tuple(found[_PARENT]), blocked_by=tuple(found[_BLOCKS])
        )
    backlog.warnings += (f"{what}: {count}" for what, count in left_out.items())
