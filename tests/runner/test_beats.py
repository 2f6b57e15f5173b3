import os
import signal
import subprocess
from dataclasses import replace

import pytest

from deadlines import until
from loopx.capability import Commands, execute, read
from loopx.cli.framework import capabilities
from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Route, Todo

DONE = "loopx done --evidence ok"


def test_a_beat_gives_each_agent_one_run_and_until_idle_drains_in_order(team):
    loopx = team.loopx
    team.hire(DONE)
    team.hire(DONE, agent="bob")
    loopx.add("a")
    loopx.add("b")
    loopx.add("c", "--blocked-by a")
    loopx.add("d", "--blocked-by c")
    assert {run["agent"] for run in team.beat()["runs"]} == {"ada", "bob"}
    assert sorted(team.ran()) == ["a", "b"]
    assert team.beat("--until-idle")["started"] == 2
    assert (team.ran()[2:], loopx("status")["counts"]["done"]) == (["c", "d"], 4)


def test_an_idle_beat_starts_no_process_and_writes_no_byte(loopx, monkeypatch):
    loopx("agent set ada --command true --user kim")
    loopx.add("waiting", "--authority publish --repository acme/app")
    loopx("monitor add Later --agent ada")
    loopx("routine add Daily --cron '0 9 * * *' --user kim")
    loopx("budget set --runs 5 --per day --user kim")

    def everything():
        return {file: file.read_bytes() for file in loopx.home.rglob("*") if file.is_file()}

    before = everything()
    monkeypatch.setattr(os, "fork", pytest.fail)
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    assert loopx("heartbeat") == {
        "ok": True,
        "changed": False,
        "started": 0,
        "runs": [],
        "steps": [],
    }
    assert loopx.text("heartbeat --until-idle") == ""  # so cron sends no mail
    assert everything() == before


def test_overlapping_heartbeats_never_start_a_todo_twice(team):
    team.hire(DONE, "--max-runs 3")
    team.hire(DONE, "--max-runs 3", "bob")
    todos = [team.loopx.add(f"t{n:02}")["todo_id"] for n in range(12)]
    rivals = [team.start("--until-idle") for _ in range(4)]
    assert [rival.wait() for rival in rivals] == [0] * 4
    assert sorted(team.ran()) == todos


def test_parallel_limits_the_runs_at_once(team):
    team.hire(f"mkdir busy || exit 1; {DONE}; rmdir busy", "--max-runs 3")
    for name in "abc":
        team.loopx.add(name)
    assert [run["status"] for run in team.beat("--parallel 1")["runs"]] == ["succeeded"] * 3


def test_exit_zero_is_not_done_and_the_retry_is_told_what_happened(team):
    team.hire("cat > prompt")
    team.loopx.add("t")
    team.beat("--until-idle")
    assert (team.ran(), team.loopx.todo("t")["status"]) == (["t", "t"], "blocked")
    assert "ended without reporting back" in (team.loopx.directory / "prompt").read_text()
    entries = team.loopx("thread t")["entries"]
    assert [e["name"] for e in entries if e["kind"] == "summary"] == ["in_progress", "blocked"]


def test_a_wake_gets_one_run_that_holds_nothing(team):
    team.hire('echo "$LOOPX_WAKE_REASON"; cat', agent="bob")
    team.loopx.add("t", "--assign-user kim")
    team.loopx("comment t '@bob what about {this}?' --user kim")
    (run,) = team.beat("--until-idle")["runs"]
    log = team.log(run)
    assert log.startswith("mentioned\n") and "> @bob what about {this}?" in log
    assert (team.loopx.wakes("bob"), team.loopx.todo("t")["status"]) == ({}, "todo")


def test_a_wake_whose_run_fails_gets_one_more(team):
    team.hire("exit 1", agent="bob")
    team.loopx.add("t", "--assign-user kim")
    team.loopx("comment t @bob --user kim")
    team.beat("--until-idle")
    assert team.ran() == ["t", "t"]


def test_an_agent_reviews_anothers_work(team):
    team.hire(DONE)
    team.hire('loopx review approve "$LOOPX_TODO"', agent="bob")
    team.loopx.add("t", "--assign-agent ada --reviewer agent:bob")
    assert [run["reason"] for run in team.beat("--until-idle")["runs"]] == [
        "advance",
        "review_requested",
    ]
    assert team.loopx.todo("t")["status"] == "done"


def test_runs_that_never_report_their_monitor_end_before_a_person(team):
    team.hire("true")
    monitor = team.loopx("monitor add Nightly --agent ada --cadence 1s")["todo"]["todo_id"]
    team.start("--loop")
    item = until(lambda: team.loopx.section("needs_you").get(monitor))
    assert (team.ran(), "reported no poll" in item["detail"]) == ([monitor] * 2, True)


@pytest.mark.parametrize("is_broken", [False, True])
def test_a_capability_polls_its_monitors_in_process(loopx, monkeypatch, is_broken):
    commands = Commands()

    @commands.polls("watch_jobs")
    def poll(call):
        assert not is_broken, "no such job"
        with read(call) as reading:
            (due,) = reading.due_monitors("watch_jobs")
        with execute(call, due.goal_id) as execution:
            execution.polled(due.todo_id, changed=False)

    monkeypatch.setattr(capabilities, "installed", lambda: [commands])
    proposal = {
        "key": "k",
        "kind": "continuous_monitor",
        "title": "Jobs",
        "action_kind": "watch_jobs",
    }
    loopx("propose --agent ada", loopx.file("proposal", proposal))
    loopx.wait("30m")
    answer = loopx("heartbeat")
    assert (answer["changed"], answer["started"]) == (not is_broken, 0)
    complaints = ["no such job" in step["detail"] for step in answer["steps"]]
    assert complaints == ([True] if is_broken else [])
    assert loopx.should_run()["should_run"] is is_broken


def test_the_loop_wakes_for_a_commit_and_for_a_deadline_and_stops_when_told(team):
    team.hire(f"mkdir armed && exec loopx monitor arm t --in 1s; {DONE}")
    heartbeat = team.start("--loop")
    team.loopx.add("t")
    until(lambda: team.loopx.todo("t")["status"] == "done")
    heartbeat.send_signal(signal.SIGTERM)
    assert (heartbeat.wait(), team.ran()) == (0, ["t", "t"])


def test_three_failures_on_different_todos_pause_the_agent_and_tell_a_person(team):
    loopx = team.loopx
    team.hire("exit 3")
    for name in "abcd":
        loopx.add(name)
    team.beat("--until-idle")
    assert (team.ran(), loopx("agent show ada")["agent"]["mode"]) == ([*"aabbc"], "paused")
    (item,) = [item for item in loopx("status")["needs_you"] if item["kind"] == "failing"]
    assert "a, b, c" in item["title"]
    loopx(item["command"].removeprefix("loopx "), "--user", "kim")
    assert loopx("agent show ada")["agent"]["mode"] == "active"


@pytest.mark.parametrize("lack", ["variable", "program"])
def test_what_is_missing_blocks_one_todo_and_starts_nothing_until_it_is_mended(
    team, monkeypatch, lack
):
    loopx = team.loopx
    team.hire(DONE, "--requires-env MODEL_KEY")
    loopx.add("a")
    loopx.add("b")
    if lack == "program":
        monkeypatch.setenv("MODEL_KEY", "a secret")
        (loopx.directory / "ada.sh").unlink()
    team.beat("--until-idle")
    route = loopx.todo("a")["route"]
    assert (
        route["owner"] == "board"
        and ("MODEL_KEY" if lack == "variable" else "ada.sh") in route["action"]
    )
    assert (loopx.ready(), loopx("run list")["total"], [*loopx.section("needs_you")]) == (
        ["b"],
        0,
        ["a"],
    )
    assert not team.beat()["changed"]
    monkeypatch.setenv("MODEL_KEY", "a secret")
    team.hire(DONE)
    team.beat("--until-idle")
    assert (team.ran(), loopx.section("needs_you")) == (["a", "b"], {})


def test_a_broken_agent_does_not_block_what_another_can_do(team):
    team.hire(DONE, "--requires-env MODEL_KEY")
    team.hire(DONE, agent="bob")
    team.loopx.add("t")
    team.beat()
    assert team.loopx.todo("t")["status"] == "done"
    assert "MODEL_KEY" in team.loopx.text("status")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--command 'a && b'", "without a shell"),
        ("--command 'KEY=1 a'", "without a shell"),
        ('--command "a \'b"', "split"),
        ("--url ftp://example.test", "http"),
        ("--url http://a:b@example.test", "credentials"),
        ("--url http://example.test --adapter codex", "not both"),
        ("--requires-env KEY=hunter2", "never its value"),
        ("--cheap-model small", "--adapter"),
        ("--run-cap-usd -1", "between 0"),
        ("--max-runs 0", "between 1"),
        ("", "name something"),
    ],
)
def test_bad_profiles(loopx, flags, cause):
    assert cause in loopx.fails(2, f"agent set ada --user kim {flags}")["message"]


def test_what_runs_and_what_it_may_spend_is_for_a_person_to_say(loopx):
    loopx("run start --agent ada --id r")
    for line in (
        "agent set ada --command x",
        "budget set --runs 9 --per day",
        "routine add T --cron @daily",
    ):
        loopx.fails(4, line)
        loopx.fails(4, f"{line} --agent ada --user kim")
    loopx.fails(4, "heartbeat --run r")


def test_an_agent_that_exits_zero_on_todo_after_todo_is_paused_too(team):
    team.hire("echo Please log in")
    for name in "abcd":
        team.loopx.add(name)
    team.beat("--until-idle")
    assert (team.ran(), team.loopx("agent show ada")["agent"]["mode"]) == ([*"aabbc"], "paused")


def test_runs_that_always_have_something_new_to_say_still_end(team):
    team.loopx("config set runs_per_todo 3 --user kim")
    team.hire('loopx handoff --summary "no luck in $LOOPX_RUN" --next again')
    team.loopx.add("t")
    team.beat("--until-idle")
    assert team.ran() == ["t"] * 3 and "3 runs" in team.loopx.section("needs_you")["t"]["detail"]


def test_a_reviewer_that_decides_nothing_is_asked_once_more(team):
    team.hire("echo LGTM", agent="bob")
    team.loopx.add("t", "--reviewer agent:bob")
    team.loopx.finish("t")
    team.beat("--until-idle")
    assert (team.ran(), team.loopx.todo("t")["status"]) == (["t", "t"], "in_review")


def half_supplied(team, monkeypatch):
    """An agent lacks two variables, and then one. Its todo `a` is blocked."""
    team.hire(DONE, "--requires-env FIRST_KEY --requires-env SECOND_KEY")
    team.loopx.add("a")
    team.loopx.add("b")
    team.beat()
    monkeypatch.setenv("FIRST_KEY", "a secret")
    team.beat()
    return team.loopx("recovery list")["actions"][0]["action_id"]


def test_a_block_follows_its_alert_as_what_is_missing_changes(team, monkeypatch):
    alert = half_supplied(team, monkeypatch)
    (asked,) = team.loopx("status")["needs_you"]
    assert "set SECOND_KEY for" in asked["detail"]
    team.loopx(f"recovery resolve {alert} --user kim")
    monkeypatch.setenv("SECOND_KEY", "a secret")
    team.beat("--until-idle")
    assert sorted(team.ran()) == ["a", "b"]


def test_a_stored_block_that_names_no_alert_is_lifted_with_its_alert_too(team, monkeypatch):
    alert = half_supplied(team, monkeypatch)
    with workspace.find().transaction(Actor(), "test") as tx:
        tx.put(replace(tx.require(Todo, "a"), route=Route("board", "set FIRST_KEY, SECOND_KEY")))
    team.loopx(f"recovery resolve {alert} --user kim")
    assert team.loopx.todo("a")["status"] == "todo"
