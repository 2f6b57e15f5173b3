import json
import os
import tempfile

import pytest

from loopx.cli.start import demo


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where the demo makes its workspace."""
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def test_the_story_fits_80_columns_and_leaves_the_caller_alone(loopx, scratch):
    before = loopx.ledgers()
    callers = {"LOOPX_HOME": str(loopx.home), "LOOPX_AGENT": "eve", "LOOPX_RUN": "r-1"}
    process = loopx.spawn("demo", env=os.environ | callers)
    out, err = process.communicate()
    assert (process.returncode, err) == (0, "")
    beats = ["(exit 3)", "Approved gate-", "(checks_pending)", "(checks_failed)", "(merged)"]
    places = [out.index(beat) for beat in [*beats, "$ loopx status", "Ready (1)"]]
    assert places == sorted(places)
    assert "gated" not in out
    assert max(map(len, out.splitlines())) <= 80
    assert loopx.ledgers() == before
    assert list(scratch.iterdir()) == []


def test_json_is_one_object_with_every_step(bare, scratch):
    out, _ = bare.spawn("demo --json").communicate()
    steps = json.loads(out)["steps"]
    assert [step["exit_code"] for step in steps if "claim patch" in step["command"]] == [0, 3]
    assert steps[-1]["command"] == "loopx status"


def test_an_unexpected_exit_code_stops_it(bare, scratch, monkeypatch):
    monkeypatch.setattr(demo, "_AGENTS", ("not/a/name", "bob"))
    error = bare("demo", exit=70)["error"]
    assert "`loopx agent add not/a/name` exited with 2" in error["message"]
    assert list(scratch.iterdir()) == []
