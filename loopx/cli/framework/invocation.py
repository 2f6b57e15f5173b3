"""What happens around every command: its caller is named, its ids completed, its errors hinted."""

import inspect
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Annotated, Any

import typer

from loopx.cli.framework import confined, confirmation, ids, options, output, progress
from loopx.cli.framework.calls import Call, Command, Reply
from loopx.kernel.model.actors import named
from loopx.kernel.model.errors import (
    BadInput,
    Conflict,
    NotFound,
    Refused,
)
from loopx.system import requester


def _global_options(
    *,
    agent: Annotated[
        str | None,
        typer.Option(
            "--agent",
            "--agent-id",
            "--claimed-by",
            metavar="NAME",
            help="Act as this agent. Or set LOOPX_AGENT.",
        ),
    ] = None,
    run: Annotated[
        str | None, typer.Option("--run", metavar="RUN", help="Act as this run. Or set LOOPX_RUN.")
    ] = None,
    user: Annotated[
        str | None,
        typer.Option("--user", metavar="NAME", help="Act as this person. Or set LOOPX_USER."),
    ] = None,
    idempotency_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Act once, however often this is repeated with that key."),
    ] = None,
    seen: Annotated[str | None, typer.Option("--seen", hidden=True)] = None,  # the inbox gives it
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """The options that every command takes."""


GLOBAL_OPTIONS = inspect.signature(_global_options).parameters


def run(call: Call, command: Command, params: Sequence[Any], typed: dict[str, Any]) -> int:
    """Print the command's answer, and return its exit code."""
    try:
        with progress.shown(not call.as_json):
            reply = _answer(call, command, params, typed)
    finally:
        call.close()
        _keep_from_git(call)
    with output.printing():
        output.answer(call, reply)
    return reply.exit_code


def _keep_from_git(call: Call) -> None:
    """Again if the project's directory has changed since the last time, as by `git init`."""
    if "workspace" not in vars(call) or requester.current:
        return
    home = call.workspace.home
    with suppress(OSError):
        if home.parent.stat().st_ctime_ns < (home / ".git" / "ignored").stat().st_mtime_ns:
            return
    if os.access(home / ".git", os.W_OK):
        from loopx.git import exclude

        exclude.hide_from_git(home)


def _answer(call: Call, command: Command, params: Sequence[Any], typed: dict[str, Any]) -> Reply:
    if requester.current:
        typed = confined.as_run(requester.current, call.name, typed)
    values = typed | ids.expanded(call, params, typed)
    call.actor = named(values["agent"], values["run"], values["user"])
    own = {name: value for name, value in values.items() if name not in GLOBAL_OPTIONS}
    usage = f"loopx {call.name} --help"

    def act() -> Reply:
        if any(options.names_pipe(param, values[param.name]) for param in params):
            return command(call, **own)  # a second attempt would find the pipe empty
        return confirmation.confirming(call, lambda: command(call, **own))

    try:
        with _if_unchanged(call, values["seen"], own):
            if values["idempotency_key"] is None:
                return act()
            from loopx.cli.framework import repeats

            return repeats.once(call, values["idempotency_key"], own, act)
    except (Conflict, Refused) as error:
        about = values.get("todo_id")
        error.hint = error.hint or (f"loopx todo show {about}" if about else usage)
        raise
    except (NotFound, BadInput) as error:
        from loopx.cli.framework import suggestions

        error.hint = error.hint or usage
        raise suggestions.for_values(call, params, values, error) from None


def _if_unchanged(
    call: Call, shown: str | None, own: dict[str, Any]
) -> AbstractContextManager[None]:
    if shown is None:
        return nullcontext()
    from loopx.cli.framework import seen

    return seen.only(call, shown, own)
