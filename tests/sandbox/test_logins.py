"""Claude Code and Codex inside the sandbox. The programs are fakes."""

import os

import pytest

from sandbox.boxes import answers, script_of, succeeded, with_control

LOGINS = {
    "claude-code": (".claude/.credentials.json", ".claude/settings.json", "ANTHROPIC_API_KEY"),
    "codex": (".codex/auth.json", ".codex/config.toml", "OPENAI_API_KEY"),
}
ARGUMENTS = {
    ("claude-code", True): "--allowedTools Bash --permission-mode",
    ("claude-code", False): "--allowedTools Bash(loopx:*),Bash(git:*) ",
    ("codex", True): "--sandbox danger-full-access --skip-git-repo-check -C ",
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
        "login": f"grep old ~/{login} && echo renewed > ~/{login}",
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
