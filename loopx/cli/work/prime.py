"""The command that an agent's session starts with, by hand or from a hook."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from loopx.cli.framework.calls import Call, Commands, Reply
from loopx.kernel.model.errors import BadInput, NotFound
from loopx.system import inputs, outputs
from loopx.views import primer
from loopx.views.text import dumps

commands = Commands()


@commands.add("prime")
def prime(
    call: Call,
    or_agent: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The agent to act as, if neither --agent nor LOOPX_AGENT names one.",
        ),
    ] = None,
    hook: Annotated[
        bool, Option("--hook", help="Answer the Claude Code or Codex hook event on stdin.")
    ] = False,
) -> Reply:
    """Tell an agent how to work here and what it holds, in 2 KB at most."""
    if or_agent and not call.actor.is_agent:
        call.actor = call.actor._replace(agent=or_agent)
    if hook:
        return _hook(call)
    with call.read() as state:
        found = primer.of(state)
    return Reply(found._asdict(), found.markdown())


def _hook(call: Call) -> Reply:
    event = inputs.read_json(inputs.STDIN)
    if not isinstance(event, dict):
        raise BadInput("the hook's event is not a JSON object")
    try:
        reading = call.read()
    except NotFound:  # hooks are committed, and a workspace isn't: this clone doesn't use loopx
        return Reply({}, [])
    with reading as state:
        if event.get("hook_event_name") == "Stop":
            # Only once, so that an agent which can't comply is still able to exit.
            reason = None if event.get("stop_hook_active") else primer.reminder(state)
            answer = {"decision": "block", "reason": reason} if reason else {}
            return Reply(answer, [dumps(answer).decode()] if answer else [])
        found = primer.of(state)
    _export_agent_name(found.agent)
    return Reply(found._asdict(), found.markdown())


def _export_agent_name(agent: str | None) -> None:
    """Claude Code runs this file before each command. The name outranks an inherited LOOPX_USER."""
    if agent and (file := os.environ.get("CLAUDE_ENV_FILE")):
        outputs.require_outside(Path(file), None)
        try:
            with Path(file).open("a") as exports:
                exports.write(f"\nexport LOOPX_AGENT={shlex.quote(agent)}\n")
        except OSError as error:
            raise BadInput(f"CLAUDE_ENV_FILE can't be written: {error.strerror}") from None
