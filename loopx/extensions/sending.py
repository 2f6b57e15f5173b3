"""Draining the outbox."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import cast

from loopx.extensions import notices, questions, registry
from loopx.extensions.contract import Asker, Fanout, Letter, ProviderError, Rejected, Sink
from loopx.extensions.isolation import described
from loopx.kernel import processes
from loopx.kernel.model import settings
from loopx.kernel.model.records import Extension, Message, MessageState, ProviderKind
from loopx.kernel.model.state import Transaction
from loopx.kernel.notices import outbox
from loopx.kernel.workspace import NOBODY, Workspace

_SINKS = (ProviderKind.NOTIFICATION, ProviderKind.DISPLAY)


def drain(workspace: Workspace) -> list[str]:
    """Queue what is new, send what is due, and return what went wrong."""
    with _writing(workspace) as tx:
        notices.queue(tx)
        busy = [extension for extension in outbox.enabled(tx, *_SINKS) if outbox.due(tx, extension)]
        patience = settings.duration(tx, "provider_timeout").total_seconds()
    problems = []
    for extension in busy:
        try:
            # Stopping early leaves time to finish a message, and the rest go with the next beat.
            courier = partial(
                _deliver_due, workspace, extension.name, time.monotonic() + patience / 2
            )
            errors = registry.use(workspace, extension, courier)
        except ProviderError as error:
            errors = [str(error)]
            with _writing(workspace) as tx:
                for message in outbox.due(tx, tx.require(Extension, extension.name)):
                    outbox.failed(tx, message.message_id, str(error), error.wait)
        problems += [f"{extension.name}: {error}" for error in errors]
    return problems


def _deliver_due(
    workspace: Workspace, name: str, until: float, sink: Sink | Fanout, clean: Callable[[str], str]
) -> list[str]:
    me = processes.identify(os.getpid())
    errors: list[str] = []
    while True:
        with _writing(workspace) as tx:
            taken = outbox.take_next(tx, name, me)
        if taken is None:
            return errors
        message, may_be_sent = taken
        try:
            _deliver(workspace, sink, message, may_be_sent)
        except Exception as error:
            errors.append(clean(described(error)))
            with _writing(workspace) as tx:
                is_queued = tx.require(Message, message.key).state is MessageState.QUEUED
                is_unsent = isinstance(error, Rejected) and is_queued and not may_be_sent
                outbox.failed(tx, message.key, errors[-1], getattr(error, "wait", None), is_unsent)
        if time.monotonic() >= until:
            return errors


def _deliver(
    workspace: Workspace, sink: Sink | Fanout, message: Message, may_be_sent: bool
) -> None:
    letter = Letter(
        message.key, message.text, message.first_tried_at or message.created_at, message.handle
    )
    if isinstance(sink, Fanout):
        _fan_out(workspace, sink, message, letter)
        return
    if message.state is MessageState.QUEUED:
        found = sink.find(letter) if may_be_sent else None
        handle = found or _send(workspace, sink, message, letter)
        with _writing(workspace) as tx:
            message = outbox.sent(tx, message.key, handle)
    if message.handle:
        if not sink.confirm(letter, message.handle):
            raise ProviderError("a message was sent, but reading it back didn't show it")
        with _writing(workspace) as tx:
            outbox.delivered(tx, message.key)


def _send(workspace: Workspace, sink: Sink, message: Message, letter: Letter) -> str | None:
    """Buttons are made for each try, since their secrets are kept nowhere."""
    with _writing(workspace) as tx:
        buttons = questions.issue_buttons(tx, message)
    if not buttons:
        return sink.send(letter)
    return cast(Asker, sink).ask(letter._replace(text=questions.body(letter.text)), buttons)


def _fan_out(workspace: Workspace, fanout: Fanout, message: Message, letter: Letter) -> None:
    """A target that fails keeps it from no other, and makes no other get it twice."""
    errors = []
    for target in (target for target in fanout.targets() if target not in message.reached):
        try:
            fanout.send_to(target, letter)
        except ProviderError as error:
            errors.append(str(error))
        else:
            with _writing(workspace) as tx:
                outbox.reached(tx, message.key, target)
    if errors:
        raise Rejected("; ".join(errors))
    with _writing(workspace) as tx:
        outbox.sent(tx, message.key, None)


def _writing(workspace: Workspace) -> AbstractContextManager[Transaction]:
    return workspace.transaction(NOBODY, "outbox")
