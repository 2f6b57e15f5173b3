"""Status, drawn for a terminal or a pipe."""

from itertools import zip_longest

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from loopx.cli.framework import screen
from loopx.cli.framework.output import COLUMN
from loopx.kernel.model.reasons import format_list
from loopx.views.items import Item
from loopx.views.sections import Section
from loopx.views.status import TITLES, Report
from loopx.views.text import NO_GOALS, visible

_BAR = 10
_COLOURS = dict(zip(TITLES, ("red", "magenta", "green", "cyan", "yellow"), strict=True))


def page(report: Report) -> str:
    console = screen.console()
    with console.capture() as captured:
        _draw(console, report)
    return captured.get()


def _draw(console: Console, report: Report) -> None:
    if report.is_empty:
        console.print(NO_GOALS)
        return
    empty = (
        "No todos, only questions and monitors"
        if any(report.counts.values())
        else "No todos: loopx todo add TITLE"
    )
    console.print(Text(report.work_in_words or empty, "bold"))
    if report.done_as:
        console.print(Text(f"Done: {report.done_in_words}"))
    for wait in report.limited.values():
        console.print(Text(wait.detail[:1].upper() + wait.detail[1:], "yellow"))
    seen: set[str] = set()
    for name, section in report.sections().items():
        if section.total:
            _section(console, name, section, seen)
        elif name in ("needs_you", "running"):
            console.print(Text.assemble("\n", (f"{TITLES[name]}: ", "bold"), ("nothing", "dim")))
        seen.update(item.todo_id for item in section.items)
    _goals(console, report)


def _section(console: Console, name: str, section: Section, seen: set[str]) -> None:
    """A todo is described once. Ids and commands are never broken, so that they can be copied."""
    title, colour = f"\n{TITLES[name]} ({section.total:,})", _COLOURS[name]
    meaning = ": no agent will take these" if name == "stranded" else ""
    console.print(Text.assemble((title, f"bold {colour}"), meaning))
    new = [item for item in section.items if item.todo_id not in seen]
    width = max((len(item.todo_id) for item in new if len(item.todo_id) <= COLUMN), default=0)
    margin = " " * (width + 4)
    for item, following in zip_longest(new, new[1:]):
        head = f"  {item.todo_id:{width}}  "
        if len(head) > len(margin):
            console.print(Text(head.rstrip(), colour), soft_wrap=True)
            head = margin
        screen.hanging(console, Text(head, colour), Text(visible(item.title)))
        if item.command and following and _advice(following) == _advice(item):
            continue  # one command fixes them all, so it is said once
        if item.detail:
            screen.hanging(console, Text(margin), Text(visible(item.detail), "dim"))
        if item.command:
            indent = margin if len(margin) + len(item.command) + 2 <= console.width else "    "
            command = Text.assemble(indent, ("$ ", "dim"), (visible(item.command), "bold"))
            console.print(command, soft_wrap=True)
    above = [item.todo_id for item in section.items if item.todo_id in seen]
    rest = [f"{format_list(above)}, shown above"] if above else []
    if more := section.total - len(section.items):
        rest.append(f"and {more:,} more")
    if rest and section.items:
        screen.hanging(console, Text("  "), Text("; ".join(rest), "dim"))


def _advice(item: Item) -> tuple[str, str]:
    return item.detail, item.command


def _goals(console: Console, report: Report) -> None:
    if not report.goals:
        return
    full, empty = "#." if console.options.ascii_only else "█░"
    table = Table.grid(padding=(0, 2))
    for justify in ("left", "left", "right"):
        table.add_column(justify=justify, max_width=COLUMN + 8, overflow="fold")
    table.add_column(overflow="fold")
    for goal in report.goals:
        filled = _BAR * goal.done // goal.total if goal.total else 0
        mode = "" if goal.mode == "active" else f" ({goal.mode})"
        table.add_row(
            Text("  " * min(goal.depth, 4) + goal.goal_id, "blue"),
            Text.assemble((full * filled, "green"), (empty * (_BAR - filled), "dim")),
            f"{goal.done:,}/{goal.total:,}",
            Text.assemble(visible(goal.title), (mode, "yellow")),
        )
    console.print(Text(f"\nGoals ({report.goals_total:,})", "bold blue"))
    console.print(Padding(table, (0, 0, 0, 2), expand=False))
    if report.goals_total > len(report.goals):
        console.print(Text(f"  and {report.goals_total - len(report.goals):,} more", "dim"))
