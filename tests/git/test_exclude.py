"""The state stays out of `git add .`, and survives `git clean -fdx`."""

import shutil
from pathlib import Path

import pytest

from harness import Clone, Loopx


@pytest.fixture
def loopx(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    loopx = Loopx(tmp_path / "project", monkeypatch)
    loopx.file("README.md", "hello")
    return loopx


def assert_is_safe(loopx, top):
    clone = Clone(top)
    for _ in range(2):
        clone.git("add .")
        added = {Path(name).name for name in clone.git("ls-files").decode().splitlines()}
        assert added - {".gitignore"} == {"README.md"}
        clone.git("clean -fdx")
    assert loopx("goal list")["total"] == 1


@pytest.mark.parametrize("home", ["", "state [1]"])
@pytest.mark.parametrize("top", [".", ".."])
@pytest.mark.parametrize("git_is_first", [True, False])
def test_either_may_come_first(loopx, monkeypatch, git_is_first, top, home):
    monkeypatch.setenv("LOOPX_HOME", home)
    clone = Clone(loopx.directory / top)
    steps = [lambda: clone.git("init"), lambda: loopx("init --mission Ship")]
    for step in steps if git_is_first else reversed(steps):
        step()
    assert (loopx.directory / ".gitignore").exists() is not git_is_first
    assert_is_safe(loopx, clone.top)


def test_the_projects_own_lines_stay(loopx):
    (file := loopx.directory / ".gitignore").write_bytes(b"\xef\xbb\xbfbuild\r\n*.log")
    for _ in range(2):
        loopx("init")
        assert file.read_bytes() == b"\xef\xbb\xbfbuild\r\n*.log\r\n.loopx/\r\n"


def test_a_home_far_away_leaves_no_file_beside_it(loopx, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPX_HOME", str(tmp_path / "state"))
    loopx("init")
    assert not (tmp_path / ".gitignore").exists()


@pytest.mark.parametrize("git_is_first", [True, False])
def test_any_command_mends_a_workspace_that_nothing_ignores(loopx, git_is_first):
    loopx("init --mission Ship")
    (loopx.directory / ".gitignore").unlink()
    shutil.rmtree(loopx.home / ".git")
    Clone(loopx.home).git("init --template=")  # as the first release left it
    clone = Clone(loopx.directory)
    steps = [lambda: clone.git("init"), lambda: loopx("status")]
    for step in steps if git_is_first else reversed(steps):
        step()
    assert_is_safe(loopx, clone.top)
