"""What any program that loopx starts is told about where it is."""

import os
import sys
from pathlib import Path


def variables(directory: Path) -> dict[str, str]:
    return {"PATH": path(), "PWD": str(directory.resolve())}


def path() -> str:
    """Under cron, PATH doesn't have the `loopx` that an agent reports back with."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent)])
