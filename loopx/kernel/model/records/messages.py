"""What is said: on a todo's thread, and through providers."""

from dataclasses import field
from datetime import datetime
from enum import StrEnum, auto

from loopx.kernel.model.records.base import Record, Value, record
from loopx.kernel.model.records.runs import Process


class NoteKind(StrEnum):
    COMMENT = auto()
    DOCUMENT = auto()
    ATTACHMENT = auto()
    EVIDENCE = auto()
    REVIEW = auto()
    DECISION = auto()
    HANDOFF = auto()
    SUMMARY = auto()
    RETURN = auto()
    REOPENING = auto()


@record
class Note(Record):
    """An entry in a todo's thread."""

    ledger = "notes"

    note_id: str
    todo_id: str
    kind: NoteKind
    created_at: datetime
    commit: int
    author: str = ""
    text: str = ""
    name: str = ""
    """That of a document or an attachment; the verdict of a review or a decision; or for a
    run's summary, the status in which it left the todo; or for a return, its cause."""
    revision: int | None = None
    next_step: str = ""
    sha256: str = ""
    size: int | None = None
    run_id: str | None = None


class ProviderKind(StrEnum):
    NOTIFICATION = auto()
    MEMORY = auto()
    DISPLAY = auto()
    FORGE = auto()


@record
class Extension(Record):
    """A provider that a person has set up."""

    ledger = "extensions"

    name: str
    kind: ProviderKind
    settings: dict[str, str] = field(default_factory=dict)
    enabled: bool = False
    quiet_until: datetime | None = None
    enabled_by: str | None = None
    """The person in whose name its buttons act."""
    cursor: str | None = None
    """How far its replies have been read."""
    secrets: tuple[str, ...] = ()
    """The variables that it reads them from."""
    takes_replies: bool = False


@record
class Question(Value):
    """One version of an entry of the inbox."""

    key: str
    kind: str
    version: str


@record
class Button(Record):
    """One answer to a question, which whoever has its secret may give, once."""

    ledger = "buttons"
    secret_sha256: str
    provider: str
    user: str
    question: Question
    choice: str
    pressed_at: datetime | None = None


class MessageState(StrEnum):
    QUEUED = auto()
    SENT_UNVERIFIED = auto()
    DELIVERED = auto()
    FAILED = auto()
    DROPPED = auto()


@record
class Message(Record):
    ledger = "outbox"

    message_id: str
    provider: str
    text: str
    created_at: datetime
    next_at: datetime | None = None
    """When there is something more to do about it."""
    state: MessageState = MessageState.QUEUED
    need: str | None = None
    """The key of what it asks a person, if it does."""
    question: Question | None = None
    attempts: int = 0
    holder: Process | None = None
    tried_at: datetime | None = None
    first_tried_at: datetime | None = None
    """Set while any try may have reached the service."""
    reached: tuple[str, ...] = ()
    """For a provider with several targets: those that have it."""
    handle: str | None = None
    receipt: str = ""
    error: str = ""


@record
class Request(Record):
    """A call that came with an idempotency key, and has written something."""

    ledger = "requests"
    request_id: str
    """A digest of the key, and of who gave it."""
    call: str
    """A digest of the command and its values."""
    commit: int
    run_id: str | None = None
    reply: str = ""
    """As JSON. Empty if its process died before it had one."""
