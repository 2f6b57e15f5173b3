"""A reply that came through a provider: a button's secret, and maybe a person's words."""

import re

from loopx.extensions import questions
from loopx.extensions.contract import Reply
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import Conflict, LoopxError, StoreFailure
from loopx.kernel.model.records import Button
from loopx.kernel.model.state import Transaction
from loopx.kernel.model.steps import Step
from loopx.kernel.notices import buttons, outbox
from loopx.kernel.workspace import NOBODY, Workspace
from loopx.operations import answers
from loopx.operations.caller import Caller
from loopx.views.text import clip, encodable

_COMMAND = "reply"
_SECRET_AND_WORDS = re.compile(r"([^\s:,]+)[:,]?\s*(.*)", re.DOTALL)
_ECHO = 200


def take(workspace: Workspace, provider: str, reply: Reply) -> Step | None:
    """Give the answer, and tell the person what came of it. A forged or used one writes nothing."""
    parts, key = _SECRET_AND_WORDS.fullmatch(encodable(reply.text).strip()), f"reply {reply.id}"
    if not parts:
        return None
    secret, words = parts[1].lower(), parts[2]  # a phone starts a message with a capital
    with workspace.read() as state:
        button = buttons.find(state, provider, secret)
        if not button or outbox.find(state, provider, key):
            return None

    def press(tx: Transaction) -> None:
        if not (buttons.find(tx, provider, secret) and buttons.press(tx, button)):
            raise Conflict("that button has been used")

    caller, asked = Caller(_COMMAND, Actor(user=button.user), workspace), button.question
    said, is_stale = words or questions.WITHOUT_WORDS.get(button.choice, ""), False
    try:
        with caller.requiring(press):
            choice = answers.give(caller, asked, button.choice, said)
    except StoreFailure:
        raise
    except LoopxError as error:
        is_stale = error.code == "changed"
        heading = f"loopx did not take your answer to {asked.key}"
        lines, step = [str(error)], _step("refused", provider, button, f"was refused: {error}")
    else:
        heading = f"loopx took your answer to {asked.key}"
        lines = [f"{choice.label}: {clip(words, _ECHO)}" if words else choice.label, choice.effect]
        step = _step("answered", provider, button, f"was taken: {choice.label}")
    with workspace.transaction(NOBODY, _COMMAND) as tx:
        is_ours = caller.changed or buttons.find(tx, provider, secret)
        if outbox.find(tx, provider, key) or not is_ours:
            return None  # another heartbeat was quicker
        if is_stale:
            buttons.press(tx, button)
        outbox.tell(tx, provider, key, "\n".join(map(outbox.without_markup, [heading, *lines])))
        buttons.record_read(tx, provider, reply.id)
    return step


def _step(kind: str, provider: str, button: Button, outcome: str) -> Step:
    return Step(kind, f"{button.user}'s answer through {provider} {outcome}", button.question.key)
