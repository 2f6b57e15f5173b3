"""`--land pr` in a workspace on PostgreSQL, which two hosts share."""

import json

import pytest

from loopx.git import remote_branches
from postgres.test_landing import Host


@pytest.fixture
def store_kind():
    return "postgres"


@pytest.fixture
def hosts(project, gitea_site, monkeypatch):
    project.loopx.use_real_clock()
    north, south = (Host(project.loopx, name, monkeypatch) for name in ("north", "south"))
    for host in (north, south):
        gitea_site.clone(host.top)
    flags = "--name app --land pr --forge gitea --sandbox off --user kim"
    north(f"repo add {north.top} {flags}", "--check", "sh check.sh")
    return north, south


def steps(answer):
    assert not answer["problems"]
    return [step["step"] for step in answer["steps"]]


def race(site, hosts):
    """The steps of both hosts' passes, which run at the same time."""
    site.settle()
    passes = [host.spawn("land --json") for host in hosts]
    return [step for one in passes for step in steps(json.loads(one.communicate(timeout=120)[0]))]


def test_each_step_happens_once_when_both_hosts_poll(loopx, gitea_site, hosts):
    site, (north, south) = gitea_site, hosts
    loopx.add("t")
    north.work("t", "t.txt")
    assert race(site, hosts).count("published") == 1
    (pull,) = site.pulls()

    site.report(pull["number"], "ci", "failure")
    assert race(site, hosts) == ["returned"]
    south.work("t", "more.txt")
    assert steps(north("land")) == ["published"]
    site.settle()
    site.comment(pull["number"], "Why?")
    assert race(site, hosts) == ["returned"]
    north.work("t", "why.txt")
    assert race(site, hosts).count("published") == 1
    assert len(site.comments(pull["number"])) == 3  # the question, and one for each follow-up

    site.settle()
    site.merge(pull["number"], squash=True)
    assert race(site, hosts) == ["landed"]
    assert [steps(host("land")) for host in hosts] == [[], []]
    assert {file["name"] for file in site.call("GET", "contents")} >= {
        "t.txt",
        "more.txt",
        "why.txt",
    }
    assert [branch["name"] for branch in site.call("GET", "branches")] == ["main"]
    assert (len(site.pulls()), north.leftovers(), south.leftovers()) == (1, [], [])


def test_a_host_leaves_alone_what_another_is_publishing(loopx, gitea_site, hosts, monkeypatch):
    (north, south), push, meanwhile = hosts, remote_branches.push, []

    def pushing(*given):
        push(*given)
        meanwhile.append((race(gitea_site, [south]), gitea_site.pulls()))

    loopx.add("t")
    north.work("t", "t.txt")
    monkeypatch.setattr(remote_branches, "push", pushing)
    assert steps(north("land")) == ["published"]
    assert meanwhile == [([], [])] and len(gitea_site.pulls()) == 1
