import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from agents import programs, streams
from agents.model import Model
from harness import MAY_SKIP
from sandbox.boxes import require_bubblewrap

CHECK = 'if grep -qs broken work.txt; then echo "work.txt is broken"; exit 1; fi\n'


class Night:
    """A registered repository, a todo `t`, and a real program with a scripted model."""

    def __init__(self, project, team, model, home, variables):
        self.project, self.team, self.loopx = project, team, project.loopx
        self.model, self.home, self._variables = model, home, variables

    def hire(self, adapter, is_confined=False, flags="", *more):
        if is_confined:
            require_bubblewrap()
            passed = " ".join(f"--pass-env {name}" for name in self._variables)
            flags += f" --readable {programs.BIN.parent} {passed}"
        switch = "on" if is_confined else "off"
        self.loopx(
            f"agent set ada --adapter {adapter} --model {programs.MODELS[adapter]} "
            f"--sandbox {switch} --timeout 60s --user kim {flags}",
            *more,
        )

    def run(self, *steps):
        self.model.script, self.model.requests = list(steps), []
        (run,) = self.team.beat()["runs"]
        shown = self.loopx(f"run logs {run['run_id']}")
        self.stream, self.transcript = shown["log"], shown["transcript"]
        print(self.transcript)
        return self.loopx.rows("runs")[run["run_id"]]

    def record(self, name):
        if os.environ.get("RECORD"):
            streams.record(name, self.stream, self.checkout, self.loopx.directory)

    def version(self, package):
        pins = json.loads(Path(__file__).with_name("package.json").read_text())
        return pins["devDependencies"][package]

    @property
    def checkout(self):
        return self.loopx.home / "checkouts" / "t"


@pytest.fixture
def tmp_path():
    """Codex lets any command write to /tmp, which would hide a directory that it wasn't given."""
    yield (directory := Path(tempfile.mkdtemp(prefix="loopx-", dir="/var/tmp")))
    shutil.rmtree(directory)


@pytest.fixture
def night(project, team, tmp_path, monkeypatch):
    if not programs.BIN.is_dir():
        (pytest.skip if MAY_SKIP else pytest.fail)("`make test-agents` installs the programs")
    theirs = ("ANTHROPIC", "CLAUDE", "CODEX", "GEMINI", "GOOGLE", "OPENAI", "OPENCODE", "XDG")
    for name in [name for name in os.environ if name.startswith(theirs)]:
        monkeypatch.delenv(name)
    with Model() as model:
        variables = programs.set_up(home := tmp_path / "home", model.url)
        path = f"{programs.BIN}{os.pathsep}{os.environ['PATH']}"
        for name, value in (variables | {"HOME": str(home), "PATH": path}).items():
            monkeypatch.setenv(name, value)
        (project.clone.top / "check.sh").write_text(CHECK)
        project.clone.commit()
        project.register()
        project.loopx.add("t")
        yield Night(project, team, model, home, [n for n in variables if "_KEY" not in n])
        model.shutdown()
