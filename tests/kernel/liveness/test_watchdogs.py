import pytest


@pytest.fixture
def process(loopx, start_process):
    process = start_process()
    loopx.add("t")
    loopx(f"claim t --agent ada --run r --pid {process.pid}")
    return process


def silence(loopx):
    return loopx("run show r")["run"]["silence"]


def severities(loopx):
    loopx("recover")
    assert not loopx("recover")["changed"]
    return [action["severity"] for action in loopx("recovery list --status open")["actions"]]


def test_silence_raises_one_action_that_grows_and_never_kills(loopx, process):
    seen = []
    for wait in ("59m", "1m", "3h"):
        loopx.wait(wait)
        seen.append((silence(loopx), [*loopx.section("needs_you")], severities(loopx)))
    assert seen == [
        ("ok", [], []),
        ("suspicious", ["t"], ["medium"]),
        ("critical", ["t"], ["high"]),
    ]
    assert (process.poll(), loopx.todo("t")["checkout_run_id"]) == (None, "r")
    loopx("comment t 'still here' --run r")
    assert (silence(loopx), severities(loopx)) == ("ok", [])


@pytest.mark.parametrize(("decision", "quiet"), [("continue r", 30), ("snooze r --for 2h", 120)])
def test_a_person_quiets_it_for_a_while(loopx, process, decision, quiet):
    loopx.wait("1h")
    loopx("recover")
    loopx.fails(4, f"run {decision} --agent ada")
    loopx(f"run {decision} --user kim")
    loopx.wait(f"{quiet - 1}m")
    assert (silence(loopx), severities(loopx), loopx.section("needs_you")) == ("snoozed", [], {})
    loopx.wait("1m")
    assert severities(loopx) == ["medium"]


def test_dismissed_and_ended_runs_are_not_watched(loopx, process):
    loopx.wait("1h")
    loopx("recover")
    loopx("run dismiss r --user kim")
    loopx.wait("9d")
    assert (silence(loopx), severities(loopx)) == ("not_applicable", [])
    loopx("run snooze r --for 1s --user kim")
    loopx.wait("1s")
    loopx("recover")
    loopx("done --run r --evidence ok")
    assert (silence(loopx), loopx("recovery list --status open")["actions"]) == (
        "not_applicable",
        [],
    )


def test_a_person_may_take_the_todo_from_a_silent_run(loopx, process):
    loopx.wait("4h")
    loopx("recover")
    (action,) = loopx("recovery list --status open")["actions"]
    assert action["kind"] == "release_lock"
    loopx(f"recovery resolve {action['action_id']} --release --user kim")
    assert (loopx.ready("--agent bob"), process.poll()) == (["t"], None)


@pytest.fixture
def stopped(loopx):
    loopx.add("top")
    loopx.add("child", "--parent top")
    loopx.add("other", "--parent top")
    loopx(f"block top --run {loopx.claim('top')} --on child")
    loopx("watch top")
    loopx("todo cancel child")
    assert not loopx("recover")["changed"]  # `other` is still live
    loopx("todo cancel other")


def nudge(loopx):
    assert loopx.should_run()["decision"] == "repair"
    (step,) = loopx("recover --agent ada")["steps"]
    assert not loopx("recover")["changed"]
    for wake in loopx("wake list --agent ada")["wakes"]:
        assert step["step"] != "wake" or loopx.should_run()["decision"] == "wake"
        loopx(f"wake ack {wake['wake_id']} --agent ada")
    return step["step"]


def test_a_stopped_subtree_wakes_its_owner_three_times_and_then_a_person(loopx, stopped):
    assert [nudge(loopx) for _ in range(4)] == ["wake", "wake", "wake", "action"]
    (action,) = loopx("recovery list --status open")["actions"]
    assert action["reason"].count("2030-01-01") == 3
    assert not loopx.should_run()["should_run"] and not loopx("recover")["changed"]
    loopx.fails(4, "watch top --off --agent ada")
    loopx("todo reopen child --user kim")
    assert loopx("recover")["steps"][0]["step"] == "resolved"


def test_another_standstill_gets_its_own_wakes(loopx, stopped):
    assert [nudge(loopx) for _ in range(3)] == ["wake"] * 3
    loopx.add("new", "--parent top --blocked-by child")
    assert nudge(loopx) == "wake"


def test_ignored_wakes_are_attempts_too(loopx, stopped):
    steps = []
    for _ in range(5):
        steps += [step["step"] for step in loopx("recover")["steps"]]
        loopx.wait("1h")
    assert steps == ["wake", "wake", "wake", "action"]


def test_with_no_owner_that_can_act_it_goes_straight_to_a_person(loopx, stopped):
    loopx("hold top --reason wait --user kim")
    assert not loopx("recover")["changed"]
    loopx("unhold top --user kim")
    loopx("mode set paused --agent-name ada --user kim")
    assert "no owner can act" in loopx("recover")["steps"][0]["detail"]
    loopx("todo cancel top --user kim")
    loopx("recover")
    assert loopx("recovery list --status open")["actions"] == []
