"""A backup's checksums show that it is whole, not that loopx wrote it. So its rows are checked."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from loopx.kernel.model import graphs
from loopx.kernel.model.codec import encode
from loopx.kernel.model.errors import LoopxError
from loopx.kernel.model.records import Goal, Record, Todo
from loopx.kernel.model.schema import SCHEMA
from loopx_state import Fields, Row, Table

_KINDS = {kind.ledger: kind for kind in Record.__subclasses__()}
_TABLES = {table.name: table for table in SCHEMA.tables}


class RowValidator:
    def __init__(self) -> None:
        self._parents: dict[str, dict[str, tuple[str, ...]]] = {Goal.ledger: {}, Todo.ledger: {}}

    def of_row(self, row: Row) -> str | None:
        """A capability's rows are its own affair."""
        if row.record is not None and row.ledger in _KINDS and not _fits(row, row.record):
            return f"{row.key[:80]!r} in {row.ledger} is not a record that this loopx writes"
        if (parents := self._parents.get(row.ledger)) is not None:
            parents.pop(row.key, None)
            if row.record and "parent_id" in row.record:
                parents[row.key] = (row.record["parent_id"],)
        return None

    def of_all(self) -> str | None:
        """Whoever looks for the top of a circle never ends."""
        for ledger, parents in self._parents.items():
            if cycle := graphs.find_cycle(parents, defaultdict(tuple, parents).__getitem__):
                return f"the parents of {ledger} form a cycle: {graphs.format_path(cycle)}"
        return None


def _fits(row: Row, fields: Fields) -> bool:
    """Whether each field has its type and its spelling, and none that the index needs is gone."""
    try:
        record = _reader(row.ledger)(fields)
        written = encode(record)
        is_indexed = _indexed(row.ledger, fields) == _indexed(row.ledger, written)
        return record.key == row.key and is_indexed and _within(fields, written)
    except (ValueError, OverflowError, KeyError, LoopxError):
        return False


def _indexed(ledger: str, fields: Fields) -> list[object]:
    table = _TABLES.get(ledger) or Table(ledger)
    return [c.of(fields) for c in table.columns] + [[*(c.of(fields) or ())] for c in table.lists]


@cache
def _reader(ledger: str) -> Callable[[Fields], Record]:
    from pydantic import TypeAdapter

    return TypeAdapter(_KINDS[ledger]).validate_python


def _within(stored: object, written: object) -> bool:
    """An older row lacks the fields that were added since."""
    if isinstance(stored, dict) and isinstance(written, dict):
        return all(name in written and _within(stored[name], written[name]) for name in stored)
    return stored == written and not (isinstance(stored, int) and abs(stored) >= 2**63)
