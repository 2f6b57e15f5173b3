import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Clone
from loopx.setups import hooks, sections

FILES = {
    "claude-code": ("CLAUDE.md", ".claude/settings.json"),
    "codex": ("AGENTS.md", ".codex/hooks.json"),
}
THEIRS = {
    "permissions": {"allow": ["Bash(make:*)"]},
    "env": {"GREETING": "grüß"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
}


@pytest.fixture(autouse=True)
def loopx_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CLAUDE_ENV_FILE", raising=False)


def tree(top):
    inside = (path for path in top.rglob("*") if {".loopx", ".gitignore"}.isdisjoint(path.parts))
    return {str(path.relative_to(top)): path.is_file() and path.read_bytes() for path in inside}


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())


def commands(file, event):
    groups = json.loads(Path(file).read_bytes())["hooks"][event]
    return [hook["command"] for group in groups for hook in group["hooks"]]


@pytest.mark.parametrize(("program", "agent"), [("claude-code", "claude"), ("codex", "codex")])
def test_it_can_be_repeated_and_undone(loopx, program, agent):
    first = loopx(f"setup {program}")
    assert (first["agent"], first["changed"]) == (agent, True)
    assert f"loopx prime --or-agent {agent}" in Path(FILES[program][0]).read_text()
    assert agent in loopx.rows("agents")
    made = tree(loopx.directory)
    assert not loopx(f"setup {program}")["changed"]
    assert tree(loopx.directory) == made
    assert loopx(f"setup {program} --undo")["changed"]
    assert tree(loopx.directory) == {}
    assert not loopx(f"setup {program} --undo")["changed"]


def test_the_hooks_run_in_a_shell_and_never_exit_2(loopx):
    """To both programs, exit 2 from a Stop hook means that the session may not end."""
    loopx("setup codex")

    def fire(event, data):
        (command,) = commands(".codex/hooks.json", event)
        return subprocess.run(command, shell=True, input=data, capture_output=True, text=True)

    started = fire("SessionStart", '{"hook_event_name": "SessionStart"}')
    assert (started.returncode, started.stdout) == (0, loopx.text("prime --agent codex"))
    assert fire("Stop", "not JSON").returncode == 1


@pytest.mark.parametrize("program", FILES)
@pytest.mark.parametrize(("bom", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_what_the_user_wrote_stays(loopx, program, bom, newline):
    page, settings = FILES[program]
    mine = bom + "# Mine\n\nGrüße\n".replace("\n", newline)
    write(page, mine)
    write(settings, bom + json.dumps(THEIRS, indent=4, ensure_ascii=False).replace("\n", newline))
    Path(settings).chmod(0o600)
    before = tree(loopx.directory)
    loopx(f"setup {program}")
    assert Path(page).read_bytes().startswith(mine.encode())
    assert commands(settings, "Stop") == ["say done", *commands(settings, "SessionStart")]
    assert Path(settings).stat().st_mode & 0o777 == 0o600
    for data in (Path(page).read_bytes(), Path(settings).read_bytes()):
        assert data.count(b"\n") == data.count(newline.encode())
    loopx(f"setup {program} --undo")
    assert tree(loopx.directory) == before


@given(st.text("a# \n\r\ufeff"))
def test_undoing_restores_any_page(text):
    added = sections.added(text, "page", "codex", ["words"])
    assert sections.added(added, "page", "codex", ["words"]) == added
    assert sections.removed(added, "page", "codex") == text


_WORDS = st.text('a"\\{}[],: é', max_size=4)
_VALUES = _WORDS | st.sampled_from([1, None, [], {}, [["]"], {"hooks": {"Stop": []}}]])


@given(
    st.dictionaries(_WORDS, _VALUES, min_size=1, max_size=2),
    st.sampled_from([{}, {"hooks": THEIRS["hooks"]}, {"hooks": {"PreToolUse": []}}]),
    st.sampled_from([None, 0, 2, "\t"]),
)
def test_undoing_restores_any_settings(others, theirs, indent):
    text = json.dumps(theirs | others, indent=indent)
    added = hooks.added(text, "settings", "ada")
    assert json.loads(added) | {"hooks": None} == others | {"hooks": None}
    assert {"SessionStart", "Stop"} <= json.loads(added)["hooks"].keys()
    assert hooks.added(added, "settings", "ada") == added
    assert hooks.removed(added, "settings") == text


def test_what_the_user_added_since_stays(loopx):
    loopx("setup claude-code")
    page, file = map(Path, FILES["claude-code"])
    page.write_text(f"Above\n\n{page.read_text()}\nBelow\n")
    settings = json.loads(file.read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"type": "command", "command": "say done"})
    file.write_text(json.dumps(settings))
    assert not loopx("setup claude-code")["changed"]
    loopx("setup claude-code --undo")
    assert page.read_text() == "Above\n\nBelow\n"
    assert json.loads(file.read_text()) == {"hooks": THEIRS["hooks"]}


def test_another_name_replaces_the_first_and_is_remembered(loopx):
    loopx("setup codex")
    file = Path(".codex/hooks.json")
    file.write_text(file.read_text().replace('"loopx', '"uv run loopx'))
    loopx("setup codex --agent-name ada")
    assert commands(file, "Stop") == ["uv run loopx prime --hook --or-agent ada || exit 1"]
    assert loopx("setup codex")["agent"] == "ada"
    assert "--or-agent codex" not in Path("AGENTS.md").read_text()


def test_a_new_claude_md_keeps_agents_md_in_sight(loopx):
    write("AGENTS.md", "Our rules\n")
    loopx("setup claude-code")
    assert "\n@AGENTS.md\n" in Path("CLAUDE.md").read_text()
    assert not loopx("setup claude-code")["changed"]
    loopx("setup claude-code --undo")
    assert tree(loopx.directory) == {"AGENTS.md": b"Our rules\n"}
    write("CLAUDE.md", "Other rules\n")
    loopx("setup claude-code")
    assert "@AGENTS.md" not in Path("CLAUDE.md").read_text()


def test_one_page_serves_both_through_a_link(loopx):
    write("AGENTS.md", "Our rules\n")
    Path("CLAUDE.md").symlink_to("AGENTS.md")
    before = tree(loopx.directory)
    for line in ("claude-code", "codex", "claude-code --undo"):
        loopx(f"setup {line}")
    assert "for Codex" in Path("CLAUDE.md").read_text()
    assert "for Claude Code" not in Path("CLAUDE.md").read_text()
    loopx("setup codex --undo")
    assert Path("CLAUDE.md").is_symlink()
    assert tree(loopx.directory) == before


def test_it_edits_the_top_of_the_project_or_of_a_worktree(loopx, monkeypatch):
    clone = Clone(loopx.directory / "main", "git@example.test:a/b")
    clone.commit("src/file")
    monkeypatch.chdir(clone.top)
    loopx("init")
    for top in (clone.top, clone.worktree("side").top):
        monkeypatch.chdir(top / "src")
        assert loopx("setup codex")["files"][0]["path"] == str(top / "AGENTS.md")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".claude/settings.json", '{\n  // mine\n  "a": 1}', "line 2"),
        (".claude/settings.json", "[]", "not a JSON object"),
        (".claude/settings.json", '{"hooks": {"Stop": {}}}', "hooks.Stop is not a JSON list"),
        (".claude", "a file", "can't be written"),
        ("CLAUDE.md", "Mine".encode("utf-16"), "not UTF-8"),
        ("CLAUDE.md", "Mine\n<!-- loopx setup claude-code: begin -->\nMore", "line 2"),
    ],
)
def test_a_file_that_cannot_be_edited_changes_no_file(loopx, name, text, cause):
    write(name, text)
    before = tree(loopx.directory)
    message = loopx("setup claude-code", exit=2)["error"]["message"]
    assert name in message
    assert cause in message
    assert tree(loopx.directory) == before


def test_a_name_is_never_shell_syntax_and_an_agent_makes_no_other(loopx):
    loopx.fails(2, "setup codex --agent-name 'a; b'")
    loopx.fails(5, "setup codex --agent ada --agent-name eve")
    assert tree(loopx.directory) == {}


def test_it_warns_of_what_would_keep_it_from_working(loopx, monkeypatch):
    assert "warning" not in loopx.text("setup codex")
    write("AGENTS.override.md", "Mine")
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setenv("LOOPX_HOME", str(loopx.home))
    said = loopx.text("setup codex")
    assert all(words in said for words in ("isn't on PATH", "LOOPX_HOME", "AGENTS.override.md"))
