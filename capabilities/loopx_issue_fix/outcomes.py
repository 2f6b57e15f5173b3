"""Where each issue stands, derived afresh from rows and todos. In doubt, nothing is complete."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from loopx.capability import Reading, TodoFacts
from loopx_issue_fix import rows
from loopx_issue_fix.feasibility import COMMENT, PATCH, PUBLISH
from loopx_issue_fix.lifecycle import is_url_of
from loopx_packs.issue_fix import FeasibilityRow, PullRequestRow, Route, State


class Stage(StrEnum):
    TRIAGED = auto()
    COMMENTING = auto()
    COMMENTED = auto()
    PATCHING = auto()
    PUBLISHING = auto()
    PUBLISHED_UNLINKED = auto()
    ABANDONED = auto()
    PR_OPEN = auto()
    PR_CLOSED = auto()
    MERGED_UNLINKED = auto()
    MERGED_TODO_OPEN = auto()
    COMPLETE = auto()


class Case(NamedTuple):
    issue: str | None
    """None for a PR that nothing links to an issue."""
    row: FeasibilityRow | None
    prs: Sequence[PullRequestRow]
    todos: Sequence[TodoFacts]

    @property
    def open_todos(self) -> list[TodoFacts]:
        return [t for t in self.todos if t.is_open and t.task_class != "continuous_monitor"]

    @property
    def carrier(self) -> TodoFacts | None:
        """The newest todo whose pull request loopx itself watches."""
        return next((todo for todo in reversed(self.todos) if todo.pull_state), None)

    @property
    def branch(self) -> str | None:
        todos = [self.carrier] if self.carrier else [t for t in self.todos if _is_published(t)]
        return next((todo.branch for todo in reversed(todos) if todo.branch), None)

    @property
    def is_proven(self) -> bool:
        return bool(self.row and self.row.is_proven) or any(t.is_proven for t in self.todos)

    @property
    def stage(self) -> Stage:
        carried = {todo.pull_url: State(todo.pull_state) for todo in self.todos if todo.pull_state}
        others = (pr for pr in self.prs if not any(is_url_of(url, pr) for url in carried))
        states = {*carried.values(), *(pr.observation.state for pr in others)}
        if State.OPEN in states:
            return Stage.PR_OPEN
        if State.MERGED in states:
            if self.issue is None:
                return Stage.MERGED_UNLINKED
            return Stage.MERGED_TODO_OPEN if self.open_todos else Stage.COMPLETE
        return self._under_way() or (Stage.PR_CLOSED if states else self._ended())

    def _under_way(self) -> Stage | None:
        stages = {PATCH: Stage.PATCHING, PUBLISH: Stage.PUBLISHING, COMMENT: Stage.COMMENTING}
        kinds = {todo.action_kind for todo in self.open_todos}
        return next((stage for kind, stage in stages.items() if kind in kinds), None)

    def _ended(self) -> Stage:
        done = {todo.action_kind for todo in self.todos if todo.status == "done"}
        route = self.row and self.row.route
        if PUBLISH in done:
            return Stage.PUBLISHED_UNLINKED
        if route is Route.COMMENT_ONLY and COMMENT in done:
            return Stage.COMMENTED
        return Stage.TRIAGED if route is Route.TRIAGE_ONLY else Stage.ABANDONED


def _is_published(todo: TodoFacts) -> bool:
    return todo.action_kind in (PATCH, PUBLISH) and todo.status != "cancelled"


class Group(NamedTuple):
    """What the pack's rows say of a case, before its todos are read."""

    issue: str | None
    row: FeasibilityRow | None
    prs: Sequence[PullRequestRow]

    def case(self, reading: Reading) -> Case:
        subjects = filter(None, [self.issue, *(pr.key for pr in self.prs)])
        return Case(*self, [todo for key in subjects for todo in reading.todos_about(key)])


def cases(reading: Reading, repo: str | None) -> list[Case]:
    return [group.case(reading) for group in groups(reading, repo)]


def groups(reading: Reading, repo: str | None) -> list[Group]:
    assessed, prs = {row.key: row for row in rows.issues(reading)}, rows.pulls(reading)
    linked = defaultdict(list)
    for pr in prs:
        for issue in pr.issues:
            linked[issue].append(pr)
    issues = [key for key in sorted({*assessed, *linked}) if repo in (None, key.partition("#")[0])]
    return [
        *(Group(issue, assessed.get(issue), linked[issue]) for issue in issues),
        *(Group(None, None, [pr]) for pr in prs if not pr.issues and repo in (None, pr.repo)),
    ]
