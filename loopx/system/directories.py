"""Removing a directory that a build may have left read-only."""

import os
import shutil
from pathlib import Path


def remove(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    if directory.exists():
        directory.chmod(0o700)
        for parent, names, _ in os.walk(directory):
            for below in (Path(parent, name) for name in names):
                if not below.is_symlink():
                    below.chmod(0o700)
        shutil.rmtree(directory)
