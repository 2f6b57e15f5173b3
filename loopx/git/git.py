"""Running git. Never while the workspace's lock is held."""

import os
import subprocess
from pathlib import Path

_TIMEOUT = 300
"""Seconds. A hook of the repository's may hang."""
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
"""Set inside git's hooks, where they would point every call at the hook's own repository."""


def output(directory: Path, *arguments: str) -> str | None:
    """What git prints, or None if it fails or isn't installed."""
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTS}
    command = ["git", "--no-optional-locks", *arguments]
    try:
        done = subprocess.run(
            command,
            cwd=directory,
            env=environment,
            capture_output=True,
            check=True,
            stdin=subprocess.DEVNULL,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return os.fsdecode(done.stdout)
