"""Where the demo plays: each command is a process of its own, shown with what it prints."""

import os
import shlex
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from loopx.kernel.model.errors import LoopxError
from loopx.system import live_output

_WIDTH = 80


class Step(NamedTuple):
    command: str
    exit_code: int
    output: str


class Stage:
    def __init__(self, directory: Path, aloud: bool) -> None:
        self.directory, self._aloud = directory, aloud
        self.steps: list[Step] = []
        # The caller's workspace, identity, repository and git settings must play no part.
        self._environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("LOOPX_", "GIT_"))},
            "GIT_CEILING_DIRECTORIES": str(directory.parent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "XDG_CONFIG_HOME": str(directory.parent),  # git's own ignore and attributes files
            "LOOPX_HOME": str(directory / ".loopx"),
            "DEMO_PYTHON": sys.executable,  # another loopx may come first on PATH
            "COLUMNS": str(_WIDTH),
            "PYTHONIOENCODING": sys.stdout.encoding if aloud else "utf-8",
            "PYTHONUNBUFFERED": "1",
        }

    def heading(self, title: str) -> None:
        self._print(["", "", f"# == {title} =="])

    def say(self, narration: str) -> None:
        lines = textwrap.wrap(narration, _WIDTH, initial_indent="# ", subsequent_indent="# ")
        self._print(["", *lines] if self.steps else lines)

    def run(self, command: str, shows: str = "") -> None:
        """The demo stops if the output lacks `shows`, since the story would no longer be true."""
        self._print(_typed(command))
        step = self._execute(command, lambda line: self._print(_folded(line)))
        self.steps.append(step)
        if shows not in step.output:
            raise _stopped(step, f"didn't say {shows!r}")

    def prepare(self, command: str) -> None:
        """Run a command that is no part of the story."""
        self._execute(command, lambda _: None)

    def _execute(self, command: str, show: Callable[[str], None]) -> Step:
        program, *arguments = shlex.split(command)
        start = [sys.executable, "-m", "loopx"] if program == "loopx" else [program]
        encoding, lines = self._environment["PYTHONIOENCODING"], []

        def hear(line: str) -> None:
            lines.append(line)
            show(line)

        try:
            code = live_output.run(
                [*start, *arguments], self.directory, self._environment, encoding, hear
            )
        except FileNotFoundError:
            detail = f"the demo needs {program}"
            raise LoopxError(detail, f"install {program}", "demo_failed") from None
        step = Step(command, code, "".join(lines))
        if code:
            raise _stopped(step, f"exited with {code}")
        return step

    def _print(self, lines: list[str]) -> None:
        if self._aloud:
            print(*lines, sep="\n", flush=True)


def _stopped(step: Step, what: str) -> LoopxError:
    detail = f"the demo stopped: `{step.command}` {what}: {step.output.strip()}"
    return LoopxError(detail, code="demo_failed")


def _typed(command: str) -> list[str]:
    """The command as a shell would take it, continued before an option where it is too long."""
    first, *options = command.split(" --")
    lines = [f"$ {first}"]
    for option in options:
        if len(f"{lines[-1]} --{option} \\") > _WIDTH:
            lines[-1] += " \\"
            lines.append("   ")
        lines[-1] += f" --{option}"
    return lines


def _folded(line: str) -> list[str]:
    return textwrap.wrap(line, _WIDTH, subsequent_indent="    ", break_on_hyphens=False) or [""]
