"""The programs that agents are: how each is called, and what its output says about the run."""

import json
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loopx.kernel.model import limits
from loopx.kernel.model.records import Adapter, Agent, Run

_LONGEST_EVENT = 8 * limits.MB
_MILLISECONDS = 10**11
"""No reset time is this many seconds after 1970."""


def program(agent: Agent, cheap: bool = False) -> Sequence[str]:
    """The words that start an agent, before its adapter's own."""
    if cheap and agent.cheap_command:
        return agent.cheap_command
    if agent.command or not agent.adapter:
        return agent.command
    if agent.adapter is Adapter.CODEX:
        return ["codex"]
    # Nobody is there to approve tools, and without these it couldn't commit or report back.
    allowed = "Bash(loopx:*),Bash(git:*)"
    return ["claude", "--allowedTools", allowed, "--permission-mode", "acceptEdits"]


def arguments(agent: Agent, run: Run, directory: Path, writable: Sequence[Path]) -> list[str]:
    model = ["--model", agent.cheap_model] if run.status_only and agent.cheap_model else []
    if agent.adapter is Adapter.CLAUDE_CODE:
        cap = ["--max-budget-usd", f"{run.cap_usd:f}"] if run.cap_usd else []
        return ["-p", "--output-format", "stream-json", "--verbose", *cap, *model]
    if agent.adapter is Adapter.CODEX:
        roots = json.dumps([str(path) for path in writable], ensure_ascii=False)
        return [
            *("exec", "--json", "--sandbox", "workspace-write", "--skip-git-repo-check"),
            *("-c", f"sandbox_workspace_write.writable_roots={roots}"),
            *(*model, "-C", str(directory), "-"),
        ]
    return []


class Transcript:
    """Reads an adapter's events, one JSON object a line. Any other line is only log."""

    def __init__(self, adapter: Adapter | None) -> None:
        self._read = {Adapter.CLAUDE_CODE: self._claude, Adapter.CODEX: self._codex, None: None}[
            adapter
        ]
        self._line = bytearray()
        self._usages: dict[object, float] = {}
        self.answer = ""
        self.error = "it ended without a result" if adapter else ""
        self.cost_usd: float | None = None
        self.tokens: int | None = None
        self.rate_limited = False
        """The provider turned a request down. It matters only if the run then failed."""
        self.resets_at: datetime | None = None

    def feed(self, chunk: bytes) -> None:
        """An empty chunk ends the stream."""
        if self._read is None:
            return
        *whole, rest = (chunk or b"\n").split(b"\n")
        for end in whole:
            line, self._line = self._line + end, bytearray()
            try:
                self._read(json.loads(line))
            except (
                ValueError,
                TypeError,
                AttributeError,
                LookupError,
                OverflowError,
                RecursionError,
            ):
                continue
        if len(self._line) < _LONGEST_EVENT:
            self._line += rest

    def _claude(self, event: Any) -> None:
        if event["type"] == "rate_limit_event":
            info = event.get("rate_limit_info") or event
            self.rate_limited = not info.get("status", "").startswith("allowed")
            if resets := info.get("resetsAt"):
                seconds = resets / 1000 if resets > _MILLISECONDS else resets
                self.resets_at = datetime.fromtimestamp(min(seconds, _MILLISECONDS), UTC)
        elif event["type"] == "assistant":  # all that a run which is cut short ever reports
            message = event["message"]
            self._usages[message.get("id", len(self._usages))] = _claude_tokens(message["usage"])
            self._count(self._usages.values())
        elif event["type"] == "result":
            subtype, self.answer = event.get("subtype", "success"), str(event.get("result") or "")
            # `success` can come with is_error, as when the API itself failed.
            failure = self.answer or "it reported an error" if event.get("is_error") else ""
            self.error = failure if subtype == "success" else str(subtype)
            self.cost_usd = _amount(event.get("total_cost_usd"), limits.NUMBER)
            # `usage` leaves out subagents, so it is only the fallback.
            usages = list((event.get("modelUsage") or {}).values()) or [event.get("usage") or {}]
            self._count(_claude_tokens(usage) for usage in usages if usage)

    def _codex(self, event: Any) -> None:
        if event["type"] == "item.completed" and event["item"].get("type") == "agent_message":
            self.answer = str(event["item"]["text"])
        elif event["type"] == "turn.completed":
            self.error, usage = "", event.get("usage") or {}
            self._count(usage.get(name) for name in ("input_tokens", "output_tokens"))
        elif event["type"] in ("turn.failed", "error"):
            self.error = str((event.get("error") or event).get("message") or "its turn failed")
            limit = r"(usage|rate).limit|too many requests|\b429\b"
            self.rate_limited = bool(re.search(limit, self.error, re.IGNORECASE))

    def _count(self, counts: Iterable[object]) -> None:
        known = [n for count in counts if (n := _amount(count, limits.TOKENS_SPENT)) is not None]
        self.tokens = min(int(sum(known)), limits.TOKENS_SPENT) if known else self.tokens


def _claude_tokens(usage: Any) -> float:
    counted = r"(cache_?(read|creation)_?)?(input|output)_?tokens"
    counts = (n for name, n in usage.items() if re.fullmatch(counted, name.lower()))
    return sum(_amount(count, limits.TOKENS_SPENT) or 0 for count in counts)


def _amount(value: object, most: int) -> float | None:
    return value if isinstance(value, int | float) and 0 <= value <= most else None
