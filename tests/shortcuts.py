"""Work that thousands of tests would each do again, with the same result."""

import importlib.metadata
import os
import shutil
import sqlite3
import sys
from contextlib import closing
from functools import cache

from loopx.cli import app
from loopx_state import index

_FIRST_PATH = list(sys.path)
_made = {}


def install():
    """A real process builds one command, and looks for entry points once or twice."""
    app._build = cache(app._build)
    find, remembered = importlib.metadata.entry_points, cache(importlib.metadata.entry_points)

    def entry_points(**selection):
        is_usual = set(sys.path) <= set(_FIRST_PATH)
        return (remembered if is_usual else find)(**selection)

    importlib.metadata.entry_points = entry_points


def set_up(loopx, *lines):
    """Run the commands, or put in place the files that they have made from the same start."""
    top, commits = loopx.directory, loopx.home / "ledgers" / "commits.jsonl"
    has_others = set(os.listdir(top)) - {".gitignore", ".loopx"}  # noqa: PTH208
    variables = frozenset(pair for pair in os.environ.items() if pair[0].startswith("LOOPX_"))
    start = (lines, loopx.now, variables, commits.exists() and commits.read_bytes())
    if loopx.url or has_others or start not in _made:
        for line in lines:
            loopx(line)
        if not (loopx.url or has_others):
            found = sorted(top.rglob("*"))
            _made[start] = {f.relative_to(top): f.is_file() and f.read_bytes() for f in found}
        return
    shutil.rmtree(loopx.home, ignore_errors=True)
    for name, content in _made[start].items():
        (top / name).mkdir() if content is False else (top / name).write_bytes(content)
    (loopx.home / ".git" / "ignored").touch()
    file = loopx.home / "cache" / "index.sqlite"
    with closing(sqlite3.connect(file)) as copy:  # or it would be built again, as a copy is
        copy.execute(f"PRAGMA application_id = {index._identity(file)}")
