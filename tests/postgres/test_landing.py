"""Hosts that share a store and a remote. `north` and `south` have clones, and `west` has none."""

import json
import os
from pathlib import Path

import pytest

from git.sites import needs, script
from harness import Clone


class Host:
    """Calling it runs a command there."""

    def __init__(self, loopx, name, monkeypatch):
        self._loopx, self._monkeypatch, self.top = loopx, monkeypatch, loopx.directory / name
        self._home = self.top / ".loopx"
        self._variables = {
            "LOOPX_HOST": name,
            "LOOPX_HOME": str(self._home),
            "LOOPX_STORE": loopx.url,
        }

    def __call__(self, line, *more, exit=0):
        with self._monkeypatch.context() as patch:
            for name, value in self._variables.items():
                patch.setenv(name, value)
            return self._loopx(line, *more, exit=exit)

    def spawn(self, line):
        return self._loopx.spawn(line, env=os.environ | self._variables)

    def beat(self):
        beat = self._loopx.apart("heartbeat --json", os.environ | self._variables)
        assert not beat.stderr
        return json.loads(beat.stdout)

    def work(self, todo_id, name, text="fine", then="done --evidence ok"):
        claimed = self(f"claim {todo_id} --agent ada")
        (Path(claimed["directory"]) / name).write_text(f"{text}\n")
        Clone(Path(claimed["directory"])).commit()
        self(f"{then} {todo_id} --run {claimed['run_id']}")

    def leftovers(self):
        repository = self.top if (self.top / ".git").exists() else self._home / "repositories/app"
        branches = Clone(repository).git("for-each-ref refs/heads/loopx").decode().splitlines()
        return [*self._home.glob("checkouts/*"), *branches]


@pytest.fixture
def origin(project):
    project.git("clone -q --bare . ../origin.git")
    return Clone(project.loopx.directory / "origin.git")


@pytest.fixture
def hosts(project, origin, monkeypatch):
    project.loopx.use_real_clock()
    hosts = {name: Host(project.loopx, name, monkeypatch) for name in ("north", "south", "west")}
    for name in ("north", "south"):
        project.git(f"clone -q {origin.top} {hosts[name].top}")
    hosts["west"].top.mkdir()
    register = f"repo add {hosts['north'].top} --name app --remote origin --user kim"
    hosts["north"](register, "--check", "sh check.sh")
    return hosts


def landings(origin):
    shape = "--format='%(trailers:key=Loopx-Todo,valueonly)'"
    return origin.git(f"log --first-parent --reverse {shape} main").decode().split()


def assert_tidy(origin, *hosts):
    for host in hosts:
        host("land")
    assert [host.leftovers() for host in hosts] == [[] for _ in hosts]
    assert origin.git("for-each-ref --format=%(refname)").split() == [b"refs/heads/main"]
    assert hosts[0]("status")["needs_you"] == []


either_other = pytest.mark.parametrize("other", ["south", "west"])


@either_other
def test_work_goes_on_elsewhere_after_a_handoff_and_a_return(loopx, hosts, origin, other):
    north, other = hosts["north"], hosts[other]
    loopx.add("t")
    north.work("t", "first.txt", then="handoff --summary Begun --next More")
    other.work("t", "second.txt", "broken")
    assert north("land")["returned"] == ["t"]
    north.work("t", "second.txt")
    assert other("land")["landed"] == landings(origin) == ["t"]
    assert origin.git("show main:first.txt main:second.txt") == b"fine\nfine\n"
    assert_tidy(origin, north, other)


@either_other
def test_another_host_reviews_lands_and_undoes(loopx, hosts, origin, other):
    north, other = hosts["north"], hosts[other]
    review = script(loopx.directory / "bob.sh", "grep -q fine t.txt && loopx review approve t")
    loopx(f"agent set bob --command {review} --user kim")
    loopx.add("t", "--reviewer agent:bob")
    north.work("t", "t.txt")
    assert "+fine" in other("diff t")["diff"]
    north("land")
    other.beat()
    other("land")
    assert (loopx.todo("t")["status"], landings(origin)) == ("done", ["t"])
    assert_tidy(origin, other, north)
    other("undo t --reason Wrong --user kim")
    north("land")
    assert loopx.todo("t")["delivery"]["stage"] == "undone"
    assert origin.git("ls-tree --name-only main").split() == [b"README", b"check.sh"]
    assert_tidy(origin, north, other)


def test_two_hosts_land_at_once(loopx, hosts, origin):
    north, south = hosts["north"], hosts["south"]
    for host, todo_id in ((north, "a"), (south, "b")):
        loopx.add(todo_id)
        host.work(todo_id, f"{todo_id}.txt")
    os.mkfifo(fifo := loopx.directory / "fifo")
    meet = f"mkdir {fifo}.1 && exec cat {fifo}; mkdir {fifo}.2 && echo > {fifo}; exit 0"
    script(origin.top / "hooks/update", f'[ "$1" = refs/heads/main ] || exit 0\n{meet}')
    Clone(south.top).git("config user.name South")  # or both might make the very same commits
    landers = [host.spawn("land") for host in (north, south)]
    assert [(p.communicate(timeout=120)[1], p.returncode) for p in landers] == [("", 0)] * 2
    assert landings(origin) == ["a", "b"]
    steps = origin.git("rev-list --first-parent -2 main").decode().split()
    assert [loopx.todo(key)["delivery"]["landed_commit"] for key in "ba"] == steps
    assert_tidy(origin, north, south)


@needs("git-lfs")
def test_large_files_travel_too(loopx, hosts, origin, monkeypatch):
    north, west = hosts["north"], hosts["west"]
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(loopx.file("gitconfig", "")))
    Clone(north.top).git("lfs install")
    loopx.add("t", "--check 'grep -qx one one.bin && grep -qx two two.bin' --user kim")
    north.work("t", ".gitattributes", "*.bin filter=lfs -text", then="release")
    north.work("t", "one.bin", "one", then="release")
    west.work("t", "two.bin", "two")
    assert north("land")["landed"] == ["t"]
    assert len([*origin.top.glob("lfs/objects/*/*/*")]) == 2


def test_without_a_remote_another_host_starts_nothing_and_says_why(loopx, hosts):
    north, south = hosts["north"], hosts["south"]
    north("repo set app --remote '' --user kim")
    loopx("agent set ada --command false --user kim")
    loopx.add("t")
    assert south.beat()["runs"] == []
    error = south("claim t --agent ada", exit=4)["error"]
    assert "only on the host north" in error["message"] and "--remote" in error["hint"]
    assert "only on the host north" in str(south("why t"))
    north.work("t", "t.txt")
    assert (south("land")["landed"], north("land")["landed"]) == ([], ["t"])
