import io
import sys

import pytest

from fuzz import busy as workspace
from harness import Loopx


@pytest.fixture
def store_kind():
    return "files"


@pytest.fixture(autouse=True)
def confined(tmp_path, monkeypatch):
    """`~` is the test's own directory, and `-` is empty."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO()))


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        for name in ("HOME", "STORE", "AGENT", "RUN", "USER"):
            monkeypatch.delenv(f"LOOPX_{name}", raising=False)
        loopx = Loopx(tmp_path_factory.mktemp("original"), monkeypatch)
        workspace.build(loopx)
        loopx("export backup.jsonl")
    return loopx


@pytest.fixture
def busy(original, tmp_path, monkeypatch):
    """A copy of the busy workspace. `reset` undoes what was written since."""
    workspace.copy(original.directory, tmp_path / "project")
    loopx = Loopx(tmp_path / "project", monkeypatch)
    loopx.now = original.now
    loopx.reset = lambda: workspace.copy(original.home, loopx.home)
    return loopx
