"""Codex, by `codex exec`."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from loopx.runner.adapters import refusals
from loopx.runner.adapters.command import Command, option, sets
from loopx.runner.adapters.entries import Kind
from loopx.runner.adapters.protocol import Folder, Invocation, Launch, Login
from loopx.runner.adapters.sessions import Meter, Session
from loopx.runner.adapters.transcript import MALFORMED, EventTranscript, reset_time, token_count
from loopx.system import untrusted

_MODES = ("--full-auto", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox")
_SETTINGS = {
    "allow_login_shell": ("false",),  # a login shell sets its own PATH, which has no `loopx`
    "approval_policy": ("never", "--ask-for-approval", "-a", *_MODES),
    "sandbox_workspace_write.network_access": ("true",),  # as every other program has
}
"""The value of each, and the options by which a person's command may set another."""
_SANDBOX_OPTIONS = ("--sandbox", "-s", "sandbox_mode", *_MODES)
_CHANGES = {"add": "added", "delete": "deleted"}
_END_OF_RECORD = 1 << 20


class Codex(Command):
    program = "codex"
    login = Login(
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_API_KEY"),
        [
            Folder(
                ".codex",
                ["auth.json"],
                "config.toml AGENTS.md hooks.json prompts rules skills".split(),
            )
        ],
    )

    def _invocation(self, launch: Launch) -> Invocation:
        """Inside loopx's sandbox, its own would keep it from `.git` and from the run's socket."""
        program, *own = self._command(launch.run.status_only)
        mode = "danger-full-access" if launch.writable is None else "workspace-write"
        settings = [
            f"{key}={value}"
            for key, (value, *options) in _SETTINGS.items()
            if not sets(own, key, *options)
        ]
        return Invocation(
            [
                *(program, *own),
                # Beside the person's: some versions drop those before `exec` if any come after.
                *(word for setting in settings for word in ("-c", setting)),
                *("exec", "--json", "--skip-git-repo-check", "-C", str(launch.directory)),
                *option("--sandbox", not sets(own, *_SANDBOX_OPTIONS) and mode),
                *(word for path in launch.writable or () for word in option("--add-dir", path)),
                *option("--model", self._model(launch.run)),
                *option("resume", launch.session and launch.session.name),
                "-",
            ]
        )

    def _transcript(self, launch: Launch) -> "CodexTranscript":
        moved = launch.writable is not None and os.environ.get("CODEX_HOME")
        home = Path(moved) if moved else launch.home / ".codex"
        return CodexTranscript(launch.directory, launch.session, home / "sessions")


class CodexTranscript(EventTranscript):
    def __init__(self, directory: Path, resumed: Session | None, records: Path) -> None:
        super().__init__(directory, resumed)
        self._records, self._meter = records, Meter()

    def _read(self, event: Any) -> None:
        match event["type"]:
            case "thread.started":
                self._meter = Meter(self._join(event["thread_id"]).tokens)
            case "item.started" if event["item"]["type"] == "command_execution":
                self._add(Kind.RAN, _as_typed(event["item"]["command"]))
            case "item.completed":
                self._read_item(event["item"])
            case "turn.completed":
                self.error, self._refusal = "", None
                self._count(event["usage"])
            case "turn.failed" | "error":
                message = str((event.get("error") or event).get("message") or "its turn failed")
                self._fail(message, refusals.named_by(message))

    def _read_item(self, item: Any) -> None:
        match item["type"]:
            case "agent_message":
                self.answer = str(item["text"])
                self._add(Kind.SAID, self.answer)
            case "command_execution":
                self._add(Kind.OUTPUT, item["aggregated_output"])
                if item["status"] != "completed":
                    code = item.get("exit_code")
                    self._add(Kind.OUTPUT, f"Exit code {code}" if code else item["status"])
            case "file_change":
                for change in item["changes"]:
                    how = _CHANGES.get(change["kind"], "changed")
                    is_made = item["status"] == "completed"
                    self._changed(change["path"], how if is_made else "failed to change")
            case "mcp_tool_call":
                self._add(Kind.DID, f"{item['server']} {item['tool']}")
            case "web_search":
                self._add(Kind.DID, f"searched for {item['query']}")
            case "error":
                self._add(Kind.TROUBLE, item["message"])

    def _end(self) -> None:
        """Of a turn that fails or is cut short, only Codex's own record has the figures."""
        if not (self.error and self.session):
            return
        counts = list(_token_counts(self._records, self.session))
        with suppress(*MALFORMED):
            self._count([c["info"] for c in counts if c["info"]][-1]["total_token_usage"])
        with suppress(*MALFORMED):
            windows = [counts[-1]["rate_limits"][name] for name in ("primary", "secondary")]
            used_up = [w["resets_at"] for w in windows if w and w["used_percent"] >= 100]
            self.resets_at = reset_time(max(used_up))

    def _count(self, usage: Any) -> None:
        total = token_count(usage.get(name) for name in ("input_tokens", "output_tokens"))
        self.tokens = int(self._meter.read(total))


def _token_counts(records: Path, session: str) -> Iterator[Any]:
    for file in sorted(records.glob(f"*/*/*/rollout-*-{session}.jsonl")):
        for line in untrusted.end_of(file, _END_OF_RECORD).splitlines():
            with suppress(*MALFORMED):
                if (payload := json.loads(line)["payload"])["type"] == "token_count":
                    yield payload


def _as_typed(command: str) -> str:
    """Without the shell that Codex wraps it in."""
    with suppress(ValueError):
        _, flag, script = shlex.split(command)
        return script if flag in ("-c", "-lc") else command
    return command
