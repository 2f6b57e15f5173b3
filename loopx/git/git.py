"""Running git. Never while the workspace's lock is held."""

import os
import subprocess
from pathlib import Path

_TIMEOUT = 300
"""Seconds. A hook of the repository's may hang."""
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""Set inside git's hooks, where they would point every call at the hook's own repository."""


class GitError(Exception):
    """Git failed, or couldn't be run. The message is git's own."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def run(directory: Path, *arguments: str) -> str:
    """What git prints."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=directory,
            env=environment,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise GitError(f"git couldn't be run: {error}") from None
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip(), done.returncode)
    return os.fsdecode(done.stdout)


def query(directory: Path, *arguments: str) -> str | None:
    """For commands that say no by exiting with 1: None is that no, and a failure raises."""
    try:
        return run(directory, *arguments)
    except GitError as error:
        if error.exit_code == 1:
            return None
        raise


def output(directory: Path, *arguments: str) -> str | None:
    """What git prints, or None if it fails or isn't installed. For what is only nice to know."""
    try:
        return run(directory, *arguments)
    except GitError:
        return None
