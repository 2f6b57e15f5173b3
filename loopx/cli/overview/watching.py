"""Status, kept up to date: redrawn on a screen, and anywhere else printed again when it changes."""

import re
import select
import shutil
import signal
import sys
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from time import monotonic
from typing import NamedTuple

from loopx.cli.framework import output
from loopx.cli.framework.calls import Call, Reply
from loopx.system.signals import Signals
from loopx.views import status
from loopx.views.sections import SHOWN
from loopx.views.status import Report

_LOOK_SECONDS = 0.25
"""How often it asks whether there has been a commit."""
_AGE_SECONDS = 2.0
"""How often it reads the state without one, for what time alone does: a run ends, work is due."""
_REST = 20
"""It rests this many times as long as a reading took, so a slow one can't keep a core busy."""
_HEAD_START = 2
"""On a small screen, how many more entries the two lists that matter most keep."""


class _Reading(NamedTuple):
    report: Report
    at: datetime


def watch(call: Call, goal_id: str | None) -> int:
    """Until a signal comes or the reader goes. Returns the exit code."""
    with Signals() as signals:
        readings = _readings(call, goal_id, signals)
        first = next(readings)  # any error shows before the screen is taken over
        with output.printing():
            if output.is_screen() and not call.as_json:
                _redraw(chain([first], readings))
            else:
                _append(call, chain([first], readings))
        return output.INTERRUPTED if signals.stop == signal.SIGINT else 0


def _readings(call: Call, goal_id: str | None, signals: Signals) -> Iterator[_Reading]:
    hangups = select.poll()
    hangups.register(sys.stdout, 0)

    def circumstances() -> object:
        return call.workspace.store.version(), shutil.get_terminal_size()

    while True:
        began, seen = monotonic(), circumstances()
        with call.read() as state:
            reading = _Reading(status.report(state, goal_id), state.now)
        due = began + max(_AGE_SECONDS, _REST * (monotonic() - began))
        yield reading
        while True:
            signals.wait(_LOOK_SECONDS)
            if signals.stop or hangups.poll(0):
                return
            if monotonic() >= due or circumstances() != seen:
                break


def _append(call: Call, readings: Iterator[_Reading]) -> None:
    last = None
    for report, at in readings:
        if (news := _without_durations(report)) == last:
            continue
        if call.as_json:
            output.answer(call, Reply({"at": at, **report.fields()}, ()))
        else:
            from loopx.cli.overview import status_page

            if last is not None:
                print()
            print(f"--- {output.local(at)}\n{status_page.page(report)}", end="")
        sys.stdout.flush()
        last = news


def _without_durations(report: Report) -> Report:
    """That something has waited a minute longer is no news."""
    return report.with_items(
        lambda items: [i._replace(detail=re.sub(r"\b(\d+[dhms])+\b", "", i.detail)) for i in items]
    )


def _redraw(readings: Iterator[_Reading]) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    # The caller knows that this is a screen, so no variable may tell Rich otherwise.
    console = Console(force_terminal=True, _environ={})
    drawn, lines = None, []
    with Live(console=console, screen=True, auto_refresh=False) as live:
        for report, at in readings:
            console.size = size = shutil.get_terminal_size()
            if drawn != (report, size):
                drawn, lines = (report, size), _fitted(report, max(size.lines - 1, 1))
            footer = output.styled(f"{at.astimezone():%H:%M:%S}  Ctrl-C ends this", dim=True)
            page = Text.from_ansi("\n".join([*lines, footer]), no_wrap=True, overflow="crop")
            live.update(page, refresh=True)


def _fitted(report: Report, height: int) -> list[str]:
    """Every list gets shorter until the page fits. What needs you and what runs give way last."""
    from loopx.cli.overview import status_page

    def lines(most: int) -> list[str]:
        shorter = report.with_items(lambda items: items[: max(most - _HEAD_START, 0)])._replace(
            needs_you=report.needs_you._replace(items=report.needs_you.items[:most]),
            running=report.running._replace(items=report.running.items[:most]),
            goals=report.goals[:most],
        )
        return status_page.page(shorter).removesuffix("\n").split("\n")

    lengths = range(SHOWN + _HEAD_START + 1)
    too_many = bisect_right(lengths, height, lo=1, key=lambda most: len(lines(most)))
    page = lines(max(too_many - 1, 1))
    return page if len(page) <= height else [*page[: height - 1], "..."]
