"""A program's conversation, which outlasts a run. So do the totals that it reports."""

from typing import NamedTuple


class Session(NamedTuple):
    name: str
    cost_usd: float = 0
    tokens: int = 0
    """What its earlier runs have been charged."""


class Meter:
    """Takes one run's part from a session's running total."""

    def __init__(self, earlier: float = 0) -> None:
        self._earlier = earlier

    def read(self, total: float) -> float:
        if total < self._earlier:  # this program starts its count again
            self._earlier = 0
        return round(total - self._earlier, 9)
