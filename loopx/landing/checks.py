"""Running a repository's set-up and checks in a directory."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from loopx.git import git
from loopx.kernel.model import limits
from loopx.kernel.model.records import Agent, CheckResult, Repository
from loopx.kernel.model.times import format_duration
from loopx.kernel.workspace import Workspace
from loopx.system import commands, programs
from loopx.system.locks import Stop
from loopx.system.secrets import Redactor

_SECRET = r"TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY|PRIVATE_KEY|CREDENTIAL|WEBHOOK"
_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)"
_TAIL_LINES = 60


class Shell:
    """Checks run code that an agent wrote, so they get no secret, and nobody's identity."""

    def __init__(self, workspace: Workspace, repository: Repository, stop: Stop) -> None:
        self._timeout, self._stop = repository.check_timeout, stop
        with workspace.read() as state:
            required = {name for agent in state.find(Agent) for name in agent.requires_env}
        secret = {name for name in os.environ if name in required or _is_secret(name)}
        self._redactor = Redactor(os.environ[name] for name in secret)
        self._environment = {
            name: value
            for name, value in git.environment().items()
            if name not in secret and not name.startswith("LOOPX_")
        }

    def run(self, command: str, directory: Path) -> CheckResult:
        environment = self._environment | programs.variables(directory)
        started, seconds = time.monotonic(), self._timeout.total_seconds()
        code, printed = commands.run(
            ["sh", "-c", command], directory, environment, seconds, self._stop
        )
        text = self._redactor.clean(printed.decode(errors="replace"))
        if code is None:
            text += f"\n[ended by loopx: it timed out after {format_duration(self._timeout)}]"
        return CheckResult(command, code, round(time.monotonic() - started, 2), tail(text))

    def until_failure(self, commands: Sequence[str], directory: Path) -> Iterator[CheckResult]:
        for command in commands:
            yield (result := self.run(command, directory))
            if not result.passed:
                return


def _is_secret(name: str) -> bool:
    return bool(re.search(f"({_SECRET})S?($|_)", name.upper()))


def tail(text: str) -> str:
    """The end of some output as a terminal would have shown it, without its colours."""
    lines = re.sub(_ESCAPES, "", text).rstrip().split("\n")[-_TAIL_LINES:]
    shown = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return shown.encode()[-limits.TAIL_BYTES :].decode(errors="ignore").lstrip("\n")
