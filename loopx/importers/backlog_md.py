"""The tasks of Backlog.md: a Markdown file each, or what `backlog task --json` prints of them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from pydantic import AliasChoices, Field

from loopx.importers import records, words
from loopx.importers.listing import Item, Listing, has_id
from loopx.importers.records import Model, Records, Texts
from loopx.importers.texts import as_id, described, quote, tidy
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import FINISHED, Status
from loopx.system import inputs

_FOLDERS = {
    "tasks": None,
    "completed": Status.DONE,
    "drafts": Status.BACKLOG,
    "archive/tasks": Status.CANCELLED,
    "archive/drafts": Status.CANCELLED,
}
"""Each with what it makes of an open task. An archived task's id is given out again."""
_FILE = re.compile(r"\s*---\n(.*?\n)---$(.*)", re.S | re.M)
_COMMENTS = re.compile(
    r"(?:^## Comments\s+)?<!-- COMMENTS:BEGIN -->\n(.*?)(?:<!-- COMMENTS:END -->|\Z)", re.S | re.M
)
_COMMENT = re.compile(r"\s*(?:author: (.*)\n)?(?:created: (.*)\n)?---\n((?s:.*?))\n---$", re.M)
_PADDED = re.compile(r"^(---|<!--.*-->|created: .*\d)[ \t]+$", re.M)
_MARKER = re.compile(r"^<!-- [A-Z_:]+:(?:BEGIN|END) -->\n?", re.M)


class _Task(Model):
    id: str
    title: str
    description: str = ""
    status: str = ""
    priority: str = ""
    labels: Texts = ()
    created: str = Field("", validation_alias=AliasChoices("created_date", "createdAt"))
    dependencies: Texts = ()
    parent: Texts = Field(
        (), validation_alias=AliasChoices("parent_task_id", "parentTaskId", "parent")
    )


class _Printed(_Task):
    criteria: tuple[dict[str, Any], ...] = Field((), alias="acceptanceCriteria")
    done_when: tuple[dict[str, Any], ...] = Field((), alias="definitionOfDone")
    plan: str = Field("", alias="implementationPlan")
    notes: str = Field("", alias="implementationNotes")
    summary: str = Field("", alias="finalSummary")
    is_ready: bool = Field(True, alias="isReady")


def read_folder(path: Path, listing: Listing) -> None:
    """The project's folder, its backlog and the backlog's `tasks` all mean the whole backlog."""
    near = [path / "backlog", path / ".backlog", path]
    if path.resolve().name == "tasks":
        near.append(path.resolve().parent)
    top = next((folder for folder in near if (folder / "tasks").is_dir()), path)
    folders = {top / name: fate for name, fate in _FOLDERS.items() if (top / name).is_dir()}
    listing.file, meanings, size = str(top), _configured(top), 0
    for folder, fate in (folders or {top: _FOLDERS.get(top.name)}).items():
        files = folder.rglob("*.md") if folders else folder.glob("*.md")
        for file in sorted(filter(Path.is_file, files), key=lambda file: _numbers(file.name)):
            if (size := size + file.stat().st_size) > limits.IMPORT_BYTES:
                limit = limits.size_name(limits.IMPORT_BYTES)
                raise BadInput(f"{top} is larger than the limit of {limit}")
            if file.name.lower() != "readme.md":
                with listing.trying(place := repr(file.relative_to(top).as_posix())):
                    _take(inputs.read_text(str(file)), place, listing, meanings, fate)
    if not listing.entries:
        fault = f" ({listing.first_fault})" if listing.first_fault else ""
        raise BadInput(
            f"{path} is a directory that holds no task of Backlog.md{fault}",
            "for any other format, name the file, such as tasks.md, tasks.json or issues.jsonl",
        )
    for name in ("docs", "decisions", "milestones"):
        if any((top / name).glob("*.md")):
            listing.warn(name, "folders that hold no tasks were left out")
    _link(listing)


def read_file(text: str, listing: Listing) -> None:
    folder = Path(listing.file).parent
    fate = _FOLDERS.get(f"{folder.parent.name}/{folder.name}", _FOLDERS.get(folder.name))
    with listing.trying("the task"):
        _take(text, "the task", listing, _configured(folder.parent), fate)
    _link(listing)


def read(found: Records, listing: Listing) -> None:
    for _, answer in found:
        tasks = answer.get("tasks", [answer.get("task")]) if isinstance(answer, dict) else None
        for record in tasks if isinstance(tasks, list) else [None]:
            with listing.trying(place := f"item {len(listing.entries) + len(listing.skipped) + 1}"):
                task = records.parse(_Printed, record, place, listing)
                parts = {
                    "Acceptance Criteria": _boxes(task.criteria),
                    "Definition of Done": _boxes(task.done_when),
                    "Implementation Plan": task.plan,
                    "Implementation Notes": task.notes,
                    "Final Summary": task.summary,
                }
                item = _item(task, described(task.description, parts), words.status(task.status))
                listing.add(place, item)
                if "dependencies" not in task.model_fields_set:
                    listing.absent = {"description", "blocked_by"}
                    if not task.is_ready and item.meaning not in FINISHED:
                        listing.park(place, "the list doesn't say what they wait for")
    if listing.absent:
        listing.warnings.append("a list has no descriptions or dependencies; the folder has them")
    _link(listing)


def _boxes(criteria: tuple[dict[str, Any], ...]) -> str:
    return "\n".join(
        f"- [{'x' if c.get('checked') else ' '}] #{c.get('index')} {c.get('text')}"
        for c in criteria
    )


def _take(
    text: str, place: str, listing: Listing, meanings: dict[str, Status], fate: Status | None
) -> None:
    if not (parts := _FILE.match(_PADDED.sub(r"\1", text))):
        raise BadInput("it has no front matter between two lines of ---")
    task = records.parse(_Task, _yaml(parts[1]), place, listing)
    body, comments = _without_comments(parts[2])
    body = re.sub(r"\A\s*## Description[ \t]*\n", "", _MARKER.sub("", body)).strip()
    meaning = words.status(task.status)
    if not meaning and (meaning := meanings.get(task.status.casefold())):
        listing.warn(
            place, f"the status {quote(task.status)} was read as {meaning}, as config.yml has it"
        )
    meaning = fate if fate and meaning not in FINISHED else meaning
    description = "\n\n".join(filter(None, (task.description.strip(), body)))
    item = _item(task, description, meaning)._replace(comments=comments)
    # No word for a status brings a task back from its folder.
    listing.add(place, item._replace(status="") if fate else item)


def _without_comments(body: str) -> tuple[str, list[tuple[str, str, str]]]:
    """A task's text, and the comments that were in it. What isn't one stays in the text."""
    if not ((section := _COMMENTS.search(body)) and section[1].rstrip().endswith("\n---")):
        return body, []
    comments, end = [], 0
    while said := _COMMENT.match(section[1], end):
        comments.append((said[1] or "", said[3], _in_utc(said[2] or "")))
        end = said.end()
    return body[: section.start()] + section[1][end:] + body[section.end() :], comments


def _item(task: _Task, description: str, meaning: Status | None) -> Item:
    return Item(
        task.id.strip(),
        tidy(task.title),
        task.status,
        meaning,
        task.priority,
        description,
        task.labels,
        _in_utc(task.created),
        task.parent,
        task.dependencies,
    )


def _yaml(text: str) -> dict[str, Any]:
    """Every value stays a text, so that `1.10` and `no` stay what they are."""
    # Backlog.md takes a bare `@kim`, which YAML doesn't.
    people = re.compile(r"^(?:assignee|reporter):.*(?:\n[ \t]*- .*)*", re.M)
    try:
        found = yaml.load(people.sub(lambda m: m[0].replace("@", ""), text), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BadInput(f"its front matter is not YAML: {getattr(error, 'problem', '')}") from None
    if not isinstance(found, dict):
        raise BadInput("its front matter has no fields")
    return {name: value for name, value in found.items() if value not in ("", "null", "~")}


def _configured(top: Path) -> dict[str, Status]:
    """A board's first column is where work starts, and its last is where it ends."""
    for file in (top / "config.yml", top.parent / "backlog.config.yml"):
        with suppress(BadInput, KeyError, ValueError, AttributeError):
            first, *_, last = _yaml(inputs.read_text(str(file)))["statuses"]
            return {first.casefold(): Status.TODO, last.casefold(): Status.DONE}
    return {}


def _in_utc(time: str) -> str:
    return f"{time}Z" if re.fullmatch(r"\S+[ T][\d:]+", time) else time


def _numbers(name: str) -> list[str]:
    """Sorts task 9 before task 10, and makes `TASK-07` the same as `task-7`."""
    return [p.zfill(20) if p.isdigit() else p for p in re.findall(r"\d+|[^\W\d]+", name.lower())]


def _link(listing: Listing) -> None:
    """A link may differ from the id in case and zeros, lack its prefix, or have the default one."""
    listing.ids_move = True
    ids = [key for key in listing.entries if has_id(key)]
    keys = {tuple(_numbers(key)): key for key in ids}
    for first, *numbers in filter(None, list(keys)):
        for prefix in ((), ("task",)) if first != "draft" else ():
            keys.setdefault((*prefix, *numbers), keys[first, *numbers])

    def named(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(keys.get(tuple(_numbers(name))) or as_id(name) for name in names if name)

    for key, entry in listing.entries.items():
        links = entry._replace(parents=named(entry.parents), blocked_by=named(entry.blocked_by))
        listing.entries[key] = links
