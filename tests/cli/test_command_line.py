"""What holds for every command: errors, JSON, users' text, and what start-up loads."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

from harness import PROGRAM
from loopx.cli import app
from loopx.kernel.todos import creation

TITLES = [
    "[bold red]markup[/] [/nope] :smile: {braces} %s \\n",
    "日本語のタイトル 🤝 עברית",
    "line\u2028separator\u2029 and, commas; | pipes",
    "'; DROP TABLE todos; -- $(touch x) <b>",
    "  spaces kept  ",
]


def every_command(group, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if hasattr(command, "list_commands"):
            yield from every_command(command, (*path, name))
        else:
            yield " ".join((*path, name))


def test_a_list_of_commands_gives_each_ones_first_sentence_whole(loopx):
    listed = " ".join(loopx.text("--help").split())
    assert "restore Fill a new or empty workspace from a backup, history included." in listed
    assert "quota Ask whether an agent should run now, or limit a goal's minutes of work." in listed


@pytest.mark.parametrize("path", ["", "todo", "todo add", "hold"])
def test_the_help_command_prints_what_the_flag_does(loopx, path):
    assert loopx.text(f"help {path}") == loopx.text(f"{path} --help")


def test_help_about_an_unknown_command_suggests_one(loopx):
    assert "Did you mean 'status'" in loopx.fails(2, "help statsu")["message"]


def found(path):
    command = app.root()
    for word in path.split():
        command = command.get_command(None, word)
    return command


def test_every_option_and_argument_says_what_it_is_for():
    paths = [path for path in every_command(app.root()) if path.split()[0] in app._MODULES]
    bare = [(path, p.name) for path in paths for p in found(path).params if not p.help]
    assert {name for _, name in bare} == {"seen"}, bare  # which is hidden


def test_every_example_in_the_help_is_a_valid_command_line():
    paths = list(every_command(app.root()))
    helps = [found(path).help for path in {*paths, *(path.split()[0] for path in paths)}]
    examples = [line for help in helps for line in re.findall(r"^  loopx (.*)", help, re.M)]
    assert len(examples) > 30
    for example in examples:
        path = next(path for path in paths if example.startswith(f"{path} "))
        words = shlex.split(example.removeprefix(path).partition("&&")[0])
        found(path).make_context(path, words)


def test_every_command_has_help_and_answers_a_usage_error_in_json(loopx):
    commands = list(every_command(app.root()))
    assert {"quota should-run", "claim", "status"} <= set(commands)
    for command in commands:
        assert "--json" in loopx.text(f"{command} --help")
        assert loopx.fails(2, f"{command} --no-such-flag")["hint"] == f"loopx {command} --help"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nonsense", "No such command"),
        ("todo add", "Missing argument"),
        ("todo add ' '", "title is empty"),
        (f"todo add {'x' * 501}", "limit of 500"),
        ("todo add T --id 'a b'", "only letters"),
        ("todo add T --id ''", "only letters"),
        (f"todo add T --id {'x' * 65}", "limit of 64"),
        ("todo add T --priority 5", "between 0"),
        ("todo add T --priority high", "not a valid"),
        (f"todo add T --priority {10**30}", "between 0"),
        ("todo add T --authority 'two words'", "KIND:KEY"),
        ("todo add T --resume-when at:soon", "not a time"),
        ("todo add T --resume-when todo_done:", "only letters"),
        ("todo add T --file missing.txt", "can't be read"),
        ("todo add T --file .", "can't be read"),
        ("todo add T --description a --file b", "not both"),
        ("todo add \udcff", "not valid UTF-8"),
        ("todo list --status open", "not one of"),
        ("todo list --limit -1", "range"),
        ("claim --agent ada --ttl 45", "not a duration"),
        ("claim --agent ada --ttl 0s", "between 1s"),
        ("claim --agent ada --ttl 99999999999d", "between 1s"),
        ("claim --agent 'a/b'", "only letters"),
        ("quota set --goal g --user kim", "one of"),
        ("quota set --goal g --share 2 --user kim", "between 0 and 1"),
        ("quota set --goal g --share nan --user kim", "between 0 and 1"),
        ("quota set --goal g --slots -1 --user kim", "between 0"),
        ("mode set paused --user kim", "either"),
        ("config set colour red --user kim", "no setting"),
        ("config set max_runs 0 --user kim", "between 1"),
        ("config set run_ttl soon --user kim", "not a duration"),
    ],
    ids=lambda value: ascii(value[:40]),
)
def test_bad_input_exits_two_names_the_cause_and_writes_nothing(loopx, line, cause):
    assert cause in loopx.fails(2, line)["message"]
    code, out, err = loopx.raw(line)
    assert (code, out) == (2, "") and err.startswith("error: ") and cause in err


def test_an_error_with_no_hint_of_its_own_still_names_a_command(loopx):
    loopx.add("a")
    loopx.add("b", "--blocked-by a")
    assert loopx.fails(2, "todo add T --priority 5")["hint"] == "loopx todo add --help"
    assert loopx.fails(4, "todo depend a --on b")["hint"] == "loopx todo show a"
    run = loopx.claim("a")
    assert loopx.fails(4, f"run cancel {run} --agent bob")["hint"] == "loopx run cancel --help"


def test_without_status_every_status_is_listed_with_the_open_first(loopx):
    def statuses(line, key="todos"):
        return [each["status"] for each in loopx(line)[key]]

    for name in ("a", "b"):
        loopx.add(f"gated-{name}", f"--authority {name}")
        loopx.add(name)
        loopx(f"monitor add {name} --agent ada")
        for _ in range(2):
            loopx(f"run finish {loopx.claim(name)} --status failed")
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    loopx(f"monitor retire {loopx('monitor list')['todos'][0]['todo_id']} --agent ada")
    loopx(f"recovery resolve {loopx('recovery list')['actions'][0]['action_id']} --user kim")
    for listing in ("gate list", "monitor list"):
        assert statuses(listing) == ["todo", "done"]
        assert statuses(f"{listing} --status done") == ["done"]
    assert statuses("recovery list", "actions") == ["open", "resolved"]
    assert statuses("recovery list --status resolved", "actions") == ["resolved"]


@pytest.mark.parametrize(
    ("line", "key"),
    [("quota show", "quotas"), ("budget show", "budgets"), ("extension list", "extensions")],
)
def test_a_short_list_has_a_limit_and_a_total_too(loopx, line, key):
    loopx("goal add Other --id other")
    for goal in ("g", "other"):
        loopx(f"quota set --goal {goal} --slots 1 --user kim")
        loopx(f"budget set --goal {goal} --runs 1 --per day --user kim")
    first, every = loopx(f"{line} --limit 1"), loopx(f"{line} --limit 0")[key]
    assert first[key] == every[:1] and first["total"] == len(every) > 1


def test_an_answer_and_an_outcome_come_by_file(loopx):
    loopx.file("long.txt", "At length")
    loopx.add("gated", "--authority publish")
    loopx.add("t")
    gate = loopx(f"gate approve {loopx.gates()[0]} --file long.txt --user kim")["todo"]
    assert gate["reason"] == "At length"
    loopx(f"block t --run {loopx.claim('t')} --owner board --action Answer")
    loopx("unblock t --file long.txt --user kim")
    assert loopx("todo show t")["comments"][-1]["text"] == "At length"
    loopx("goal add Other --id other")
    assert loopx("goal close other --file long.txt")["goal"]["outcome"] == "At length"


def test_a_long_text_comes_by_file_however_it_was_saved(loopx):
    file = loopx.directory / "notes.txt"
    file.write_bytes("\ufeffcafé\r\nsecond\r\n".encode())
    assert loopx.add("t", f"--file {file}")["description"] == "café\nsecond\n"
    file.write_bytes("café".encode("cp1252"))
    assert "not UTF-8" in loopx.fails(2, f"todo add T --file {file}")["message"]
    os.truncate(file, 2**34)
    assert "limit of 1 MB" in loopx.fails(2, f"todo add T --file {file}")["message"]
    out, _ = loopx.spawn("todo add T --file - --json", stdin=subprocess.PIPE).communicate("piped")
    assert json.loads(out)["todo"]["description"] == "piped"


@pytest.mark.parametrize("title", TITLES)
def test_a_title_is_stored_and_shown_as_typed(loopx, title):
    assert loopx("todo add --id t", title)["todo"]["title"] == title
    assert loopx.rows("todos")["t"]["title"] == title
    assert loopx.section("ready")["t"]["title"] == title
    for command in ("todo show t", "todo list", "status", "quota should-run --agent ada"):
        assert title.rstrip() in loopx.text(command)


def test_a_title_without_quotes_is_told_to_get_them(loopx):
    assert "in quotes" in loopx.fails(2, "todo add Fix the parser")["message"]


def test_a_title_may_look_like_a_flag(loopx):
    assert "--json" in loopx.text("todo add --id t -- --json")
    assert loopx.todo("t")["title"] == "--json"


def test_control_characters_never_reach_a_terminal(loopx):
    title = "red\x1b[31m\x9b0m\nforged line\r\x07\u202e"
    loopx("goal add --id sub --parent g", title)
    loopx("todo add --id t --goal g --description", title, title)
    assert loopx.todo("t")["title"] == title
    for command in ("todo show t", "todo list", "goal list", "status", "status --json", "log"):
        assert not set("\x1b\x9b\r\x07\u202e") & set(loopx.text(command))
    assert "red\\x1b[31m\\x9b0m\\nforged" in loopx.text("todo list")
    assert "\x1b" not in loopx.text("todo show", title, exit=5)


def test_a_bug_is_exit_seventy_without_a_traceback(loopx, monkeypatch):
    monkeypatch.delenv("LOOPX_DEBUG")
    monkeypatch.setattr(creation, "add", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in loopx.fails(70, "todo add T")["message"]


def test_a_terminal_that_is_not_utf8_still_gets_an_answer(loopx):
    loopx("todo add 日本語")
    process = loopx.spawn("status", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    out, err = process.communicate()
    assert (process.returncode, err) == (0, "") and "\\u65e5" in out


def test_hot_commands_load_no_slow_library(loopx):
    loopx.add("t")
    for line in (
        "quota should-run --agent ada",
        "claim --agent ada --run r",
        "status",
        "done --run r --evidence ok",
    ):
        traced = [sys.executable, "-X", "importtime", *PROGRAM[1:], *line.split(), "--json"]
        trace = subprocess.run(traced, capture_output=True, text=True, check=True).stderr
        loaded = {row.rpartition("|")[2].strip() for row in trace.splitlines()}
        assert "orjson" in loaded and ("typer" in loaded) is not line.startswith("quota")
        assert not loaded & {"pydantic", "rich", "httpx", "psutil", "importlib.metadata"}


@pytest.mark.parametrize(
    "flags", ["--agent ada", "--json --goal g --agent ada", "--agent eve", "--agent --json ada"]
)
def test_the_shortcut_for_should_run_answers_as_the_whole_command_line_does(loopx, flags):
    loopx.use_real_clock()
    loopx.add("t")
    process = loopx.spawn(f"quota should-run {flags}")
    printed = process.communicate()
    assert (process.returncode, *printed) == loopx.raw(f"quota should-run {flags}")


@pytest.mark.parametrize("name", ["LOOPX_STORE", "LOOPX_LOCK_TIMEOUT"])
def test_a_variable_that_cannot_be_honoured_is_named(loopx, monkeypatch, name):
    monkeypatch.setenv(name, "something")
    assert name in loopx.fails(2, "status")["message"]


def test_help_lists_each_command_once_under_its_heading(loopx):
    sections = re.findall(r"^(\S.*):\n((?: .*\n)+)", loopx.text("--help"), re.MULTILINE)
    listed = {heading: re.findall(r"^  ([a-z][\w-]*)  ", rows, re.M) for heading, rows in sections}
    del listed["Options"]
    assert listed["Get started"] == ["init", "demo", "import", "setup", "completion"]
    assert "pr-lifecycle" in listed["Plug-ins"]
    assert [word for words in listed.values() for word in words] == app.root().list_commands(None)
