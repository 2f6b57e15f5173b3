"""Any program that speaks the Agent Client Protocol. `acp_client` does the talking."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from loopx.kernel.model import limits
from loopx.kernel.model.records import Agent, Refusal
from loopx.runner.adapters import refusals
from loopx.runner.adapters.acp_calls import ToolCall, ToolCalls, dollars
from loopx.runner.adapters.command import Command, option
from loopx.runner.adapters.entries import Kind
from loopx.runner.adapters.presets import Preset
from loopx.runner.adapters.protocol import Invocation, Launch
from loopx.runner.adapters.sessions import Meter, Session
from loopx.runner.adapters.transcript import EventTranscript, amount, token_count

_CLIENT = [sys.executable, "-P", "-m", "loopx.runner.adapters.acp_client"]
_CODES = {-32000: Refusal.LOGIN, -32003: Refusal.RATE_LIMIT, -32004: Refusal.OUTAGE}
_STOPS = {
    "max_tokens": "it ran out of tokens",
    "max_turn_requests": "it made as many requests as one turn may",
    "refusal": "its model refused to go on",
    "cancelled": "its turn was cancelled",
}
_CHANGES = {"edit": "changed", "delete": "deleted", "move": "moved"}
_LONGEST_MESSAGE = limits.MB


class Acp(Command):
    def __init__(self, agent: Agent, preset: Preset) -> None:
        super().__init__(agent)
        self._preset, self.program, self.login = preset, preset.program, preset.login

    def trial(self) -> Invocation:
        return Invocation(self._speaking(), self._variables(), [*_CLIENT, "null"])

    def _invocation(self, launch: Launch) -> Invocation:
        run, how, model = launch.run, self._preset.model, self._model(launch.run)
        command, variables = self._speaking(run.status_only), self._variables()
        if how.startswith("-"):
            command += option(how, model)
        elif how and model:
            variables[how] = model
        turn = {
            "checks": None if launch.writable is None else launch.checks,
            "model": None if how else model,
            "cap_usd": run.cap_usd,
            "session": launch.session,
        }
        return Invocation(command, variables, [*_CLIENT, json.dumps(turn)])

    def _speaking(self, cheap: bool = False) -> list[str]:
        own, argument = self._command(cheap), self._preset.argument
        return [*own, argument] if argument and argument not in own else [*own]

    def _variables(self) -> dict[str, str]:
        return {name: os.environ.get(name, value) for name, value in self._preset.variables.items()}

    def _transcript(self, launch: Launch) -> "AcpTranscript":
        return AcpTranscript(launch.directory, launch.session)


class AcpTranscript(EventTranscript):
    """The stream has the messages of both sides, and the client's own events under `loopx`."""

    def __init__(self, directory: Path, resumed: Session | None = None) -> None:
        super().__init__(directory, resumed)
        self._is_prompted = False
        self._cost, self._tokens = Meter(), Meter()
        self._calls, self._asked, self._saying = ToolCalls(), ToolCall(), ""

    def _read(self, event: Any) -> None:
        match event:
            case {"method": "session/prompt", "params": {"sessionId": name}}:
                earlier, self._is_prompted = self._join(name), True
                self._cost, self._tokens = Meter(earlier.cost_usd), Meter(earlier.tokens)
            # A session that is loaded tells its past first.
            case {"method": "session/update", "params": {"update": update}} if self._is_prompted:
                self._read_update(update)
            case {"method": "session/request_permission", "params": {"toolCall": fields}}:
                self._asked = self._calls.update(fields)
            case {"result": {"outcome": {"outcome": "selected"}}}:
                if self._asked.command not in self.denied:  # Gemini CLI won't say that it began
                    self._show_command(self._asked)
            case {"result": {"stopReason": reason} as result}:
                self._end()
                self.error = "" if reason == "end_turn" else _STOPS.get(reason, str(reason))
                if self.tokens is None:
                    self.tokens = token_count([result["usage"]["totalTokens"]])
            case {"loopx": "denied", "what": what}:
                self.denied.append(str(what))
            case {"loopx": "failed", "message": message}:
                self._end()
                code = event.get("code")
                self._fail(message, _CODES.get(code or 0) or refusals.named_by(message, code))

    def _read_update(self, update: Any) -> None:
        match update["sessionUpdate"]:
            case "agent_message_chunk":
                if len(self._saying) < _LONGEST_MESSAGE:
                    self._saying += update["content"]["text"]
            case "tool_call" | "tool_call_update":
                self._end()
                self._read_call(self._calls.update(update))
            case "usage_update":  # its `used` is how full the context is, not what was spent
                if (total := dollars(update)) is not None:
                    self.cost_usd = self._cost.read(amount(total, limits.NUMBER))
                total = token_count([update["cumulativeUsage"]["totalTokens"]])
                self.tokens = int(self._tokens.read(total))

    def _read_call(self, call: ToolCall) -> None:
        """A command is shown when it starts, and the rest when they have ended."""
        is_command, is_failed = call.kind == "execute", call.status == "failed"
        if call.status != "pending":
            self._show_command(call)
        if call.status not in ("completed", "failed"):
            return
        self._calls.forget(call)
        if call.kind in _CHANGES and call.paths:
            for path in call.paths:
                self._changed(path, "failed to change" if is_failed else _CHANGES[call.kind])
        elif not is_command:
            self._add(Kind.DID, f"{call.kind} {call.title}".removeprefix("other "))
        if is_command or is_failed:
            self._add(Kind.OUTPUT, call.output)

    def _show_command(self, call: ToolCall) -> None:
        if call.kind == "execute" and not call.is_shown:
            call.is_shown = True
            self._end()
            self._add(Kind.RAN, call.command)

    def _end(self) -> None:
        """A message comes in pieces, and is whole when something else follows it."""
        if self._saying.strip():
            self.answer = self._saying.strip()
            self._add(Kind.SAID, self.answer)
        self._saying = ""
