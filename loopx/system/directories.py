"""Removing what an agent or a build has left. It may be read-only, or too deep for `shutil`."""

import os
import subprocess
from pathlib import Path

_PATH = f"{os.defpath}:{os.environ.get('PATH', '')}"
_SCRIPT = 'rm -rf -- "$1" 2>/dev/null || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'


def remove(path: Path) -> None:
    if os.path.lexists(path):
        done = subprocess.run(
            ["/bin/sh", "-c", _SCRIPT, "sh", path], env={"PATH": _PATH}, capture_output=True
        )
        if done.returncode:
            raise OSError(done.stderr.decode(errors="replace").strip()[:300])
