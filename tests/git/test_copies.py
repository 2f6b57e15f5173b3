"""A project is moved or copied while a todo has a directory in it."""

import subprocess

import pytest

from git.sites import Site, either_way, new_clone


def contents(*tops):
    return {file: file.read_bytes() for top in tops for file in top.rglob("*") if file.is_file()}


def begin(top, monkeypatch, registered, repository):
    site = Site(top, monkeypatch, registered).start()
    site.add("t", repository)
    site.work("t", then="release")
    return site


def copy(site, monkeypatch):
    subprocess.run(
        ["cp", "-a", site.clone.top, top := site.clone.top.with_name("copy")], check=True
    )
    return Site(top, monkeypatch, site.registered)


by_any_name = pytest.mark.parametrize(
    ("registered", "repository"), [(True, None), (False, "acme/app"), (False, ".")]
)


@by_any_name
def test_work_goes_on_after_a_move(tmp_path, monkeypatch, registered, repository):
    begin(top := new_clone(tmp_path / "app").top, monkeypatch, registered, repository)
    site = Site(top.rename(tmp_path / "moved"), monkeypatch, registered)
    if repository == ".":
        assert "loopx todo edit t --repository" in site.refusal()
        site.loopx("todo edit t --repository . --user kim")
        site.loopx("unblock t --user kim")
    assert site.delivers(body="touch more") == {"t.txt", "more"}


@by_any_name
def test_a_copy_leaves_the_original_as_it_is(tmp_path, monkeypatch, registered, repository):
    original = begin(new_clone(tmp_path / "app").top, monkeypatch, registered, repository)
    site, before = copy(original, monkeypatch), contents(original.clone.top)
    if repository == ".":
        assert "loopx todo edit t --repository" in site.refusal()
        site.loopx("todo edit t --repository . --user kim")
        site.loopx("unblock t --user kim")
    assert site.delivers(body="touch more") == {"t.txt", "more"}
    assert contents(original.clone.top) == before


def apart(tmp_path, layout):
    """A checkout, and its git directory, which a copy of that checkout still leads to."""
    app, top, shared = new_clone(tmp_path / "app"), tmp_path / "there", tmp_path / "shared.git"
    if layout == "linked worktree":
        app.git(f"clone -q --bare . {shared}")
        app.git(f"-C {shared} worktree add -q {top} main")
    else:
        app.git(f"clone -q --separate-git-dir {shared} . {top}")
    app.git(f"-C {top} remote set-url origin git@example.test:acme/app.git")
    return top, shared


@either_way
@pytest.mark.parametrize("layout", ["linked worktree", "separate git directory"])
def test_a_copy_that_shares_the_originals_repository_stops(
    tmp_path, monkeypatch, registered, layout
):
    top, shared = apart(tmp_path, layout)
    site = copy(begin(top, monkeypatch, registered, "acme/app"), monkeypatch)
    before = contents(top, shared)
    assert f"copy of {top}" in site.refusal()
    site.loopx("todo cancel t --user kim")
    site.beat()
    assert contents(top, shared) == before
    original = Site(top, monkeypatch, registered)
    assert original.delivers(body="touch more") == {"t.txt", "more"}


def test_a_copy_of_a_worktree_is_known_before_any_work_has_begun(tmp_path, monkeypatch):
    top, shared = apart(tmp_path, "linked worktree")
    original = Site(top, monkeypatch, registered=False).start()
    original.add("t", "acme/app")
    site, before = copy(original, monkeypatch), contents(top, shared)
    assert f"copy of {top}" in site.refusal()
    assert contents(top, shared) == before
