"""Idempotency keys: a call whose answer was lost can be repeated, and acts only once."""

from loopx.kernel.model import limits
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Request, replace
from loopx.kernel.model.state import State, Transaction
from loopx_state import digest


def name(actor: Actor, key: str, call: object) -> Request:
    """Keys are each caller's own, so two that both count from 1 never meet."""
    whose = actor.run or actor.label
    return Request(digest([whose, limits.token(key, "the idempotency key")]), digest(call), 0)


def earlier(state: State, request: Request) -> Request | None:
    found = state.get(Request, request.request_id)
    if found and found.call != request.call:
        detail = f"that idempotency key was used for another call, in commit {found.commit}"
        raise Conflict(detail, "give each new call a new key", "key_reused")
    return found


def record(tx: Transaction, request: Request) -> None:
    """In the commit of the call's first write, so that there is never one without the other."""
    tx.put(replace(request, commit=tx.number, run_id=tx.actor.run))


def record_reply(tx: Transaction, request: Request, reply: str) -> None:
    if len(reply) <= limits.TEXT_BYTES and (found := tx.get(Request, request.request_id)):
        tx.put(replace(found, reply=reply))
