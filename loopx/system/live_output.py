"""Running a command in the foreground, and hearing each line as it is printed."""

import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path


def run(
    command: Sequence[str],
    directory: Path,
    environment: Mapping[str, str],
    encoding: str,
    hear: Callable[[str], None],
) -> int:
    """Its exit code. If this is interrupted, the command is asked to stop, and waited for."""
    process = subprocess.Popen(
        command,
        cwd=directory,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding=encoding,
        errors="replace",
    )
    try:
        for line in process.stdout or ():
            hear(line)
    except BaseException:
        process.terminate()  # a heartbeat then ends its agents too
        raise
    finally:
        process.communicate()
    return process.returncode
