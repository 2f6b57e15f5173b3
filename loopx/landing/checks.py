"""Running a repository's set-up and checks in a directory."""

import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from loopx.kernel.model import limits
from loopx.kernel.model.records import CheckResult
from loopx.kernel.model.times import format_duration
from loopx.landing.sources import Source
from loopx.system import commands
from loopx.system.locks import Stop
from loopx.system.secrets import Redactor

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)"
_TAIL_LINES = 60


class Shell:
    def __init__(
        self, source: Source, directory: Path, stop: Stop, spare_git: Path | None = None
    ) -> None:
        self._directory, self._stop = directory, stop
        self._timeout = source.repository.check_timeout
        self.launcher = source.confinement.for_checks(directory, spare_git)
        self._redactor = Redactor(source.confinement.secrets.values())

    def run(self, command: str) -> CheckResult:
        started, seconds = time.monotonic(), self._timeout.total_seconds()
        code, printed = commands.run(
            self.launcher, ["sh", "-c", command], self._directory, seconds, self._stop
        )
        text = self._redactor.clean(printed.decode(errors="replace"))
        if code is None:
            text += f"\n[ended by loopx: it timed out after {format_duration(self._timeout)}]"
        return CheckResult(command, code, round(time.monotonic() - started, 2), tail(text))

    def until_failure(self, commands: Sequence[str]) -> Iterator[CheckResult]:
        for command in commands:
            yield (result := self.run(command))
            if not result.passed:
                return


def tail(text: str) -> str:
    """The end of some output as a terminal would have shown it, without its colours."""
    lines = re.sub(_ESCAPES, "", text).rstrip().split("\n")[-_TAIL_LINES:]
    shown = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return shown.encode()[-limits.TAIL_BYTES :].decode(errors="ignore").lstrip("\n")
