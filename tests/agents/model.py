"""A model that follows a script, behind the APIs of Anthropic, OpenAI and Google."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

INPUT, OUTPUT = 1000, 50
"""The tokens of every answer."""
RESETS_IN = 7200
"""Seconds, until the end of a limit that Codex is told of."""

_SHELLS = ("exec_command", "Bash", "bash", "run_shell_command")
_WRITERS = {
    "Write": ("file_path", "content"),
    "write_file": ("file_path", "content"),
    "write": ("filePath", "content"),
}


class Say(NamedTuple):
    text: str


class Shell(NamedTuple):
    command: str


class Write(NamedTuple):
    path: str
    text: str


class Refuse(NamedTuple):
    """It is the answer to every request from then on."""

    status: int
    kind: str
    message: str


def tool_call(step, tools):
    """The step in the terms of whichever program offers these tools."""
    if isinstance(step, Shell):
        name = next(name for name in _SHELLS if name in tools)
        if name == "exec_command":
            return name, {"cmd": step.command, "yield_time_ms": 30000}
        return name, {"command": step.command, "description": "The next step"}
    if "exec_command" in tools:
        patch = f"*** Begin Patch\n*** Add File: {step.path}\n+{step.text}\n*** End Patch"
        return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
    name = next(name for name in _WRITERS if name in tools)
    return name, dict(zip(_WRITERS[name], step, strict=True))


def anthropic(step, tools, number):
    if isinstance(step, Say):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        name, arguments = tool_call(step, tools)
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": "claude-sonnet-4-5", "usage": {"input_tokens": INPUT, "output_tokens": 0}}
    stop = {"stop_reason": "end_turn" if isinstance(step, Say) else "tool_use"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def openai(step, tools, number):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{number}", "content": content}
    else:
        name, arguments = tool_call(step, tools)
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name}
        item["arguments"] = json.dumps(arguments)
    usage = {"input_tokens": INPUT, "output_tokens": OUTPUT, "total_tokens": INPUT + OUTPUT}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def google(step, tools, number):
    if isinstance(step, Say):
        part = {"text": step.text}
    else:
        name, arguments = tool_call(step, tools)
        part = {"functionCall": {"name": name, "args": arguments}}
    usage = {"promptTokenCount": INPUT, "candidatesTokenCount": OUTPUT}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [
        {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": INPUT + OUTPUT}}
    ]


APIS = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}


class Model(ThreadingHTTPServer):
    """It is the programs' proxy too, and lets nothing through, so they reach no other host."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests = [], []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def next_step(self, request):
        self.requests.append(request)
        if self.script and isinstance(self.script[0], Refuse):
            return self.script[0]
        return self.script.pop(0) if self.script else Say("That is all.")

    def handle_error(self, *_):
        """A program that is stopped hangs up."""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode(errors="replace")
        path = self.path.partition("?")[0]
        api = next((api for end, api in APIS.items() if path.endswith(end)), None)
        if not (api and path.startswith("/")):
            return self.send_error(404)
        offered = json.loads(text).get("tools") or []
        tools = {t.get("name") for o in offered for t in o.get("functionDeclarations", [o])}
        # With no tools, it asks for something on the side, such as a title.
        step = self.server.next_step(f"{path} {text}") if tools else Say("A title")
        if isinstance(step, Refuse):
            error = {"type": step.kind, "message": step.message}
            error |= (
                {"code": step.status, "status": step.kind} if api is google else {"code": step.kind}
            )
            return self._answer(
                step.status, "application/json", json.dumps({"type": "error", "error": error})
            )
        events = [
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in api(step, tools, len(self.server.requests))
        ]
        return self._answer(200, "text/event-stream", "".join(events))

    def _answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Retry-After-Ms", "1")
        if "usage_limit_reached" in text:
            self.send_header("X-Codex-Primary-Used-Percent", "100")
            self.send_header("X-Codex-Primary-Reset-At", str(int(time.time()) + RESETS_IN))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
