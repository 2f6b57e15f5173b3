"""Runs loopx commands for tests: in this process with a set clock, or as real processes."""

import io
import json
import os
import shlex
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

import database
import warm
from loopx.cli import app
from loopx.kernel import workspace
from loopx.kernel.model.times import parse_duration
from loopx.kernel.workspace import Workspace
from processes import popen

PROGRAM = [sys.executable, "-m", "loopx"]

RECORDED = Path(__file__).parents[2] / "shared" / "data"
MAY_SKIP = os.environ.get("CI") != "true"
needs_file_store = pytest.mark.parametrize("store_kind", ["files"])
"""For tests that copy or edit the store."""
needs_recorded_data = pytest.mark.skipif(
    MAY_SKIP and not RECORDED.is_dir(), reason="the recorded inputs are not beside this checkout"
)

_LEDGERS = """
    SELECT coalesce(nullif(ledger, ''), 'commits') || '.jsonl',
        string_agg(line, '' ORDER BY position)
    FROM loopx_lines GROUP BY ledger
"""


class Clone:
    """A real git repository. Its remote is only a name, and is never reached."""

    def __init__(self, top, remote=None):
        self.top = top
        if not top.exists():
            top.mkdir()
            self.git("init -q -b main")
            self.git(f"remote add origin {remote}")

    def git(self, line):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
        plain = ["-c", "commit.gpgsign=false", "-c", "maintenance.auto=false"]
        command = ["git", *identity, *plain, *shlex.split(line)]
        return subprocess.run(command, cwd=self.top, check=True, capture_output=True).stdout

    def write(self, path, text=None):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        with (self.top / path).open("a") as file:
            file.write(text or f"a line in {path}\n")

    def commit(self, *paths):
        for path in paths:
            self.write(path)
        self.git("add -A")
        self.git("commit -qm change")

    def worktree(self, name):
        self.git(f"worktree add -q ../{name}")
        return Clone(self.top.parent / name)


class Loopx:
    def __init__(self, directory, monkeypatch):
        self.directory, self.home = directory, directory / ".loopx"
        self.now, self.url = datetime(2030, 1, 1, tzinfo=UTC), None
        monkeypatch.chdir(directory)
        monkeypatch.setenv("LOOPX_DEBUG", "1")
        monkeypatch.setattr(workspace, "Workspace", partial(Workspace, clock=self.clock))

    def init(self, url=None):
        self.url = url
        return self("init", *(["--store", url] if url else []))

    def clock(self):
        return self.now or datetime.now(UTC)

    def use_real_clock(self):
        """For tests that mix in real processes."""
        self.now = None

    def wait(self, duration):
        self.now += parse_duration(duration)

    def __call__(self, line, *more, exit=0):
        """Run a command with --json, check its exit code, and return what it printed."""
        code, out, _ = self.raw(line, *more, "--json")
        assert code == exit, out
        answer = json.loads(out)
        assert answer["ok"] is (exit in (0, 1))
        return answer

    def fails(self, exit, line, *more):
        """Run a command that must fail and write nothing, and return its error."""
        before = self.ledgers()
        error = self(line, *more, exit=exit)["error"]
        assert self.ledgers() == before
        return error

    def text(self, line, *more, exit=0):
        code, out, err = self.raw(line, *more)
        assert code == exit, out + err
        return out + err

    def raw(self, line, *more):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8") for _ in range(2))
        with redirect_stdout(out), redirect_stderr(err):
            code = app.run([*shlex.split(line), *map(str, more)])
        return code, *(stream.detach().getvalue().decode() for stream in (out, err))

    def spawn(self, line, *more, **options):
        """Start a command as a real process, on the real clock. It ends with the test."""
        arguments = [*PROGRAM, *shlex.split(line), *map(str, more)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return popen(arguments, cwd=self.directory, **pipes | options)

    def apart(self, line, env=None, is_cold=False):
        """Run a command to its end in another process, on the real clock."""
        if not is_cold:
            return warm.run(shlex.split(line), self.directory, env)
        process = self.spawn(line, env=env)
        out, err = process.communicate()
        return subprocess.CompletedProcess(line, process.returncode, out, err)

    def ledgers(self):
        """Every byte of truth, by file."""
        if self.url:
            return dict(database.sql(self.url, _LEDGERS))
        root = self.home / "ledgers"
        return {str(f.relative_to(root)): f.read_bytes() for f in root.rglob("*.jsonl")}

    def rows(self, ledger):
        """The newest record of each key, read from the ledger itself."""
        lines = self.ledgers().get(f"{ledger}.jsonl", b"").split(b"\n")[:-1]
        return {row["key"]: row["record"] for row in map(json.loads, lines)}

    def file(self, name, content):
        path = self.directory / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def add(self, todo_id, flags=""):
        return self(f"todo add {todo_id} --id {todo_id} {flags}")["todo"]

    def todo(self, todo_id):
        return self(f"todo show {todo_id}")["todo"]

    def claim(self, todo_id, agent="ada", flags=""):
        return self(f"claim {todo_id} --agent {agent} {flags}")["run_id"]

    def finish(self, todo_id, agent="ada", flags=""):
        if repository := self.todo(todo_id).get("task_repository"):
            clone = Clone(self.directory / f"clone-{todo_id}", f"git@example.test:{repository}")
            flags += f" --dir {clone.top}"
        return self(f"done {todo_id} --run {self.claim(todo_id, agent)} --evidence ok {flags}")

    def ready(self, flags=""):
        return [todo["todo_id"] for todo in self(f"todo list --ready --limit 0 {flags}")["todos"]]

    def gates(self):
        return [gate["todo_id"] for gate in self("gate list --status todo")["todos"]]

    def wakes(self, agent="ada"):
        return {w["todo_id"]: w["reasons"] for w in self(f"wake list --agent {agent}")["wakes"]}

    def should_run(self, agent="ada", flags=""):
        code, out, _ = self.raw(f"quota should-run --agent {agent} {flags} --json")
        answer = json.loads(out)
        assert code == (0 if answer["should_run"] else 1)
        return answer

    def section(self, name):
        """One list of status, by todo id."""
        return {item["todo_id"]: item for item in self("status")[name]}
