"""Claude Code, in print mode."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loopx.kernel.model import limits
from loopx.kernel.model.records import Run
from loopx.runner.adapters.command import Command
from loopx.runner.adapters.protocol import Login
from loopx.runner.adapters.transcript import EventTranscript, amount

_ALLOWED_TOOLS = "Bash(loopx:*),Bash(git:*)"
"""Nobody is there to approve tools, and without these it couldn't commit or report back."""
_MILLISECONDS = 10**11
"""No reset time is this many seconds after 1970."""


class ClaudeCodeTranscript(EventTranscript):
    def __init__(self) -> None:
        super().__init__()
        self._usages: dict[object, float] = {}

    def _read(self, event: Any) -> None:
        if event["type"] == "rate_limit_event":
            info = event.get("rate_limit_info") or event
            self.rate_limited = not info.get("status", "").startswith("allowed")
            if resets := info.get("resetsAt"):
                seconds = resets / 1000 if resets > _MILLISECONDS else resets
                self.resets_at = datetime.fromtimestamp(min(seconds, _MILLISECONDS), UTC)
        elif event["type"] == "assistant":  # all that a run which is cut short ever reports
            message = event["message"]
            self._usages[message.get("id", len(self._usages))] = _tokens(message["usage"])
            self._count(self._usages.values())
        elif event["type"] == "result":
            subtype, self.answer = event.get("subtype", "success"), str(event.get("result") or "")
            # `success` can come with is_error, as when the API itself failed.
            failure = self.answer or "it reported an error" if event.get("is_error") else ""
            self.error = failure if subtype == "success" else str(subtype)
            self.cost_usd = amount(event.get("total_cost_usd"), limits.NUMBER)
            # `usage` leaves out subagents, so it is only the fallback.
            usages = list((event.get("modelUsage") or {}).values()) or [event.get("usage") or {}]
            self._count(_tokens(usage) for usage in usages if usage)


def _tokens(usage: Any) -> float:
    counted = r"(cache_?(read|creation)_?)?(input|output)_?tokens"
    counts = (n for name, n in usage.items() if re.fullmatch(counted, name.lower()))
    return sum(amount(count, limits.TOKENS_SPENT) or 0 for count in counts)


class ClaudeCode(Command):
    login = Login(
        (
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_MODEL",
            "CLAUDE_CODE_OAUTH_TOKEN",
        ),
        ".claude",
        (".credentials.json",),
        ("settings.json", "CLAUDE.md", "agents", "commands", "hooks", "local", "plugins", "skills"),
        (".claude.json",),
    )
    _default = ("claude",)
    _transcript = ClaudeCodeTranscript

    def _arguments(self, run: Run, directory: Path, writable: Sequence[Path] | None) -> list[str]:
        cap = ["--max-budget-usd", f"{run.cap_usd:f}"] if run.cap_usd else []
        tools = "Bash" if writable is None else _ALLOWED_TOOLS
        has_own = self._agent.command or (run.status_only and self._agent.cheap_command)
        allowed = [] if has_own else ["--allowedTools", tools, "--permission-mode", "acceptEdits"]
        printing = ["-p", "--output-format", "stream-json", "--verbose"]
        return [*allowed, *printing, *cap, *self._model_option(run)]
