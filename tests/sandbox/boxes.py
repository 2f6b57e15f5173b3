"""A registered repository, a made-up home directory, and agents that try things."""

import json
import re
import shlex
import sys
from typing import NamedTuple

import pytest

from harness import MAY_SKIP
from loopx.sandbox import support
from projects import COMMIT

SECRET = "made-up-s3cret"
WORK = f'echo fine > "$LOOPX_TODO.txt" && {COMMIT}'
DONE = f"{WORK} && loopx done --evidence ok"

with_control = pytest.mark.parametrize("is_confined", [True, False], ids=["confined", "control"])
"""The control shows that it is the sandbox which stops the script."""


def require_bubblewrap():
    if problem := support.here().problem:
        (pytest.skip if MAY_SKIP else pytest.fail)(problem)


def connecting(family, address):
    code = f"import socket; socket.socket(socket.{family}).connect({address!r})"
    return shlex.join([sys.executable, "-Sc", code])


class Said(NamedTuple):
    code: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def script_of(probes):
    return "\n".join(
        f"echo '<<{name}>>'; (\n{body}\n) 2>&1; echo \"<<exit $?>>\""
        for name, body in probes.items()
    )


def answers(log, probes):
    found = re.findall(r"(?s)<<([^<>\n]+)>>\n(.*?)<<exit (\d+)>>", log)
    said = {name: Said(int(code), text) for name, text, code in found}
    assert said.keys() == probes.keys(), log
    return said


def failed(said):
    return {name: answer.text for name, answer in said.items() if answer.code}


def succeeded(said):
    return {name for name, answer in said.items() if not answer.code}


class Box:
    """It asks for no sandbox, so whatever is confined is so by default."""

    def __init__(self, project, team, is_confined):
        self.project, self.team, self.loopx = project, team, project.loopx
        self.top, self.app = self.loopx.directory, project.clone.top
        # Inside the project, which a run can read: elsewhere in /tmp it would be hidden anyway.
        self.home = self.top / "home"
        self.home.mkdir()
        self._switch = "" if is_confined else "--sandbox off"

    def write(self, name, text=SECRET):
        (file := self.home / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
        if text.startswith("#!"):
            file.chmod(0o755)
        return file

    def register(self, flags="", *more):
        return self.loopx(f"repo add {self.app} --user kim {self._switch} {flags}", *more)

    def hire(self, body, flags="", agent="ada"):
        file = self.team.script(f"{agent}.sh", body)
        self.loopx(f"agent set {agent} --command {file} --user kim {self._switch} {flags}")

    def probe(self, probes, flags=""):
        """What each script says, in one run for the todo `t`."""
        self.hire(script_of(probes), flags)
        return answers(self.run(), probes)

    def run(self):
        """The log of one run for the todo `t`."""
        if not self.loopx("repo list")["repositories"]:
            self.register("--check true")
        if "t" not in self.loopx.rows("todos"):
            self.loopx.add("t", "--priority 0")
        (self.last,) = self.team.beat()["runs"]
        return self.team.log(self.last)
