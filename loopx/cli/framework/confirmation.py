"""At a terminal, someone who gave no name may confirm that they are a person."""

import sys
from collections.abc import Callable
from typing import TypeVar

import typer

from loopx.cli.framework.calls import Call
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import NeedsPerson
from loopx.views.text import visible

T = TypeVar("T")


def can_be_asked(call: Call) -> bool:
    streams = (sys.stdin, sys.stderr)
    return not (call.as_json or call.actor.is_agent) and all(s and s.isatty() for s in streams)


def confirming(call: Call, attempt: Callable[[], T]) -> T:
    """If it takes a person, ask, and try again in their name. No lock is held meanwhile."""
    try:
        return attempt()
    except NeedsPerson as refusal:
        if call.actor.label or not can_be_asked(call):
            raise
        from getpass import getuser

        rule = str(refusal)
        question = visible(f"{rule[:1].upper()}{rule[1:]}. Go on as {getuser()}?")
        try:
            typer.confirm(question, abort=True, err=True)
        except typer.Abort:
            raise refusal from None
        call.actor = Actor(user=getuser())
        return attempt()
