"""Claude Code, in print mode."""

import re
from pathlib import Path
from typing import Any

from loopx.kernel.model import limits
from loopx.kernel.model.records import Refusal
from loopx.runner.adapters import permissions, refusals
from loopx.runner.adapters.command import Command, option, sets
from loopx.runner.adapters.entries import Kind
from loopx.runner.adapters.protocol import Folder, Invocation, Launch, Login
from loopx.runner.adapters.sessions import Session
from loopx.runner.adapters.transcript import EventTranscript, amount, reset_time, token_count

_ERRORS = {
    "rate_limit": Refusal.RATE_LIMIT,
    "overloaded": Refusal.OUTAGE,
    "server_error": Refusal.OUTAGE,
    "authentication_failed": Refusal.LOGIN,
    "billing_error": Refusal.BILLING,
}
_EDITS = ("Edit", "MultiEdit", "NotebookEdit", "Write")
_SUBJECTS = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")


class ClaudeCode(Command):
    program = "claude"
    login = Login(
        (
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_BASE_URL",
            "ANTHROPIC_MODEL",
            "CLAUDE_CODE_OAUTH_TOKEN",
        ),
        [
            Folder(
                ".claude",
                [".credentials.json"],
                "settings.json CLAUDE.md agents commands hooks local plugins skills".split(),
            )
        ],
        [".claude.json"],
    )

    def _invocation(self, launch: Launch) -> Invocation:
        run, own = launch.run, self._command(launch.run.status_only)
        rules = [_rule(command) for command in permissions.commands(launch.checks)]
        has_mode = sets(own, "--permission-mode", "--dangerously-skip-permissions")
        return Invocation(
            [
                *own,
                *("--allowedTools", *(["Bash"] if launch.writable is None else rules)),
                *option("--permission-mode", not has_mode and "acceptEdits"),
                *("-p", "--output-format", "stream-json", "--verbose"),
                *option("--max-budget-usd", run.cap_usd and f"{run.cap_usd:f}"),
                *option("--model", self._model(run)),
                *option("--resume", launch.session and launch.session.name),
            ]
        )

    def _transcript(self, launch: Launch) -> "ClaudeCodeTranscript":
        return ClaudeCodeTranscript(launch.directory, launch.session)


def _rule(command: str) -> str:
    escaped = re.sub(r"[\\()]", r"\\\g<0>", command)
    return f"Bash({escaped}:*)"


class ClaudeCodeTranscript(EventTranscript):
    def __init__(self, directory: Path, resumed: Session | None = None) -> None:
        super().__init__(directory, resumed)
        self._earlier = Session("")
        self._messages: dict[object, int] = {}
        self._models: list[Any] = []
        self._calls: dict[str, Any] = {}

    def _read(self, event: Any) -> None:
        match event["type"], event.get("subtype"):
            case "system", "init":
                self._earlier = self._join(event["session_id"])
            case "system", "api_retry":
                self._add(Kind.TROUBLE, f"it tries again after an error: {event.get('error')}")
            case "rate_limit_event", _:
                self._read_limit(event.get("rate_limit_info") or event)
            case "assistant", _:
                self._read_message(event["message"], event)
            case "user", _:
                for block in event["message"]["content"]:
                    self._read_tool_result(block)
            case "result", _:
                self._read_result(event)
                self._read_spending(event)

    def _read_limit(self, info: Any) -> None:
        """An allowed request has a reset time too, which nobody has to wait for."""
        is_rejected = not info.get("status", "").startswith("allowed")
        self._refusal = Refusal.RATE_LIMIT if is_rejected else None
        self.resets_at = (
            reset_time(info["resetsAt"]) if is_rejected and info.get("resetsAt") else None
        )

    def _read_message(self, message: Any, event: Any) -> None:
        if error := event.get("error"):
            text = _text(message.get("content")) or str(error)
            self._fail(text, _ERRORS.get(error) or refusals.named_by(text))
            return
        self._refusal = None
        # These are all that a run which is cut short ever reports.
        self._messages[message.get("id", len(self._messages))] = _tokens(message.get("usage") or {})
        self._count(token_count(self._messages.values()))
        for block in message["content"]:
            if block["type"] == "text":
                self._add(Kind.SAID, block["text"])
            elif block["type"] == "tool_use":
                self._read_tool_use(block)

    def _read_tool_use(self, block: Any) -> None:
        name, subject = block["name"], self._subject(block["input"])
        self._calls[block["id"]] = name, subject
        if name == "Bash":
            self._add(Kind.RAN, subject)
        elif name not in _EDITS:
            self._add(Kind.DID, f"{name} {subject}")

    def _read_tool_result(self, block: Any) -> None:
        name, subject = self._calls.pop(block["tool_use_id"])
        if name in _EDITS:
            self._changed(subject, "failed to change" if block.get("is_error") else "changed")
        if name == "Bash" or block.get("is_error"):
            self._add(Kind.OUTPUT, _text(block.get("content")))

    def _subject(self, arguments: Any) -> str:
        return self._relative(next((arguments[key] for key in _SUBJECTS if key in arguments), ""))

    def _read_result(self, event: Any) -> None:
        subtype, result = event.get("subtype", "success"), str(event.get("result") or "")
        if subtype != "success":
            errors = "; ".join(map(str, event.get("errors") or ()))
            self._fail(f"{subtype}: {errors}" if errors else subtype, refusals.named_by(errors))
        elif event.get("is_error"):  # as when the API itself failed
            refusal = self._refusal or refusals.named_by(result, event.get("api_error_status"))
            self._fail(result or "it reported an error", refusal)
        else:
            self.answer, self.error, self._refusal = result, "", None
        for denial in event.get("permission_denials") or ():
            name, subject = denial["tool_name"], self._subject(denial["tool_input"])
            self.denied.append(subject if name == "Bash" else f"{name} {subject}")

    def _read_spending(self, event: Any) -> None:
        """`usage` leaves out subagents, and the totals may include the session's earlier runs."""
        if models := event.get("model_usage_since_last_result"):
            self._models += models.values()
            cost = sum(amount(model.get("costUSD"), limits.NUMBER) for model in self._models)
            tokens = token_count(map(_tokens, self._models))
        else:
            own, earlier = _tokens(event.get("usage") or {}), self._earlier
            cost = amount(event.get("total_cost_usd"), limits.NUMBER)
            tokens = token_count(map(_tokens, (event.get("modelUsage") or {}).values())) or own
            if tokens >= earlier.tokens + own:
                cost, tokens = max(cost - earlier.cost_usd, 0), tokens - earlier.tokens
        # After a crash, its result is all zeros. Nothing is free but a run that used no tokens.
        if cost or not (tokens or self.tokens):
            self.cost_usd = round(max(min(cost, limits.NUMBER), self.cost_usd or 0), 9)
        self._count(tokens)

    def _count(self, tokens: int) -> None:
        self.tokens = max(tokens, self.tokens or 0)


def _tokens(usage: Any) -> int:
    counted = r"(cache_?(read|creation)_?)?(input|output)_?tokens"
    return token_count(n for name, n in usage.items() if re.fullmatch(counted, name.lower()))


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content or () if block["type"] == "text")
