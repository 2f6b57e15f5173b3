"""One turn with a program that speaks the Agent Client Protocol.

This is a process of the run, inside its sandbox, so no other loads the SDK. Its arguments are the
`Turn` in JSON, and the program's command. It reads the prompt, and prints both sides' messages.
With `null` for a turn, it only greets the program, and prints its name and version.
"""

import asyncio
import json
import logging
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

import acp
from acp import schema
from acp.connection import StreamDirection, StreamEvent

from loopx.runner.adapters import permissions
from loopx.runner.adapters.acp_calls import ToolCall, ToolCalls, dollars
from loopx.runner.adapters.sessions import Meter, Session

_TO_GREET, _TO_CANCEL, _TO_EXIT, _LOOK = 120, 5, 2, 0.05
"""Seconds."""
_LONGEST_LINE = 1 << 26
_ON_FILES = ("read", "search", "edit", "delete", "move")


class Turn(NamedTuple):
    checks: Sequence[str] | None = None
    """None if the run is confined, and so may do whatever it asks for."""
    model: str | None = None
    cap_usd: float | None = None
    session: Any = None


class Failure(Exception):
    pass


class Client:
    """It offers the program no files and no terminal, so the program uses its own."""

    def __init__(self, turn: Turn) -> None:
        self._turn, self._calls = turn, ToolCalls()
        self._meter: Meter | None = None
        self._at_cap = asyncio.Event()

    async def take_turn(self, agent: Any, can: schema.AgentCapabilities, prompt: str) -> None:
        session, options = await self._open(agent, can)
        if self._turn.model:
            await _choose_model(agent, session.name, options or (), self._turn.model)
        self._meter = Meter(session.cost_usd)
        text = schema.TextContentBlock(type="text", text=prompt)
        answer = asyncio.create_task(agent.prompt(session_id=session.name, prompt=[text]))
        capped = asyncio.create_task(self._at_cap.wait())
        await asyncio.wait([answer, capped], return_when=asyncio.FIRST_COMPLETED)
        if not answer.done():
            await agent.cancel(session_id=session.name)
            with suppress(TimeoutError, acp.RequestError, ConnectionError):
                if (await asyncio.wait_for(answer, _TO_CANCEL)).stop_reason == "end_turn":
                    return  # some report the cost only as they finish
            raise Failure(f"it reached its cap of ${self._turn.cap_usd:g}")
        await answer

    async def _open(self, agent: Any, can: schema.AgentCapabilities) -> tuple[Session, Any]:
        place = {"cwd": str(Path.cwd()), "mcp_servers": []}
        can_resume = can.session_capabilities and can.session_capabilities.resume is not None
        if self._turn.session and (can_resume or can.load_session):
            session = Session(*self._turn.session)
            reopen = agent.resume_session if can_resume else agent.load_session
            return session, (await reopen(session_id=session.name, **place)).config_options
        opened = await agent.new_session(**place)
        return Session(opened.session_id), opened.config_options

    def observe(self, event: StreamEvent) -> None:
        """It sees updates in their order, and those too that the SDK's schema lacks."""
        match event.message:
            case {"params": {"update": {"toolCallId": _} as fields}}:
                if (call := self._calls.update(fields)).status in ("completed", "failed"):
                    self._calls.forget(call)
            case {"params": {"update": update}} if self._meter and self._turn.cap_usd:
                if (total := dollars(update)) and self._meter.read(total) >= self._turn.cap_usd:
                    self._at_cap.set()

    async def session_update(self, **_: Any) -> None:
        pass

    async def request_permission(
        self, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        """A lasting answer comes last, since the program might keep it in the person's settings."""
        call = self._calls.update(tool_call.model_dump(mode="json", by_alias=True))
        kinds = ["allow_once", "allow_always"] if self._allows(call) else ["reject_once"]
        if kinds == ["reject_once"]:
            _print({"loopx": "denied", "what": call.command})
        for option in (o for kind in kinds for o in options if o.kind == kind):
            if not self._at_cap.is_set():
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, call: ToolCall) -> bool:
        if self._turn.checks is None or call.kind == "think":
            return True
        if call.kind == "execute":
            return permissions.may_run(call.command, self._turn.checks)
        is_placed = call.kind in _ON_FILES and bool(call.paths)
        return is_placed and permissions.may_touch(call.paths, Path.cwd())


async def _choose_model(agent: Any, session: str, options: Sequence[Any], model: str) -> None:
    choices = [option.id for option in options if "model" in (option.category, option.id)]
    if not choices:
        raise Failure("it offers no choice of model: name one in its command, in place of --model")
    await agent.set_config_option(config_id=choices[0], session_id=session, value=model)


async def _converse(program: asyncio.subprocess.Process, turn: Turn | None) -> None:
    assert program.stdout
    client, heard = Client(turn or Turn()), asyncio.StreamReader(_LONGEST_LINE)
    relay = asyncio.create_task(_relay(program.stdout, heard, is_printed=turn is not None))
    observers = [client.observe, _print_sent] if turn else []
    agent = acp.connect_to_agent(
        cast(acp.Client, client),
        program.stdin,
        heard,
        use_unstable_protocol=True,
        observers=observers,
    )
    try:
        greeting = await asyncio.wait_for(agent.initialize(acp.PROTOCOL_VERSION), _TO_GREET)
        if (version := greeting.protocol_version) != acp.PROTOCOL_VERSION:
            raise Failure(f"it speaks version {version} of the protocol, which loopx doesn't")
        if turn:
            can = greeting.agent_capabilities or schema.AgentCapabilities()
            await client.take_turn(agent, can, sys.stdin.buffer.read().decode())
        elif who := greeting.agent_info:
            print(who.name, who.version)
    except TimeoutError:
        raise Failure("it doesn't answer in the Agent Client Protocol") from None
    finally:
        relay.cancel()


async def _relay(said: asyncio.StreamReader, heard: asyncio.StreamReader, is_printed: bool) -> None:
    """A line that is no message, such as a request to log in, is only for the log."""
    try:
        async for line in said:
            if is_printed:
                _write(line.rstrip(b"\n"))
            if line.lstrip().startswith(b"{"):
                heard.feed_data(line)
    finally:
        heard.feed_eof()


def _print_sent(event: StreamEvent) -> None:
    if event.direction is StreamDirection.OUTGOING:
        _print(event.message)


def _print(event: object) -> None:
    _write(json.dumps(event).encode())


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


async def _has_exited(program: asyncio.subprocess.Process, seconds: float) -> bool:
    """`wait` would also wait for whatever has inherited its output."""
    deadline = time.monotonic() + seconds
    while program.returncode is None and time.monotonic() < deadline:
        await asyncio.sleep(_LOOK)
    return program.returncode is not None


async def _run(turn: Turn | None, command: Sequence[str]) -> None:
    pipe = asyncio.subprocess.PIPE
    program = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
    )
    talk = asyncio.create_task(_converse(program, turn))
    gone = asyncio.create_task(_has_exited(program, float("inf")))
    await asyncio.wait([talk, gone], return_when=asyncio.FIRST_COMPLETED)
    try:
        await asyncio.wait_for(talk, _TO_EXIT)
    except (ConnectionError, TimeoutError):
        code = f", with exit code {program.returncode}" if await _has_exited(program, 1) else ""
        raise Failure(f"it ended without an answer{code}") from None
    finally:
        assert program.stdin
        program.stdin.close()  # so that it saves its session, and ends
        if not await _has_exited(program, _TO_EXIT):
            program.terminate()


def main(given: str, *command: str) -> int:
    logging.disable()  # the SDK would print a traceback for each message that it doesn't know
    fields, code = json.loads(given), None
    try:
        asyncio.run(_run(fields and Turn(**fields), command))
        return 0
    except acp.RequestError as error:
        code, message = error.code, f"{error} {json.dumps(error.data) if error.data else ''}"
    except (Failure, OSError) as error:
        message = str(error)
    except ValueError as error:
        message = f"its answer doesn't follow the protocol: {error}"
    if fields:
        _print({"loopx": "failed", "code": code, "message": message.strip()})
    else:
        print(message.strip())
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
