"""What is particular to Gitea."""

import threading
from base64 import b64encode
from contextlib import contextmanager
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from deadlines import until
from forges.gitea_server import DRIVER, PASSWORD, SCOPES
from loopx.provider import Draft, ProviderError, Rejected, marker
from loopx_issue_fix.forges import gitea_api
from loopx_issue_fix.forges.gitea import Gitea, Settings
from loopx_issue_fix.forges.gitea_logs import LOG_BYTES

WORKFLOW = "on: pull_request\njobs:\n  unit:\n    runs-on: any\n    steps:\n      - run: make\n"


def connect(url):
    return Gitea(Settings(url=url))


def open_pull(site, path="cart.py", text="a line\n", branch="work"):
    content = b64encode(text.encode()).decode()
    site.call("POST", f"contents/{path}", content=content, new_branch=branch)
    return site.call("POST", "pulls", "kim", title=branch, head=branch, base="main")["number"]


def needs(site, number):
    """Gitea reports a conflict for as long as it looks for one."""

    def once_checked():
        found = [finding.needs for finding in connect(site.url).read([number])[number].findings]
        return "conflict" not in found and found

    return until(once_checked)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://example.test/acme/app.js", "https://example.test"),
        ("http://kim:pw@example.test:3000/git/acme/app.js.git/", "http://example.test:3000/git"),
        ("http://[::1]:3000/acme/app.js.git", "http://[::1]:3000"),
        ("ssh://git@example.test:2222/acme/app.js.git", "https://example.test"),
        ("git@example.test:acme/app.js.git", "https://example.test"),
        ("example.test:/acme/app.js", "https://example.test"),
    ],
)
def test_a_remote_names_the_server_and_the_repository(url, address):
    assert gitea_api.locate(url) == (address, "acme/app.js")


@pytest.mark.parametrize(
    "url", ["", "/srv/a/b", "file:///a/b", "https://kim:pw@h.test/b", "http://h.test:pw/a/b"]
)
def test_any_other_remote_is_refused_without_being_repeated(url):
    with pytest.raises(Rejected, match="OWNER/NAME") as refusal:
        gitea_api.locate(url)
    assert "pw" not in str(refusal.value)


@contextmanager
def stub(status, headers=()):
    """A server with one answer. Yields its address and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_every_call_needs_the_token(monkeypatch):
    monkeypatch.delenv("GITEA_TOKEN", raising=False)
    calls = {
        "check": [],
        "read": [[]],
        "labelled": ["a"],
        "comment": [1, "k", "text"],
        "feedback": [1],
        "close": [1],
        "issue": [1],
        "merge": [1, "a"],
        "replies": [1, "k"],
        "publish": [Draft("k", "Title", marker("k"), "main", "work")],
    }
    with stub(200) as (address, asked):
        for name, arguments in calls.items():
            with pytest.raises(Rejected, match="GITEA_TOKEN is not set"):
                getattr(connect(f"{address}/a/b"), name)(*arguments)
    assert not asked


def test_a_redirect_to_another_origin_is_not_followed(monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "t0ken")
    with (
        stub(200) as (elsewhere, asked),
        stub(307, [("Location", elsewhere)]) as (address, _),
        pytest.raises(Rejected, match=f"redirects to {elsewhere}"),
    ):
        connect(f"{address}/a/b").check()
    assert not asked


@pytest.mark.parametrize(
    ("status", "cause", "wait"),
    [(429, "rate limit", timedelta(seconds=7)), (502, "502", None), (200, "as Gitea does", None)],
)
def test_a_failure_names_its_cause(monkeypatch, status, cause, wait):
    monkeypatch.setenv("GITEA_TOKEN", "t0ken")
    with (
        stub(status, [("Retry-After", "7")]) as (address, _),
        pytest.raises(ProviderError, match=cause) as error,
    ):
        connect(f"{address}/a/b").check()
    assert error.value.wait == wait and not isinstance(error.value, Rejected)


def test_an_outage_or_a_limit_with_no_end_is_no_refusal(monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", "t0ken")
    with stub(429) as (address, _), pytest.raises(ProviderError) as limit:
        connect(f"{address}/a/b").check()
    with pytest.raises(ProviderError, match="Connection refused") as outage:
        connect(f"{address}/a/b").check()
    assert (limit.type, limit.value.wait) == (ProviderError, timedelta(minutes=1))
    assert outage.type is ProviderError


def test_it_is_ready_when_the_repositorys_rules_say_so(gitea_site, monkeypatch):
    site, number = gitea_site, open_pull(gitea_site)
    monkeypatch.setattr(gitea_api, "_PAGE", 1)
    checks = {"enable_status_check": True, "status_check_contexts": ["{ci,cd}/*"]}
    site.call("POST", "branch_protections", rule_name="main", required_approvals=1, **checks)
    site.report(number, "lint", "success")
    assert needs(site, number)[0] == "time"
    site.report(number, "ci/unit", "success")
    site.review(number, "approve", "", by="mallory")
    assert needs(site, number)[0] == "reviewer"
    site.review(number, "approve", "")
    site.call("PATCH", f"pulls/{number}", title="WIP: work")
    assert needs(site, number)[0] == "person"
    site.call("PATCH", f"pulls/{number}", title="work")
    assert needs(site, number)[0] == "merge"

    styles = {"allow_merge_commits": False, "allow_squash_merge": True}
    site.call("PATCH", "", has_pull_requests=True, **styles)
    head = site.pulls()[0]["head"]
    site.call("PATCH", "", name="renamed")
    connect(site.url).merge(number, head)
    site.name = "bea/renamed"
    assert len(site.call("GET", "git/commits/main")["parents"]) == 1
    assert site.pulls()[0]["state"] == "merged"


def test_a_quiet_pull_request_costs_one_request_and_a_resolved_one_is_quiet(gitea_site):
    site, forge = gitea_site, connect(gitea_site.url)
    number, other = open_pull(site), open_pull(site, branch="other")
    forge.read([number, other])
    assert site.requests() == 2 + 2  # the list, and the base's protection

    site.review(number, "comment", "Rename this", ("cart.py", 1))
    assert needs(site, number)[0] == "answer"
    [review] = site.call("GET", f"pulls/{number}/reviews")
    [comment] = site.call("GET", f"pulls/{number}/reviews/{review['id']}/comments")
    with httpx.Client(base_url=site.server.url, trust_env=False) as web:  # The API can't resolve.
        web.post("user/login", data={"user_name": "bea", "password": PASSWORD})
        web.get("user/settings")
        form = {"origin": "timeline", "action": "Resolve", "comment_id": comment["id"]}
        form["_csrf"] = web.cookies["_csrf"]
        web.post(f"{site.name}/issues/resolve_conversation", data=form).raise_for_status()
    assert needs(site, number)[0] == "merge"


def test_a_team_that_only_reads_has_no_writers(gitea, monkeypatch):
    monkeypatch.setenv("GITEA_TOKEN", gitea.token)
    gitea.call("admin", "POST", "orgs", username="acme")
    gitea.call("admin", "POST", "orgs/acme/repos", name="app")
    forge, issues = connect(f"{gitea.url}/acme/app.git"), "repos/acme/app/issues"

    def add_team(right, user):
        units = dict.fromkeys(["repo.code", "repo.pulls", "repo.issues"], right)
        team = {"name": right, "units_map": units, "includes_all_repositories": True}
        made = gitea.call("admin", "POST", "orgs/acme/teams", permission="read", **team)
        gitea.call("admin", "PUT", f"teams/{made['id']}/members/{user}")
        return made["id"]

    def heard():
        return [remark.text for remark in forge.replies(1, "q")]

    writers = add_team("write", "bea")
    label = gitea.call("admin", "POST", "repos/acme/app/labels", name="a,b", color="#00aabb")
    gitea.call("admin", "POST", issues, title="Title")
    gitea.call("bea", "POST", f"{issues}/1/labels", labels=[label["id"]])
    gitea.call("mallory", "POST", f"{issues}/1/comments", body=f"A copy of {marker('q')}")
    forge.comment(1, "q", marker("q"))
    for user in ("bea", "mallory"):
        gitea.call(user, "POST", f"{issues}/1/comments", body=user)
    assert heard() == ["bea"]

    add_team("read", "mallory")
    assert heard() == []
    assert "ignores: admin, bea, mallory" in forge.check()
    with pytest.raises(Rejected, match="can't tell whether bea"):
        forge.labelled("a,b")

    gitea.call("admin", "PUT", f"teams/{writers}/members/kim")
    assert heard() == ["bea"]
    assert [issue.number for issue in forge.labelled("a,b")] == [1]


def fail_a_job(site, lines):
    """Do as a runner of Actions does."""

    def call(method, **body):
        address = f"{site.server.url}/api/actions/runner.v1.RunnerService/{method}"
        reply = httpx.post(address, json=body, headers=headers, trust_env=False)
        return reply.raise_for_status().json()

    headers = {"User-Agent": DRIVER}
    token = site.call("POST", "actions/runners/registration-token")["token"]
    runner = call("Register", name="runner", token=token, labels=["any"])["runner"]
    headers |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
    task = until(lambda: call("FetchTask").get("task"), seconds=20)["id"]
    rows = [{"time": "2026-01-01T00:00:00Z", "content": line} for line in lines]
    call("UpdateLog", taskId=task, rows=rows, noMore=True)
    call("UpdateTask", state={"id": task, "result": "RESULT_FAILURE"})


def test_feedback_has_the_end_of_an_actions_log_and_follows_no_link(gitea_site, monkeypatch):
    site, forge = gitea_site, connect(gitea_site.url)
    number = open_pull(site, ".gitea/workflows/ci.yml", WORKFLOW)
    fail_a_job(site, ["the start", *["x" * 100] * 100, "the end"])
    [remark] = forge.feedback(number)
    assert remark.text.endswith("the end") and "the start" not in remark.text
    assert len(remark.text) < LOG_BYTES + 100

    site.call("PATCH", "", private=True)
    assert "the end" not in forge.feedback(number)[0].text
    monkeypatch.setenv("GITEA_TOKEN", site.server.new_token("bea", SCOPES))
    assert forge.feedback(number) == [remark]

    with stub(200) as (elsewhere, asked):
        link = f"{elsewhere}/{site.name}/actions/runs/9/jobs/0"
        status = {"context": "other", "state": "error", "description": "Oh", "target_url": link}
        site.call("POST", f"statuses/{site.pulls()[0]['head']}", **status)
        assert ("The check other failed", "Oh") in forge.feedback(number)
    assert not asked
