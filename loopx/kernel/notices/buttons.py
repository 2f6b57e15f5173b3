"""Buttons: answers that come back through a provider, each behind a secret of its own.

Only a secret's hash is stored, so reading the ledgers lets nobody answer.
"""

from loopx.kernel.model.records import Button, Extension, Question, replace
from loopx.kernel.model.state import State, Transaction
from loopx_state import sha256


def issue(tx: Transaction, provider: str, question: Question, choice: str, secret: str) -> None:
    if user := tx.require(Extension, provider).enabled_by:
        tx.put(Button(sha256(secret.encode()), provider, user, question, choice))


def find(state: State, provider: str, secret: str) -> Button | None:
    """An unused button of this provider, while the person whom it acts as still has it enabled."""
    button = state.get(Button, sha256(secret.encode(errors="replace")))
    extension = state.require(Extension, provider)
    if not (button and button.provider == provider and extension.enabled):
        return None
    return None if button.pressed_at or button.user != extension.enabled_by else button


def press(tx: Transaction, button: Button) -> bool:
    """Use it up. False if another process was quicker."""
    if tx.require(Button, button.key).pressed_at:
        return False
    tx.put(replace(button, pressed_at=tx.now))
    return True


def record_read(tx: Transaction, provider: str, cursor: str) -> None:
    tx.put(replace(tx.require(Extension, provider), cursor=cursor))
