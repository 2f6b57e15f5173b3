"""Cycles and depth, found without recursion: chains of blockers have no limit."""

from collections.abc import Callable, Iterable, Sequence

from loopx.kernel.model import limits
from loopx.kernel.model.errors import BadInput


def find_cycle(starts: Iterable[str], edges: Callable[[str], Iterable[str]]) -> list[str] | None:
    """A path that ends where it begins, if one can be reached from `starts`."""
    cleared: set[str] = set()
    path = {"": iter(starts)}  # each node on the way, with the edges it has left
    while path:
        node = next(path[next(reversed(path))], None)
        if node is None:
            cleared.add(path.popitem()[0])
        elif node in path:
            nodes = list(path)
            return [*nodes[nodes.index(node) :], node]
        elif node not in cleared:
            path[node] = iter(edges(node))
    return None


def format_path(path: Sequence[str]) -> str:
    if len(path) > 9:
        path = [*path[:4], f"({len(path) - 8:,} more)", *path[-4:]]
    return " -> ".join(path)


def check_depth(parents: int) -> None:
    if parents > limits.DEPTH:
        raise BadInput(f"that would pass the limit of {limits.DEPTH:,} levels of parents")
