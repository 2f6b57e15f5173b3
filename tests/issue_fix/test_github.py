"""Reading one PR from GitHub, and choosing the host and the token."""

import shutil
import subprocess
import sys
import threading
from datetime import timedelta
from pathlib import Path

import pytest
from graphql import GraphQLError

from issue_fix import fake_openapi
from issue_fix.fake_github import HANG_UP, NOW, TOKEN, FakeGitHub, Response
from issue_fix.fake_repository import VIEWER, forbidden
from issue_fix.pulls import PR, URL
from loopx.capability import BadInput
from loopx_issue_fix import github as client
from loopx_issue_fix import pulls, sites
from loopx_issue_fix.references import Ref

LOOK = f"pr-lifecycle --url {URL}"
WATCH = f"{LOOK} --execute-transition --agent ada"


@pytest.fixture(params=["graphql", "rest"])
def either_api(request, monkeypatch):
    if request.param == "rest":
        monkeypatch.delenv("GH_TOKEN")


@pytest.mark.parametrize(
    ("fields", "bucket"),
    [
        ({}, "awaiting_review"),
        ({"state": "MERGED"}, "merged"),
        ({"merge_state": "DIRTY"}, "branch_conflict"),
        ({"checks": ["QUEUED"]}, "checks_pending"),
        ({"checks": ["SUCCESS"] * 230 + ["FAILURE"]}, "checks_failed"),
        ({"checks": ["SUCCESS"] * 200}, "awaiting_review"),
    ],
)
def test_a_bare_url_is_enough(github, outside, either_api, fields, bucket):
    github.repo().pull(12, **fields)
    assert outside(LOOK)["transition"]["bucket"] == bucket


def test_a_later_comment_hides_no_change_request(github, outside, either_api):
    pull = github.repo().pull(12)
    pull.review("alice", "CHANGES_REQUESTED")
    pull.review("alice", "COMMENTED")
    assert outside(LOOK)["transition"]["bucket"] == "changes_requested"


def test_a_thread_on_a_later_page_counts(github, outside):
    pull = github.repo().pull(12, threads=[True] * 100 + [False])
    pull.review("alice", "CHANGES_REQUESTED")
    pull.head = "c" * 40
    assert outside(LOOK)["transition"]["bucket"] == "changes_requested"
    pull.threads[-1] = True
    assert outside(LOOK)["transition"]["bucket"] == "awaiting_rereview"


def test_a_push_between_pages_is_a_failed_read(github, loopx):
    pull = github.repo().pull(12, checks=["SUCCESS"] * 101)
    github.after = lambda request: setattr(pull, "head", "c" * 40)
    assert "changed while" in loopx.fails(7, WATCH)["message"]


def test_the_fake_refuses_a_field_that_github_lacks(github):
    with client.connect(None) as site, pytest.raises(client.Failure, match="Cannot query field"):
        site.query("{ viewer { shoeSize } }")


@pytest.mark.parametrize(
    ("method", "path", "body", "fault"),
    [
        ("GET", "pulls/1/shoes", None, "no such operation"),
        ("POST", "pulls/1/merge", {}, "no such operation"),
        ("GET", "pulls/one", None, "integer"),
        ("GET", "pulls?size=1", None, "size is no parameter"),
        ("GET", "pulls?state=lost", None, "not one of"),
        ("POST", "pulls", {"head": "fix"}, "'base' is a required"),
        ("PUT", "pulls/1/merge", {"head": "a"}, "'head' was unexpected"),
    ],
)
def test_the_fake_finds_fault_with_rest_that_github_lacks(github, method, path, body, fault):
    assert fault in fake_openapi.faults(method, f"/repos/acme/shop/{path}", body)[0]


def test_the_fake_refuses_and_records_such_a_request(github):
    with client.connect(None) as site, pytest.raises(client.Denied, match="no such operation"):
        site.get("/shoes")
    assert github.invalid.pop()[:2] == ("GET", "/shoes")


@pytest.fixture
def ready(github):
    return github.repo().pull(12, merge_state="CLEAN", decision=None)


@pytest.mark.parametrize(
    ("field", "bucket"),
    [
        ("statusCheckRollup", "checks_pending"),
        ("checkSuites", "checks_pending"),
        ("reviews", "mergeability_unknown"),
        ("reviewDecision", "mergeability_unknown"),
    ],
)
def test_a_field_that_the_token_may_not_read_is_unknown(loopx, ready, field, bucket):
    assert loopx(WATCH)["transition"]["bucket"] == "ready_to_merge"
    ready.errors[field] = forbidden()
    assert loopx(WATCH)["transition"]["bucket"] == bucket
    ready.state = "MERGED"
    assert loopx(WATCH)["transition"]["bucket"] == "merged"


def test_unread_reviews_withdraw_no_successor(loopx, pr, ready):
    ready.decision = "REVIEW_REQUIRED"
    ready.review("alice", "COMMENTED", "Why?")
    loopx(WATCH)
    ready.errors["reviews"] = forbidden()
    loopx(WATCH)
    assert len(pr.work()) == 1


def test_a_batch_over_the_resource_limits_is_split(github):
    heavy, _ = (github.repo().pull(number) for number in (1, 2))
    error = GraphQLError("Too much.", extensions={"type": "RESOURCE_LIMITS_EXCEEDED"})
    heavy.errors["statusCheckRollup"] = error
    github.after = lambda request: heavy.errors.clear()
    with client.connect(None) as site:
        rows = pulls.observe_all(site, [Ref("acme/shop", number) for number in (1, 2)])
    assert [row.observation.checks for row in rows.values()] == [("passed",)] * 2
    assert len(github.requests) == 3


def test_a_writers_remark_gives_one_successor(loopx, pr, ready):
    thread = ready.thread(ready.review("alice", "COMMENTED", "Some questions."), "Why?")
    assert loopx(WATCH)["transition"]["bucket"] == "changes_requested"
    pr.fix()
    ready.head = "c" * 40
    ready.reply(thread, VIEWER, "Because.")
    loopx(WATCH)
    assert not pr.work()
    ready.reply(thread, "alice", "Not so.")
    loopx(WATCH)
    assert len(pr.work()) == 1
    thread.is_resolved = True
    assert (loopx(WATCH)["transition"]["bucket"], pr.work()) == ("ready_to_merge", [])


@pytest.mark.parametrize("end", ["push", "approval"])
def test_a_review_that_only_comments_counts_at_its_head(outside, ready, end):
    ready.review("alice", "COMMENTED", "Why?")
    assert outside(LOOK)["transition"]["bucket"] == "changes_requested"
    if end == "push":
        ready.head = "c" * 40
    else:
        ready.review("alice", "APPROVED")
    assert outside(LOOK)["transition"]["bucket"] == "ready_to_merge"


@pytest.mark.parametrize("login", ["carl", "lint[bot]", VIEWER])
def test_remarks_of_readers_bots_and_the_author_wake_nobody(outside, ready, login):
    ready.repo.roles["lint[bot]"] = "WRITE"
    ready.thread(ready.review(login, "COMMENTED", "Some questions."), "Why?")
    assert outside(LOOK)["transition"]["bucket"] == "ready_to_merge"


def test_a_renamed_repository_keeps_its_keys(github, loopx, either_api):
    pull = github.repo().pull(12)
    loopx(f"{WATCH} --issue-ref 7")
    for name in ("shop", "store"):
        loopx.add(name, f"--resume-when pr_merged:acme/{name}#12")
    pull.repo.name = "Acme/Store"
    assert loopx(WATCH)["renamed_to"] == "acme/store"
    pull.state = "MERGED"
    assert loopx(WATCH.replace("Shop", "Store") + " --issue-ref 7")["resumed"] == ["shop", "store"]
    ((key, row),) = loopx.rows("issue_fix/pr-lifecycle").items()
    assert (key, row["issue_ref"]) == (PR, "acme/shop#7")


def test_a_missing_pr_is_not_found(github, loopx, either_api):
    github.repo()
    assert loopx.fails(5, WATCH)["code"] == "not_found"


@pytest.mark.parametrize("fault", [Response(502), HANG_UP])
def test_reads_are_tried_three_times(github, loopx, pauses, fault):
    github.repo().pull(12)
    github.faults = [fault] * 3
    loopx.fails(7, WATCH)
    assert (len(github.requests), pauses) == (3, [1, 3])
    github.faults = [fault] * 2
    assert loopx(WATCH)["changed"]


def test_a_server_that_never_answers_times_out(github, loopx, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT", timedelta(milliseconds=20))
    over = threading.Event()
    github.before = lambda request: over.wait() and HANG_UP
    try:
        assert "Timeout" in loopx.fails(7, WATCH)["message"]
    finally:
        over.set()


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        [],
        {"data": None},
        {"data": {"pr0": {"pullRequest": None}}},
        {"data": {"pr0": {"pullRequest": {"state": "LOST"}}}},
        {"data": {"pr0": {"pullRequest": {"state": "OPEN", "number": 13}}}},
        {"errors": [{"message": f"bad {TOKEN}"}]},
    ],
)
def test_a_useless_answer_is_an_outside_failure(github, loopx, body):
    github.faults = [Response(200, body)]
    assert TOKEN not in str(loopx.fails(7, WATCH))


SPENT = (("x-ratelimit-remaining", 0), ("x-ratelimit-reset", NOW + 900))


@pytest.mark.parametrize(
    ("fault", "seconds"),
    [
        (Response(200, {"errors": [{"type": "RATE_LIMITED"}]}, SPENT), 900),
        (Response(403, headers=SPENT), 900),
        (Response(429, headers=(("retry-after", 30), *SPENT)), 30),
        (Response(403, {"message": "You have exceeded a secondary rate limit"}), 60),
        (Response(429, headers=(("retry-after", "soon"),)), 60),
    ],
)
def test_a_rate_limit_is_not_retried(github, loopx, fault, seconds):
    github.faults = [fault]
    error = loopx.fails(7, WATCH)
    assert (error["code"], error["hint"]) == ("rate_limited", f"try again in {seconds} seconds")
    assert len(github.requests) == 1


def test_a_redirect_to_another_server_loses_the_token(github):
    with FakeGitHub() as other, client.connect(None) as site:
        github.faults = [Response(301, headers=(("Location", f"{other.url}/users/alice"),))]
        site.get("/users/alice")
    assert [r.token for r in github.requests + other.requests] == [TOKEN, None]


@pytest.mark.parametrize("repo", ["acme/..", "acme/shop?x=1", 'acme/a"b', "acme/a/b/c"])
def test_a_name_that_is_no_repository_is_never_sent(github, loopx, repo):
    assert "--repo" in loopx.fails(2, "pr-lifecycle --pr-ref 1 --repo", repo)["message"]
    assert not github.requests


@pytest.fixture
def settings(monkeypatch):
    monkeypatch.delenv("GITHUB_API_URL")
    monkeypatch.setenv("GH_TOKEN", "cloud")
    monkeypatch.setenv("GITHUB_TOKEN", "second")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "server")
    return lambda **more: [monkeypatch.setenv(*setting) for setting in more.items()]


CLOUD = ("https://api.github.com", "https://api.github.com/graphql")
SERVER = ("https://git.test/api/v3", "https://git.test/api/graphql")
TENANT = ("https://api.x.ghe.com", "https://api.x.ghe.com/graphql")
PROXY = {"GITHUB_API_URL": "https://proxy.test/gh/", "GITHUB_GRAPHQL_URL": "https://proxy.test/q"}


@pytest.mark.parametrize(
    ("more", "host", "addresses", "token"),
    [
        ({}, None, CLOUD, "cloud"),
        ({"GH_TOKEN": ""}, "github.com", CLOUD, "second"),
        ({}, "git.test", SERVER, None),
        ({}, "x.ghe.com", TENANT, None),
        ({"GH_HOST": "x.ghe.com"}, "x.ghe.com", TENANT, "cloud"),
        ({"GH_HOST": "Git.Test"}, None, SERVER, "server"),
        ({"GH_HOST": "other.test"}, "git.test", SERVER, None),
        ({"GITHUB_API_URL": SERVER[0]}, None, SERVER, "server"),
        ({"GITHUB_API_URL": SERVER[0]}, "github.com", CLOUD, "cloud"),
        ({"GITHUB_API_URL": CLOUD[0], "GH_HOST": "git.test"}, None, SERVER, "server"),
        (PROXY, "github.com", ("https://proxy.test/gh", "https://proxy.test/q"), "cloud"),
        (PROXY, "git.test", SERVER, None),
    ],
)
def test_a_token_goes_only_to_a_configured_host(settings, more, host, addresses, token):
    settings(**more)
    site = sites.find(host)
    assert ((site.rest, site.graphql), site.token) == (addresses, token)


def test_gh_gives_only_the_tokens_that_it_stores(settings):
    script = '[ "$4" = known.test ] && echo stored || echo "$GH_ENTERPRISE_TOKEN"'
    Path(shutil.which("gh")).write_text(f"#!/bin/sh\n{script}\n")
    assert [sites.find(host).token for host in ("known.test", "git.test")] == ["stored", None]


@pytest.mark.parametrize("name", ["GH_TOKEN", "GH_HOST", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL"])
def test_a_malformed_setting_is_named_and_not_repeated(settings, name):
    settings(**{name: "hush\nhush"})
    with pytest.raises(BadInput, match=name) as refusal:
        sites.find(None)
    assert "hush" not in str(refusal.value)


def test_only_a_command_that_reads_github_loads_httpx():
    code = "import sys, loopx_issue_fix.commands, loopx_issue_fix.replies; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"httpx" not in loaded.split()
