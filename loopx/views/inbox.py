"""All that waits for a person, with what it takes to answer, the most blocking first."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple
from zlib import crc32

from loopx.kernel.model.actors import agent_in
from loopx.kernel.model.codec import encode
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import NoteKind, Plan, Todo
from loopx.kernel.model.state import State
from loopx.kernel.planning import plans
from loopx.kernel.team import goals
from loopx.kernel.todos import documents
from loopx.views import serializers
from loopx.views.items import Item
from loopx.views.sections import Sorter
from loopx.views.text import dumps
from loopx_state import digest

_WAITING = 5


class Waiter(NamedTuple):
    todo_id: str
    title: str


class Entry(NamedTuple):
    item: Item
    """As status has it under "needs you"."""
    holds_up: int
    """The open todos that can't end before it is answered: its own, and those behind it."""
    goal_id: str | None = None
    since: datetime | None = None
    text: str = ""
    """What there is to read: a plan, a review's evidence, or else the description."""
    products: tuple[str, ...] = ()
    decision_scope: str = ""
    revision: int | None = None
    waiting: tuple[Waiter, ...] = ()
    """The first few todos that wait for it directly."""
    findings: tuple[str, ...] = ()
    """For a review: what loopx itself has found, apart from what the author says."""
    reject_command: str = ""
    version: str = ""
    """Where one word answers it: a digest of what was asked. See `require_unchanged`."""

    def fields(self) -> serializers.Shape:
        own = serializers.filled(self._replace(waiting=()))
        waiting = {"waiting": [w._asdict() for w in self.waiting]} if self.waiting else {}
        return serializers.filled(own.pop("item")) | {"holds_up": self.holds_up} | own | waiting


class Inbox(NamedTuple):
    entries: list[Entry]
    total: int

    def fields(self) -> serializers.Shape:
        return {"items": [entry.fields() for entry in self.entries], "total": self.total}


def inbox(state: State, goal_id: str | None = None, limit: int = 0) -> Inbox:
    """The first `limit` entries, or with 0 all of them. Only those are read."""
    under = goals.under(state, goal_id)
    asked = [(key, group) for group in Sorter(state, under).needs_you() for key in group.ids]
    weights = _held_up(state, {key for key, _ in asked})
    asked.sort(key=lambda pair: -weights[pair[0]])
    shown = asked[: limit or None]
    return Inbox([_entry(state, g.describe(key), weights[key]) for key, g in shown], len(asked))


def version(state: State, todo_id: str) -> str:
    """It changes with the todo, its plan, and whatever a gate's approval would let through."""
    todo, plan = state.require(Todo, todo_id), state.get(Plan, todo_id)
    waiting = "SELECT body FROM todos WHERE key IN (SELECT key FROM todos_awaits WHERE value = ?)"
    covered = state.select(waiting, todo_id) if todo.is_gate else []
    return digest([encode(todo), plan and encode(plan), sorted(crc32(b) for (b,) in covered)])


def require_unchanged(state: State, todo_id: str, seen: str) -> None:
    """Call it in the transaction that decides, so that nothing is decided unseen."""
    if version(state, todo_id) != seen:
        todo = state.require(Todo, todo_id)
        what = "has changed" if todo.is_open else f"has been {todo.decision or todo.status}"
        who = f" by {todo.decided_by}" if todo.decided_by else ""
        raise Conflict(f"{todo_id} {what}{who} since it was shown", "loopx inbox", "changed")


def _entry(state: State, item: Item, holds_up: int) -> Entry:
    if not (todo := state.get(Todo, item.todo_id)):
        return Entry(item, holds_up)
    key = todo.todo_id
    first = state.select(f"SELECT key FROM todos_awaits WHERE value = ? LIMIT {_WAITING}", key)
    entry = Entry(
        item,
        holds_up,
        todo.goal_id,
        todo.moved_at or todo.created_at,
        todo.description,
        waiting=tuple(Waiter(t.key, t.title) for t in state.todos(key for (key,) in first)),
        version=version(state, key) if _takes_answer(item, todo) else "",
    )
    if item.kind == "gate":
        reject = f"loopx gate reject {key} --reason TEXT"
        return entry._replace(decision_scope=" ".join(todo.authority), reject_command=reject)
    if item.kind == "review":
        reject = f"loopx review request-changes {key} --comment TEXT"
        entry = entry._replace(findings=_findings(todo), reject_command=reject)
        return entry._replace(text=todo.evidence, products=todo.products)
    if item.kind == "plan":
        plan = documents.get(state, key, NoteKind.DOCUMENT, plans.DOCUMENT)
        return entry._replace(
            since=plan.created_at,
            text=plan.text,
            revision=plan.revision,
            reject_command=f"loopx plan reject {key} --reason TEXT",
        )
    return entry


def _findings(todo: Todo) -> tuple[str, ...]:
    if not (todo.delivery and todo.is_in_flight):
        return ()
    results = [f"`{result.command}` {result.verdict}" for result in todo.delivery.checks]
    return *results, f"read it: loopx diff {todo.key}" if todo.delivery.commit else "no change"


def _takes_answer(item: Item, todo: Todo) -> bool:
    if item.kind == "blocked" and todo.route:
        # Behind a rejected gate, saying "done" isn't enough.
        return not (todo.route.gate_id or agent_in(todo.route.owner))
    return item.kind in ("gate", "review", "plan", "assigned")


def _held_up(state: State, keys: Collection[str]) -> Counter[str]:
    """For each key, the open todos at or behind it, each counted once. A gate isn't one."""
    listed = dumps(list(keys)).decode()
    edges = state.select(
        "WITH RECURSIVE behind (id) AS (SELECT value FROM json_each(?) UNION "
        "SELECT a.key FROM behind JOIN todos_awaits a ON a.value = behind.id) "
        "SELECT a.key, a.value FROM behind CROSS JOIN todos_awaits a ON a.value = behind.id",
        listed,
    )
    own = state.select(
        "SELECT q.key FROM json_each(?) j CROSS JOIN queue q ON q.key = j.value "
        "WHERE +q.queue_state NOT IN ('gate', 'finished', 'finalizing')",
        listed,
    )
    counts = _count_behind(edges, keys)
    counts.update(key for (key,) in own)
    return counts


def _count_behind(edges: list[tuple[str, str]], keys: Collection[str]) -> Counter[str]:
    """One pass from the far ends, since a walk from each key would be quadratic.

    A todo that awaits one thing just adds to its count. One that awaits several could arrive
    by two ways, so it and all that it has counted become bits, which merge.
    """
    awaits = defaultdict(list)
    for todo, awaited in edges:
        awaits[todo].append(awaited)
    unheard = Counter(awaited for _, awaited in edges)
    counts, bits, used = Counter[str](), dict[str, int](), 0
    pending = [todo for todo in awaits if todo not in unheard]
    while pending:
        todo = pending.pop()
        count, behind = counts.get(todo, 0) + 1, bits.pop(todo, 0)
        if behind and todo in keys:
            counts[todo] += behind.bit_count()
        above = awaits.get(todo, ())
        if len(above) > 1:
            count, behind, used = 0, behind | ((1 << count) - 1) << used, used + count
        for awaited in above:
            counts[awaited] = counts.get(awaited, 0) + count
            if behind:
                bits[awaited] = bits[awaited] | behind if awaited in bits else behind
            unheard[awaited] -= 1
            if not unheard[awaited]:
                pending.append(awaited)
    return counts
