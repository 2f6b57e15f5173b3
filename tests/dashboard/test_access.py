"""Who may write through the page, and who may read it."""

import json
import signal
from pathlib import Path

import httpx
import psutil
import pytest

from loopx.dashboard import server

COMMENT = {"action": "comment", "id": "t", "words": "Hello"}


@pytest.fixture(autouse=True)
def todo(loopx):
    loopx.add("t")
    loopx("run start --agent ada --id r")


def post(served, path="/act", **changed):
    headers = {name: value for name, value in (served.headers | changed).items() if value}
    return served.client.post(path, json=COMMENT, headers=headers).status_code


def test_a_write_needs_the_secret_and_the_pages_own_origin(loopx, serve):
    served, before = serve("kim"), loopx.ledgers()
    for wrong in (None, "Bearer", "Bearer None", served.headers["Authorization"][:-1], b"\xff"):
        assert post(served, Authorization=wrong) == 403
    for wrong in (None, "null", "http://shop.example", "http://127.0.0.1:1", "http://127.0.0.1"):
        assert post(served, Origin=wrong) == 403
    assert post(served, Host="rebound.example", Origin="http://rebound.example") == 400
    assert served.client.options("/act", headers=served.headers).status_code == 405
    assert loopx.ledgers() == before
    assert post(served) == 200
    assert loopx("todo show t")["comments"][0]["author"] == "user:kim"


def test_a_tunnel_may_end_on_another_port(serve):
    served = serve("kim")
    for host in ("localhost:9000", "127.0.0.1:9000", "[::1]:9000"):
        assert post(served, Host=host, Origin=f"http://{host}") == 200


def test_no_page_holds_the_secret_and_it_guards_transcripts_and_diffs(serve):
    served = serve("kim")
    for path in ("/", "/todo?id=t", "/new", "/run?id=r"):
        response = served.client.get(path, headers=served.headers)
        assert response.status_code == 200 and response.headers["Referrer-Policy"] == "no-referrer"
        assert served.access.secret not in f"{response.headers} {response.text}"
    codes = [served.client.get(path).status_code for path in ("/", "/run?id=r", "/diff?id=t")]
    assert codes == [200, 403, 403]


@pytest.mark.parametrize("reached", [{"host": "0.0.0.0"}, {"names": ["Desk.example.net"]}])
def test_a_page_that_other_machines_reach_shows_nothing_without_the_secret(serve, reached):
    served = serve("kim", **reached)
    for path in ("/", "/inbox", "/todos", "/goals", "/runs", "/digest", "/todo?id=t", "/new"):
        response = served.client.get(path)
        assert response.status_code == 403 and "Ship" not in response.text
    assert "Ship" in served.get("/")
    assert post(served, Host="192.0.2.7:7433", Origin="http://192.0.2.7:7433") == 200
    named = post(served, Host="desk.example.net", Origin="https://desk.example.net")
    assert named == (200 if "names" in reached else 400)


def test_a_ticket_gives_the_secret_once_and_is_no_secret_itself(serve, monkeypatch):
    served = serve("kim")
    ticket = f"Bearer {served.access.new_ticket()}"
    assert post(served, Authorization=ticket) == 403
    assert post(served, "/admit", Authorization=ticket, Origin="http://shop.example") == 403
    answer = served.client.post("/admit", headers=served.headers | {"Authorization": ticket})
    assert answer.json()["secret"] == served.access.secret
    assert post(served, "/admit", Authorization=ticket) == 403
    monkeypatch.setattr("loopx.dashboard.access._TICKET_SECONDS", 0)
    assert post(served, "/admit", Authorization=f"Bearer {served.access.new_ticket()}") == 403


def test_the_secret_is_printed_and_is_nowhere_else(loopx, monkeypatch):
    monkeypatch.setenv("BROWSER", "echo")
    process = loopx.spawn("dashboard --port 0 --user kim --open --json")
    url, _, secret = json.loads(process.stdout.readline())["url"].partition("/#secret=")
    opened = process.stdout.readline()
    headers = {"Origin": url, "Authorization": f"Bearer {secret}"}
    assert httpx.post(
        f"{url}/act", json=COMMENT, headers=headers, trust_env=False, timeout=60
    ).is_success
    seen = psutil.Process(process.pid)
    assert len(secret) >= 32 and secret not in f"{seen.cmdline()} {seen.environ()} {opened}"
    assert opened.startswith(f"{url}/#ticket=") and url.startswith("http://127.0.0.1:")
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("", "")
    files = filter(Path.is_file, loopx.directory.rglob("*"))
    assert not any(secret.encode() in file.read_bytes() for file in files)


def test_only_a_person_gets_a_secret_and_other_machines_need_one(loopx, monkeypatch):
    monkeypatch.setattr(server, "serve", lambda *_: None)
    said = loopx.text("dashboard --port 0 --user kim --agent ada")
    assert "secret" not in said and "comes from an agent" in said
    for flags in ("--host 0.0.0.0", "--allow-host desk.example.net"):
        assert "needs a secret" in loopx.fails(2, f"dashboard --port 0 {flags}")["message"]
    for name in ("*", "https://desk.example.net", "["):
        assert "host's name" in loopx.fails(2, "dashboard --user kim --allow-host", name)["message"]
    assert "not an address" in loopx.fails(2, "dashboard --user kim --host ..")["message"]
