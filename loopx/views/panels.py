"""What a plug-in may add to the dashboard: some figures and a table, all of it plain text."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from loopx.kernel.planning.capability_api import Reading

Tone = Literal["plain", "good", "busy", "warning", "bad"]


class Cell(NamedTuple):
    text: str
    tone: Tone | None = None
    """Draws it as a label in that colour."""
    url: str = ""
    todo_id: str = ""


class Panel(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    total: int = 0
    """How many rows there are, if some were left out."""
    figures: Mapping[str, str] = {}
    """Each value by its label."""
    keeps_to_goal: bool = False
    """It holds only what belongs to the reading's goal. Any other stays out of a goal's report."""


Filler = Callable[[Reading, int], Panel | None]
"""Its second argument is how many rows to give, or 0 for all. With None, no panel is shown."""
