"""Codex, by `codex exec`."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from loopx.kernel.model.records import Run
from loopx.runner.adapters.command import Command
from loopx.runner.adapters.protocol import Login
from loopx.runner.adapters.transcript import EventTranscript


class CodexTranscript(EventTranscript):
    def _read(self, event: Any) -> None:
        if event["type"] == "item.completed" and event["item"].get("type") == "agent_message":
            self.answer = str(event["item"]["text"])
        elif event["type"] == "turn.completed":
            self.error, usage = "", event.get("usage") or {}
            self._count(usage.get(name) for name in ("input_tokens", "output_tokens"))
        elif event["type"] in ("turn.failed", "error"):
            self.error = str((event.get("error") or event).get("message") or "its turn failed")
            limit = r"(usage|rate).limit|too many requests|\b429\b"
            self.rate_limited = bool(re.search(limit, self.error, re.IGNORECASE))


class Codex(Command):
    login = Login(
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY"),
        ".codex",
        ("auth.json",),
        ("config.toml", "AGENTS.md", "hooks.json", "prompts", "rules", "skills"),
    )
    _default = ("codex",)
    _transcript = CodexTranscript

    def _arguments(self, run: Run, directory: Path, writable: Sequence[Path] | None) -> list[str]:
        """Inside loopx's sandbox, its own would keep it from `.git` and from the run's socket."""
        mode, roots = "danger-full-access", []
        if writable is not None:
            listed = json.dumps([str(path) for path in writable], ensure_ascii=False)
            mode, roots = (
                "workspace-write",
                ["-c", f"sandbox_workspace_write.writable_roots={listed}"],
            )
        return [
            *("exec", "--json", "--sandbox", mode, "--skip-git-repo-check", *roots),
            *(*self._model_option(run), "-C", str(directory), "-"),
        ]
