"""Status: its sections, the counts and the progress of each goal, fitted into 8 KB."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import islice
from typing import Any, NamedTuple

from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Goal, Repository, Status, TaskClass
from loopx.kernel.model.state import State
from loopx.kernel.team import agents, goals, refusals
from loopx.views import serializers
from loopx.views.items import Item
from loopx.views.parts import Part
from loopx.views.sections import SHOWN, Section, Sorter
from loopx.views.text import clip, dumps

REPORT_BYTES = 7900
TITLES = {
    "needs_you": "Needs you",
    "stranded": "Stuck",
    "running": "Running",
    "ready": "Ready",
    "waiting": "Waiting",
}
"""The heading of each section, by its key in JSON."""

_CLIPPED = 90
_DONE_AS = {
    "landed": "checked and landed",
    "on_branch": "checked and left on a branch",
    "unchanged": "with no change",
    "not_checked": "not checked",
}


class Progress(NamedTuple):
    """Work in a goal and its sub-goals, leaving out what was cancelled."""

    goal_id: str
    title: str
    mode: str
    depth: int
    done: int
    total: int


class Report(NamedTuple):
    counts: dict[str, int]
    work: dict[str, int]
    """The same counts without gates and monitors."""
    goals: list[Progress]
    goals_total: int
    needs_you: Section
    stranded: Section
    running: Section
    ready: Section
    waiting: Section
    done_as: dict[str, int]
    """Whether the work that is done was checked, once any of it has to do with a repository."""
    limited: dict[str, Reason]
    """The agents that wait for their providers."""

    @property
    def work_in_words(self) -> str:
        return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in self.work.items() if n)

    @property
    def done_in_words(self) -> str:
        return ", ".join(
            f"{self.done_as[k]:,} {words}" for k, words in _DONE_AS.items() if k in self.done_as
        )

    @property
    def is_empty(self) -> bool:
        return not self.goals_total and not any(self.counts.values())

    def with_items(self, change: Callable[[list[Item]], list[Item]]) -> "Report":
        changed: dict[str, Any] = {
            name: Part(change(items), total) for name, (items, total) in self.sections().items()
        }
        return self._replace(**changed)

    def sections(self) -> dict[str, Section]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, Part)}

    def fields(self) -> serializers.Shape:
        sections = self.sections()
        limited = [
            {"agent": name, "until": wait.until, "detail": wait.detail}
            for name, wait in self.limited.items()
        ]
        return {
            "counts": self.counts,
            **({"done_as": self.done_as} if self.done_as else {}),
            **({"limited": limited} if limited else {}),
            "goals": [goal._asdict() for goal in self.goals],
            **{
                name: [serializers.filled(item) for item in section.items]
                for name, section in sections.items()
            },
            "totals": {"goals": self.goals_total} | {k: s.total for k, s in sections.items()},
        }


def report(state: State, goal_id: str | None = None) -> Report:
    under = goals.under(state, goal_id)
    tally = _tally(state, under)
    sorter = Sorter(state, under)
    counts = _by_status(tally, len(sorter.due))
    work = _by_status(
        [row for row in tally if row[1] == TaskClass.ADVANCEMENT_TASK], len(sorter.due)
    )
    every = list(_progress(state, goal_id, tally))
    sections, done_as = sorter.sections(), _done_as(state, under)
    waits = ((agent.name, refusals.obstacle(state, agent)) for agent in agents.active(state))
    limited = dict(islice(((name, wait) for name, wait in waits if wait), SHOWN))
    return _fitted(Report(counts, work, every[:SHOWN], len(every), *sections, done_as, limited))


def progress(state: State, goal_id: str | None = None) -> list[Progress]:
    """Of every open goal, or of one and those below it."""
    return list(_progress(state, goal_id, _tally(state, goals.under(state, goal_id))))


def _tally(state: State, under: Collection[str] | None) -> list[tuple[str, str, str, int]]:
    rows = state.select(
        "SELECT goal_id, task_class, status, sum(n) FROM queue_counts GROUP BY 1, 2, 3"
    )
    return [row for row in rows if under is None or row[0] in under]


def _done_as(state: State, under: Collection[str] | None) -> dict[str, int]:
    rows = state.select(
        "SELECT goal_id, outcome, max(repository), sum(n) FROM queue_counts "
        "WHERE status = 'done' AND task_class = 'advancement_task' AND n > 0 GROUP BY 1, 2"
    )
    if not (state.every(Repository) or any(repository.strip() for _, _, repository, _ in rows)):
        return {}
    counts = Counter[str]()
    for goal_id, outcome, _, count in rows:
        if under is None or goal_id in under:
            counts[outcome or "not_checked"] += count
    return dict(counts)


def _by_status(tally: list[tuple[str, str, str, int]], resumed: int) -> dict[str, int]:
    counts = dict.fromkeys(map(str, Status), 0) | {Status.BACKLOG: -resumed, Status.TODO: resumed}
    for _, _, status, count in tally:
        counts[status] += count
    return counts


def _progress(
    state: State, top: str | None, tally: list[tuple[str, str, str, int]]
) -> Iterator[Progress]:
    every = state.find(Goal)  # parents come before their children
    done, total = Counter[str | None](), Counter[str | None]()
    for goal_id, task_class, status, count in tally:
        if task_class == TaskClass.ADVANCEMENT_TASK and status != Status.CANCELLED:
            total[goal_id] += count
            if status == Status.DONE:
                done[goal_id] += count
    children: dict[str | None, list[Goal]] = {}
    for goal in reversed(every):
        done[goal.parent_id] += done[goal.goal_id]
        total[goal.parent_id] += total[goal.goal_id]
        if not goal.closed_at:
            children.setdefault(goal.parent_id, []).append(goal)
    pending = [
        (goal, 0) for goal in ([state.require(Goal, top)] if top else children.get(None, []))
    ]
    while pending:
        goal, depth = pending.pop()
        yield Progress(goal.key, goal.title, goal.mode, depth, done[goal.key], total[goal.key])
        pending += [(child, depth + 1) for child in children.get(goal.key, [])]


def _fitted(whole: Report) -> Report:
    """Agents read status too, so it has a size: long texts give way first, then long lists."""
    if len(dumps(whole.fields())) > REPORT_BYTES:
        whole.goals[:] = [g._replace(title=clip(g.title, _CLIPPED)) for g in whole.goals]
        for items, _ in whole.sections().values():
            items[:] = [
                i._replace(title=clip(i.title, _CLIPPED), detail=clip(i.detail, _CLIPPED))
                for i in items
            ]
    while len(dumps(whole.fields())) > REPORT_BYTES:
        lists: list[list[Item] | list[Progress]] = [
            whole.goals,
            *(s.items for s in whole.sections().values()),
        ]
        max(reversed(lists), key=len).pop()
    return whole
