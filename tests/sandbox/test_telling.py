"""Nothing falls back silently, and a person can see which runs are confined."""

import re
import shutil

import pytest

from deadlines import until
from sandbox.boxes import Box, with_control

MENDS = {"missing": "apt install bubblewrap", "failing": "allow user namespaces"}


@pytest.fixture(params=MENDS)
def mend(request, tmp_path_factory, monkeypatch):
    """Spoils bubblewrap for the processes that the test starts."""
    folder = tmp_path_factory.mktemp("programs")
    for name in ("git", "sh", "touch", "env", "cat"):
        (folder / name).symlink_to(shutil.which(name))
    if request.param == "failing":
        (folder / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n")
        (folder / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return MENDS[request.param]


@pytest.fixture
def plain(project, team):
    """It needs no bubblewrap."""
    return Box(project, team, is_confined=True)


def told(box, line):
    """By a process of its own, since each tries bubblewrap only once."""
    return " ".join("".join(box.loopx.spawn(line).communicate()).split())


def test_without_bubblewrap_runs_go_on_and_each_command_says_so_once(plain, mend):
    assert told(plain, f"repo add {plain.app} --check true --user kim").count(mend) == 1
    plain.hire(f"touch {plain.home}/$LOOPX_TODO", "--max-runs 2")
    plain.loopx.add("a")
    plain.loopx.add("b")
    for line in ("heartbeat", "status", "doctor"):
        assert told(plain, line).count(mend) == 1, line
    assert sorted(file.name for file in plain.home.iterdir()) == ["a", "b"]
    assert {run["confined"] for run in plain.loopx("run list")["runs"]} == {False}


def test_init_says_so_too(plain, mend, monkeypatch):
    monkeypatch.setenv("LOOPX_HOME", str(plain.app / ".loopx"))
    plain.loopx.directory = plain.app
    assert told(plain, "init --check true --user kim").count(mend) == 1


def test_an_agent_that_must_be_confined_is_not_started(plain, mend):
    plain.hire(f"touch {plain.home}/ran", "--sandbox on")
    plain.loopx.add("t")
    assert mend in told(plain, "heartbeat") and mend in told(plain, "doctor")
    assert (plain.loopx("run list")["runs"], list(plain.home.iterdir())) == ([], [])


def test_checks_that_must_be_confined_are_not_run(plain, mend):
    plain.project.register(check=f"touch {plain.home}/ran")
    plain.project.submit("t")
    (plain.home / "ran").unlink()
    told(plain, "repo set app --sandbox on --user kim")
    assert mend in told(plain, "land")
    assert (plain.project.landings(), list(plain.home.iterdir())) == ([], [])


@with_control
def test_status_run_show_and_doctor_say_which_runs_are_confined(box, is_confined):
    box.register("--check true")
    box.hire("echo begun; exec sleep 600")
    box.loopx.add("t")
    box.team.start()
    (run,) = until(lambda: box.loopx("run list --status running")["runs"])
    assert box.loopx(f"run show {run['run_id']}")["run"]["confined"] is is_confined
    for line in ("status", f"run show {run['run_id']}", "doctor"):
        text = " ".join(box.loopx.raw(line)[1].split())
        is_denied = re.search(r"no sandbox|outside the sandbox|sandbox:? no", text)
        assert "sandbox" in text and bool(is_denied) is not is_confined, text
