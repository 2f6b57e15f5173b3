"""Fitting text to a terminal. It loads Rich, which takes as long as all the rest of a command."""

from typing import Literal

from rich.console import Console
from rich.text import Text

from loopx.cli.framework import output

_WIDEST = 110
_NARROWEST = 20


def console() -> Console:
    """As wide as the terminal is now, and coloured if it is one."""
    colours: Literal["auto"] | None = None if output.is_plain() else "auto"
    made = Console(markup=False, emoji=False, highlight=False, color_system=colours)
    made.width = min(made.width, _WIDEST)
    return made


def hanging(console: Console, head: Text, text: Text, margin: str | None = None) -> None:
    margin = " " * len(head) if margin is None else margin
    room = max(console.width - max(len(head), len(margin)), _NARROWEST)
    for number, line in enumerate(text.wrap(console, room)):
        line.rstrip()
        console.print(Text.assemble(margin if number else head, line), soft_wrap=True)


def wrapped(head: str, words: str, margin: str | None) -> list[str]:
    fitting = console()
    with fitting.capture() as captured:
        hanging(fitting, Text.from_ansi(head), Text.from_ansi(words), margin)
    return captured.get().removesuffix("\n").split("\n")
