"""Where a graph's boxes and arrows go: in columns, each blocker to the left of what it holds up."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from loopx.views.cards import Card
from loopx.views.graph import Graph, Link, blockers

WIDTH, HEIGHT = 200, 68
_ACROSS, _DOWN = 48, 14
"""The gaps between boxes."""
_STEP = WIDTH + _ACROSS
_COLUMNS = 5
"""Small graphs stand side by side within so many columns."""
_SWEEPS = 5

Slot = tuple[str, int]
"""A todo and a column: its box or, further right, the room that its arrows take to pass."""


class Box(NamedTuple):
    card: Card
    x: int
    y: int
    unseen: int


class Arrow(NamedTuple):
    link: Link
    path: str


class Drawing(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int
    left_out: int


def of(graph: Graph) -> Drawing:
    order = {key: n for n, key in enumerate(graph.cards)}
    # Finished todos may name each other in a circle, which columns can't show.
    links = [link for link in graph.links if order[link.on] < order[link.todo_id]]
    column = _columns(links)
    boxes, arrows, floors = [], [], [0] * _COLUMNS
    for part in _parts(links):
        middles, height = _middles(part, column)
        span = max(n for _, n in middles) + 1
        spots = range(max(_COLUMNS - span, 0) + 1)
        top, left = min((max(floors[n : n + span]), n) for n in spots)
        floors[left : left + span] = [top + height + 2 * _DOWN] * min(span, _COLUMNS)
        at = {slot: ((left + slot[1]) * _STEP, top + round(y)) for slot, y in middles.items()}
        boxes += [
            Box(graph.cards[key], x, y - HEIGHT // 2, graph.unseen(key))
            for (key, n), (x, y) in at.items()
            if n == column[key]
        ]
        arrows += [Arrow(link, _path([at[slot] for slot in _way(link, column)])) for link in part]
    width = max((box.x + WIDTH for box in boxes), default=0)
    return Drawing(boxes, arrows, width, max(max(floors) - 2 * _DOWN, 0), graph.left_out)


def within(graph: Graph, under: Collection[str] | None) -> Graph:
    """The todos of these goals, and of others only those that hold them up."""
    own = [
        card.todo for card in graph.cards.values() if under is None or card.todo.goal_id in under
    ]
    kept = {key for todo in own for key in (todo.key, *blockers(todo))}
    return graph._replace(cards={key: card for key, card in graph.cards.items() if key in kept})


def _columns(links: list[Link]) -> dict[str, int]:
    """Behind its last blocker, and then as near as can be to the first that waits for it."""
    column: dict[str, int] = {}
    waiters = defaultdict(list)
    for key, on, _ in links:  # blockers come first
        column[key] = max(column.get(key, 0), column.setdefault(on, 0) + 1)
        waiters[on].append(key)
    for key in sorted(waiters, key=column.__getitem__, reverse=True):
        column[key] = min(column[waiter] for waiter in waiters[key]) - 1
    return column


def _parts(links: list[Link]) -> list[list[Link]]:
    """The links of each graph that touches no other, the largest first."""
    joined = {key: frozenset([key]) for link in links for key in link[:2]}
    for key, on, _ in links:
        both = joined[key] | joined[on]
        joined |= dict.fromkeys(both, both)
    parts = defaultdict(list)
    for link in links:
        parts[joined[link.on]].append(link)
    return sorted(parts.values(), key=len, reverse=True)


def _way(link: Link, column: dict[str, int]) -> list[Slot]:
    end = column[link.todo_id]
    return [*((link.on, n) for n in range(column[link.on], end)), (link.todo_id, end)]


def _middles(links: list[Link], column: dict[str, int]) -> tuple[dict[Slot, float], int]:
    """How far down each slot's middle is, and the height of them all.

    Sweeps to and fro draw each slot level with its neighbours, which also uncrosses arrows.
    """
    steps = dict.fromkeys(step for link in links for step in pairwise(_way(link, column)))
    before, after, stacks = defaultdict(list), defaultdict(list), defaultdict(list)
    for left, right in steps:
        before[right].append(left)
        after[left].append(right)
    y = {slot: 0.0 for step in steps for slot in step}
    size = {(key, n): HEIGHT if n == column[key] else 0 for key, n in y}
    for slot in y:
        stacks[slot[1]].append(slot)
    for sweep in range(_SWEEPS):
        near = after if sweep % 2 else before
        for n in sorted(stacks, reverse=near is after):
            wanted = {s: fmean([y[other] for other in near[s] or [s]]) for s in stacks[n]}
            stacks[n].sort(key=wanted.__getitem__)
            y.update(_spread(stacks[n], wanted, size))
    top = min(y[slot] - size[slot] / 2 for slot in y)
    bottom = max(y[slot] + size[slot] / 2 for slot in y)
    return {slot: y[slot] - top for slot in y}, round(bottom - top)


def _spread(
    stack: list[Slot], wanted: dict[Slot, float], size: dict[Slot, int]
) -> Iterator[tuple[Slot, float]]:
    """The nearest places that don't overlap. Slots that would collide move as one block."""
    offsets, end = [], 0
    blocks: list[list[float]] = []
    for slot in stack:
        offsets.append(end + size[slot] / 2)
        end += size[slot] + _DOWN
        blocks.append([wanted[slot] - offsets[-1]])
        while len(blocks) > 1 and fmean(blocks[-2]) > fmean(blocks[-1]):
            blocks[-2:] = [blocks[-2] + blocks[-1]]
    shifts = [shift for block in blocks for shift in [fmean(block)] * len(block)]
    for slot, offset, shift in zip(stack, offsets, shifts, strict=True):
        yield slot, offset + shift


def _path(points: list[tuple[int, int]]) -> str:
    """Curves in the gaps between columns, and straight lines through those that it passes."""
    bend = _ACROSS // 2
    curves = (
        f"H{x - _ACROSS}C{x - bend} {was} {x - bend} {y} {x - 8} {y}"
        for (_, was), (x, y) in pairwise(points)
    )
    return f"M{points[0][0] + WIDTH} {points[0][1]}{''.join(curves)}"
