"""Two hosts, each with a clone of its own. Branches travel only when a person fetches them."""

import os

import pytest

from harness import Clone

COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.test commit -qm work"
WORK = f'touch "$LOOPX_TODO-$LOOPX_HOST"; {COMMIT}'
DONE = "loopx done --evidence ok"
PAUSE = "loopx block $LOOPX_TODO --owner board --action look"


class Host:
    def __init__(self, loopx, name, clone):
        self._loopx, self._name, self.clone = loopx, name, clone
        self._home = clone.top / ".loopx"

    def beat(self, script="exit 1"):
        self._loopx.file("agent.sh", f"#!/bin/sh\n{script}\n")
        names = {"LOOPX_HOST": self._name, "LOOPX_HOME": str(self._home)}
        beat = self._loopx.apart("heartbeat", os.environ | names | {"LOOPX_STORE": self._loopx.url})
        assert (beat.returncode, beat.stderr) == (0, ""), beat.stdout

    def fetch(self, other, todo_id):
        self.clone.git(f"fetch -q {other.clone.top} loopx/{todo_id}:loopx/{todo_id}")

    def files(self, todo_id):
        return self.clone.git(f"ls-tree -r --name-only loopx/{todo_id}").decode().split()

    def worktree(self, todo_id):
        return self._home / "worktrees" / todo_id


@pytest.fixture
def hosts(loopx):
    loopx.use_real_clock()
    (script := loopx.file("agent.sh", "")).chmod(0o755)
    loopx(f"agent set ada --command {script} --user kim")
    loopx.add("a", "--repository acme/app")
    north, south = (
        Clone(loopx.directory / name, "git@example.test:acme/app.git")
        for name in ("north", "south")
    )
    north.commit("README")
    south.git(f"pull -q {north.top} main")
    return Host(loopx, "north", north), Host(loopx, "south", south)


def asked(loopx, todo_id):
    return loopx.section("needs_you")[todo_id]["detail"]


def test_a_worktree_is_swept_only_by_its_own_host(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {PAUSE}")
    loopx("unblock a --user kim")
    loopx("done a --user kim")
    south.beat()
    assert loopx.todo("a")["finalize_pending"] and north.worktree("a").exists()
    north.beat()
    assert "finalize_pending" not in loopx.todo("a") and not north.worktree("a").exists()


def test_what_is_unsaved_is_looked_for_where_the_last_run_was(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {PAUSE}")
    south.fetch(north, "a")
    loopx("unblock a --user kim")
    south.beat(f"touch unsaved; {PAUSE}")
    loopx("unblock a --user kim")
    loopx("done a --user kim")
    north.beat()
    south.beat()
    assert loopx.todo("a")["finalize_pending"] and "unsaved" in asked(loopx, "a")


def test_a_todo_goes_on_elsewhere_only_once_its_branch_is_fetched(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {PAUSE}")
    loopx("unblock a --user kim")
    south.beat(f"{WORK}; {DONE}")
    assert "fetch the branch loopx/a from north" in asked(loopx, "a")
    assert not south.worktree("a").exists()
    south.fetch(north, "a")
    loopx("unblock a --user kim")
    south.beat(f"{WORK}; {DONE}")
    assert loopx.todo("a")["status"] == "done"
    assert south.files("a") == ["README", "a-north", "a-south"]


def test_a_dependant_starts_elsewhere_only_once_its_blockers_branch_is_fetched(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {DONE}")
    loopx.add("b", "--repository acme/app --blocked-by a")
    south.beat(f"{WORK}; {DONE}")
    assert "fetch the branch loopx/a from north" in asked(loopx, "b")
    assert south.files("b") == ["README"]
    south.fetch(north, "a")
    loopx("unblock b --user kim")
    south.beat(f"{WORK}; {DONE}")
    assert south.files("b") == ["README", "a-north", "b-south"]


def test_a_branch_that_was_fetched_too_early_does_not_count(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {PAUSE}")
    loopx("unblock a --user kim")
    south.fetch(north, "a")
    north.beat(f"touch late; {WORK}; {DONE}")
    loopx.add("b", "--repository acme/app --blocked-by a")
    south.beat(f"{WORK}; {DONE}")
    assert "fetch the branch loopx/a from north" in asked(loopx, "b")


def test_a_todo_that_comes_back_waits_for_what_was_done_meanwhile(loopx, hosts):
    north, south = hosts
    north.beat(f"{WORK}; {PAUSE}")
    south.fetch(north, "a")
    for host in (south, north, north):
        loopx("unblock a --user kim")
        host.beat(f"{WORK}; {PAUSE}")
    assert "pull the branch loopx/a from south" in asked(loopx, "a")
    Clone(north.worktree("a")).git(f"pull -q {south.clone.top} loopx/a")
    loopx("unblock a --user kim")
    north.beat(DONE)
    assert loopx.todo("a")["status"] == "done"
