"""The course of one cause, such as a failed check: what was tried, and what comes next."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Literal

from loopx.capability import TodoFacts
from loopx_issue_fix.table import Kind, Rule
from loopx_packs.issue_fix import Bucket, PullRequestRow, State, Tally

PATIENCE = 2
"""The polls by which a cause may outlive its fix, since GitHub takes a while to notice one."""
MOST_FIXES = 3
_PUSH = "push_fix"

Role = Literal["advancement_task", "user_gate"]
WORK: Role = "advancement_task"
GATE: Role = "user_gate"


class Step(Enum):
    FIX = auto()
    AWAIT_EFFECT = auto()
    """The fix is finished, and may not show yet."""
    ASK_OUTLIVED = auto()
    ASK_EXHAUSTED = auto()
    LEAVE = auto()
    """A person said so."""


class Cause:
    """One row of the table for one PR, with the todos that it has led to."""

    def __init__(self, rule: Rule, row: PullRequestRow, about: Sequence[TodoFacts]) -> None:
        self.rule, self.row = rule, row
        self.prefix = f"pr:{row.key}:{rule.bucket}"
        self.tally = row.tallies.get(rule.bucket, Tally())
        self.todos = [t for t in about if _is_under(t, self.prefix) and not t.withdrawn]
        self.recent = self.todos[self.tally.settled :]
        """Those since the cause was last gone."""
        self.is_unpushed = any(todo.is_open and todo.action_kind == _PUSH for todo in about)
        """A fix waits to be pushed, so it can't show yet."""

    @property
    def occasion(self) -> str | None:
        """What makes the cause a new one: another review, or another head. None if unknown."""
        seen = self.row.observation
        if self.rule.bucket is Bucket.CHANGES_REQUESTED:
            return seen.unaddressed[-1].review if seen.unaddressed else None
        if self.rule.bucket in (Bucket.DRAFT, Bucket.CLOSED):
            return "any"
        return seen.head

    @property
    def is_gone(self) -> bool:
        return bool(self.rule.gone and self.rule.gone(self.row.observation))

    @property
    def failed_fixes(self) -> int:
        return sum(todo.task_class == WORK and todo.status == "done" for todo in self.recent)

    def open(self, role: Role) -> TodoFacts | None:
        return _last([todo for todo in self.todos if todo.is_open], role)

    def last(self, role: Role) -> TodoFacts | None:
        """The newest on this occasion."""
        return _last(self._on_occasion(self.todos), role)

    def answered(self) -> TodoFacts | None:
        """The gate that a person has decided on this occasion, since the cause came up."""
        return _last([gate for gate in self._on_occasion(self.recent) if gate.decision], GATE)

    def new_key(self, role: Role) -> str:
        made = sum(todo.task_class == role for todo in self._on_occasion(self.todos))
        return f"{self._stem}:{'fix' if role == WORK else 'ask'}{made + 1}"

    def obsolete(self) -> list[TodoFacts]:
        has_ended = self.row.observation.state is not State.OPEN
        if self.is_gone or (has_ended and self.rule.kind is not Kind.NO_FOLLOWUP):
            return [todo for todo in self.todos if todo.is_open]
        gate = self.open(GATE)
        if gate and self.occasion and self.rule.kind is Kind.RUNNABLE_SUCCESSOR:
            return [] if gate in self._binding() else [gate]
        return []

    def step(self) -> Step:
        """What to do about a cause that work can remove."""
        if self.open(WORK):
            return Step.FIX
        newest = next(reversed(self._binding()), None)
        if newest and newest.decision:
            return Step.FIX if newest.decision == "approved" else Step.LEAVE
        if self.last(WORK):
            is_due = self.open(GATE) or self.polled().polls >= PATIENCE
            return Step.ASK_OUTLIVED if is_due else Step.AWAIT_EFFECT
        return Step.ASK_EXHAUSTED if self.failed_fixes >= MOST_FIXES else Step.FIX

    def polled(self) -> Tally:
        """The tally after a poll that sees the cause. It stops counting, so replays go quiet."""
        fix = self.last(WORK)
        if fix is None or fix.is_open or self.is_unpushed:
            return self.tally
        polls = self.tally.polls if self.tally.outlived == fix.proposal_key else 0
        return Tally(
            settled=self.tally.settled, outlived=fix.proposal_key, polls=min(polls + 1, PATIENCE)
        )

    def _binding(self) -> list[TodoFacts]:
        """The todos that bear on what happens now. After too many fixes, a push resets nothing."""
        return self.recent if self.failed_fixes >= MOST_FIXES else self._on_occasion(self.todos)

    def _on_occasion(self, todos: Sequence[TodoFacts]) -> list[TodoFacts]:
        return [todo for todo in todos if _is_under(todo, self._stem)]

    @property
    def _stem(self) -> str:
        return f"{self.prefix}:{(self.occasion or 'unknown')[:40]}"


def _is_under(todo: TodoFacts, prefix: str) -> bool:
    return (todo.proposal_key or "").startswith(f"{prefix}:")


def _last(todos: Sequence[TodoFacts], role: Role) -> TodoFacts | None:
    return next((todo for todo in reversed(todos) if todo.task_class == role), None)
