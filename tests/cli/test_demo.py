import json
import os
import shutil
import signal
import tempfile

import pytest

from loopx.cli.start import demo, demo_shop


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where the demo makes its workspace."""
    directory = tmp_path / "scratch"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))
    monkeypatch.setattr(tempfile, "tempdir", str(directory))
    return directory


def test_the_story_fits_80_columns_and_leaves_the_caller_alone(loopx, scratch, tmp_path):
    before, settings = loopx.ledgers(), tmp_path / "settings"
    (settings / "git").mkdir(parents=True)
    (settings / "git" / "ignore").write_text("*\n")
    (settings / "git" / "config").write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n")
    callers = {
        "LOOPX_HOME": str(loopx.home),
        "LOOPX_AGENT": "eve",
        "LOOPX_RUN": "r-1",
        "GIT_DIR": str(tmp_path / "theirs.git"),
        "GIT_CONFIG_GLOBAL": str(settings / "git" / "config"),
        "XDG_CONFIG_HOME": str(settings),
    }
    process = loopx.spawn("demo", env=os.environ | callers)
    out, err = process.communicate()
    assert (process.returncode, err) == (0, "")
    beats = [
        "tea: returned to ada: `sh test.sh` failed",
        "| tests pass",
        "tea costs 2.50",
        "tea: checked and landed",
        "pie: returned to bob: it conflicts with main in prices.txt",
        "pie: checked and landed",
        "Approved coffee",
        "coffee: checked and landed",
        "$ git log --first-parent",
        "Done: 4 checked and landed",
    ]
    places = [out.index(beat) for beat in beats]
    assert places == sorted(places)
    assert max(map(len, out.splitlines())) <= 80
    assert loopx.ledgers() == before
    assert not (tmp_path / "theirs.git").exists()
    assert list(scratch.iterdir()) == []


def test_json_has_every_step_and_it_needs_only_git_and_sh(bare, scratch, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    process = bare.spawn("demo --json", env=os.environ | {"PATH": str(tmp_path / "bin")})
    steps = json.loads(process.communicate()[0])["steps"]
    assert {tuple(step) for step in steps} == {("command", "exit_code", "output")}
    log, prices = (step["output"].splitlines() for step in steps if step["command"][:3] == "git")
    titles = ["Charge more for coffee", "Sell pie", "Sell cake", "Sell tea", "Sell coffee"]
    assert [line.partition(" ")[2] for line in log] == titles
    assert sorted(prices) == ["cake 400", "coffee 350", "pie 450", "tea 250"]


def test_an_unexpected_exit_code_stops_it(bare, scratch, monkeypatch):
    monkeypatch.setattr(demo, "_AGENTS", ("not/a/name", "bob"))
    error = bare("demo", exit=70)["error"]
    assert "`loopx agent add not/a/name` exited with 2" in error["message"]
    assert list(scratch.iterdir()) == []


def test_it_stops_rather_than_tell_of_what_did_not_happen(bare, scratch, monkeypatch):
    monkeypatch.setitem(demo_shop._FILES, "test.sh", "true\n")
    assert "didn't say 'tea: returned to ada'" in bare("demo", exit=70)["error"]["message"]


def test_without_git_it_says_so(bare, scratch, monkeypatch):
    monkeypatch.setenv("PATH", str(scratch))
    assert bare("demo", exit=70)["error"]["message"] == "the demo needs git"


def test_ctrl_c_leaves_nothing_behind(bare, scratch):
    process = bare.spawn("demo")
    next(line for line in process.stdout if line.startswith("cake: ada's run"))
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert list(scratch.iterdir()) == []
