import os

import pytest

from harness import Clone


@pytest.fixture
def clone(loopx):
    """A checkout of the repository in which the todo `t` may write `src`."""
    clone = Clone(loopx.directory / "app", "git@example.test:acme/app.git")
    clone.commit("src/a.py", "docs/a.md")
    loopx.add("t", "--repository acme/app --scope src")
    return clone


def claim(loopx, clone, todo_id="t", agent="ada"):
    return loopx.claim(todo_id, agent, f"--dir {clone.top}")


def passes(loopx, run, clone):
    return loopx(f"guard --run {run} --dir {clone.top}")["paths"]


def refused(loopx, run, clone, code="guard_scope"):
    error = loopx.fails(4, f"guard --run {run} --dir {clone.top}")
    assert loopx.fails(4, f"done --run {run} --evidence ok --dir {clone.top}") == error
    assert error["code"] == code
    return error["message"]


CHANGES = {
    "modified": lambda clone, file: clone.write(file),
    "untracked": lambda clone, file: clone.write(f"{file}.d/deep/new"),
    "staged": lambda clone, file: (clone.write(f"{file}.new"), clone.git("add -A")),
    "deleted": lambda clone, file: (clone.top / file).unlink(),
    "renamed from": lambda clone, file: clone.git(f"mv {file} src/moved"),
    "renamed to": lambda clone, file: clone.git(f"mv src/a.py {file}.moved"),
}


@pytest.mark.parametrize("committed", [False, True], ids=["pending", "committed"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_outside_the_scopes_is_refused(loopx, clone, change, committed):
    run = claim(loopx, clone)
    CHANGES[change](clone, "docs/a.md")
    if committed:
        clone.commit()
    assert "docs/a.md" in refused(loopx, run, clone)


def test_changes_within_the_scopes_pass_from_any_subdirectory(loopx, clone, monkeypatch):
    monkeypatch.chdir(clone.top / "docs")
    run = loopx.claim("t")
    clone.commit("src/b.py")
    clone.git("mv src/a.py src/c.py")
    clone.write("src/d/e.py")
    clone.write(".git/info/exclude", "*.log\n")
    clone.write("build.log")
    assert loopx(f"guard --run {run}")["paths"] == [
        "src/a.py",
        "src/b.py",
        "src/c.py",
        "src/d/e.py",
    ]
    assert loopx(f"done --run {run} --evidence ok")["todo"]["status"] == "done"


ODD = ["a b", " lead", "é界", 'q"uote', "new\nline", "a -> b", "-rf", os.fsdecode(b"\xff")]


@pytest.mark.parametrize("committed", [False, True], ids=["pending", "committed"])
def test_odd_file_names_are_read_as_they_are(loopx, clone, committed):
    run = claim(loopx, clone)
    for name in ODD:
        clone.write(f"src/{name}", "x")
    if committed:
        clone.commit()
    paths = passes(loopx, run, clone)
    assert len(paths) == len(ODD) and {f"src/{name}" for name in ODD[:-1]} < set(paths)
    clone.write(ODD[-1], "x")
    clone.write("x\nsrc/a", "x")
    clone.write("src2/a")
    if committed:
        clone.commit()
    assert "src2/a" in refused(loopx, run, clone)
    assert "src2/a" in loopx.text(f"guard --run {run} --dir {clone.top}", exit=4)


def test_undoing_the_change_or_a_persons_widening_lets_it_pass(loopx, clone):
    run = claim(loopx, clone)
    clone.commit("docs/a.md")
    clone.git("revert --no-edit HEAD")
    assert passes(loopx, run, clone) == []
    clone.commit("docs/a.md")
    loopx.fails(4, f"todo edit t --scope src --scope docs --run {run}")
    loopx("todo edit t --scope src --scope docs --user kim")
    assert passes(loopx, run, clone) == ["docs/a.md"]


@pytest.mark.parametrize("how", ["merge --no-edit", "rebase"])
@pytest.mark.parametrize("trunk", ["main", "origin/main"])
def test_what_came_in_from_the_trunk_is_others_work(loopx, clone, how, trunk):
    tree = clone.worktree("tree")
    run = claim(loopx, tree)
    tree.commit("src/b.py")
    clone.commit("docs/theirs.md")
    if trunk != "main":
        clone.git("update-ref refs/remotes/origin/main HEAD")
        clone.git("reset -q --hard HEAD~")
    tree.git(f"{how} {trunk}")
    assert passes(loopx, run, tree) == ["src/b.py"]
    tree.commit("docs/theirs.md")
    refused(loopx, run, tree)


@pytest.mark.parametrize(
    ("repository", "remote", "same"),
    [
        ("https://example.test/acme/app", "git@example.test:acme/app.git", True),
        ("git@example.test:acme/app.git", "https://example.test/Acme/App/", True),
        ("https://example.test/acme/app.git", "ssh://git@example.test:2222/acme/app", True),
        ("acme/app", "https://example.test/acme/app.git", True),
        ("https://example.test/acme/app", "work:acme/app", True),
        ("https://example.test/acme/app", "https://other.test/acme/app", False),
        ("acme/app", "git@example.test:notacme/app.git", False),
        ("acme/app", "git@example.test:acme/app2.git", False),
    ],
)
def test_https_and_ssh_spellings_of_one_remote(loopx, repository, remote, same):
    clone = Clone(loopx.directory / "app", remote)
    loopx.add("t", f"--repository {repository}")
    loopx(f"guard --run {claim(loopx, clone)} --dir {clone.top}", exit=0 if same else 4)


def test_a_repository_may_be_a_path(loopx, clone):
    loopx.add("u", "--repository ./app")
    tree = clone.worktree("tree")
    assert passes(loopx, claim(loopx, tree, "u"), tree) == []


def test_the_directory_must_be_a_valid_checkout(loopx, clone):
    tree = clone.worktree("tree")
    run = claim(loopx, tree)
    for directory in (".", "nowhere", "app/src/a.py"):
        assert loopx.fails(4, f"guard --run {run} --dir {directory}")["code"] == "guard_checkout"
    (clone.top / ".git/worktrees/tree/index").write_text("noise")
    refused(loopx, run, tree, "guard_checkout")


def test_two_runs_cannot_share_a_directory_but_may_use_worktrees(loopx, clone):
    loopx.add("u", "--repository acme/app --scope docs")
    first, second = claim(loopx, clone), claim(loopx, clone, "u", "bob")
    assert first in refused(loopx, second, clone, "guard_in_use")
    tree = clone.worktree("tree")
    clone.commit("src/b.py")
    tree.commit("docs/b.md")
    assert passes(loopx, first, clone) == ["src/b.py"]
    assert passes(loopx, second, tree) == ["docs/b.md"]
    refused(loopx, first, tree, "guard_in_use")


def test_a_lost_run_keeps_nobody_out(loopx, clone):
    loopx.add("u", "--repository acme/app --scope docs")
    claim(loopx, clone)
    loopx.wait("1h")
    assert passes(loopx, claim(loopx, clone, "u", "bob"), clone) == []


def test_adoption_after_a_crash_answers_for_the_lost_runs_commits(loopx, clone):
    claim(loopx, clone)
    clone.commit("docs/a.md")
    loopx.wait("1h")
    assert "docs/a.md" in refused(loopx, claim(loopx, clone), clone)


def test_an_earlier_todos_commits_are_not_held_against_the_next(loopx, clone):
    loopx.add("u", "--repository acme/app --scope docs")
    run = claim(loopx, clone, "u")
    clone.commit("docs/a.md")
    loopx(f"done --run {run} --evidence ok --dir {clone.top}")
    assert passes(loopx, claim(loopx, clone), clone) == []


def test_without_scopes_or_a_repository_no_path_is_checked(loopx, clone):
    loopx.add("anywhere", "--repository acme/app")
    loopx.add("nowhere", "--scope lib")
    clone.write("docs/a.md")
    assert passes(loopx, claim(loopx, clone, "anywhere"), clone) == ["docs/a.md"]
    assert passes(loopx, claim(loopx, clone, "nowhere"), clone) == []


def test_a_claim_made_elsewhere_counts_the_commits_since_its_time(loopx, clone, monkeypatch):
    run = loopx.claim("t")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:05:00Z")
    clone.commit("docs/a.md")
    refused(loopx, run, clone)


@pytest.mark.parametrize("ending", ["crash", "handoff"])
def test_commits_in_a_worktree_made_after_the_claim_are_carried_over(loopx, clone, ending):
    run = claim(loopx, clone)
    tree = clone.worktree("tree")
    tree.commit("docs/a.md")
    loopx.wait("1h") if ending == "crash" else loopx(f"handoff --run {run} --summary a --next b")
    refused(loopx, claim(loopx, tree), tree)


def test_the_first_commit_of_a_repository_is_checked(loopx, monkeypatch):
    clone = Clone(loopx.directory / "app", "git@example.test:acme/app.git")
    loopx.add("t", "--repository acme/app --scope src")
    run = claim(loopx, clone)
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2030-01-01T00:05:00Z")
    clone.commit("docs/a.md")
    refused(loopx, run, clone)


def test_a_runs_own_commit_counts_even_once_it_is_on_the_trunk(loopx, clone):
    run = claim(loopx, clone)
    clone.commit("docs/a.md")
    clone.git("update-ref refs/remotes/origin/main HEAD")
    refused(loopx, run, clone)


def test_one_path_on_two_hosts_is_two_directories(loopx, clone, monkeypatch):
    loopx.add("u", "--repository acme/app --scope docs")
    monkeypatch.setenv("LOOPX_HOST", "north")
    claim(loopx, clone)
    monkeypatch.setenv("LOOPX_HOST", "south")
    assert passes(loopx, claim(loopx, clone, "u", "bob"), clone) == []
