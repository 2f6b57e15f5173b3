"""Alerts: what loopx asks of a person once it has done all that it may.

Commands and ledgers call them recovery actions.
"""

from enum import StrEnum, auto

from loopx.kernel import processes
from loopx.kernel.model.records import Action, ActionKind, Severity, Todo, replace
from loopx.kernel.model.state import State, Transaction


class About(StrEnum):
    """The kinds of an alert's subject."""

    TODO = auto()
    RUN = auto()
    WATCH = auto()
    BUDGET = auto()
    OUTBOX = auto()
    WORKTREE = auto()
    FAILING = auto()
    """An agent whose runs keep failing, or whose provider won't serve it."""
    ALLOWANCE = auto()
    """A goal that has stopped, since its runs made no progress."""
    SETUP = auto()
    """An agent that can't be started on some host, named as `AGENT@HOST`."""

    TARGET = auto()
    """A repository whose target fails its own checks."""
    CHECKOUT = auto()
    """A repository in which some host can make no checkout, named as `REPOSITORY@HOST`."""
    LANDING = auto()
    """A repository whose target some host can't move, named in the same way."""
    FORGE = auto()
    """A repository whose forge some host can't use, named in the same way."""
    PULL_REQUEST = auto()
    """One that waits for a person on its forge."""

    def here(self, name: str) -> str:
        return self.subject(f"{name}@{processes.host()}")

    def subject(self, name: str = "") -> str:
        return f"{self}:{name}"


def about(alert: Action) -> tuple[str, str]:
    """The kind of its subject, and the name of the thing."""
    kind, _, name = alert.subject.partition(":")
    return kind, name


def open_alert(
    tx: Transaction,
    subject: str,
    kind: ActionKind,
    reason: str,
    todo_id: str | None,
    severity: Severity = Severity.HIGH,
    owner: str | None = None,
) -> Action:
    """Each subject, such as `run:R`, has one open action at most. Opening it again updates that."""
    earlier = find_open(tx, subject)
    key, since = (earlier.key, earlier.created_at) if earlier else (tx.new_id(Action, "a"), tx.now)
    return tx.put(Action(key, subject, kind, severity, reason, since, todo_id, owner=owner))


def close(tx: Transaction, subject: str, resolution: str) -> None:
    if action := find_open(tx, subject):
        tx.put(
            replace(action, resolved_at=tx.now, resolved_by=tx.actor.label, resolution=resolution)
        )


def find_open(state: State, subject: str) -> Action | None:
    return state.first(Action, "open_subject = ?", subject)


def all_open(state: State, prefix: str = "") -> list[Action]:
    return state.find(Action, "open_subject BETWEEN ? AND ?", prefix, f"{prefix}~")


def blocks(alert: Action, todo: Todo) -> bool:
    """Whether the todo is blocked on this alert."""
    route = todo.route
    if route is None or route.action_id:
        return route is not None and route.action_id == alert.action_id
    # In a store of format 1, the block of a setup alert may not name it.
    return about(alert)[0] == About.SETUP and alert.todo_id == todo.todo_id and not route.set_by
