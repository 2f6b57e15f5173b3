"""A bar for work that turns out to be long. Only a person at a terminal sees it."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from loopx_state import progress

if TYPE_CHECKING:
    from rich.progress import Progress

_QUICK = 0.3
"""Seconds of work that need no bar."""


@contextmanager
def shown(is_wanted: bool) -> Iterator[None]:
    bar = _Bar()
    token = progress.watcher.set(
        bar.show if is_wanted and sys.stderr and sys.stderr.isatty() else None
    )
    try:
        yield
    finally:
        bar.show(progress.OVER, None)
        progress.watcher.reset(token)


class _Bar:
    def __init__(self) -> None:
        self._since: float | None = None
        self._drawn: Progress | None = None

    def show(self, what: str, share: float | None) -> None:
        if what == progress.OVER:
            if self._drawn:
                self._drawn.stop()
            self._since = self._drawn = None
            return
        self._since = self._since or time.monotonic()
        if time.monotonic() - self._since > _QUICK:
            drawn = self._drawn = self._drawn or _started()
            if not drawn.tasks or drawn.tasks[0].description != what:
                for task in drawn.task_ids:
                    drawn.remove_task(task)
                drawn.add_task(what, total=None if share is None else 1)
            drawn.update(drawn.task_ids[0], completed=share)


def _started() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    drawn = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    drawn.start()
    return drawn
