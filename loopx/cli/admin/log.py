"""The command that shows the workspace's history."""

import sys
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from typer import Exit, Option

from loopx.cli.framework import moments, options, output
from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import LoopxError
from loopx.views import history
from loopx.views.history import Entry
from loopx.views.text import dumps, failure, visible

commands = Commands()

_PAGE = 100
"""The commits that are read at a time. More than that are printed as they are read."""


@commands.add("log")
def log(
    call: Call,
    todo: Annotated[
        str | None, Option("--todo", metavar="TODO", help="Only what happened to this todo.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Only from then on: 2h (ago), 18:00 or a date.")
    ] = None,
    limit: options.Limit = options.LIMIT,
) -> Reply:
    """Show who did what, newest first."""
    with call.read() as state:
        start = None if since is None else moments.past(since, state.now)
        if todo:
            (first, total), rest = history.of_todo(state, todo, start, limit), range(0)
        else:
            every = history.numbers(state, start)
            shown, total = every[: limit or None], len(every)
            first, rest = history.entries(state, shown[:_PAGE]), shown[_PAGE:]
    pages = chain([first], _pages(call, rest))
    lines = _lines(pages, total, with_changes=bool(todo))
    if not rest:
        return Reply({"commits": [e._asdict() for e in first], "total": total}, [*chain(*lines)])
    if call.as_json:
        raise Exit(_stream_json(pages, total))
    with output.printing():
        for page in lines:
            print(*map(visible, page), sep="\n", flush=True)
    raise Exit(0)


def _pages(call: Call, numbers: range) -> Iterator[list[Entry]]:
    """History doesn't change, so no snapshot is kept open while a pager waits."""
    for start in range(0, len(numbers), _PAGE):
        with call.read() as state:
            page = history.entries(state, numbers[start : start + _PAGE])
        yield page


def _lines(pages: Iterator[list[Entry]], total: int, with_changes: bool) -> Iterator[list[str]]:
    yield [f"{'COMMIT':8} {'TIME':19}  WHAT" if total else "Nothing has happened since then"]
    shown = 0
    for page in pages:
        shown += len(page)
        yield [
            f"{e.commit:<8} {e.at.astimezone():%Y-%m-%d %H:%M:%S}  {e.sentence}"
            + (f" ({e.summary})" if with_changes and e.summary else "")
            for e in page
        ]
    if shown < total:
        yield [output.shortened(shown, total)]


def _stream_json(pages: Iterator[list[Entry]], total: int) -> int:
    """`ok` comes last, so that damage far back in the history still ends in one whole object."""
    write, code, lead = sys.stdout.buffer.write, 0, b'{"commits":['
    ending: dict[str, object] = {"total": total, "ok": True}
    with output.printing():
        try:
            for page in pages:
                write(lead + dumps([entry._asdict() for entry in page])[1:-1])
                lead = b","
        except LoopxError as error:
            ending, code = failure(error), error.exit_code
        write(b"]," + dumps(ending)[1:] + b"\n")
    return code
