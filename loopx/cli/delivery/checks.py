"""Commands that look at a todo's work."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopx.cli.framework import options, output, results
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.operations import delivering
from loopx.system import locks

commands = Commands()

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@commands.add("check")
def check(
    call: Call,
    todo_id: Annotated[
        str | None, Argument(metavar="[TODO]", help="The todo whose checkout to check.")
    ] = None,
) -> Reply:
    """Run the checks in a todo's checkout, or in this one. Exit 1 if one fails.

    It is a rehearsal: before work lands, loopx runs them again itself.
    """
    found = delivering.check(call, Path(), todo_id, locks.never)
    fields = results.fields(found)
    return Reply(
        fields, results.lines(found) or ["There are no checks"], 0 if fields["passed"] else 1
    )


@commands.add("diff")
def diff(
    call: Call,
    todo_id: options.TodoId,
    stat: Annotated[
        bool, Option("--stat", help="Only list the files, with the lines added and removed.")
    ] = False,
) -> Reply:
    """Show what a todo changes, before or after it has landed."""
    text = delivering.diff(call, todo_id, stat)
    return Reply(
        {"todo_id": todo_id, "diff": text},
        partial(_print, text) if text else [f"{todo_id} changes nothing"],
    )


def _print(text: str) -> None:
    """Tabs stay, and so does a line's closing CR, so that a diff can be applied."""
    for line in text.removesuffix("\n").split("\n"):
        body = line.removesuffix("\r")
        shown = (output.styled(part, _COLOURS.get(line[:1])) for part in body.split("\t"))
        sys.stdout.write("\t".join(shown) + line[len(body) :] + "\n")
