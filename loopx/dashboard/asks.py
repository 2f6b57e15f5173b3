"""The inbox's entries, each with what it takes to decide on it."""

from collections.abc import Sequence
from typing import NamedTuple

from loopx.dashboard import activity, work
from loopx.dashboard.activity import RunSpan
from loopx.dashboard.work import Work
from loopx.kernel.delivery import check_runs
from loopx.kernel.model.records import Action, CheckResult, Repository, Run, Todo, Wake
from loopx.kernel.model.state import State
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.views import choices, graph, inbox
from loopx.views.inbox import Entry
from loopx.views.sections import Sorter

_COVERED = 10


class Ask(NamedTuple):
    entry: Entry
    todo: Todo | None
    """The one that it is about."""
    work: Work | None
    covered: list[tuple[Todo, Work]]
    """For a gate: the first of the todos that an answer lets through."""
    covers: int
    run: RunSpan | None
    """The one whose output may tell what went wrong."""
    target_checks: tuple[CheckResult, ...]
    only_for: str | None
    """The one person who can answer it, unless that is the page's own."""


def of(state: State, entry: Entry) -> Ask:
    item, named = entry.item, choices.user_of(state, entry.item)
    mention, alert = state.get(Wake, item.todo_id), state.get(Action, item.todo_id)
    todo = state.get(Todo, mention.todo_id if mention else item.todo_id)
    covered = graph.waiting_for(state, item.todo_id) if item.kind == "gate" else []
    run = _troubled_run(state, entry, alert)
    return Ask(
        entry,
        todo,
        work.of(state, todo) if todo and not mention else None,
        [(t, work.of(state, t)) for t in state.todos(covered[:_COVERED])],
        len(covered),
        activity.span(state, run) if run else None,
        _target_checks(state, alert) if alert else (),
        named if named and named.casefold() != (state.actor.user or "").casefold() else None,
    )


def about(state: State, todos: Sequence[Todo]) -> list[Ask]:
    """All that the inbox holds about these todos."""
    keys = {todo.key for todo in todos if todo.is_open}
    groups = Sorter(state, {todo.goal_id for todo in todos}).needs_you() if keys else []
    items = [group.describe(key) for group in groups for key in group.ids if key in keys]
    return [of(state, inbox.entry_of(state, item)) for item in items]


def _troubled_run(state: State, entry: Entry, alert: Action | None) -> Run | None:
    if entry.item.kind in ("gate", "plan", "review", "mention", "assigned", "pull_request"):
        return None
    if alert and alerts.about(alert)[0] == About.FAILING:
        agent = alerts.about(alert)[1]
        found = state.find(Run, "agent = ?", agent, order="ended_at DESC", limit=1)
        return next(iter(found), None)
    last = work.runs(state, entry.item.todo_id, 1)
    return state.get(Run, entry.item.run_id) or next(iter(last), None)


def _target_checks(state: State, alert: Action) -> tuple[CheckResult, ...]:
    kind, name = alerts.about(alert)
    is_told = kind in (About.TARGET, About.CHECKOUT)
    repository = state.get(Repository, name.partition("@")[0]) if is_told else None
    return check_runs.of_target(state, repository) if repository else ()
