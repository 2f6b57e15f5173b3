"""Sorting the open todos into status's sections, a partition at a time.

Only those shown are read.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice, tee
from typing import NamedTuple

from loopx.kernel.liveness import pending, repairs, run_watchdog
from loopx.kernel.liveness.next_steps import Liveness, NextStep, Stranded
from loopx.kernel.model.records import Todo, Wake
from loopx.kernel.model.schema import PARTITION, QueueState
from loopx.kernel.model.state import State
from loopx.kernel.notices import alerts, wakes
from loopx.kernel.notices.alerts import About
from loopx.kernel.planning import plans
from loopx.kernel.runs import runs
from loopx.kernel.todos import conditions, human_waits, ready_queue, thread
from loopx.kernel.todos.ready_queue import Partition, PartitionKey
from loopx.views import items
from loopx.views.items import Item
from loopx.views.parts import Part, shares

Section = Part[Item]
SHOWN = 10

_TOLD = 3
_NOT_WAITING = (*human_waits.IN_INBOX, QueueState.RUNNING)
_UNLISTED = (QueueState.FINISHED, QueueState.PARKED, QueueState.LOST)
_NOT_A_PERSONS = ("run_lost", "no_agent")
"""Recovery fixes the first. With the second, work only waits for a team to be set up."""


class Group(NamedTuple):
    """Todos that are in a section for the same reason. None is read until it is described."""

    size: int
    ids: Iterable[str]
    describe: Callable[[str], Item]

    def items(self, limit: int | None = None) -> Iterator[Item]:
        return map(self.describe, islice(self.ids, limit))

    def without(self, member: str) -> "Group":
        return Group(self.size - 1, (key for key in self.ids if key != member), self.describe)


class Sorter:
    def __init__(self, state: State, under: Collection[str] | None) -> None:
        self._state, self._under = state, under
        self._liveness = Liveness(state)
        self._unread: dict[str, Iterator[str]] = {}
        """The ids of each kind of stranded work, kept from the start: two sections show them."""
        self.due = set(resumed(state, under))

    def sections(self) -> tuple[Section, Section, Section, Section, Section]:
        """Needs you, stranded, running, ready and waiting."""
        ready, passed = self._ready
        queue_states = dict.fromkeys(
            x.queue_state for x in self._partitions if x.queue_state not in _NOT_WAITING
        )
        waits = [self._group(queue_state, self._free) for queue_state in queue_states]
        waits += _listed(item for item in passed if item.kind != "authority")
        return (
            _section(self.needs_you()),
            _section(list(self._stranded().values())),
            _section([self._group(QueueState.RUNNING)]),
            ready,
            _section(waits),
        )

    def needs_you(self) -> list[Group]:
        """All that waits for a person: the whole of the inbox, and the start of status."""
        notices = [*self._notices(), *(item for item in self._ready[1] if item.kind == "authority")]
        stranded = {c: group for c, group in self._stranded().items() if c not in _NOT_A_PERSONS}
        told = {(item.todo_id, item.command, item.kind == "authority") for item in notices}
        for key, command, is_cause in told if stranded else ():
            path = self._state.get(Todo, key) and self._liveness.step(key)
            if (
                isinstance(path, NextStep)
                and path.code in stranded
                and (is_cause or path.hint == command)
            ):
                stranded[path.code] = stranded[path.code].without(key)  # the notice says it all
        return [*map(self._group, human_waits.IN_INBOX), *_listed(notices), *stranded.values()]

    def needing_a_person(self) -> Iterator[Item]:
        """All that asks a person something, and the first few of each kind of stranded work."""
        state = self._state
        for position in ready_queue.in_order(
            state, ready_queue.partitions(state, human_waits.IN_INBOX, None, self._under)
        ):
            yield self._describe(position.todo_id)
        yield from self._notices()
        for code, group in self._stranded().items():
            yield from group.items(0 if code in _NOT_A_PERSONS else _TOLD)

    @cached_property
    def _dead_ends(self) -> list[Stranded]:
        return list(self._liveness.stranded(self._under))

    @cached_property
    def _stranded_partitions(self) -> set[PartitionKey]:
        """Their todos are listed as stranded, so not as ready or waiting."""
        return {some.partition.key for some in self._dead_ends if some.partition}

    @cached_property
    def _partitions(self) -> list[Partition]:
        listed = [queue_state for queue_state in QueueState if queue_state not in _UNLISTED]
        every = ready_queue.partitions(self._state, listed, None, self._under)
        return [partition for partition in every if partition.key not in self._stranded_partitions]

    @cached_property
    def _free(self) -> set[Partition]:
        queued = (
            partition
            for partition in self._partitions
            if partition.queue_state == QueueState.QUEUED
        )
        return {
            partition
            for partition in queued
            if not ready_queue.obstacle(self._state, partition, None)
        }

    @cached_property
    def _ready(self) -> tuple[Section, list[Item]]:
        """Also those met on the way that a lease or an expired grant stops: no partition does."""
        search = ready_queue.Search(self._state, None, self._under)
        first = list(islice((t for t in search if not (t.checkout_run_id or t.lost_run)), SHOWN))
        stuck = self._stranded_partitions
        ready = [todo for todo in first if partition_of(self._state, todo.key) not in stuck]
        passed = [
            items.of_todo(self._state, todo)
            for todo, reason in search.passed
            if reason.code in ("scope_overlap", "authority") and not todo.checkout_run_id
        ]
        queued = sum(partition.size for partition in self._free)
        total = max(queued + len(self.due) - len(passed) if len(first) == SHOWN else 0, len(ready))
        return Part([items.of_ready(todo) for todo in ready], total), passed

    def _stranded(self) -> dict[str, Group]:
        groups = {}
        for code in dict.fromkeys(some.code for some in self._dead_ends):
            alike = [some for some in self._dead_ends if some.code == code]
            self._unread[code], ids = tee(
                self._unread.get(code) or chain.from_iterable(some.todo_ids for some in alike)
            )
            describe = partial(items.of_stranded, self._state, self._liveness, code=code)
            groups[code] = Group(sum(some.size for some in alike), ids, describe)
        return groups

    def _group(self, queue_state: str, without: Collection[Partition] = ()) -> Group:
        partitions = [
            partition
            for partition in self._partitions
            if partition.queue_state == queue_state and partition not in without
        ]
        ids = (
            p.todo_id
            for p in ready_queue.in_order(self._state, partitions)
            if p.todo_id not in self.due
        )
        due = len(self.due) if queue_state == QueueState.DEFERRED else 0
        return Group(
            max(sum(partition.size for partition in partitions) - due, 0), ids, self._describe
        )

    def _describe(self, todo_id: str) -> Item:
        return items.of_todo(self._state, self._state.require(Todo, todo_id))

    def _notices(self) -> Iterator[Item]:
        """What needs a person whatever its todo's queue state."""
        state = self._state
        for plan in plans.pending(state):
            todo = state.require(Todo, plan.todo_id)
            if self._covers(todo.goal_id) and not plans.is_awaited_by(todo):
                yield items.of_plan(state, plan)
        for run in run_watchdog.alarming(state):
            if self._under is None or any(self._covers(t.goal_id) for t in runs.held(state, run)):
                yield items.of_silent(state, run)
        for action in alerts.all_open(state):
            about = state.get(Todo, action.todo_id)
            kind, name = alerts.about(action)
            is_shown = kind == About.RUN or (about and alerts.blocks(action, about))
            goal_id = about.goal_id if about else name if kind == About.ALLOWANCE else None
            if not is_shown and (goal_id is None or self._covers(goal_id)):
                yield items.of_action(action, about)
        for wake in wakes.mentions_of(state, thread.people(state)):
            if self._covers(state.require(Todo, wake.todo_id).goal_id):
                yield items.of_mention(state, wake)
        for request in pending.wake_requests(state):
            is_here = self._covers(request.todo.goal_id)
            if is_here and isinstance(request.cause, Wake) and pending.is_ignored(state, request):
                yield items.of_ignored(state, request, request.cause)
        for request in pending.unanswered(state):
            if self._covers(request.todo.goal_id) and pending.is_ignored(state, request):
                yield items.of_unanswered(state, request)
        for request in repairs.ignored(state):
            if self._covers(request.todo.goal_id):
                yield items.of_unrecovered(request)

    def _covers(self, goal_id: str) -> bool:
        return self._under is None or goal_id in self._under


def resumed(state: State, under: Collection[str] | None) -> list[str]:
    """Deferred todos whose time has come, which the index has yet to hear of."""
    due, *params = conditions.due_sql(state)
    rows = state.select(f"SELECT key, goal_id FROM todos WHERE {due}", *params)
    return [key for key, goal_id in rows if under is None or goal_id in under]


def partition_of(state: State, todo_id: str) -> PartitionKey:
    (key,) = state.select(f"SELECT {', '.join(PARTITION)} FROM queue WHERE key = ?", todo_id)
    return PartitionKey(*key)


def _listed(found: Iterable[Item]) -> list[Group]:
    """One group, and a further one wherever a todo is asked something else as well."""
    layers: list[dict[str, Item]] = [{}]
    for item in _distinct(found):
        if all(item.todo_id in layer for layer in layers):
            layers.append({})
        next(layer for layer in layers if item.todo_id not in layer)[item.todo_id] = item
    return [Group(len(layer), layer, layer.__getitem__) for layer in layers]


def _section(groups: list[Group]) -> Section:
    counts = shares([group.size for group in groups], SHOWN)
    shown = [
        item for group, share in zip(groups, counts, strict=True) for item in group.items(share)
    ]
    once = _distinct(shown)
    return Part(once, sum(group.size for group in groups) - len(shown) + len(once))


def _distinct(found: Iterable[Item]) -> list[Item]:
    """A todo comes up once for each command that it takes."""
    first: dict[tuple[str, str], Item] = {}
    for item in found:
        first.setdefault((item.todo_id, item.command), item)
    return list(first.values())
