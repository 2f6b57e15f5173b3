"""The inbox in words."""

from collections.abc import Iterator

from loopx.cli.framework import output
from loopx.cli.framework.output import styled, wrapped
from loopx.views import text
from loopx.views.inbox import Entry, Inbox

EMPTY = "Nothing waits for you"

_QUOTE = "  | "
_EXPLAINED = ("resolve", "release", "grant", "cancel")
_DIFF_HEADERS = ("diff --git ", "index ", "new file mode ", "--- a/", "--- /dev/null", "@@ ")
_LINES = 4
_LINE_BYTES = 200


def listing(inbox: Inbox) -> Iterator[str]:
    yield heading(inbox.total)
    for entry in inbox.entries:
        yield from (*described(entry, is_whole=False), *commands(entry))
    if inbox.total > len(inbox.entries):
        yield f"\n{output.shortened(len(inbox.entries), inbox.total)}"
    if inbox.for_others:
        yield f"{inbox.for_others:,} more for other people; --all shows them"


def heading(total: int) -> str:
    if total > 1:
        return styled(f"{total:,} things wait for you, the most blocking first", bold=True)
    return styled("1 thing waits for you" if total else EMPTY, bold=True)


def described(entry: Entry, is_whole: bool) -> Iterator[str]:
    item, count = entry.item, entry.holds_up
    facts = [item.label]
    if count > (item.kind != "gate"):  # that a todo holds itself up goes without saying
        facts.append(f"holds up {text.counted(count, 'todo')}")
    if entry.goal_id:
        facts.append(f"goal {entry.goal_id}")
    yield ""
    yield from wrapped("", f"{styled(item.todo_id, 'red')}  {styled(item.title, bold=True)}", "  ")
    yield from wrapped("  ", styled(", ".join(facts), dim=True))
    for fact in _context(entry):
        yield from wrapped("  ", styled(fact), "    ")
    lines = output.quoted(entry.text)
    telling = [line for line in lines if not line.startswith(_DIFF_HEADERS, len(_QUOTE))]
    shown = lines if is_whole else [text.clip(line, _LINE_BYTES) for line in telling[:_LINES]]
    for line in shown:
        yield from wrapped(line[: len(_QUOTE)], line[len(_QUOTE) :], _QUOTE)
    if shown != lines:
        reader = "plan show" if item.kind == "plan" else "todo show"
        yield f"  {styled(f'the rest: loopx {reader} {item.todo_id}', dim=True)}"


def _context(entry: Entry) -> Iterator[str]:
    item = entry.item
    if entry.revision:  # a plan's detail only says where to read it
        yield f"revision {entry.revision} of its plan waits"
    elif item.detail:
        yield item.detail.removeprefix("; ".join([*text.numbered(entry.options), ""]))
    if entry.decision_scope:
        yield f"grants: {entry.decision_scope}"
    if item.kind != "gate":
        yield from (f"then {todo_id}: {title}" for todo_id, title in entry.waiting)
    elif entry.waiting:
        named = min(entry.waiting).title  # a gate's detail has the title of the first by id
        yield from (f"for {todo_id}: {title}" for todo_id, title in entry.waiting if title != named)
    yield from text.numbered(entry.options)
    yield from entry.findings
    yield from (f"product: {product}" for product in entry.products)


def commands(entry: Entry) -> Iterator[str]:
    """Each answer, and what it does where its command doesn't say."""
    offered = {choice.command: choice for choice in entry.choices}
    own = [] if entry.options or entry.item.command in offered else [entry.item.command]
    for command in filter(None, [*own, *offered]):
        yield f"  {styled('$', dim=True)} {styled(command, bold=True)}"
        if (choice := offered.get(command)) and choice.name in _EXPLAINED:
            yield from wrapped("      ", styled(choice.effect, dim=True))
