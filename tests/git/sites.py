"""A workspace inside a person's repository, which is either registered or not."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import MAY_SKIP, Clone, Loopx
from projects import COMMIT

WORK = 'echo work > "$LOOPX_TODO.txt"'

either_way = pytest.mark.parametrize("registered", [True, False], ids=["registered", "plain"])


def needs(program):
    is_missing = MAY_SKIP and not shutil.which(program)
    return pytest.mark.skipif(is_missing, reason=f"{program} is not installed")


def new_clone(top):
    clone = Clone(top, "git@example.test:acme/app.git")
    clone.commit("README")
    return clone


def script(file, body):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


class Site:
    """If registered, work is claimed and landed by hand. Otherwise a heartbeat sees to it."""

    def __init__(self, top, monkeypatch, registered):
        self.clone, self.loopx, self.registered = Clone(top), Loopx(top, monkeypatch), registered
        self.loopx.use_real_clock()
        self._agent = top.parent / "agent.sh"

    def start(self, check="true"):
        self.loopx("init --mission Ship --agent-name ada")
        agent = shlex.quote(str(script(self._agent, "")))
        self.loopx("agent set ada --user kim --command", agent)
        if self.registered:
            self.loopx("repo add --user kim --check", check)
        return self

    def add(self, todo_id, repository=".", flags=""):
        self.loopx.add(todo_id, flags + f" --repository {repository}" * (not self.registered))

    def work(self, todo_id, body=WORK, then="done --evidence ok"):
        """Do `body` in the todo's directory and commit. Returns the status that it comes to."""
        loopx, body = self.loopx, f"set -e; export LOOPX_TODO={todo_id}\n{body}\n{COMMIT}"
        if todo_id not in loopx.rows("todos"):
            self.add(todo_id)
        if self.registered:
            claimed = loopx(f"claim {todo_id} --agent ada")
            subprocess.run(["sh", "-c", body], cwd=Path(claimed["directory"]), check=True)
            loopx(f"{then} {todo_id} --run {claimed['run_id']}")
            loopx("land")
        else:
            self.beat(f"{body}\nloopx {then} {todo_id}")
        return loopx.todo(todo_id)["status"]

    def beat(self, body=""):
        script(self._agent, body)
        assert self.loopx.apart("heartbeat").returncode == 0

    def refusal(self, todo_id="t"):
        """The one thing that a person is told, when work can't start."""
        if todo_id not in self.loopx.rows("todos"):
            self.add(todo_id)
        if self.registered:
            self.loopx(f"claim {todo_id} --agent ada", exit=7)
        else:
            self.beat()
        (told,) = self.asked()
        return told

    def asked(self):
        items = self.loopx("status")["needs_you"]
        return [f"{item['title']} {item.get('detail', '')}" for item in items]

    def result(self, todo_id):
        """The branch that has a finished todo's work."""
        return "main" if self.registered else f"loopx/{todo_id}"

    def files(self, todo_id):
        listed = self.clone.git(f"ls-tree -rz --name-only {self.result(todo_id)}")
        return set(listed.decode(errors="surrogateescape").split("\0")) - {"", "README"}

    def directories(self):
        home = self.loopx.home
        return [path.name for path in (*home.glob("checkouts/*"), *home.glob("worktrees/*"))]

    def delivers(self, todo_id="t", body=WORK):
        """The whole way, with nothing left over and nobody asked."""
        outcome = self.work(todo_id, body), self.asked(), self.directories()
        assert outcome == ("done", [], []), outcome
        return self.files(todo_id)
