import json
import signal
import sys

import httpx
import pytest

from dashboard.serving import body
from loopx.dashboard import server


@pytest.fixture
def client(served):
    return served.client


def test_no_request_writes(shop, served, client):
    before = shop.ledgers()
    shop.wait("2d")  # runs are lost by now, which a writer would record
    for path in ("/", "/todo?id=retries"):
        assert "deadline passed" in client.get(path).text
        for method in ("POST", "PUT", "PATCH", "DELETE"):
            assert client.request(method, path).status_code == 405
    for path in ("/inbox", "/todos", "/goals", "/runs", "/digest"):
        assert 'name="action"' not in body(client.get(path).text)
    comment = {"action": "comment", "id": "sepa", "words": "Hello"}
    refusal = client.post("/act", json=comment, headers=served.headers)
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (403, "read_only")
    assert shop.ledgers() == before


@pytest.mark.parametrize(
    ("host", "code"),
    [("localhost:9000", 200), ("shop.example", 400), ("localhost.example", 400), ("", 400)],
)
def test_only_this_machines_names_are_answered(client, host, code):
    for path in ("/", "/todo?id=retries"):
        response = client.get(path, headers={"Host": host})
        assert (response.status_code, "Retry failed" in response.text) == (code, code == 200)


def test_a_page_is_sent_again_only_after_a_commit_or_with_age(shop, client):
    def is_fresh(response):
        return (
            client.get("/", headers={"If-None-Match": response.headers["ETag"]}).status_code == 304
        )

    first = client.get("/")
    assert is_fresh(first)
    shop("comment sepa Hello")
    assert not is_fresh(first)
    second = client.get("/")
    shop.wait("10s")
    assert not is_fresh(second)


def test_what_is_missing_or_damaged_is_named(shop, client):
    for path in ("/?goal=<b>", "/todo?id=<b>", "/todos?goal=<b>", "/run?id=<b>", "/diff?id=<b>"):
        response = client.get(path)
        assert response.status_code == 404
        assert "there is no" in response.text and "&lt;b&gt;" in response.text
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    (shop.home / "ledgers" / "todos.jsonl").write_bytes(b"")
    response = client.get("/")
    assert response.status_code == 503 and "todos.jsonl" in response.text


def test_a_wrong_address_is_explained(client):
    for path in (
        *("/todos?page=0", "/inbox?page=²", "/?limit=-1", "/todos?priority=9", "/todos?show=x"),
        *(f"/runs?page={10**30}", f"/todos?q={'x' * 501}", "/digest?since=soon"),
    ):
        response = client.get(path)
        assert response.status_code == 400 and "This can't be shown" in response.text


def test_the_command_serves_on_loopback_until_ctrl_c(loopx, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo")
    process = loopx.spawn("dashboard --port 0 --goal g --open --json")
    url = json.loads(process.stdout.readline())["url"]
    assert process.stdout.readline() == f"{url}\n"
    page = httpx.get(url, trust_env=False, timeout=60).text
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("", "")
    assert url.startswith("http://127.0.0.1:") and url.endswith("/?goal=g")
    assert "Nothing needs you" in page
    assert process.returncode == 0


def test_a_taken_port_and_a_wrong_goal_are_refused_at_once(loopx):
    with server.listen(0) as taken:
        error = loopx.fails(3, f"dashboard --port {taken.getsockname()[1]}")
    assert "in use" in error["message"] and error["hint"] == "loopx dashboard --port 0"
    assert loopx.fails(5, "dashboard --port 0 --goal nope")["code"] == "goal_not_found"


@pytest.mark.parametrize(
    ("line", "package"), [("dashboard --port 0", "uvicorn"), ("report --html r.html", "jinja2")]
)
def test_a_missing_extra_is_named(loopx, monkeypatch, line, package):
    monkeypatch.setitem(sys.modules, package, None)
    error = loopx.fails(2, line)
    assert error["code"] == "missing_extra" and error["hint"].endswith("pip install '.[dashboard]'")
