"""Finding and starting a workspace, keeping it beside git, and `log`, `verify` and `config`."""

import gzip
import io
import os
import shutil
import subprocess
import sys

import pytest

from harness import Loopx
from loopx.cli import app
from loopx.cli.framework import progress
from loopx.kernel.workspace import Workspace


@pytest.fixture
def nowhere(tmp_path, monkeypatch):
    """An empty directory, with no workspace."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    (tmp_path / "project").mkdir()
    return Loopx(tmp_path / "project", monkeypatch)


@pytest.fixture
def repository(nowhere):
    git("init")
    git("commit", "--allow-empty", "--message", "Start")
    return nowhere


def git(*arguments):
    identity = ["-c", "user.name=Pat", "-c", "user.email=pat@example.com"]
    done = subprocess.run(["git", *identity, *arguments], capture_output=True, check=True)
    return done.stdout.decode()


def enter(directory):
    directory.mkdir(parents=True, exist_ok=True)
    os.chdir(directory)


def goals(loopx):
    return [goal["goal_id"] for goal in loopx("goal list")["goals"]]


@pytest.mark.parametrize("command", ["status", "verify", "goal add Ship"])
@pytest.mark.parametrize("home", ["", "typo"])
def test_without_a_workspace_nothing_is_created(nowhere, monkeypatch, command, home):
    monkeypatch.setenv("LOOPX_HOME", home)
    error = nowhere(command, exit=5)["error"]
    assert (error["code"], error["hint"]) == ("no_workspace", "loopx init")
    assert list(nowhere.directory.iterdir()) == []


def test_the_nearest_workspace_upward_is_used(loopx):
    enter(loopx.directory / "inner")
    assert goals(loopx) == ["g"]
    loopx("init")
    enter(loopx.directory / "inner" / "src" / "deep")
    assert goals(loopx) == []


def test_loopx_home_is_the_state_directory_and_comes_first(loopx, monkeypatch):
    monkeypatch.setenv("HOME", str(loopx.directory))
    monkeypatch.setenv("LOOPX_HOME", "~/far/state")
    loopx.fails(5, "status")
    assert loopx("init")["home"] == str(loopx.directory / "far" / "state")
    assert (loopx.directory / "far" / "state" / "ledgers" / "commits.jsonl").is_file()
    assert goals(loopx) == []


@pytest.mark.parametrize("place", ["../linked", ".worktrees/linked"])
@pytest.mark.parametrize("folder", [".", "service"])
def test_a_linked_worktree_uses_its_main_one(repository, place, folder):
    main, linked = repository.directory, repository.directory / place
    git("worktree", "add", place)
    enter(main / folder)
    home = repository("init")["home"]
    repository("goal add Ship --id g")
    enter(linked / folder / "src")
    assert goals(repository) == ["g"]
    enter(linked / folder)
    assert repository("init").items() >= {"changed": False, "home": home, "store": home}.items()
    assert not list(linked.rglob(".loopx"))


def test_init_overwrites_nothing(repository):
    exclude = repository.directory / ".git" / "info" / "exclude"
    exclude.parent.mkdir(exist_ok=True)
    exclude.write_text("*.mine")
    assert repository("init")["changed"]
    repository("goal add Ship")
    assert (repository.home / ".gitignore").read_text() == "*\n"
    (repository.home / ".gitignore").write_text("# mine\n*\n")
    before = repository.ledgers()
    assert not repository("init")["changed"]
    assert repository.ledgers() == before
    assert (repository.home / ".gitignore").read_text() == "# mine\n*\n"
    assert exclude.read_text() == "*.mine\n.loopx/\n"


def test_init_may_add_a_mission_and_an_agent_once(repository):
    line = "init --mission Ship --agent-name ada"
    assert "Next: loopx todo add" in repository.text(line)
    repository.add("t")
    repository.claim("t")
    repository("agent retire ada --user kim")
    again = repository(line)
    assert (again["changed"], again["goal"]["goal_id"]) == (False, "ship")
    assert again["agent"]["retired"]


def test_init_adds_both_or_neither_and_nothing_for_an_agent(repository):
    assert "--agent-name" in repository.fails(4, "init --mission Ship --agent ada")["hint"]
    assert not repository.home.exists()
    repository("init --mission Ship --agent-name not/a/name", exit=2)
    assert repository("goal list")["total"] == 0


def test_init_neither_replaces_a_file_nor_restarts_a_damaged_store(loopx, monkeypatch):
    (loopx.home / "ledgers" / "commits.jsonl").unlink()
    assert "commits.jsonl" in loopx.fails(6, "init")["message"]
    monkeypatch.setenv("LOOPX_HOME", str(file := loopx.file("notes.txt", "mine")))
    assert loopx.fails(6, "init")["code"] == "store_unavailable"
    assert file.read_text() == "mine"


def test_init_needs_no_git(nowhere, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert nowhere("init")["changed"]


@pytest.mark.parametrize(("folder", "home"), [(".", ""), ("new/service", ""), (".", "var/state")])
def test_git_neither_commits_nor_cleans_the_state(repository, monkeypatch, folder, home):
    enter(repository.directory / folder)
    monkeypatch.setenv("LOOPX_HOME", home)
    repository("init")
    repository("goal add Ship --id g")
    git("add", "--all")
    assert git("status", "--porcelain") == ""
    litter = repository.file("litter", "")
    git("-C", repository.directory, "clean", "-fdx")
    assert not litter.exists()
    assert goals(repository) == ["g"]


def test_log_says_who_did_what_newest_first(loopx):
    loopx.add("a", "--user pat")
    loopx.wait("1m")
    run = loopx.claim("a")
    log = loopx("log --limit 2")
    claim, add = log["commits"]
    assert (log["total"], claim["commit"], add["commit"]) == (6, 6, 5)
    assert (claim["command"], claim["actor"]) == ("claim", {"agent": "ada", "run": run})
    assert (claim["at"], claim["summary"]) == ("2030-01-01T00:01:00.000Z", "a (in_progress)")
    assert claim["rows"] == {"todos": 1, "runs": 1, "leases": 1}
    assert (add["command"], add["actor"]) == ("todo add", {"user": "pat"})
    assert "2 of 6 shown" in loopx.text("log --limit 2")
    assert loopx("log --limit 0")["commits"][-1]["command"] == "init"


def test_log_of_one_todo(loopx):
    loopx.add("a")
    loopx.add("other")
    loopx("todo edit a --priority 0 --user pat")
    loopx.finish("a")
    done, claim, *earlier = (entry["summary"] for entry in loopx("log --todo a")["commits"])
    assert "in_progress -> done" in done and "todo -> in_progress" in claim
    assert earlier == ["priority: 0", "added as todo"]
    loopx.fails(5, "log --todo missing")


def test_a_commit_holds_no_arguments(loopx):
    loopx("todo add confidential")
    assert b"confidential" not in loopx.ledgers()["commits.jsonl"]


def test_verify_counts_and_tells_of_crashes(loopx):
    assert loopx.text("verify") == "Verified 4 commits and 3 rows\n"
    with (loopx.home / "ledgers" / "goals.jsonl").open("ab") as stream:
        stream.write(b'{"key')
    assert "5 uncommitted bytes" in loopx.text("verify")
    loopx.add("a")
    found = loopx("verify")
    assert (found["uncommitted_bytes"], len(found["quarantined"])) == (0, 1)


def test_a_changed_byte_fails_verify_and_a_rebuild(loopx):
    file = loopx.home / "ledgers" / "goals.jsonl"
    file.write_bytes(file.read_bytes().replace(b"Ship", b"Shop"))
    assert str(file) in loopx.fails(6, "verify")["message"]
    shutil.rmtree(loopx.home / "cache")
    assert str(file) in loopx.fails(6, "status")["message"]


def test_verify_says_where_and_a_person_may_go_back(loopx):
    file = loopx.home / "ledgers" / "agents.jsonl"
    loopx.add("later")
    file.write_bytes(file.read_bytes().replace(b'"name":"bob"', b'"name":"rob"'))
    error = loopx.fails(6, "verify")
    assert (error["file"], error["line"], error["last_good_commit"]) == (str(file), 2, 3)
    assert "verify --repair" in error["hint"]
    for actor in ("", "--agent ada", "--agent ada --user kim"):
        assert loopx.fails(4, f"verify --repair {actor}")["code"] == "person_only"

    assert "Went back to commit 3" in loopx.text("verify --repair --user kim")
    assert [agent["name"] for agent in loopx("agent list")["agents"]] == ["ada"]
    aside = b"".join(file.read_bytes() for file in (loopx.home / "quarantine").iterdir())
    assert b"rob" in aside and b"later" in aside
    newest = loopx("log")["commits"][0]
    assert (newest["by"], newest["command"]) == ("user:kim", "verify --repair")
    assert not loopx("verify --repair --user kim")["changed"]


@pytest.mark.parametrize(
    ("spoil", "exit", "cause"),
    [
        (gzip.compress, 2, "compressed"),
        (lambda data: data.replace(b"\n", b"\r\n"), 2, "as binary"),
        (lambda data: b"title\nA todo\n", 2, "not written by loopx export"),
        (lambda data: data.replace(b"\n", b"\r"), 2, "as binary"),
        (lambda data: data * 2, 6, "follows its end"),
        (lambda data: data[:-30], 6, "cut short"),
    ],
)
def test_a_spoilt_backup_is_refused_with_its_cause(loopx, monkeypatch, spoil, exit, cause):
    loopx("export", file := loopx.directory / "backup")
    assert loopx("verify", file)["commits"] == 4
    file.write_bytes(spoil(file.read_bytes()))
    monkeypatch.setenv("LOOPX_HOME", "elsewhere")
    for command in ("verify", "restore --user kim"):
        assert cause in loopx.fails(exit, command, file)["message"]
    loopx.fails(5, "status")


def test_only_a_person_restores(loopx, monkeypatch):
    loopx("export backup")
    monkeypatch.setenv("LOOPX_HOME", "elsewhere")
    for actor in ("", "--agent ada", "--agent ada --user kim"):
        assert loopx.fails(4, f"restore backup {actor}")["code"] == "person_only"
    loopx.fails(5, "status")
    assert loopx("restore backup --user kim")["commits"] == 4


def test_a_bar_shows_long_work_only_at_a_terminal(loopx, monkeypatch):
    backlog = loopx.file("backlog.md", "".join(f"- [ ] Todo {n}\n" for n in range(1000)))
    monkeypatch.setattr(progress, "_QUICK", -1)
    assert "Importing" not in loopx.text("import --goal g", backlog)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    terminal.isatty = lambda: True
    assert app.run(["import", str(backlog), "--goal", "g"]) == 0
    assert "Importing" in terminal.getvalue()


@pytest.mark.parametrize("command", ["status", "quota should-run --agent ada", "todo add A", "log"])
def test_a_short_ledger_is_exit_6(loopx, command):
    file = loopx.home / "ledgers" / "agents.jsonl"
    file.write_bytes(file.read_bytes()[:-1])
    error = loopx.fails(6, command)
    assert (error["code"], str(file) in error["message"]) == ("store_damaged", True)


def test_the_lock_timeout_comes_from_the_environment(loopx, monkeypatch):
    monkeypatch.setenv("LOOPX_LOCK_TIMEOUT", "1s")
    store = Workspace(loopx.home).store
    with store.write():
        assert goals(loopx) == ["g"]
        error = loopx.fails(6, "todo add A")
    store.close()
    assert error["code"] == "store_locked"
    assert f"process {os.getpid()} after 1 second" in error["message"]
    monkeypatch.setenv("LOOPX_LOCK_TIMEOUT", "soon")
    assert "soon" in loopx.fails(2, "status")["message"]


def test_a_setting_changes_the_rules(loopx):
    assert loopx.text("config get run_ttl") == "45m\n"
    assert loopx("config set run_ttl 90m --user pat")["value"] == "1h30m"
    assert not loopx("config set run_ttl 1h30m --user pat")["changed"]
    assert loopx("config get")["config"]["run_ttl"] == "1h30m"
    loopx.add("a")
    assert loopx("claim a --agent ada")["expires_at"] == "2030-01-01T01:30:00.000Z"


def test_every_default_is_a_value_that_can_be_set(loopx):
    for name, value in loopx("config get")["config"].items():
        assert not loopx(f"config set {name} {value} --user pat")["changed"]


def test_only_a_person_changes_settings(loopx):
    assert loopx.fails(4, "config set max_runs 9 --agent ada")["code"] == "person_only"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("get colour", "colour"),
        ("set colour red", "colour"),
        ("set run_ttl soon", "soon"),
        ("set max_runs 0", "between 1 and"),
        ("set max_runs 1.5", "whole number"),
        ("set default_priority 5", "priority 5"),
    ],
)
def test_bad_settings_are_refused(loopx, arguments, cause):
    assert cause in loopx.fails(2, f"config {arguments} --user pat")["message"]


def test_the_state_survives_a_repository_started_later(nowhere):
    nowhere("init")
    nowhere("goal add Ship --id g")
    git("init")
    git("clean", "-fdx")
    assert goals(nowhere) == ["g"]


@pytest.mark.parametrize(("ledger", "field"), [("todos", b"status"), ("commits", b"user")])
def test_log_calls_a_changed_byte_damage(loopx, ledger, field):
    loopx.add("a", "--user pat")
    loopx.add("b")
    file = loopx.home / "ledgers" / f"{ledger}.jsonl"
    file.write_bytes(file.read_bytes().replace(field, field.upper(), 1))
    assert str(file) in loopx.fails(6, "log")["message"]


def test_a_deleted_working_directory_has_no_workspace(nowhere):
    nowhere.directory.rmdir()
    assert nowhere("status", exit=5)["error"]["code"] == "no_workspace"


def test_a_home_under_an_unknown_user_has_no_workspace(nowhere, monkeypatch):
    monkeypatch.setenv("LOOPX_HOME", "~no-such-user/state")
    assert nowhere("status", exit=5)["error"]["code"] == "no_workspace"
