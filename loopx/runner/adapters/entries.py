"""The entries of a transcript, and how each reads."""

from collections.abc import Callable
from enum import Enum
from typing import NamedTuple

_OUTPUT_LINES, _COMMAND_LINES, _WIDTH = 10, 20, 300


class Kind(Enum):
    """Each value is the mark that starts such an entry."""

    SAID = ""
    RAN = "$ "
    OUTPUT = "  | "
    DID = "* "
    TROUBLE = "! "


class Entry(NamedTuple):
    kind: Kind
    text: str

    def written(self, clean: Callable[[str], str]) -> str:
        """Secrets go first: half of one couldn't be found."""
        lines, mark = clean(self.text).strip("\n").rstrip().splitlines(), self.kind.value
        if self.kind is Kind.OUTPUT:
            if (left_out := len(lines) - _OUTPUT_LINES) > 1:
                lines = [f"[{left_out:,} lines before these]", *lines[left_out:]]
            lines = [mark + _clipped(line) for line in lines]
        elif self.kind is not Kind.SAID:
            if (left_out := len(lines) - _COMMAND_LINES) > 1:
                lines = [*lines[:_COMMAND_LINES], f"[{left_out:,} more lines]"]
            lines = [("  " if n else mark) + _clipped(line) for n, line in enumerate(lines)]
        return "".join(f"{line.rstrip()}\n" for line in lines)


def _clipped(line: str) -> str:
    return line if len(line.rstrip()) <= _WIDTH else f"{line[:_WIDTH]}..."
