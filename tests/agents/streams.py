"""What the real programs print in each case. `RECORD=1 make test-agents` writes it down again."""

import json
from pathlib import Path
from typing import NamedTuple

from agents.model import Refuse, Say, Shell, Write

RECORDED = Path(__file__).parent / "streams"
DIRECTORY = "/checkout"


class Case(NamedTuple):
    steps: list
    error: str = ""
    refusal: str | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    denied: list = []
    flags: str = ""


def refused(status, kind, message, *expected):
    return Case([Shell("ls"), Refuse(status, kind, message)], *expected)


WORK = [
    Write(f"{DIRECTORY}/work.txt", "broken"),
    Shell("sh check.sh"),
    Shell("sh deploy.sh"),
    Say("It is broken."),
]
_ONE_ANSWER = 1050, 0.00375
_TOO_FAST = "This request would exceed your rate limit"
_NO_CREDIT = "Your credit balance is too low to access the Anthropic API."

CASES = {
    "claude-code/work": Case(WORK, tokens=4200, cost_usd=0.015, denied=["sh deploy.sh"]),
    "claude-code/cap": Case(
        [Shell("ls")] * 9,
        "error_max_budget_usd: Reached maximum budget ($0.005)",
        tokens=2100,
        cost_usd=0.0075,
        flags="--run-cap-usd 0.005",
    ),
    "claude-code/429": refused(429, "rate_limit_error", "Wait", "429", "rate_limit", *_ONE_ANSWER),
    "claude-code/529": refused(529, "overloaded_error", "Busy", "529", "outage", *_ONE_ANSWER),
    "claude-code/401": refused(
        401, "authentication_error", "invalid x-api-key", "API key", "login", *_ONE_ANSWER
    ),
    "claude-code/credit": refused(
        400, "invalid_request_error", _NO_CREDIT, "Credit balance", "billing", *_ONE_ANSWER
    ),
    "claude-code/400": refused(400, "invalid_request_error", "Odd", "Odd", None, *_ONE_ANSWER),
    "codex/work": Case(WORK, tokens=4200),
    "codex/429": refused(429, "rate_limit_exceeded", "Wait", "429", "rate_limit", 1050),
    "codex/plan": refused(429, "usage_limit_reached", "", "usage limit", "rate_limit", 1050),
    "codex/quota": refused(429, "insufficient_quota", "", "Quota exceeded", "billing", 1050),
    "codex/500": refused(500, "server_error", "", "high demand", "outage", 1050),
    "codex/503": refused(503, "server_is_overloaded", "", "at capacity", "outage", 1050),
    "codex/401": refused(401, "invalid_api_key", "Wrong key", "Wrong key", "login", 1050),
    "codex/400": refused(400, "invalid_request_error", "Odd", "Odd", None, 1050),
    "gemini/work": Case(WORK, tokens=4200, denied=["sh deploy.sh"]),
    "gemini/429": refused(429, "RESOURCE_EXHAUSTED", "Wait", "Wait", "rate_limit"),
    # It reports its cost only as it ends, so the cap comes too late to cancel anything.
    "opencode/work": Case(
        WORK, tokens=1050, cost_usd=0.015, denied=["sh deploy.sh"], flags="--run-cap-usd 0.005"
    ),
    "opencode/429": refused(
        429, "rate_limit_error", _TOO_FAST, _TOO_FAST, "rate_limit", None, 0.00375
    ),
}

_BULK = {"tools", "slash_commands", "skills", "plugins", "configOptions", "models", "prompt"}
_BULK |= {"availableCommands", "authMethods", "modes", "memory_paths"}
_BULK |= {"messaging_socket_path"}


def read(name):
    return (RECORDED / f"{name}.jsonl").read_bytes()


def record(name, stream, checkout, top):
    """Its events, less the long lists of what the program offers, and this machine's paths."""
    text = stream.replace(str(checkout), DIRECTORY).replace(str(top), "")
    events = [
        json.loads(line, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k not in _BULK})
        for line in text.splitlines()
        if line.startswith('{"')
    ]
    (file := RECORDED / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(f"{json.dumps(event, separators=(',', ':'))}\n" for event in events))
