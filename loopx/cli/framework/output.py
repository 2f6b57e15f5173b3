"""Printing answers and errors. Whatever users typed stays text."""

import io
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from typer import style

from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.errors import LoopxError
from loopx.views import text
from loopx.views.text import encodable, visible

COLUMN = 26
"""A longer cell sticks out of its column, and leaves the other rows their room."""
INTERRUPTED = 130
"""The exit code after Ctrl-C."""


@contextmanager
def printing() -> Iterator[None]:
    """An answer that can't be printed leaves the exit code as it is: that is the answer too."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        pass
    except OSError as error:
        with suppress(OSError):
            warn(f"the answer couldn't be printed: {error.strerror}")


def answer(call: Call, reply: Reply) -> None:
    if call.as_json:
        changed = {} if call.changed is None else {"changed": call.changed}
        _print_json({"ok": True, **changed, **reply.fields})
        return
    allow_any_text()
    if callable(reply.lines):
        reply.lines()
    else:
        sys.stdout.writelines(f"{visible(line)}\n" for line in reply.lines)


def allow_any_text() -> None:
    """For terminals that aren't UTF-8."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def is_plain() -> bool:
    """Whether the user has asked for no colours, as no-color.org describes."""
    return bool(os.environ.get("NO_COLOR"))


def is_screen() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def styled(words: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """The words made visible, and coloured where that is wanted."""
    if not words or is_plain() or not is_screen():
        return visible(words)
    return style(visible(words), fg=colour, bold=bold or None, dim=dim or None)


def wrapped(head: str, words: str, margin: str | None = None) -> list[str]:
    """Styled words after a head. On a screen they go on under themselves, or after the margin."""
    if not is_screen():
        return [head + words]
    from loopx.cli.framework import screen

    return screen.wrapped(head, words, margin)


def fail(error: LoopxError, as_json: bool) -> None:
    message = encodable(str(error))
    if as_json:
        told = {"code": error.code, "message": message, "hint": error.hint, **error.details}
        _print_json({"ok": False, "error": told})
        return
    print(f"error: {visible(message)}", file=sys.stderr)
    if error.hint:
        print(f"hint: {visible(error.hint)}", file=sys.stderr)


def warn(message: str) -> None:
    print(f"warning: {visible(message)}", file=sys.stderr)


def _print_json(fields: Mapping[str, object]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(text.dumps(fields) + b"\n")


def table(
    header: Sequence[str], rows: Iterable[Sequence[object]], total: int, none: str
) -> list[str]:
    """Aligned columns, one row a line so that grep works. Free text belongs in the last."""
    cells = [["-" if cell in (None, "") else str(cell) for cell in row] for row in rows]
    if not cells:
        return [none]
    columns = zip(header, *cells, strict=True)
    widths = [max(len(cell) for cell in column if len(cell) <= COLUMN) for column in columns]
    lines = ["  ".join([*map(str.ljust, row[:-1], widths), row[-1]]) for row in [header, *cells]]
    if total > len(cells):
        lines.append(shortened(len(cells), total))
    return lines


def shortened(shown: int, total: int) -> str:
    return f"{shown:,} of {total:,} shown; --limit 0 shows all"


def local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}"


def details(fields: Mapping[str, object]) -> list[str]:
    """One field a line, leaving out the empty ones."""
    shown = {name: value for name, value in fields.items() if value not in (None, "", (), [])}
    width = max(map(len, shown), default=0)
    return [f"  {name:{width}}  {_in_words(value)}" for name, value in shown.items()]


def _in_words(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def quoted(words: str) -> list[str]:
    return text.quoted(words, "  |")


def outcome(call: Call, done: str, already: str) -> str:
    return done if call.changed else already
