"""After the clock was ahead for a while: what was written then is dated as if written now.

Otherwise deadlines, polls, routines, quota and budgets would all wait for that time to come.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from loopx.kernel.model.codec import decode
from loopx.kernel.model.records import Record, Value, replace
from loopx.kernel.model.state import State, Transaction

_DRIFT = timedelta(minutes=5)
"""A clock that is set back by less is soon where it was."""


def _first_from_the_future(state: State) -> int | None:
    """The commit at which the clock leapt ahead, if it has been put right since the last one.

    If those commits go on for longer than the leap, it is rather this clock that is behind.
    """
    store, horizon = state.store, state.now + _DRIFT
    if store.last.at <= horizon or store.is_past:
        return None
    last_sound = "SELECT number FROM commits WHERE at <= ? ORDER BY number DESC LIMIT 1"
    number = (state.value(last_sound, horizon.timestamp()) or 0) + 1
    leapt_to = store.commit_numbered(number).at
    is_ahead = number > 1 and store.last.at - leapt_to < leapt_to - state.now
    return number if is_ahead else None


def _corrections(state: State) -> Iterator[Record]:
    if not (first := _first_from_the_future(state)):
        return
    store, kinds = state.store, {kind.ledger: kind for kind in Record.__subclasses__()}
    leads = {}
    for commit in map(store.commit_numbered, range(first, store.last.number + 1)):
        for ledger in kinds.keys() & commit.ledgers.keys():
            for row in store.rows_of(commit, ledger, commit.ledgers[ledger].rows):
                leads[ledger, row.key] = commit.at - state.now
    for (ledger, key), lead in sorted(leads.items()):
        earlier = (row.record for row in store.history(ledger, key) if row.commit < first)
        before = (fields := next(earlier, None)) and decode(kinds[ledger], fields)
        record = state.get(kinds[ledger], key)
        if (right := _redated(record, before, lead, state.now)) != record:
            yield right


def needs_correcting(state: State) -> bool:
    return next(_corrections(state), None) is not None


def correct(tx: Transaction) -> None:
    for record in list(_corrections(tx)):
        tx.put(record)


def _redated(value: Any, before: Any, lead: timedelta, now: datetime) -> Any:
    """Times that were there before the leap are right as they are."""
    if value == before:
        return value
    if isinstance(value, datetime) and value > now:
        is_known = isinstance(before, datetime) and before <= now
        return max(value - lead, before) if is_known else value - lead
    if isinstance(value, tuple):
        return tuple(_redated(item, None, lead, now) for item in value)
    if isinstance(value, Value):
        old = vars(before) if before else {}
        fields = {
            name: _redated(own, old.get(name), lead, now) for name, own in vars(value).items()
        }
        return replace(value, **fields)
    return value
