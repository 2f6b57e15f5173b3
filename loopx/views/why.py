"""Why a todo is or isn't moving, as facts and as a small tree."""

import textwrap
from typing import NamedTuple

from loopx.kernel.liveness import run_watchdog
from loopx.kernel.liveness.next_steps import Liveness, NextStep
from loopx.kernel.model.reasons import Reason
from loopx.kernel.model.records import Agent, Status, Todo
from loopx.kernel.model.state import State
from loopx.kernel.runs import runs
from loopx.kernel.todos import conditions, readiness
from loopx.views import items, serializers
from loopx.views.items import Item
from loopx.views.text import clip, visible

_ENDS = 3
"""How much of each end of a long chain is shown."""
_SIBLINGS = 4
_TITLE = 50
_ALWAYS_SAID = ("queue_stopped", "allowance", "rate_limit")


class Why(NamedTuple):
    todo: Todo
    reasons: list[Reason]
    """What keeps it from being claimed."""
    path: NextStep
    chain: list[Todo | int]
    """The way to the leaf that `path` is about. A number stands for that many links."""
    others: list[Todo]
    """Some of its other blockers."""
    more: int
    asked: Item | None
    """What its live leaf asks of a person, if anything."""

    @property
    def leaf(self) -> Todo:
        assert isinstance(self.chain[-1], Todo)
        return self.chain[-1]

    def fields(self) -> serializers.Shape:
        is_own = len(self.chain) == 1
        detail = self.path.detail if is_own else f"{self.leaf.todo_id}: {self.path.detail}"
        own = Reason(self.path.code, detail, self.path.hint)
        is_listed = is_own and own.code in {reason.code for reason in self.reasons}
        reasons = self.reasons if self.path.live or is_listed else [*self.reasons, own]
        return {
            "todo": serializers.listed(self.todo),
            "ready": not self.reasons,
            "live": self.path.live,
            "reasons": [serializers.reason(r) for r in reasons],
            "path": serializers.reason(own) if self.path.live else None,
            "stranded_leaf": None if self.path.live else self.leaf.todo_id,
            "next_command": self.asked and self.asked.command if self.path.live else self.path.hint,
        }

    def lines(self, width: int) -> list[str]:
        key = self.todo.todo_id
        tree = [("", f"{key} {self._verdict()}: {self.todo.title}")]
        if len(self.chain) == 1 and self.todo.is_open:
            # The path of a todo that waits says no more than its first obstacle does.
            said = [reason.detail for reason in self.reasons]
            says_more = not (said and self.path.live) or self.path.code in _ALWAYS_SAID
            if says_more and self.path.detail not in said:
                said.append(self.path.detail)
            tree += [("|- ", detail) for detail in said[:-1]] + [("`- ", said[-1])]
        else:
            told = ("dependency", "cancelled_blocker", "status")
            said = [r.detail for r in self.reasons if r.code not in told] + [
                *map(_link, self.others)
            ]
            if self.more:
                said.append(f"and for {self.more:,} more")
            tree += [("|- ", detail) for detail in said]
            links = [
                f"... {x:,} more links" if isinstance(x, int) else _link(x) for x in self.chain[1:]
            ]
            tree += [
                ("   " * n + "`- ", words) for n, words in enumerate([*links, self.path.detail])
            ]
        lines = [line for branch, words in tree for line in _wrapped(branch, words, width)]
        if not self.path.live:
            return [*lines, f"To fix it: {self.path.hint}"]
        if self.path.code == "allowance":
            return [*lines, f"A person can run: {self.path.hint}"]
        if self.asked:
            if self.asked.run_id is not None:
                lines += _wrapped("", self.asked.detail, width)
            lines.append(f"A person can run: {self.asked.command}")
        return lines

    def _verdict(self) -> str:
        if not self.path.live:
            return "is stuck"
        if self.asked or self.path.code in ("allowance", "queue_stopped"):
            return "waits for a person"
        if self.todo.status is Status.DONE and self.todo.delivery and self.path.code == "status":
            return f"is done ({self.todo.delivery.words})"
        if self.path.code == "status":
            return "is parked" if self.todo.is_open else f"is {self.todo.status}"
        return "is on its way" if self.reasons or self.path.code == "rate_limit" else "is ready"


def _wrapped(branch: str, words: str, width: int) -> list[str]:
    below = branch.replace("`", " ").replace("-", " ") or "  "
    return textwrap.wrap(
        visible(words),
        width,
        initial_indent=branch,
        subsequent_indent=below,
        break_on_hyphens=False,
    )


def _link(todo: Todo) -> str:
    return f"waits for {todo.todo_id} ({todo.status}): {clip(todo.title, _TITLE)}"


def of(state: State, todo_id: str) -> Why:
    todo = conditions.as_of_now(state, state.require(Todo, todo_id))
    path, ids = Liveness(state).trace(todo_id)
    chain: list[Todo | int] = [*state.todos(ids[:_ENDS])]
    if len(ids) > 2 * _ENDS + 1:
        chain += [len(ids) - 2 * _ENDS, *state.todos(ids[-_ENDS:])]
    else:
        chain += state.todos(ids[_ENDS:])
    awaited = readiness.awaited(state, todo_id) if len(ids) > 1 else []
    others = [key for key, _ in awaited if key != ids[1]]
    reasons = list(readiness.obstacles(state, todo, state.get(Agent, state.actor.agent)))
    shown = state.todos(others[:_SIBLINGS])
    return Why(
        todo,
        reasons,
        path,
        chain,
        shown,
        len(others) - len(shown),
        _asked(state, ids[-1]) if path.live else None,
    )


def _asked(state: State, leaf_id: str) -> Item | None:
    leaf = state.require(Todo, leaf_id)
    if (run := runs.holder(state, leaf)) and run in run_watchdog.alarming(state):
        return items.of_silent(state, run)
    gate = next((gate for gate in state.todos(leaf.gates) if gate.is_open and not run), None)
    item = items.of_todo(state, gate or leaf) if leaf.is_open else None
    return item if item and item.command else None
