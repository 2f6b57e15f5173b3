"""A graph as a tree for the terminal, as Mermaid and as DOT. In each, users' text stays text."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Iterator

from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import Goal, Mode, Todo
from loopx.views.cards import Card, Phase
from loopx.views.graph import Graph
from loopx.views.text import NO_GOALS, visible

_INDENTED = 12
"""Deeper levels are drawn at this one. Mermaid's layout recurses, and a terminal is narrow."""
_WIDTH = 32
_LINES = 3

_COLOURS = {
    Phase.NEEDS_YOU: ("#fff1d6", "#b45309"),
    Phase.RUNNING: ("#dcfce7", "#15803d"),
    Phase.LOST: ("#fee2e2", "#b91c1c"),
    Phase.IN_REVIEW: ("#ede9fe", "#6d28d9"),
    Phase.READY: ("#dbeafe", "#1d4ed8"),
    Phase.WAITING: ("#ffffff", "#64748b"),
    Phase.WATCHING: ("#cffafe", "#0e7490"),
    Phase.PARKED: ("#f1f5f9", "#94a3b8"),
    Phase.DONE: ("#e2e8f0", "#94a3b8"),
    Phase.CANCELLED: ("#e2e8f0", "#b91c1c"),
}
"""Each phase's fill and outline."""


def tree(graph: Graph) -> Iterator[str]:
    below: dict[Goal | str | None, list[Goal | str]] = defaultdict(list)
    by_id = {goal.key: goal for goal, _ in graph.goals}
    for key, (todo, *_) in graph.cards.items():
        below[todo.parent_id if todo.parent_id in graph.cards else by_id[todo.goal_id]].append(key)
    for goal in by_id.values():
        below[by_id.get(goal.parent_id or "")].append(goal)
    pending: list[tuple[Goal | str, str, str, int]] = [(g, "", "", 0) for g in below[None][::-1]]
    while pending:
        node, margin, branch, depth = pending.pop()
        words = _goal(node) if isinstance(node, Goal) else _row(graph, graph.cards[node])
        if depth > _INDENTED:
            words = f"(level {depth:,}) {words}"
        yield margin + branch + words
        if 0 < depth < _INDENTED:
            margin += "|  " if branch == "|- " else "   "
        for n, child in enumerate(reversed(below[node])):
            pending.append((child, margin, "|- " if n else "`- ", depth + 1))
    if not graph.goals:
        yield NO_GOALS
    yield from _left_out(graph)


def _row(graph: Graph, card: Card) -> str:
    key = card.todo.key
    facts = _standing(card)
    if awaited := graph.awaited[key]:
        waits = f"waits for {format_list(awaited)}"
        facts = waits if card.phase is Phase.WAITING else f"{facts}; {waits}"
    elif card.phase is Phase.WAITING:
        facts = card.detail
    mark = "* " if key == graph.centre else ""
    return f"{mark}{key} [{facts}] {card.todo.title}"


def _standing(card: Card) -> str:
    todo = card.todo
    if todo.is_gate:
        return f"gate, {card.words}"
    is_theirs = card.phase in (Phase.RUNNING, Phase.LOST, Phase.READY, Phase.WATCHING)
    if is_theirs and todo.claimed_by:
        return f"{card.words}, {todo.claimed_by}"
    return card.words


def _goal(goal: Goal) -> str:
    if goal.closed_at:
        return f"goal {goal.key} [closed]: {goal.title}"
    mode = "" if goal.mode is Mode.ACTIVE else f" [{goal.mode}]"
    return f"goal {goal.key}{mode}: {goal.title}"


def _left_out(graph: Graph) -> Iterator[str]:
    counts = (("todos", graph.cards, graph.left_out), ("goals", graph.goals, graph.goals_left_out))
    told = [f"{len(shown):,} of {len(shown) + n:,} {noun}" for noun, shown, n in counts if n]
    if told:
        yield f"{' and '.join(told)} shown; --limit 0 shows all"


def mermaid(graph: Graph) -> Iterator[str]:
    names = {key: f"t{n}" for n, key in enumerate(graph.cards)}  # an id could be a keyword

    def node(card: Card) -> str:
        lines = _label(graph, card, _LINES * _WIDTH, 1)  # Mermaid wraps them itself
        label = f'"{"<br>".join(map(_mermaid_text, lines))}"'
        shape = f"{{{{{label}}}}}" if card.todo.is_gate else f"({label})"
        return f"{names[card.todo.key]}{shape}:::{card.phase}"

    def opening(number: int, goal: Goal) -> Iterator[str]:
        yield f'subgraph g{number}["{_mermaid_text(_heading(goal))}"]'
        yield "  direction LR"  # Mermaid takes its whole line for this statement

    yield "flowchart LR"
    yield from _clusters(graph, opening, node, "end")
    for key, on, met in graph.links:
        yield f"  {names[on]} {'-.->' if met else '-->'} {names[key]}"
    for todo in _children(graph):
        yield f"  {names[todo.key]} -. part of .- {names[todo.parent_id or '']}"
    for words in _left_out(graph):
        yield f'  left_out>"{_mermaid_text(words)}"]'
    for phase in dict.fromkeys(card.phase for card in graph.cards.values()):
        fill, outline = _COLOURS[phase]
        yield f"  classDef {phase} fill:{fill},stroke:{outline},color:#0f172a"
    for number in range(len(graph.goals)):
        yield f"  style g{number} fill:none,stroke:#94a3b8"
    if graph.centre:
        yield f"  style {names[graph.centre]} stroke-width:4px"


def _mermaid_text(text: str) -> str:
    """Even between quotes, Mermaid obeys HTML, Markdown, icons, maths, and `direction TB`."""
    # It finds `$$`, `\n` and `fa:fa-` even when they are escaped.
    text = re.sub(r"(\$|\\(?=n)|:(?=fa-))", "\\1\N{WORD JOINER}", text)
    return re.sub(r"[^\w ,-]|_|(?<=direction) ", lambda found: f"#{ord(found[0])};", text)


def dot(graph: Graph) -> Iterator[str]:
    def node(card: Card) -> str:
        fill, outline = _COLOURS[card.phase]
        label = "\\n".join(map(_dot_text, _label(graph, card, _WIDTH, _LINES)))
        shape = ", shape=octagon, style=filled" if card.todo.is_gate else ""
        if card.todo.key == graph.centre:
            shape += ", penwidth=3"
        return f'"{card.todo.key}" [label="{label}", fillcolor="{fill}", color="{outline}"{shape}]'

    def opening(number: int, goal: Goal) -> Iterator[str]:
        yield f'subgraph cluster_{number} {{ label="{_dot_text(_heading(goal))}"'
        if goal.key not in filled:  # Graphviz leaves out a cluster that has no node
            yield f'  "goal {number}" [style=invis, label=""]'

    filled = {card.todo.goal_id for card in graph.cards.values()}
    filled |= {goal.parent_id or "" for goal, depth in graph.goals if depth <= _INDENTED}
    yield "digraph loopx {"
    yield '  graph [rankdir=LR, fontname=Helvetica, labeljust=l, style=rounded, color="#94a3b8"]'
    yield '  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11]'
    yield '  edge [fontname=Helvetica, fontsize=9, color="#475569"]'
    yield from _clusters(graph, opening, node, "}")
    for key, on, met in graph.links:
        style = " [style=dashed]" if met else ""
        yield f'  "{on}" -> "{key}"{style}'
    for todo in _children(graph):
        yield f'  "{todo.key}" -> "{todo.parent_id}" [style=dotted, dir=none, label="part of"]'
    for words in _left_out(graph):
        yield f'  label="{words}"'
    yield "}"


def _dot_text(text: str) -> str:
    """Graphviz also reads entities, and escapes such as `\\N`."""
    text = re.sub(r"[\ufffe\uffff]", "\N{REPLACEMENT CHARACTER}", text)  # no SVG may hold them
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _clusters(
    graph: Graph,
    opening: Callable[[int, Goal], Iterator[str]],
    node: Callable[[Card], str],
    closing: str,
) -> Iterator[str]:
    """Each goal as a box around its todos and its sub-goals."""
    held = defaultdict(list)
    for card in graph.cards.values():
        held[card.todo.goal_id].append(card)
    depths = [*(min(depth, _INDENTED) for _, depth in graph.goals), 0]
    for number, (goal, _) in enumerate(graph.goals):
        depth, following = depths[number : number + 2]
        yield from ("  " * (depth + 1) + line for line in opening(number, goal))
        yield from ("  " * (depth + 2) + node(card) for card in held[goal.key])
        yield from ("  " * (level + 1) + closing for level in range(depth, following - 1, -1))


def _children(graph: Graph) -> list[Todo]:
    return [todo for todo, *_ in graph.cards.values() if todo.parent_id in graph.cards]


def _heading(goal: Goal) -> str:
    return textwrap.fill(visible(_goal(goal)), 3 * _WIDTH, max_lines=1, placeholder="...")


def _label(graph: Graph, card: Card, width: int, lines: int) -> list[str]:
    title = textwrap.wrap(visible(card.todo.title), width, max_lines=lines, placeholder="...")
    label = [f"{card.todo.key} · {_standing(card)}", *title]
    if unseen := graph.unseen(card.todo.key):
        label.append(f"waits for {unseen:,} not shown")
    return label
