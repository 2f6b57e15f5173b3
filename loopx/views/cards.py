"""A todo as a board or a graph shows it: one word for how it stands, and a line about that."""

from enum import StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

from loopx.kernel.liveness.next_steps import Liveness, NextStep
from loopx.kernel.model.records import Stage, Status, Todo
from loopx.kernel.model.state import State
from loopx.kernel.todos import conditions
from loopx.views import items


class Phase(StrEnum):
    NEEDS_YOU = auto()
    RUNNING = auto()
    LOST = auto()
    IN_REVIEW = auto()
    READY = auto()
    WAITING = auto()
    WATCHING = auto()
    PARKED = auto()
    DONE = auto()
    CANCELLED = auto()


_BY_KIND = {
    "run": Phase.RUNNING,
    "lost": Phase.LOST,
    "review": Phase.IN_REVIEW,
    "landing": Phase.IN_REVIEW,
    "ready": Phase.READY,
    "monitor": Phase.WATCHING,
}
_BY_STAGE = {Stage.CHECKING: "checking", Stage.QUEUED: "queued", Stage.PR_OPEN: "pull request"}


class Card(NamedTuple):
    todo: Todo
    phase: Phase
    detail: str = ""
    label: str = ""
    """A truer word than its phase, such as `rejected` for a gate, or `stuck`."""

    @property
    def words(self) -> str:
        return self.label or self.phase.replace("_", " ")


def of(state: State, todo_id: str) -> Card:
    todo = conditions.as_of_now(state, state.require(Todo, todo_id))
    if todo.unblocks_dependants or todo.status is Status.CANCELLED:
        how = todo.delivery.words if todo.delivery and todo.status is Status.DONE else ""
        return Card(todo, Phase(todo.status), todo.reason or how, todo.verdict or "")
    if todo.status is Status.BACKLOG and not todo.resume_when:
        return Card(todo, Phase.PARKED)
    item = items.of_todo(state, todo)
    phase = Phase.NEEDS_YOU if item.command else _BY_KIND.get(item.kind, Phase.WAITING)
    if phase is Phase.READY:
        step = _liveness(state).step(todo_id)
        if isinstance(step, NextStep) and not step.live:
            return Card(todo, Phase.WAITING, step.detail, "stuck")
    if phase is Phase.IN_REVIEW and todo.delivery:
        return Card(todo, phase, item.detail, _BY_STAGE.get(todo.delivery.stage, ""))
    return Card(todo, phase, item.detail)


@lru_cache(maxsize=1)
def _liveness(state: State) -> Liveness:
    """The cards of one reading share it, since it judges each partition only once."""
    return Liveness(state)
