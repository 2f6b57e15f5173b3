import os
from dataclasses import replace

import pytest

from loopx.kernel import processes
from loopx.kernel.processes import Life


@pytest.fixture
def child(start_process):
    return start_process()


def test_a_claim_takes_both_locks_and_the_lease_in_one_commit(loopx):
    loopx.add("t")
    answer = loopx("claim t --agent ada")
    todo = answer["todo"]
    assert (todo["status"], todo["claimed_by"]) == ("in_progress", "ada")
    assert todo["checkout_run_id"] == todo["execution_run_id"] == answer["run_id"]
    assert answer["expires_at"] == "2030-01-01T00:45:00.000Z"
    assert loopx("log")["commits"][0]["rows"] == {"runs": 1, "leases": 1, "todos": 1}


def test_claim_without_an_id_takes_the_best_or_exits_one(loopx):
    assert loopx("claim --agent ada", exit=1)["todo"] is None
    loopx.add("later")
    loopx.add("first", "--priority 0")
    assert loopx("claim --agent ada")["todo"]["todo_id"] == "first"
    loopx.fails(2, "claim")
    loopx.fails(5, "claim --agent ghost")
    loopx.fails(5, "claim nothing --agent ada")


def test_a_run_that_holds_it_may_ask_again(loopx):
    loopx.add("t")
    loopx.add("u")
    first = loopx("claim --agent ada --run r1")
    loopx.wait("1m")
    for again in ("claim --agent ada --run r1", "claim t --run r1"):
        assert loopx(again) == first | {"changed": False}


@pytest.mark.parametrize("rival", ["ada", "bob"])
def test_a_live_holder_is_named_even_to_its_own_agent(loopx, rival):
    loopx.add("t")
    run = loopx.claim("t")
    assert run in loopx.fails(3, f"claim t --agent {rival}")["message"]


def test_a_lost_runs_todo_is_adopted_by_its_agent_alone(loopx):
    loopx.add("t")
    lost = loopx.claim("t")
    loopx.wait("45m")
    assert loopx.section("running")["t"]["kind"] == "lost"
    assert loopx.fails(3, "claim t --agent bob")["code"] == "owned"
    assert loopx.should_run("ada")["todo"]["todo_id"] == "t"
    adopter = loopx("claim --agent ada")["run_id"]
    assert loopx.rows("runs")[lost]["status"] == "timed_out"
    for late in ("done t --evidence x", "release t", "renew", "todo add More", "claim t"):
        assert loopx.fails(3, f"{late} --run {lost}")["code"] == "run_ended"
    assert loopx.todo("t")["checkout_run_id"] == adopter


def test_any_write_renews_and_a_late_one_counts_until_the_end_is_recorded(loopx):
    loopx.add("t")
    run = loopx.claim("t", flags="--ttl 10m")
    loopx.wait("1h")
    loopx(f"todo add Finding --run {run}")
    loopx.wait("9m")
    loopx.fails(3, "claim t --agent ada")
    assert loopx(f"renew --run {run} --ttl 2h")["expires_at"] == "2030-01-01T03:09:00.000Z"
    loopx.wait("3h")
    assert loopx(f"done --run {run} --evidence ok")["todo"]["status"] == "done"


def test_a_live_process_keeps_its_lock_and_a_dead_one_loses_it_at_once(loopx, child):
    loopx.add("t")
    run = loopx.claim("t", flags=f"--pid {child.pid} --ttl 1h")
    loopx.wait("30d")
    loopx.fails(3, "claim t --agent ada")
    loopx(f"renew --run {run}")
    child.kill()
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)  # a zombie now
    assert loopx.claim("t") != run
    assert loopx.rows("runs")[run]["status"] == "failed"


def test_what_proves_a_process_gone(child):
    process = processes.identify(child.pid)
    assert processes.probe(process) is Life.ALIVE
    assert processes.probe(replace(process, started=process.started - 1)) is Life.GONE
    assert processes.probe(replace(process, boot="an earlier boot")) is Life.GONE
    child.kill()
    child.wait()
    assert processes.probe(process) is Life.GONE
    assert processes.probe(replace(process, host="elsewhere")) is Life.UNKNOWN
    assert processes.probe(replace(process, namespace="pid:[1]")) is Life.UNKNOWN


def test_a_pid_that_names_no_process_is_bad_input(loopx, child):
    loopx.add("t")
    child.kill()
    child.wait()
    for pid in (child.pid, 0, -1, 10**30):
        loopx.fails(2, f"claim t --agent ada --pid {pid}")


def test_release_needs_the_owning_run_and_returns_the_todo_to_the_pool(loopx):
    loopx.add("t")
    loopx.add("u")
    run, other = loopx.claim("t"), loopx.claim("u")
    loopx.fails(3, f"release t --run {other}")
    loopx.fails(2, "release t --agent ada")
    todo = loopx(f"release t --run {run}")["todo"]
    assert todo["status"] == "todo" and not {"claimed_by", "checkout_run_id"} & set(todo)
    holder = loopx.claim("t", "bob")
    assert not loopx(f"release t --run {run}")["changed"]
    assert loopx.todo("t")["checkout_run_id"] == holder


@pytest.mark.parametrize(("flag", "owner"), [("", None), ("--keep-owner", "ada")])
def test_a_forced_release_ends_the_runs_right_and_is_logged(loopx, flag, owner):
    loopx.add("t")
    run = loopx.claim("t")
    assert loopx(f"release t --force {flag} --user kim")["todo"].get("claimed_by") == owner
    loopx.fails(3, f"done t --run {run} --evidence late")
    assert loopx("log --todo t")["commits"][0]["actor"] == {"user": "kim"}


def test_done_needs_evidence_and_may_be_repeated_exactly(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx.fails(2, f"done t --run {run}")
    loopx.fails(2, f"done t --run {run} --evidence ok --next A --no-followup B")
    loopx.fails(2, "done t --agent ada --evidence ok")
    loopx.fails(4, "done t --evidence ok")
    call = f"done --run {run} --evidence ok --product https://example.test/1 --next More"
    first = loopx(call)
    assert first["todo"]["products"] == ["https://example.test/1"]
    assert loopx.rows("runs")[run]["status"] == "succeeded"
    assert loopx(call) == first | {"changed": False}
    loopx.fails(3, f"done t --run {run} --evidence different")


def test_done_with_no_todo_and_no_actor_asks_for_the_run_and_not_for_a_person(loopx):
    loopx.add("t")
    loopx.claim("t")
    assert "--run that claim printed" in loopx.fails(2, "done --evidence ok")["hint"]


def test_a_person_finishes_what_no_run_holds(loopx):
    loopx.add("t")
    loopx.add("held")
    loopx.add("parked", "--backlog")
    loopx.claim("held")
    assert loopx("done t --user kim --no-followup 'all there is'")["todo"]["no_followup"]
    assert not loopx("done t --user kim")["changed"]
    loopx.fails(3, "done held --user kim")
    loopx.fails(3, "done parked --user kim")


def test_only_a_person_cancels_under_a_live_run(loopx):
    loopx.add("t", "--scope src")
    loopx.add("u", "--scope src")
    run = loopx.claim("t")
    loopx.fails(3, "todo cancel t --agent ada")
    loopx.fails(3, "todo assign t --assign-agent bob --user kim")
    loopx("todo cancel t --user kim")
    loopx.fails(3, f"done t --run {run} --evidence late")
    assert loopx.ready() == ["u"]


def test_a_run_with_two_todos_ends_with_the_last(loopx):
    loopx.add("t")
    loopx.add("u")
    loopx("claim t --agent ada --run r")
    loopx("claim u --run r")
    loopx.fails(2, "done --run r --evidence ok")
    loopx("done t --run r --evidence ok")
    assert not loopx("done t --run r --evidence ok")["changed"]
    loopx("done --run r --evidence ok")
    assert loopx.rows("runs")["r"]["status"] == "succeeded"


def test_a_capability_is_a_check_of_its_own(loopx):
    loopx.add("t", "--needs gpu")
    assert loopx.fails(4, "claim t --agent ada")["code"] == "capability"
    assert loopx.should_run()["decision"] == "ask_user"
    assert "t" in loopx.section("needs_you")
    loopx("agent add bob --capability gpu")
    assert loopx.claim("t", "bob")
