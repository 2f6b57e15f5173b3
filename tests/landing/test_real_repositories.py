"""Repositories as people have them. Each has an odd path, and nobody has told git a name."""

import os
import shutil
import subprocess

import pytest

from git.sites import WORK, Site, either_way, needs, new_clone, script
from harness import Clone

FILES = "-c protocol.file.allow=always"
COMMIT_INSIDE = "git -C lib -c user.name=A -c user.email=a@example.test commit -qm x --allow-empty"


@pytest.fixture
def app(tmp_path):
    return new_clone(tmp_path / "my projéct=日本")


@pytest.fixture
def start(app, monkeypatch, registered):
    return lambda check="true", top=app.top: Site(top, monkeypatch, registered).start(check)


@pytest.fixture
def library(app, tmp_path):
    """The submodule `lib`, which has the submodule `inner`."""
    inner, library = new_clone(tmp_path / "inner"), new_clone(tmp_path / "library")
    for outer, url, path in ((library, inner.top, "inner"), (app, library.top, "lib")):
        outer.git(f"{FILES} submodule -q add file://{url} {path}")
        outer.commit()
    app.git(f"{FILES} submodule -q update --init --recursive")
    return library


@either_way
def test_nested_submodules_come_from_the_persons_copies(start, app, library, tmp_path):
    shutil.rmtree(library.top)
    shutil.rmtree(tmp_path / "inner")
    site = start("test -f lib/inner/README")
    assert "t.txt" in site.delivers(body="cp lib/inner/README t.txt")
    assert (app.top / "lib/inner/README").exists() and not app.git("status --porcelain")


@pytest.mark.parametrize("registered", [True])
def test_a_submodule_that_is_nowhere_is_named(start, app, library):
    app.git("submodule -q deinit --all")
    shutil.rmtree(app.top / ".git/modules")
    shutil.rmtree(library.top)
    assert str(library.top) in start().refusal()


@either_way
def test_a_todo_bumps_a_submodule_and_the_next_builds_on_that(start, app, library, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    site = start("test ! -f bumped || test -f lib/news")
    library.commit("news")
    site.delivers("bump", "git -C lib pull -q origin main; touch bumped")
    site.add("next", flags="--blocked-by bump")
    assert "copied" in site.delivers("next", "cp lib/news copied")
    assert app.git(f"rev-parse {site.result('next')}:lib") == library.git("rev-parse HEAD")


@either_way
def test_an_unpushed_commit_in_a_submodule_neither_lands_nor_is_lost(start, app, library):
    site, before = start(), app.git("rev-parse main")
    site.work("t", COMMIT_INSIDE)
    assert (app.git("rev-parse main"), site.directories()) == (before, ["t"])
    if site.registered:
        assert site.loopx.todo("t")["delivery"]["failures"] == 1
        assert "submodule" in site.loopx.text("thread t")
        site.loopx("todo cancel t --user kim")
        site.loopx("land")
    assert site.directories() == ["t"] and "push the commits of the submodules" in site.asked()[0]


@pytest.fixture
def large_file(app):
    app.git("lfs install --local")
    app.git("lfs track *.bin")
    app.write("old.bin", "old")
    app.commit()


@needs("git-lfs")
@either_way
def test_large_files_are_whole_everywhere(start, app, large_file):
    site = start("grep -qx old old.bin && { test ! -f new.bin || grep -qx new new.bin; }")
    assert "new.bin" in site.delivers(body="grep -qx old old.bin; echo new > new.bin")
    app.git(f"switch -q {site.result('t')}")
    assert app.git("show HEAD:new.bin").startswith(b"version https://git-lfs")
    assert (app.top / "new.bin").read_text() == "new\n"


@needs("git-lfs")
@either_way
def test_a_missing_git_lfs_is_named(start, large_file, tmp_path, monkeypatch):
    site = start()
    (programs := tmp_path / "bin").mkdir()
    for name in ("git", "sh"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    assert "git-lfs" in site.refusal()


@either_way
@pytest.mark.parametrize("end", ["exit 2", "cat {fifo} &"], ids=["fail", "leave a child"])
def test_hooks_stop_nothing(start, app, tmp_path, end):
    os.mkfifo(fifo := tmp_path / "fifo")
    end = end.format(fifo=fifo)
    for name in ("post-checkout", "pre-merge-commit", "post-merge"):
        script(app.top / ".git/hooks" / name, end)
    script(app.top / ".git/hooks/commit-msg", f'grep -qx work "$1" && exit\n{end}')
    site = start()
    try:
        site.work("t", then="release")
        app.write("later")
        app.git("add later")
        app.git("commit -qm work")
        assert site.delivers(body="cp later copied") == {"t.txt", "later", "copied"}
    finally:
        os.close(os.open(fifo, os.O_RDWR))


@pytest.mark.parametrize("registered", [True])
def test_the_repositorys_hooks_hold_for_an_agents_commits(start, app):
    script(app.top / ".git/hooks/commit-msg", 'echo "Seen-by: the hook" >> "$1"')
    start().delivers()
    assert b"Seen-by" in app.git("log -1 main^2")


LAYOUTS = {
    "a worktree of a bare repository": (
        ["clone -q --bare . ../bare.git", "-C ../bare.git worktree add -q ../there main"],
        "there",
    ),
    "a separate git directory": (["clone -q --separate-git-dir ../apart . ../there"], "there"),
    "a shallow clone": (
        ["commit -qm more --allow-empty", "clone -q --no-local --depth 1 . ../there"],
        "there",
    ),
}


@either_way
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(start, app, tmp_path, layout):
    lines, name = LAYOUTS[layout]
    for line in lines:
        app.git(line)
    site = start("test -f README", tmp_path / name)
    assert site.delivers() == {"t.txt"}
    assert (site.clone.top / "t.txt").exists() == site.registered
    assert not site.clone.git("status --porcelain")


@pytest.mark.parametrize("has_worktree", [True, False])
def test_a_bare_directory_is_registered(project, has_worktree):
    project.git("clone -q --bare . ../bare.git")
    project.clone = Clone(project.loopx.directory / "bare.git")
    if has_worktree:
        project.git("worktree add -q ../there main")
    project.register()
    project.submit("a")
    assert (project.land(), project.files(), project.leftovers()) == (
        (["a"], [], []),
        {"a.txt"},
        [],
    )
    assert (project.loopx.directory / "there/a.txt").exists() == has_worktree


@either_way
def test_file_names_that_are_not_utf8(start, app):
    old, new = os.fsdecode(b"caf\xe9"), os.fsdecode(b"th\xe9")
    app.write(old, "old")
    app.commit()
    site = start()
    assert site.delivers(body=r"""cp caf* "$(printf 'th\351')" """) == {old, new}
    assert "+old" in site.loopx.text("diff t")


@either_way
def test_a_lock_that_a_killed_git_left_in_the_checkout_is_cleared(start):
    site = start()
    site.work("t", then="release")
    (own,) = site.loopx.home.glob("*s/t")
    (own / Clone(own).git("rev-parse --git-dir").decode().strip() / "index.lock").touch()
    assert site.delivers(body="touch more") == {"t.txt", "more"}


@pytest.mark.parametrize("registered", [True])
def test_a_lock_in_the_persons_checkout_is_theirs_to_remove(start, app):
    site = start()
    (lock := app.top / ".git/index.lock").touch()
    assert site.work("t") == "in_review"
    (told,) = site.asked()
    assert "index.lock" in told
    lock.unlink()
    assert (site.loopx("land")["landed"], site.asked()) == (["t"], [])


@pytest.fixture
def gpg_key(app, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", str(tmp_path_factory.mktemp("gpg")))  # a socket's path is short
    making = [
        "gpg",
        "--batch",
        "--passphrase=",
        "--quick-generate-key",
        "k@example.test",
        "ed25519",
    ]
    try:
        subprocess.run(making, check=True, capture_output=True)
        app.git("config user.signingKey k@example.test")
        app.git("config commit.gpgSign true")
        yield
    finally:
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)


@needs("gpg")
@either_way
def test_loopxs_own_merges_are_signed(start, app, gpg_key):
    site = start()
    site.work("t", then="release")
    app.commit("later")
    site.delivers(body="touch more")
    signatures = app.git(f"log --merges --format=%G? {site.result('t')}").split()
    assert signatures == [b"G"] * (1 + site.registered)


@needs("gpg")
def test_a_key_that_cannot_be_used_gives_the_cause_and_the_mend(app, gpg_key, monkeypatch):
    site = Site(app.top, monkeypatch, registered=True).start()
    app.git("config user.signingKey lost@example.test")
    assert site.work("t", f"git config commit.gpgSign false; {WORK}") == "in_review"
    (told,) = site.asked()
    assert "gpg failed to sign" in told and "unlock the key" in told
    app.git("config user.signingKey k@example.test")
    assert (site.loopx("land")["landed"], site.asked()) == (["t"], [])


@either_way
def test_what_git_says_of_a_broken_config_reaches_the_person(start, app):
    site = start()
    site.add("t")
    app.write(".git/config", '[remote "origin\n')
    assert ".git/config" in site.refusal()


@either_way
def test_inherited_variables_redirect_neither_loopx_nor_checks_nor_agents(start, app, tmp_path):
    other, seen = new_clone(tmp_path / "other"), tmp_path / "seen"
    given = r"$(tr '\0' '\n' < /proc/$$/environ | grep ^PWD=)"  # a shell mends its own $PWD
    probe = f'echo "$(git rev-parse --show-toplevel) {given}" >> {seen}'
    site = start(probe)
    site.loopx("agent set ada --sandbox off --user kim")  # or they would never get that far
    site.add("t")
    script(
        tmp_path / "agent.sh",
        f"{probe}; {WORK}; git add -A; git commit -qm work; loopx done --evidence ok",
    )
    other.write("draft")
    before = {file: file.read_bytes() for file in other.top.rglob("*") if file.is_file()}
    paths = {
        "DIR": ".git",
        "COMMON_DIR": ".git",
        "WORK_TREE": "",
        "INDEX_FILE": ".git/index",
        "OBJECT_DIRECTORY": ".git/objects",
    }
    inherited = {f"GIT_{name}": str(other.top / path) for name, path in paths.items()}
    inherited |= {"GIT_NAMESPACE": "other", "PWD": str(other.top)}
    site.loopx.spawn("heartbeat --until-idle", env=os.environ | inherited).communicate(timeout=120)
    assert (site.loopx.todo("t")["status"], site.files("t")) == ("done", {"t.txt"})
    assert {file: file.read_bytes() for file in other.top.rglob("*") if file.is_file()} == before
    places = ["checkouts/t", "cache/queue/my-proj-ct"] if site.registered else ["worktrees/t"]
    home = site.loopx.home
    assert seen.read_text().splitlines() == [f"{home / p} PWD={home / p}" for p in places]
