"""Which parameters take the id of a record, and which record the start of an id means."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from loopx.cli.framework.calls import Call
from loopx.kernel.model.errors import BadInput
from loopx.kernel.model.records import Action, Agent, Goal, Record, Routine, Run, Todo, Wake
from loopx.kernel.model.schema import AFTER_TODO
from loopx.kernel.model.state import State
from loopx.views.text import counted_records

STARTS_WITH = "key >= ?1 AND key < ?1 || '~'"
"""An SQL test that uses the index. Every character of an id sorts before the tilde."""

_BY_METAVAR: dict[str, type[Record]] = {
    "TODO": Todo,
    "GATE": Todo,
    "GOAL": Goal,
    "RUN": Run,
    "ALERT": Action,
    "ROUTINE": Routine,
    "AGENT": Agent,
}
_BY_NAME: dict[str, type[Record]] = {
    "wake_id": Wake,
    **dict.fromkeys(("agent", "agent_name", "to_agent"), Agent),
}
_LEADS = {"resume_when": AFTER_TODO}
"""Parameters that may hold a todo's id after these words."""
_SHORTEST = 4
_MADE_UP = r"((?:[a-z]|gate|routine)-[0-9a-f]{2})[0-9a-f]{4}"
"""An id that loopx made up. Its group is the least that stands for it."""
_LISTED = 10


def kind_of(path: str, param: Any) -> type[Record] | None:
    """The kind of existing record that a command's parameter names, if it names one."""
    if "--id" in param.opts or (path, param.name) == ("claim", "run"):
        return None  # it may be about to be created
    if param.name == "name" and path.startswith("agent ") and path != "agent add":
        return Agent
    return _BY_METAVAR.get((param.metavar or "").strip("[]")) or _BY_NAME.get(param.name)


def expanded(call: Call, params: Sequence[Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that hold the start of an id, with the whole id. Names are never shortened."""
    kinds = {p.name: Todo if p.name in _LEADS else kind_of(call.name, p) for p in params}
    wanted = {name: kind for name, kind in kinds.items() if kind and kind != Agent and values[name]}
    if not wanted or call.name == "run cancel":  # that acts before it waits for the store
        return {}
    with call.workspace.read() as state:
        found = {n: _value(state, kind, values[n], _LEADS.get(n, "")) for n, kind in wanted.items()}
    return {name: value for name, value in found.items() if value != values[name]}


def whole(call: Call, kind: type[Record], typed: str) -> str:
    with call.workspace.read() as state:
        return _whole(state, kind, typed)


def _value(state: State, kind: type[Record], value: str | list[str], lead: str) -> str | list[str]:
    if not isinstance(value, str):
        return [_whole(state, kind, one) for one in value]
    return lead + _whole(state, kind, value.removeprefix(lead)) if value.startswith(lead) else value


def _whole(state: State, kind: type[Record], typed: str) -> str:
    # What was removed keeps its id, or a repeated `goal remove docs` would go on to `docs-site`.
    if len(typed) < _SHORTEST or state.get(kind, typed) or state.store.history(kind.ledger, typed):
        return typed
    among = f"FROM {kind.ledger} WHERE {STARTS_WITH}"
    found = [
        key for (key,) in state.select(f"SELECT key {among} ORDER BY key LIMIT {_LISTED}", typed)
    ]
    if not any(_stands_for(kind, typed, key) for key in found):
        return typed
    if len(found) > 1:
        total = state.value(f"SELECT count(*) {among}", typed)
        more = f" and {total - _LISTED:,} more" if total > _LISTED else ""
        records = counted_records(total, kind.ledger)
        raise BadInput(
            f"{typed!r} is the start of {records}: {', '.join(found)}{more}",
            "type more of the id",
            "ambiguous_id",
        )
    return str(found[0])


def _stands_for(kind: type[Record], start: str, key: str) -> bool:
    """Among ids that someone chose, a start may well be meant as another, whole id.

    `task-1` is not `task-10`, `task-$UNSET` is nothing, and a caller whose run `night` never
    started must not act as `nightly`.
    """
    if made_up := re.fullmatch(_MADE_UP, key):
        return start.startswith(made_up[1])
    return kind is not Run and not re.search(r"[._-]$|(^|[._-])[A-Za-z]*[0-9]+$", start)
