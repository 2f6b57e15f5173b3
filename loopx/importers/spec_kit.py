"""The order of spec-kit's `tasks.md`, as its `implement` command keeps it.

Phases go one after another, and so do their tasks, except neighbours that are marked `[P]`.
Any heading ends such a group, so the language of the headings doesn't matter.
"""

import re

from loopx.importers import words
from loopx.importers.listing import Listing
from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import FINISHED, Status

_NUMBER = r"T(?:-?\d+[a-z]?(?:[.-]\d+)*|XXX)"
TASK = re.compile(rf"[*_`\[]*({_NUMBER})(?![a-z\d])[*_`\]:.]*((?:\s*[*`]*\[[^\]]*\][*`]*)*)", re.I)
"""A task's number, and marks such as `[P] [US1]`."""
_RANGE = re.compile(rf"({_NUMBER})(?: ?[-\N{{EN DASH}}] ?({_NUMBER}))?", re.I)
_NEEDS = re.compile(
    r"\b(?:depends(?: on)?|deps|after|requires|blocked by)[:* ]+"
    rf"((?:{_NUMBER}(?:[-\N{{EN DASH}},&+ ]|and)*)+)",
    re.I,
)
_HEADING = re.compile(rf"(?:\[(.)\] *|[{words.TICKS}\ufe0f ]*)((?=\W*T\d{{3}}).*)", re.S)
_STATUS = re.compile(r"^[-* ]*Status[*: ]*:[* ]*(.*?)(?: [-(—].*)?$", re.M)
_LINKS = 1000 * limits.TOKENS


def is_heading(text: str) -> bool:
    return bool(_HEADING.match(text))


def from_heading(text: str, body: str) -> tuple[str, str]:
    """The title of a task that is written as a heading, and the mark or word for its status."""
    heading, said = _HEADING.match(text), _STATUS.search(body)
    mark, title = heading.groups("") if heading else ("", text)
    boxes = set(re.findall(r"^[ \t]*[-*+] \[(.)\]", body.lower(), re.M))
    if not set(text).isdisjoint(words.TICKS) or (boxes == {"x"} and not (mark or said)):
        mark = "x"
    return title, mark.strip() or (said[1].strip() if said else "")


def is_tasks(listing: Listing) -> bool:
    numbered = {key for key, entry in listing.entries.items() if TASK.match(entry.title)}
    others = [key for key, e in listing.entries.items() if key not in numbered and not e.parents]
    return len(numbered) > 1 and 3 * len(numbered) > len(others)


def order(listing: Listing, headings: dict[str, int]) -> None:
    """`headings` has the line of the heading above each entry."""
    listing.absent.discard("blocked_by")
    entries, links = listing.entries, 0
    before: list[str] = []
    group: list[str] = []
    group_heading: int | None = None
    parts: set[str] = set()
    earlier: dict[str, str] = {}
    for key, entry in entries.items():
        task, is_part = TASK.match(entry.title), not parts.isdisjoint(entry.parents)
        is_parallel = bool(task and ("[P]" in task[2].upper() or entry.title.endswith("[P]")))
        if not (is_part or (is_parallel and group_heading == headings[key])):
            if group and all(entries[k].status in FINISHED for k in group):
                # A task that was ticked out of turn doesn't stand for those before it.
                group += (k for k in before if entries[k].status not in FINISHED)
            before, group = group or before, []
            group_heading = headings[key] if is_parallel else None
        if entry.status not in FINISHED:
            listing.link(key, [*before, *_named(listing, key, earlier)])
            if (links := links + len(entries[key].blocked_by)) > _LINKS:
                raise BadInput(
                    f"{listing.file} passes the limit of {_LINKS:,} blockers",
                    "--format markdown reads it without an order",
                )
        if task or is_part:
            parts.add(key)
        if task and entry.status is not Status.CANCELLED:
            group.append(key)
            earlier[task[1].upper()] = key


def _named(listing: Listing, key: str, earlier: dict[str, str]) -> list[str]:
    """The tasks in such as `(depends on T012, T014-T016)`."""
    entry, found = listing.entries[key], list[str]()
    for said in _NEEDS.findall(f"{entry.title}\n{entry.description}".upper()):
        for first, last in _RANGE.findall(said):
            if first not in earlier or (last or first) not in earlier:
                listing.warn(listing.places[key], "dependencies on no earlier task were left out")
            elif last:
                found += (k for number, k in earlier.items() if first <= number <= last)
            else:
                found.append(earlier[first])
    return found
