"""What `init` and `doctor` make of the programs that are installed."""

import shutil

import pytest

from harness import Loopx
from sandbox.boxes import require_bubblewrap


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Onto a PATH that has no agent's program, whatever this machine has."""
    (folder := tmp_path / "bin").mkdir()
    for name in ("git", "bwrap", "cat"):
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    monkeypatch.setenv("PATH", str(folder))

    def install(name, text="#!/bin/sh\n"):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)

    return install


def adapters(loopx):
    return {agent["name"]: agent.get("adapter") for agent in loopx("agent list")["agents"]}


def test_init_adds_each_agent_that_it_is_given(tmp_path, monkeypatch):
    loopx = Loopx(tmp_path, monkeypatch)
    assert "--acp" in loopx("init --agent-name a --adapter acp", exit=2)["error"]["hint"]
    assert not loopx.home.exists()
    answer = loopx("init --agent-name a --agent-name b --adapter gemini")
    assert [agent["name"] for agent in (*answer["agents"], answer["agent"])] == ["a", "b", "b"]
    assert adapters(loopx) == {"a": "gemini", "b": "gemini"}


def test_init_offers_the_programs_that_it_finds(terminal, bare, install):
    shutil.rmtree(bare.home)
    for name in ("claude", "opencode"):
        install(name)
    screen = terminal("init")
    screen.answer("Found claude. Add it as an agent", "n")
    screen.answer("Found opencode. Add it as an agent", "")
    assert screen.finish() == 0 and adapters(bare) == {"opencode": "opencode"}

    shutil.rmtree(bare.home)
    screen = terminal("init --agent-name ada --agent-name bob")
    screen.answer("Which program runs ada? (claude-code, opencode, or none)", "codex")
    screen.answer("Which program runs ada?", "")
    screen.answer("Which program runs bob?", "none")
    assert screen.finish() == 0 and adapters(bare) == {"ada": "claude-code", "bob": None}


def finding(loopx, flags, exit):
    loopx(f"agent set ada {flags} --user kim")
    findings = loopx("doctor", exit=exit)["findings"]
    return next(f"{f['detail']}; {f['hint']}" for f in findings if f["check"] == "agent ada")


def test_doctor_starts_a_known_program_and_never_a_plain_command(loopx, install, monkeypatch):
    assert "put codex on the heartbeat's PATH" in finding(loopx, "--adapter codex", 1)
    install("codex", '#!/bin/sh\necho "codex-cli 9.9 $*"')
    assert "outside the sandbox: codex-cli 9.9 --version" in finding(loopx, "--adapter codex", 0)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key")
    install("codex", '#!/bin/sh\necho "no library for $OPENAI_API_KEY" >&2; exit 1')
    assert "doesn't start: no library for [secret]" in finding(loopx, "--adapter codex", 1)

    install("plain", "#!/bin/sh\n: > started")
    assert "it can be started" in finding(loopx, "--command plain", 0)
    assert not (loopx.directory / "started").exists()
    for first, named in (("/usr/bin/env node", "'node'"), ("/bin/sh\r", r"'/bin/sh\r'")):
        install("plain", f"#!{first}\n")
        assert f"its first line names {named}" in finding(loopx, "--command plain", 1)


def test_doctor_finds_a_program_that_the_sandbox_keeps_from_its_files(loopx, install, monkeypatch):
    require_bubblewrap()
    (hidden := loopx.directory / "home" / ".hidden").mkdir(parents=True)
    (hidden / "version").write_text("1.0\n")
    monkeypatch.setenv("HOME", str(hidden.parent))
    install("claude", f"#!/bin/sh\ncat {hidden}/version")
    said = finding(loopx, "--adapter claude-code --sandbox on", 1)
    assert "starts only outside the sandbox" in said and "--readable PATH" in said
    assert "in the sandbox: 1.0" in finding(loopx, f"--readable {hidden}", 0)
