"""Printing answers and errors. Whatever users typed stays text."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.errors import LoopxError
from loopx.views import text
from loopx.views.text import encodable, visible

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

COLUMN = 26
"""A longer cell sticks out of its column, and leaves the other rows their room."""
INTERRUPTED = 130
"""The exit code after Ctrl-C."""
UNPRINTED = 74
"""The exit code, in place of 0, when some of the answer is lost. It is EX_IOERR of sysexits.h."""


class Unprinted(OSError):
    """Standard output takes no more."""


class _Outlet(io.FileIO):
    """Standard output, which remembers a failure whoever catches it."""

    has_failed = False

    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return os.write(self.fileno(), data)
        except BlockingIOError:  # another program has made the pipe non-blocking
            from select import select

            select([], [self], [])
            return self.write(data)
        except OSError as error:
            # A reader that has gone, such as `head`, has seen enough, or fails by itself.
            if not (self.has_failed or isinstance(error, BrokenPipeError)):
                self.has_failed = True
                _tell(f"error: the answer couldn't be printed: {error.strerror}")
            raise Unprinted(error.strerror) from None


def watching(command: Callable[[], int]) -> int:
    """Run a command, and return its exit code, which is never 0 if its output was cut short."""
    given, code = sys.stdout, 0
    if isinstance(given, io.TextIOWrapper):
        given.reconfigure(errors="backslashreplace")  # for terminals that aren't UTF-8
    try:
        outlet = _Outlet(given.fileno(), "w", closefd=False)
    except io.UnsupportedOperation:  # it is in memory
        return command()
    # Always buffered, since only the buffer goes on after a short write.
    by_line = bool(given.line_buffering or getattr(given, "write_through", False))
    stream = io.TextIOWrapper(io.BufferedWriter(outlet), given.encoding, given.errors)
    stream.reconfigure(line_buffering=by_line)
    with redirect_stdout(stream), suppress(Unprinted), stream:
        code = command()
    if outlet.has_failed and not code:
        _tell("hint: whatever the command changed is stored, so look before you repeat it")
        return UNPRINTED
    return code


@contextmanager
def printing() -> Iterator[None]:
    """The command goes on if this can't be printed."""
    with suppress(Unprinted):
        yield
        sys.stdout.flush()


def answer(call: Call, reply: Reply) -> None:
    if call.as_json:
        changed = {} if call.changed is None else {"changed": call.changed}
        _print_json({"ok": True, **changed, **reply.fields})
        return
    if callable(reply.lines):
        reply.lines()
    else:
        sys.stdout.writelines(f"{visible(line)}\n" for line in reply.lines)


def say(line: str) -> None:
    """For a command that reports as it goes."""
    with printing():
        print(visible(line))


def is_plain() -> bool:
    """Whether the user has asked for no colours, as no-color.org describes."""
    return bool(os.environ.get("NO_COLOR"))


def is_screen() -> bool:
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def styled(words: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """The words made visible, and coloured where that is wanted."""
    if not words or is_plain() or not is_screen():
        return visible(words)
    from typer import style

    return style(visible(words), fg=colour, bold=bold or None, dim=dim or None)


def wrapped(head: str, words: str, margin: str | None = None) -> list[str]:
    """Styled words after a head. On a screen they go on under themselves, or after the margin."""
    if not is_screen():
        return [head + words]
    from loopx.cli.framework import screen

    return screen.wrapped(head, words, margin)


def fail(error: LoopxError, as_json: bool) -> None:
    if as_json:
        _print_json(text.failure(error))
        return
    _tell(f"error: {encodable(str(error))}")
    if error.hint:
        _tell(f"hint: {error.hint}")


def failed(reply: Reply, error: LoopxError) -> Reply:
    """For a command that has more to report than its error."""
    return Reply({**reply.fields, **text.failure(error)}, reply.lines, error.exit_code)


def warn(message: str) -> None:
    _tell(f"warning: {message}")


def _tell(line: str) -> None:
    with suppress(OSError):  # there is nowhere else to say so
        print(visible(line), file=sys.stderr)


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
