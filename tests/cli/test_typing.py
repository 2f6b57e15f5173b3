"""What saves typing, and what follows a slip: id prefixes, suggestions and completion."""

import shlex
import subprocess

import pytest

from harness import PROGRAM


def test_the_start_of_an_id_stands_for_it_wherever_one_is_taken(loopx):
    made_up = loopx("todo add T")["todo"]["todo_id"]
    loopx("goal add C --id checkout")
    loopx.add("parser", "--goal chec")
    todo = loopx.add("t", f"--goal g --blocked-by pars --blocked-by {made_up[:4]}")
    assert {*todo["blocked_by"]} == {"parser", made_up}
    run = loopx.claim("pars")
    assert loopx(f"done pars --run {run[:5]} --evidence ok")["todo"]["goal_id"] == "checkout"


def test_a_whole_id_wins_and_an_ambiguous_start_lists_the_choice(loopx):
    for key in ("parse-json", "parse-yaml", "parse"):
        assert loopx.add(key)["todo_id"] == loopx.todo(key)["todo_id"] == key
    error = loopx.fails(2, "todo cancel pars --user maria")
    assert error["code"] == "ambiguous_id" and "parse, parse-json, parse-yaml" in error["message"]


def test_what_may_be_another_whole_id_is_no_start(loopx):
    loopx.add("task-10")
    loopx.claim("task-10", flags="--run nightly")
    for line in ("todo show task-1", "todo show task-", "todo show tas", "run show night"):
        assert "Did you mean" in loopx.fails(5, line)["message"]
    for key in ("docs", "docs-site"):
        loopx(f"goal add D --id {key}")
    loopx("goal remove docs --user maria")
    loopx.raw("goal remove docs --user maria")
    assert loopx("goal show docs-site")["goal"]["goal_id"] == "docs-site"


def test_a_slip_gets_a_suggestion_which_is_not_acted_on(loopx):
    loopx.add("rounding")
    for line, (code, meant) in {
        "stauts": (2, "'status'"),
        "todo lsit": (2, "'todo list'"),
        "approve x": (2, "'gate approve' or 'review approve'"),
        "status --wach": (2, "'--watch'"),
        "todo cancel rounidng --user maria": (5, "'rounding'"),
        "todo show ROUNDING": (5, "'rounding'"),
        "claim rounding --agent adda": (5, "'ada'"),
    }.items():
        assert loopx.fails(code, line)["message"].endswith(f"Did you mean {meant}?")
    assert "mean" not in loopx.fails(5, "todo show zebra")["message"]


def offered(loopx, line, shell="bash"):
    return loopx.text("__complete", shell, line).splitlines()


def test_commands_flags_and_likely_values_are_completed(loopx):
    loopx.add("patch", "--reviewer user:maria")
    loopx.add("parser")
    loopx.add("past")
    loopx.finish("patch")
    loopx.finish("past")
    for line, words in {
        "inb": ["inbox"],
        "todo unp": ["unpark"],
        "status --w": ["--watch"],
        "status --goal ": ["g"],
        "status --goal=": ["g"],
        "graph --format m": ["mermaid"],
        "todo show pa": ["parser", "patch"],
        "todo show pas": ["past"],
        "review approve ": ["patch"],
        "todo add 'a b' --blocked-by par": ["parser"],
        "block parser --owner agent:a": ["ada"],
        "todo add 'pa": [],
        "nonsense pa": [],
    }.items():
        assert offered(loopx, f"loopx {line}") == words, line


@pytest.mark.parametrize(
    ("shell", "offer"), [("zsh", r"t:$(a)\\n\\x1b"), ("fish", "t\t$(a)\\n\\x1b")]
)
def test_a_title_beside_an_id_stays_text(loopx, shell, offer):
    loopx("todo add --id t", "$(a)\n\x1b")
    assert offered(loopx, "loopx todo show ", shell) == [offer]


def test_outside_a_workspace_completion_is_silent(loopx, monkeypatch):
    monkeypatch.setenv("LOOPX_HOME", str(loopx.directory / "nowhere"))
    assert offered(loopx, "loopx todo show ") == []


def test_the_script_works_in_bash(loopx):
    loopx.add("parser")
    script = f"""
        loopx() {{ {shlex.join(PROGRAM)} "$@"; }}
        compopt() {{ echo "compopt $*"; }}
        {loopx.text("completion bash")}
        for COMP_LINE in 'loopx why pa' 'loopx import '; do
            COMP_POINT=${{#COMP_LINE}}; _loopx; echo "[${{COMPREPLY[*]}}]"
        done"""
    done = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("[parser]\ncompopt -o default\n[]\n", "")
