"""Running git. Never while the workspace's lock is held."""

import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer
from typing import IO

from loopx.kernel.model.errors import OutsideFailure
from loopx.kernel.model.repository_names import without_credentials
from loopx.system.launchers import Launcher, Process

TIMEOUT = 600
"""Seconds. A hook or a remote may hang."""

NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
"""A hook may be a file that an agent wrote, and may turn down a merge's message."""

_REDIRECTS = {
    f"GIT_{name}"
    for name in (
        *("DIR", "COMMON_DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "INDEX_FILE", "PREFIX"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE"),
        *("CONFIG", "CONFIG_PARAMETERS", "GRAFT_FILE", "SHALLOW_FILE", "REPLACE_REF_BASE"),
        *("INTERNAL_SUPER_PREFIX", "AUTHOR_DATE", "REFLOG_ACTION"),
    )
}
"""Set inside git's hooks, where they would point every call at the hook's own repository."""

_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GPG_TTY": "",
}
_MESSAGE = 1500
_PRINTED = 256 * 2**20


class GitError(OutsideFailure):
    """Git failed, or couldn't be run. The message is git's own."""

    def __init__(self, message: str, status: int | None = None, printed: str = "") -> None:
        super().__init__(message, "fix what git reports, and try again", "git_failed")
        self.status, self.printed = status, printed


def environment() -> dict[str, str]:
    """This process's, less whatever would lead git away from the directory that it is run in."""
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}


def run(
    directory: Path,
    *arguments: str,
    stdin: str | IO[bytes] = "",
    into: IO[bytes] | None = None,
    variables: Mapping[str, str] | None = None,
    launcher: Launcher | None = None,
    seconds: float | None = None,
) -> str:
    """What git prints, unless that goes `into` a file."""
    # Files, since a hook's background child would hold a pipe open.
    with TemporaryFile() as typed, TemporaryFile() as out, TemporaryFile() as err:
        if isinstance(stdin, str):
            typed.write(os.fsencode(stdin))
            stdin = typed
        stdin.seek(0)
        try:
            process = (launcher or Launcher(environment())).start(
                ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
                directory,
                (stdin.fileno(), (into or out).fileno(), err.fileno()),
                {**_NO_PROMPTS, **(variables or {})},
            )
        except OSError as error:
            raise GitError(f"git couldn't be run: {error}") from None
        status = _wait(process, seconds := seconds or TIMEOUT)
        if out.seek(0, os.SEEK_END) > _PRINTED:
            raise GitError("git printed more than loopx reads")
        out.seek(0)
        err.seek(0)
        printed, said = os.fsdecode(out.read(_PRINTED)), err.read(_PRINTED).decode(errors="replace")
    if status:
        raise GitError(_message(said or printed, status, seconds), status, printed)
    return printed


def _wait(process: Process, seconds: float) -> int:
    """A timer, since `wait` with a timeout polls, and would double the time of a short call."""

    def end(number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if process.pid:
                os.killpg(process.pid, number)

    timer = Timer(seconds, end, [signal.SIGALRM])
    timer.start()
    try:
        return process.wait()
    except BaseException:
        end(signal.SIGTERM)
        raise
    finally:
        timer.cancel()


def _message(said: str, status: int, seconds: float) -> str:
    lines = (line.strip() for line in said.splitlines() if not line.startswith("hint:"))
    text = without_credentials(" ".join(filter(None, lines)))
    text = text.encode(errors="backslashreplace").decode()[:_MESSAGE]
    if status == -signal.SIGALRM:
        return f"git took more than {seconds:g} seconds. {text}".strip()
    return text or f"git exited with {status}"


def query(directory: Path, *arguments: str) -> str | None:
    """For commands that say no by exiting with 1: None is that no, and a failure raises."""
    try:
        return run(directory, *arguments)
    except GitError as error:
        if error.status == 1:
            return None
        raise


def output(
    directory: Path, *arguments: str, variables: Mapping[str, str] | None = None
) -> str | None:
    """What git prints, or None if it fails or isn't installed. For what is only nice to know."""
    try:
        return run(directory, *arguments, variables=variables)
    except GitError:
        return None


def names(listed: str) -> list[str]:
    """What a command printed with `-z`."""
    return [name for name in listed.split("\0") if name]


def version() -> tuple[int, ...]:
    return tuple(int(part) for part in run(Path("/"), "version").split()[2].split(".")[:2])
