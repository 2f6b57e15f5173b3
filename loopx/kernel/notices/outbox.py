"""The outbox: what is to be sent through providers, and how far each message has come.

A message goes intent, send, read-back, receipt, with a commit before and after each outside call.
"""

from collections.abc import Container, Mapping, Sequence
from datetime import datetime, timedelta

from loopx.kernel import processes
from loopx.kernel.model import limits, settings
from loopx.kernel.model.records import (
    ActionKind,
    Extension,
    Message,
    MessageState,
    Process,
    ProviderKind,
    Question,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.processes import Life
from loopx_state import digest, sha256

_DISPLAY = "display"
_LOOK_ALIKES = dict.fromkeys([*range(32), *range(127, 160)], " ") | {
    ord(sign): chr(ord(sign) + 0xFEE0)
    for sign in "@<>*`~|[]"  # their full-width forms
}
_FIRST_WAIT = timedelta(minutes=1)
_HELD = timedelta(minutes=10)
"""How long an intent keeps others off when its process can't be looked at."""


def enable(
    tx: Transaction,
    name: str,
    kind: ProviderKind,
    values: Mapping[str, str],
    secrets: Sequence[str] = (),
    takes_replies: bool = False,
) -> Extension:
    """Enabling a provider again also gives what it failed to send a new start."""
    tx.actor.require_person("enable an extension")
    before = tx.get(Extension, name)
    if (
        before
        and before.settings != values
        and (shown := tx.get(Message, _message_id(tx, name, _DISPLAY)))
    ):
        tx.remove(shown)  # it is to be shown somewhere else now
    retry(tx, name)
    cursor = before.cursor if before and before.settings == values else None
    extension = Extension(name, kind, dict(values), True, None, tx.actor.user, cursor)
    return tx.put(replace(extension, secrets=tuple(secrets), takes_replies=takes_replies))


def disable(tx: Transaction, name: str) -> None:
    """Its settings and its messages are kept."""
    tx.actor.require_person("disable an extension")
    if extension := tx.get(Extension, name):
        tx.put(replace(extension, enabled=False))
        alerts.close(tx, About.OUTBOX.subject(name), "it was disabled")


def enabled(state: State, *kinds: ProviderKind) -> list[Extension]:
    return [found for found in state.find(Extension) if found.enabled and found.kind in kinds]


def without_markup(line: str) -> str:
    """The line with look-alikes for whatever a chat could take for a mention or for markup."""
    return " ".join(line.translate(_LOOK_ALIKES).split())


def notify(tx: Transaction, key: str, text: str) -> list[Message]:
    """Queue a text for every notification provider, once for each key."""
    names = [found.name for found in enabled(tx, ProviderKind.NOTIFICATION)]
    return [tell(tx, name, key, text) for name in names if not find(tx, name, key)]


def tell(
    tx: Transaction,
    name: str,
    key: str,
    text: str,
    need: str | None = None,
    question: Question | None = None,
) -> Message:
    """Queue a text for one provider, under a key that it has no message for."""
    message = Message(_message_id(tx, name, key), name, text, tx.now, tx.now)
    return tx.put(replace(message, need=need, question=question))


def find(state: State, name: str, key: str) -> Message | None:
    return state.get(Message, _message_id(state, name, key))


def adopt(tx: Transaction, message: Message, need: str, question: Question) -> Message:
    """A message from before questions had versions is taken to have asked today's."""
    return tx.put(replace(message, need=need, question=question))


def drop_needless(tx: Transaction, needs: Container[str]) -> None:
    """Nobody is asked what has been answered since."""
    for message in tx.find(Message, "next_at IS NOT NULL"):
        if message.need and message.need not in needs and not message.first_tried_at:
            tx.put(replace(message, state=MessageState.DROPPED, next_at=None))


def display(tx: Transaction, extension: Extension, text: str) -> None:
    """A display has one message, which is sent again whenever its text changes."""
    key = _message_id(tx, extension.name, _DISPLAY)
    shown = tx.get(Message, key)
    if shown is None:
        tx.put(Message(key, extension.name, text, tx.now, tx.now))
    elif shown.text != text and not _is_held(tx, shown):
        rest = shown.next_at or (shown.tried_at or tx.now) + settings.duration(
            tx, "display_interval"
        )
        tx.put(replace(shown, text=text, state=MessageState.QUEUED, next_at=rest, receipt=""))


def _message_id(state: State, name: str, key: str) -> str:
    """Two workspaces may write to one channel, so the first commit's hash is part."""
    return digest([state.store.commit_numbered(1).hash, name, key])


def due(state: State, extension: Extension) -> list[Message]:
    if extension.quiet_until and extension.quiet_until > state.now:
        return []
    found = state.find(Message, "next_at <= ? AND provider = ?", state.now, extension.name)
    return sorted((m for m in found if not _is_held(state, m)), key=lambda m: m.attempts)


def next_due(state: State) -> datetime | None:
    soonest = state.value("SELECT min(next_at) FROM outbox WHERE next_at > ?", state.now)
    return datetime.fromisoformat(soonest) if soonest else None


def _is_held(state: State, message: Message) -> bool:
    if not (message.holder and message.tried_at):
        return False
    life = processes.probe(message.holder)
    return life is Life.ALIVE or (life is Life.UNKNOWN and state.now < message.tried_at + _HELD)


def take_next(tx: Transaction, name: str, holder: Process) -> tuple[Message, bool] | None:
    """Take the next due message. Also says whether an earlier try may have sent it."""
    extension = tx.require(Extension, name)
    for message in due(tx, extension) if extension.enabled else ():
        first = message.first_tried_at
        taken = replace(message, holder=holder, tried_at=tx.now, first_tried_at=first or tx.now)
        return tx.put(taken), first is not None
    return None


def reached(tx: Transaction, message_id: str, target: str) -> None:
    """One of a provider's several targets has it, and is left out of any further try."""
    message = tx.require(Message, message_id)
    tx.put(replace(message, reached=(*message.reached, target)))


def sent(tx: Transaction, message_id: str, handle: str | None) -> Message:
    """With no handle there is no reading it back, so it is never called delivered."""
    message = replace(
        tx.require(Message, message_id), state=MessageState.SENT_UNVERIFIED, handle=handle
    )
    return tx.put(message if handle else _rested(message))


def delivered(tx: Transaction, message_id: str) -> None:
    message = tx.require(Message, message_id)
    receipt = sha256(f"{message.provider}\n{message.handle}\n{message.text}".encode())
    tx.put(replace(_rested(message), state=MessageState.DELIVERED, receipt=f"sha256:{receipt}"))


def _rested(message: Message) -> Message:
    return replace(message, holder=None, next_at=None, attempts=0, error="")


def failed(
    tx: Transaction,
    message_id: str,
    error: str,
    wait: timedelta | None = None,
    is_unsent: bool = False,
) -> None:
    """It stays queued, for longer each time, until its attempts are used and a person is told."""
    message = tx.require(Message, message_id)
    attempts = message.attempts + 1
    next_at = tx.now + max(_FIRST_WAIT * 2 ** min(message.attempts, 12), wait or timedelta())
    message = replace(
        message, holder=None, attempts=attempts, error=error[: limits.TITLE_LENGTH], next_at=next_at
    )
    if is_unsent:
        message = replace(message, first_tried_at=None)
    if message.state is MessageState.QUEUED:  # what failed for one would fail for the next
        extension = tx.require(Extension, message.provider)
        tx.put(replace(extension, quiet_until=tx.now + (wait or _FIRST_WAIT)))
    if attempts < settings.number(tx, "outbox_attempts"):
        tx.put(message)
    elif message.state is MessageState.SENT_UNVERIFIED:
        tx.put(replace(message, next_at=None))
    else:
        tx.put(replace(message, state=MessageState.FAILED, next_at=None))
        reason = f"{message.provider} has given up on a message: {message.error}"
        alerts.open_alert(
            tx, About.OUTBOX.subject(message.provider), ActionKind.RETRY, reason, None
        )


def retry(tx: Transaction, name: str) -> None:
    alerts.close(tx, About.OUTBOX.subject(name), "it is tried again")
    for message in tx.find(Message, "provider = ? AND state IN ('failed', 'queued')", name):
        if message.attempts:
            tx.put(replace(message, state=MessageState.QUEUED, attempts=0, next_at=tx.now))
    if extension := tx.get(Extension, name):
        tx.put(replace(extension, quiet_until=None))
