from pathlib import Path

import pytest

from harness import Clone, Loopx


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """A git checkout with no workspace."""
    Clone(tmp_path / "app", "git@example.test:acme/app.git").commit("README")
    return Loopx(tmp_path / "app", monkeypatch)


def second(project):
    other = Clone(project.loopx.directory / "lib", "git@example.test:acme/lib.git")
    other.commit("LIB")
    project.loopx("repo add lib --check true --user kim")


def test_init_registers_the_checkout_that_it_is_in(fresh):
    line = (
        "init --mission Ship --agent-name ada --adapter claude-code --check true --check 'exit 3'"
    )
    answer = fresh(line)
    assert (answer["agent"]["adapter"], answer["repository"]["target"]) == ("claude-code", "main")
    assert [check["exit_code"] for check in answer["checks"]] == [0, 3]
    assert not fresh(line)["changed"] and not fresh("init --check true")["changed"]
    assert fresh("repo show app")["repository"]["checks"] == ["true", "exit 3"]
    assert "loopx repo set app --check 'exit 0'" in fresh.text("init --check 'exit 0'")


def test_init_says_when_the_repositorys_top_wont_find_the_workspace(fresh, monkeypatch):
    (below := Path.cwd() / "below").mkdir()
    monkeypatch.chdir(below)
    assert "only from here and below" in fresh.text("init")
    monkeypatch.chdir(below.parent)
    assert "only from here" not in fresh.text("init")


def test_in_an_existing_workspace_that_takes_a_person(fresh):
    fresh("init --agent-name ada")
    fresh.fails(4, "init --check true")
    fresh.fails(4, "init --check true --agent ada")
    fresh.fails(4, "init --agent-name ada --adapter codex")
    assert fresh("init --check true --user kim")["passed"]


@pytest.mark.parametrize(
    ("state", "message"), [(None, "not a git repository"), ("init -q", "no commit yet")]
)
def test_init_that_cannot_register_leaves_nothing_behind(tmp_path, monkeypatch, state, message):
    loopx = Loopx(tmp_path, monkeypatch)
    if state:
        Clone(tmp_path).git(state)
    assert message in loopx("init --check true", exit=2)["error"]["message"]
    assert not loopx.home.exists()


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({}, "--check COMMAND"),
        ({"Makefile": "test: all\n", "go.mod": ""}, "--check 'make test'"),
        ({"pyproject.toml": "", "uv.lock": ""}, "--setup 'uv sync' --check 'uv run pytest -q'"),
        (
            {"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": ""},
            "--setup 'npm ci' --check 'npm test'",
        ),
        ({"package.json": "{", "Cargo.toml": ""}, "--check 'cargo test'"),
    ],
)
def test_init_and_doctor_say_that_work_goes_unchecked(fresh, files, options):
    for name, text in files.items():
        fresh.file(name, text)
    for said in (fresh.text("init"), fresh.text("doctor")):
        assert "goes unchecked" in said and f"loopx repo add {options}" in said


@pytest.mark.parametrize("command", ["add lib --check true", "set app --check true", "remove app"])
@pytest.mark.parametrize("who", ["", "--agent ada", "--agent ada --user kim"])
def test_only_a_person_changes_a_repository(project, command, who):
    project.register()
    project.loopx.fails(4, f"repo {command} {who}")


@pytest.mark.parametrize(
    "flags",
    [
        "--target nowhere",
        "--target=--x",
        "--remote nowhere",
        "--check ' '",
        "--copy ../x",
        "--name a/b",
        "--check-timeout soon",
    ],
)
def test_bad_settings_are_refused(project, flags):
    project.loopx.fails(2, f"repo add app --user kim {flags}")


def test_a_setting_is_replaced_or_cleared_and_the_others_stay(project):
    project.register("--setup true --protect db")
    shown = project.loopx("repo set app --setup '' --protect '' --check 'exit 0' --user kim")[
        "repository"
    ]
    assert (shown["setup"], shown["protect"], shown["checks"], shown["target"]) == (
        None,
        [],
        ["exit 0"],
        "main",
    )


def test_no_password_of_a_remote_is_stored_or_reaches_a_checkout(project):
    project.git("remote set-url origin https://kim:hunter2@example.test/acme/app.git")
    project.register()
    assert b"hunter2" not in project.take("a").git("config --list")
    assert b"hunter2" not in b"".join(map(bytes, project.loopx.ledgers().values()))


@pytest.mark.parametrize(
    "name", ["", "--repository app", "--repository ./app", "--repository acme/app"]
)
def test_every_name_of_the_only_repository_is_that_one(project, name):
    project.loopx.add("a", f"--scope src {name}")
    project.register()
    project.take("b", "--scope src")
    assert project.loopx.fails(3, "claim a --agent bob")["code"] == "scope_overlap"


def test_imported_todos_belong_to_the_only_repository(project):
    project.register()
    project.loopx("import --goal g", project.loopx.file("TODO.md", "- [ ] Write it\n"))
    assert "directory" in project.loopx("claim --agent ada")


def test_a_todo_in_no_repository_finishes_as_ever(project):
    project.register()
    project.loopx.add("a", "--no-repository")
    assert "directory" not in project.loopx("claim a --agent ada")
    assert project.done("a")["todo"]["status"] == "done"
    assert project.loopx("status")["done_as"] == {"not_checked": 1}


@pytest.mark.parametrize(
    "edit", ["--no-repository", "--repository acme/other", "--check true", "--no-prove"]
)
def test_an_agent_cannot_edit_its_way_out_of_the_checks(project, edit):
    project.register()
    project.loopx.add("a", "--prove" if "prove" in edit else "")
    project.loopx.fails(4, f"todo edit a {edit} --agent ada")


def test_a_todos_check_takes_a_person_and_a_registered_repository(project):
    project.loopx.fails(2, "todo add A --check true --user kim")
    project.register()
    project.loopx.fails(4, "todo add A --check true --agent ada")


def test_with_several_a_todo_inherits_and_one_with_none_is_reported(project):
    loopx = project.loopx
    project.register()
    loopx.add("earlier")
    second(project)
    loopx.add("whole")
    loopx.add("part", "--parent whole")
    assert loopx.ready() == ["earlier"] and loopx.todo("earlier")["task_repository"] == "app"
    assert loopx.section("needs_you")["part"]["command"] == "loopx todo edit part --repository NAME"
    assert loopx.fails(4, "claim part --agent ada")["code"] == "repository"

    loopx("todo edit whole --repository lib")
    loopx.add("later", "--parent part")
    assert (project.take("later").top / "LIB").exists() and not project.asked()


def test_a_repository_goes_only_when_no_work_is_under_way(project):
    project.register()
    project.submit("a")
    assert project.loopx.fails(3, "repo remove app --user kim")["message"].endswith(": a")
    project.loopx.fails(3, "repo set app --target loopx/a --user kim")
    project.loopx("todo cancel a --user kim")
    project.loopx("repo remove app --user kim")
    assert (project.loopx("repo list")["total"], project.leftovers()) == (0, ["refs/heads/loopx/a"])
    project.loopx.fails(5, "repo show app")


def test_a_worktree_or_a_checkout_of_a_repository_is_that_repository(project):
    project.register()
    for number, place in enumerate((project.clone.worktree("linked"), project.take("a"))):
        project.take(f"t{number}", f"--repository {place.top}")
    assert "goes unchecked" in project.loopx.text("todo add Typo --repository ap")


def test_an_agent_cannot_waive_the_checks_of_a_todo_that_has_no_repository_yet(project):
    project.register()
    second(project)
    project.loopx.add("a")
    project.loopx.fails(4, "todo edit a --no-repository --agent ada")
    project.loopx("todo edit a --repository lib --agent ada")


def test_only_a_person_finishes_a_todo_by_ticking_its_box(project):
    project.register()
    for box, who, done in ((" ", "", 0), ("x", "", 0), ("x", "--user kim", 1)):
        project.loopx(
            f"import --goal g {who}", project.loopx.file("TODO.md", f"- [{box}] Fix it\n")
        )
        assert project.loopx("status")["counts"]["done"] == done


def test_a_repository_stays_while_a_todos_own_check_needs_it(project):
    project.register()
    project.loopx.add("a", "--check false --user kim")
    assert "would never run" in project.loopx.fails(3, "repo remove app --user kim")["message"]


def test_work_is_not_assigned_to_its_reviewer(project):
    project.register()
    project.loopx.fails(2, "todo add A --reviewer agent:bob --assign-agent bob")
