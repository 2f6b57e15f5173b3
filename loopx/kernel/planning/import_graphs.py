"""After an import: blockers and parents have no cycle, and no todo is nested too deep."""

from collections.abc import Iterable, Sequence

from loopx.kernel.model import graphs
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Todo
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.todos import dependencies


def check(tx: Transaction, imported: Iterable[str]) -> None:
    def blockers(key: str) -> Sequence[str]:
        return dependencies.waits_for(tx.require(Todo, key))

    def parents(key: str) -> Sequence[str]:
        parent_id = tx.require(Todo, key).parent_id
        return [parent_id] if parent_id else []

    for graph, edges in (("blockers", blockers), ("parents", parents)):
        if cycle := graphs.find_cycle(list(tx.touched), edges):
            raise BadInput(str(dependencies.cycle_error(graph, cycle)), code="cycle")
    depths: dict[str | None, int] = {None: -1}
    for key in imported:
        graphs.check_depth(_depth(tx, key, depths))


def _depth(state: State, key: str, known: dict[str | None, int]) -> int:
    path: list[str] = []
    above: str | None = key
    while above is not None and above not in known:
        path.append(above)
        above = state.require(Todo, above).parent_id
    known.update({node: known[above] + n for n, node in enumerate(reversed(path), 1)})
    return known[key]
