"""Real processes, as several hosts of one workspace."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from itertools import count

import pytest

import database
from deadlines import until
from harness import Loopx
from loopx_state import StoreError
from processes import popen
from store.sample import ACTOR, commit, job, postgres_at


@pytest.fixture
def host(loopx):
    """The environment of a host with its own name and its own state directory."""
    loopx.use_real_clock()

    def host(name, url=loopx.url):
        home = str(loopx.directory / name / ".loopx")
        return os.environ | {"LOOPX_HOST": name, "LOOPX_HOME": home, "LOOPX_STORE": url}

    return host


def hire(loopx, body, agents=("ada", "bob")):
    script = loopx.file("agent.sh", f"#!/bin/sh\ncd {loopx.directory}\n{body}\n")
    script.chmod(0o755)
    for agent in agents:
        loopx(f"agent set {agent} --command {script} --user kim")


_RACE = """
import os, sys
from loopx.cli import app
from loopx.cli.work import claims
import loopx_state.postgres.store
for n in range(32):
    if not os.fork():
        os.environ |= {"LOOPX_HOST": f"h{n % 8}", "LOOPX_HOME": f"h{n % 8}"}
        os._exit(app.run(["claim", "t", "--agent", f"a{n}", "--json"]))
print(*(os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(32)), file=sys.stderr)
"""


def test_of_32_racing_clients_one_wins(loopx, host):
    loopx.add("t")
    for n in range(32):
        loopx(f"agent add a{n}")
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with database.psycopg.connect(loopx.url) as gate:
        gate.execute("LOCK TABLE loopx_migrations IN EXCLUSIVE MODE")
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        race = popen([sys.executable, "-c", _RACE], env=host("h"), **pipes)
        until(lambda: gate.execute(waiting).fetchone() == (32,))
    assert Counter(race.communicate()[1].split()) == {"0": 1, "3": 31}
    assert len(loopx("run list")["runs"]) == 1


def test_two_heartbeats_drain_one_graph(loopx, host):
    blockers = {"a": "", "b": "", "c": "ab", "d": "a", "e": "cd", "f": "e"}
    for key, before in blockers.items():
        loopx.add(key, " ".join(f"--blocked-by {blocker}" for blocker in before))
    both_began = "until [ $(wc -l < marks) -ge 2 ]; do sleep 0.05; done"
    hire(loopx, f"echo $LOOPX_TODO $LOOPX_HOST >> marks\n{both_began}\nloopx done --evidence ok")
    beats = [
        loopx.spawn("heartbeat --until-idle --parallel 1", env=host(name))
        for name in ("north", "south")
    ]
    assert [(beat.communicate(timeout=120)[1], beat.returncode) for beat in beats] == [("", 0)] * 2
    ran = [line.split() for line in (loopx.directory / "marks").read_text().splitlines()]
    order = [key for key, _ in ran]
    assert sorted(order) == list(blockers) and {name for _, name in ran} == {"north", "south"}
    assert all(order.index(b) < order.index(key) for key in blockers for b in blockers[key])
    assert {loopx.todo(key)["status"] for key in blockers} == {"done"}


def test_a_host_that_lacks_what_an_agent_needs_stops_no_other(loopx, host):
    def beat(name, **more):
        assert loopx.apart("heartbeat", host(name) | more).returncode == 0

    loopx.add("t")
    loopx.add("u")
    hire(loopx, "loopx done --evidence ok", ["ada"])
    loopx("agent set ada --requires-env KEY --user kim")
    for key in "tu":
        beat("south")
        beat("north", KEY="a key")
        assert loopx.todo(key)["status"] == "done"
    (action,) = loopx("recovery list")["actions"]
    assert action["reason"].startswith("on south, set KEY")
    beat("south", KEY="a key")
    assert loopx("recovery list --status open")["actions"] == []


def test_a_host_that_is_cut_off_times_out_and_is_fenced_when_it_returns(loopx, host, cable):
    loopx.add("t")
    late = "until [ -e back ]; do sleep 0.05; done; loopx done --evidence late --json > late"
    hire(loopx, f"touch began; {late}", ["ada"])
    beat = loopx.spawn("heartbeat", env=host("far", cable.carrying(loopx.url)))
    until((loopx.directory / "began").exists)
    cable.cut()
    loopx.fails(3, "claim t --agent ada")
    loopx.now = loopx.clock()
    loopx.wait("2h")
    (first,) = loopx("run list")["runs"]
    second = loopx.claim("t")
    cable.is_cut = False
    loopx.file("back", "")
    beat.communicate(timeout=60)
    assert json.loads((loopx.directory / "late").read_text())["error"]["code"] == "run_ended"
    assert loopx(f"run show {first['run_id']}")["run"]["status"] == "timed_out"
    assert (loopx.todo("t")["status"], loopx.todo("t")["checkout_run_id"]) == (
        "in_progress",
        second,
    )


def test_a_lost_connection_is_exit_6_and_the_call_can_be_repeated(loopx, cable, monkeypatch):
    loopx.add("t")
    loopx.add("u")
    monkeypatch.setenv("LOOPX_STORE", cable.carrying(loopx.url))
    monkeypatch.setenv("LOOPX_HOME", str(loopx.home))
    for line in ("claim --agent ada --run r", "done --run r --evidence ok", "todo add New"):
        cable.lose_next_commit("answer", for_good=True)
        assert "may or may not" in loopx(line, exit=6)["error"]["message"]
        assert loopx.fails(6, "status")["code"] == "store_unavailable"
        cable.is_cut, before = False, loopx.ledgers()
        loopx(line)
        assert loopx.ledgers()["todos.jsonl"] == before["todos.jsonl"]
    assert [loopx.todo(key)["status"] for key in "tu"] == ["done", "todo"]


def test_an_attachment_is_reachable_from_another_host(loopx, monkeypatch):
    loopx.add("t")
    loopx(f"attach t {loopx.file('plot.txt', 'a plot')} --user kim")
    (loopx.directory / "far").mkdir()
    far = Loopx(loopx.directory / "far", monkeypatch)
    assert not far.init(loopx.url)["changed"]
    far("attachment t plot.txt --output copy")
    assert (far.directory / "copy").read_text() == "a plot"


def test_a_server_killed_under_load_loses_no_acknowledged_commit(server, tmp_path):
    """Its own setting would acknowledge commits before they are written."""
    mortal = database.Server("synchronous_commit=off", "wal_writer_delay=10s")
    acknowledged, failures, is_over = [], [], False

    def write(name):
        with closing(postgres_at(mortal.url, tmp_path / name)) as store:
            for n in count():
                try:
                    commit(store, ("jobs", key := f"{name}{n}", job()), ("teams", key, {}))
                    acknowledged.append(key)
                except StoreError as error:
                    failures.append(error.code)
                    time.sleep(0.02)
                if is_over:
                    return

    writers = [threading.Thread(target=write, args=(name,), daemon=True) for name in "abcd"]
    try:
        with closing(postgres_at(mortal.url, tmp_path / "reader")) as reader:
            reader.create(ACTOR, "init")
            for writer in writers:
                writer.start()
            for goal in (40, 80):
                until(lambda goal=goal: len(acknowledged) >= goal)
                mortal.kill()
                mortal.start()
            so_far = len(acknowledged)
            until(lambda: len(acknowledged) >= so_far + 40)
            is_over = True
            for writer in writers:
                writer.join()
            reader.verify()
            with reader.read() as snapshot:
                jobs, teams = (snapshot.select(f"SELECT key FROM {t}") for t in ("jobs", "teams"))
    finally:
        is_over = True
        with suppress(ProcessLookupError):
            mortal.remove()
    assert set(acknowledged) <= {key for (key,) in jobs} and jobs == teams
    assert set(failures) == {"store_unavailable"}


def test_a_run_that_was_queued_without_an_answer_does_not_hold_its_todo(loopx, host, cable):
    loopx.add("t")
    hire(loopx, "loopx done --evidence ok", ["ada"])
    cable.lose_next_commit("answer", for_good=True)
    beat = loopx.spawn("heartbeat --loop", env=host("far", cable.carrying(loopx.url)))
    assert "may or may not" in beat.stdout.readline()
    cable.is_cut = False
    until(lambda: loopx.todo("t")["status"] == "done")
    beat.terminate()
    beat.communicate(timeout=60)
