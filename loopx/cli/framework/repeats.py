"""`--idempotency-key`: a command that is repeated writes nothing, and gives its first answer."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import orjson

from loopx.cli.framework.calls import Call, Reply
from loopx.kernel.model.errors import Conflict, NotFound, Refused
from loopx.kernel.model.records import Request, Run, Todo
from loopx.kernel.runs import requests
from loopx.kernel.workspace import NOBODY
from loopx.operations.caller import Repeated
from loopx.views import serializers
from loopx.views.text import dumps
from loopx_state import StoreError


def once(call: Call, key: str, values: Mapping[str, object], act: Callable[[], Reply]) -> Reply:
    request = requests.name(call.actor, key, [call.name, ascii(sorted(values.items()))])
    first = None
    with suppress(NotFound), call.workspace.read() as state:  # `init` has no workspace yet
        first = requests.earlier(state, request)
    if first:
        return _again(call, first, act)
    call.request = request
    try:
        reply = act()
    except Repeated as repeated:
        return _again(call, repeated.first, act)
    except (Conflict, Refused) as error:  # a no that has had consequences is an answer too
        _keep(
            call, request, [{"code": error.code, "hint": error.hint}, str(error), error.exit_code]
        )
        raise
    _keep(
        call,
        request,
        [dict(reply.fields), [] if callable(reply.lines) else reply.lines, reply.exit_code],
    )
    return reply


def _keep(call: Call, request: Request, answer: list[object]) -> None:
    """Only if the call wrote something. Its caller is told that even if this fails."""
    if call.request is None:
        with suppress(StoreError), call.workspace.transaction(NOBODY, "reply") as tx:
            requests.record_reply(tx, request, dumps(answer).decode())


def _again(call: Call, first: Request, act: Callable[[], Reply]) -> Reply:
    call.request, call.changed = None, False
    if first.reply:
        fields, lines, exit_code = orjson.loads(first.reply)
        if isinstance(lines, str):
            raise (Conflict if exit_code == Conflict.exit_code else Refused)(lines, **fields)
        return Reply({**fields, "repeated": True}, lines, exit_code)
    if call.name == "claim" and first.run_id:  # its run's claim finds the todo, and the checkout
        call.actor = call.actor._replace(run=first.run_id)
        return act()
    told: dict[str, object] = {"repeated": True, "commit": first.commit}
    with call.workspace.read() as state:
        commit = state.store.commit_numbered(first.commit)
        written = {name: state.store.rows_of(commit, name, 1)[0].key for name in commit.ledgers}
        if todo := state.get(Todo, written.get(Todo.ledger)):
            told["todo"] = serializers.todo(todo)
    if Run.ledger in written:
        told["run_id"] = written[Run.ledger]
    said = f"Already done, in commit {first.commit}: loopx log shows what that changed"
    return Reply(told, [said])
