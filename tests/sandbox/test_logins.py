"""Claude Code and Codex inside the sandbox. The programs are fakes."""

import os
from pathlib import Path

import pytest

from loopx.runner import logins
from loopx.runner.adapters.codex import Codex
from loopx.sandbox.mounts import Mounts
from sandbox.boxes import answers, script_of, succeeded, with_control

LOGINS = {
    "claude-code": (".claude/.credentials.json", ".claude/settings.json", "ANTHROPIC_API_KEY"),
    "codex": (".codex/auth.json", ".codex/config.toml", "OPENAI_API_KEY"),
}
ARGUMENTS = {
    ("claude-code", True): "--allowedTools Bash --permission-mode",
    ("claude-code", False): "--allowedTools Bash(loopx:*) Bash(git:*) Bash(true:*) --",
    ("codex", True): "--sandbox danger-full-access -",
    ("codex", False): "--sandbox workspace-write ",
}


@with_control
@pytest.mark.parametrize("adapter", LOGINS)
def test_a_program_has_its_own_login_and_no_other(box, adapter, is_confined, monkeypatch):
    for login, settings, variable in LOGINS.values():
        box.write(login, "old")
        box.write(settings, "mine")
        monkeypatch.setenv(variable, "key")
    (login, settings, key), (other,) = LOGINS[adapter], set(LOGINS) - {adapter}
    folder = (box.home / login).parent
    own = {
        "arguments": 'echo "$@"',
        "login": f"grep old ~/{login} && echo renewed > {folder}/new && mv {folder}/new ~/{login}",
        "settings": f"grep mine ~/{settings}",
        "own files": f"mkdir -p {folder}/skills/new",
        "key": f"printenv {key}",
    }
    beyond = {
        "hook": f"echo hook > ~/{settings}",
        "history": f"cat {box.write(folder / 'history')}",
        "other login": f"cat ~/{LOGINS[other][0]}",
        "other key": f"printenv {LOGINS[other][2]}",
    }
    name = adapter.removesuffix("-code")
    real = box.write(f".local/share/{name}/1.0", f"#!/bin/sh\n{script_of(own | beyond)}")
    (box.home / ".local/bin").mkdir()
    (box.home / ".local/bin" / name).symlink_to(real)
    monkeypatch.setenv("PATH", f"{box.home}/.local/bin:{os.environ['PATH']}")
    switch = "" if is_confined else "--sandbox off"
    box.loopx(f"agent set ada --adapter {adapter} {switch} --user kim")
    said = answers(box.run(), own | beyond)
    assert succeeded(said) == set(own if is_confined else own | beyond), said
    assert ARGUMENTS[adapter, is_confined] in said["arguments"].text
    assert (box.home / login).read_text() == "renewed\n"
    assert (folder / "skills").exists() is not is_confined


@with_control
def test_claude_code_changes_only_a_copy_of_its_list_of_servers(box, is_confined):
    file = box.write(".claude.json", "old")
    probes = {"changes": "grep old ~/.claude.json && echo new > ~/.claude.json"}
    assert succeeded(box.probe(probes, "--adapter claude-code")) == {"changes"}
    assert file.read_text() == ("old\n" if is_confined else "new\n")


@pytest.fixture
def lend(tmp_path, monkeypatch):
    """Lends Codex's login, as to a run. Also gives the person's file, and the run's."""
    monkeypatch.setenv("HOME", str(tmp_path))
    theirs, copy = tmp_path / ".codex/auth.json", tmp_path / "own/.codex/auth.json"
    theirs.parent.mkdir()
    theirs.write_text("old")
    os.utime(theirs, (1, 1))
    return lambda: logins.lent(Codex.login, tmp_path / "own", Mounts()), theirs, copy


def test_a_login_that_either_side_renews_reaches_the_other_while_runs_last(lend):
    lent, theirs, copy = lend
    with lent() as share:
        with lent():
            copy.write_text("by a run")
            os.utime(copy, (2, 2))
        assert (theirs.read_text(), copy.read_text()) == ("by a run", "by a run")
        theirs.write_text("by the person")
        share()
        assert copy.read_text() == "by the person"
    assert not copy.exists()


@pytest.mark.parametrize("kind", ["link", "pipe", "directory", "empty"])
def test_nothing_but_a_file_takes_the_place_of_a_persons_login(lend, kind, tmp_path):
    lent, theirs, copy = lend
    (private := tmp_path / "private").write_text("not for the run")
    make = {"link": lambda _: copy.symlink_to(private), "pipe": os.mkfifo, "directory": os.mkdir}
    with lent():
        copy.unlink()
        make.get(kind, Path.touch)(copy)
    with lent():
        assert (theirs.read_text(), copy.read_text()) == ("old", "old")
