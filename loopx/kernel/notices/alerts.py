"""Recovery actions: what recovery asks of a person once it has done all that it may."""

from dataclasses import replace

from loopx.kernel.model.records import Action, ActionKind, Severity
from loopx.kernel.model.state import State, Transaction

ABOUT_TODO = "todo:"
ABOUT_RUN = "run:"
"""The prefixes of subjects that one module raises and another closes."""


def open_alert(
    tx: Transaction,
    subject: str,
    kind: ActionKind,
    reason: str,
    todo_id: str | None,
    severity: Severity = Severity.HIGH,
) -> Action:
    """Each subject, such as `run:R`, has one open action at most. Raising it again updates that."""
    earlier = find_open(tx, subject)
    key, since = (earlier.key, earlier.created_at) if earlier else (tx.new_id(Action, "a"), tx.now)
    return tx.put(Action(key, subject, kind, severity, reason, since, todo_id))


def close(tx: Transaction, subject: str, resolution: str) -> None:
    if action := find_open(tx, subject):
        tx.put(
            replace(action, resolved_at=tx.now, resolved_by=tx.actor.label, resolution=resolution)
        )


def find_open(state: State, subject: str) -> Action | None:
    return state.first(Action, "open_subject = ?", subject)


def all_open(state: State, prefix: str = "") -> list[Action]:
    return state.find(Action, "open_subject BETWEEN ? AND ?", prefix, f"{prefix}~")
