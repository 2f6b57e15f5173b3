"""`heartbeat --dry-run`: what a night would bring, for a person who is about to leave."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from loopx.cli.framework import options, output, results
from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.records import Agent, Repository
from loopx.kernel.team import agents
from loopx.kernel.work.should_run import Decision
from loopx.operations import cautions
from loopx.runner import environment
from loopx.runner.rehearsal import Rehearsal, Start
from loopx.views import forecast, inbox, serializers
from loopx.views.items import Item
from loopx.views.parts import Part
from loopx.views.text import counted

_SHOWN = 10
_NIGHT = timedelta(hours=12)
_NO_PROGRAM = "it has no program. To give it one: loopx agent set {} --adapter PROGRAM"


def reply(call: Call, team: list[Agent], parallel: int, deadline: datetime | None) -> Reply:
    lacks = {a.name: environment.missing_requirement(call.project, a) for a in team}
    with call.read() as state:
        asked = inbox.inbox(state, limit=_SHOWN)
        coming = forecast.coming(state, deadline or state.now + _NIGHT, _SHOWN)
        every, repositories = agents.active(state), state.every(Repository)
        is_late = deadline is not None and deadline <= state.now
    with call.transaction(dry_run=True) as tx:
        able = [agent for agent in team if not (lacks[agent.name] or is_late)]
        night = Rehearsal(tx, able, parallel)
        goes_on, left = night.play(options.LIMIT), forecast.open_work(tx)
    idle = {name: lack for name, lack in lacks.items() if lack} | night.idle
    idle |= {a.name: _NO_PROGRAM.format(a.name) for a in every if not a.is_startable}
    warnings = list(cautions.find(call.workspace))
    waiting = Part([entry.item for entry in asked.entries], asked.total)
    fields = {
        "dry_run": True,
        "would_start": [start._asdict() for start in night.starts],
        "goes_on": goes_on,
        "left_open": left,
        "idle_agents": idle,
        "warnings": [caution._asdict() for caution in warnings],
        "needs_you": [*map(serializers.filled, waiting.items)],
        "will_need_you": [*map(serializers.filled, coming.items)],
        "totals": {"needs_you": waiting.total, "will_need_you": coming.total},
    }
    lines = [
        *_starts(night.starts, goes_on, left),
        *(f"{name} would get no run: {why}" for name, why in idle.items()),
        *(f"{r.name}: {results.destination(r)}" for r in repositories),
        *(f"Warning: {caution.line}" for caution in warnings),
        *_items("Waits for you now", waiting),
        *_items("Will wait for a person later", coming),
    ]
    if not (waiting.total or coming.total or warnings):
        lines += ["", "Nothing is known to wait for a person"]
    return Reply(fields, lines)


def _starts(starts: list[Start], goes_on: bool, left: int) -> Iterator[str]:
    rows = [
        (
            "now" if start.at_once else "then",
            start.agent,
            start.todo_id,
            start.title + ("" if start.reason == Decision.ADVANCE else f" (for {start.reason})"),
        )
        for start in starts
    ]
    if rows:
        yield "If every run finishes its todo, these would start:"
    yield from output.table(("WHEN", "AGENT", "TODO", "TITLE"), rows, 0, "No run would start")
    if goes_on:
        yield f"and more after these {len(starts)}"
    elif left:
        yield f"{counted(left, 'todo')} would stay open"


def _items(heading: str, part: Part[Item]) -> Iterator[str]:
    if part.total:
        shown = f", {len(part.items)} shown" if len(part.items) < part.total else ""
        yield from ("", f"{heading} ({part.total:,}{shown})")
    for item in part.items:
        yield from item.lines()
