import pytest


def arm(loopx, flags="", exit=0):
    return loopx(f"monitor arm t --run {loopx.claim('t')} --in 10m {flags}", exit=exit)


def use_up(loopx, policy):
    for _ in range(2):
        arm(loopx, f"--max-attempts 2 --on-exhausted {policy}")
        loopx.wait("10m")
    assert arm(loopx, "--max-attempts 99", exit=4)["error"]["code"] == "monitor_exhausted"


@pytest.fixture(autouse=True)
def t(loopx):
    loopx.add("t")


def test_arming_lets_the_todo_go_until_its_one_check_is_due(loopx):
    line = f"monitor arm t --run {loopx.claim('t')} --in 10m"
    todo = loopx(line)["todo"]
    assert (todo["status"], todo.get("checkout_run_id")) == ("in_progress", None)
    assert not loopx(line)["changed"]
    assert loopx.should_run()["retry_after_seconds"] == 600
    assert loopx.fails(3, "claim t --agent ada")["code"] == "monitor"
    assert [todo["todo_id"] for todo in loopx("monitor list")["todos"]] == ["t"]
    loopx.wait("10m")
    answer = loopx.should_run()
    assert (answer["decision"], loopx.ready("--agent bob")) == ("monitor", [])
    run = loopx(answer["next_command"].removeprefix("loopx "))["run_id"]
    assert loopx("monitor list")["todos"] == []
    # A fired monitor is no path.
    assert loopx(f"run finish {run}")["steps"][0]["step"] == "continuation"


def test_only_its_holder_arms_it(loopx):
    loopx.fails(2, "monitor arm t --in 10m --agent ada")
    loopx.claim("t")
    loopx("run start --agent ada --id rival")
    loopx.fails(3, "monitor arm t --in 10m --run rival")


def test_a_poll_arms_it_again_or_ends_the_wait(loopx):
    arm(loopx)
    loopx.fails(4, "monitor poll t --agent bob --result changed")
    loopx("monitor poll t --agent ada --result unchanged")
    assert loopx.should_run()["retry_after_seconds"] == 1200
    loopx("monitor poll t --agent ada --result changed")
    assert loopx.should_run()["decision"] == "advance"


def test_a_monitor_that_never_changes_does_not_starve_ready_work(loopx):
    arm(loopx)
    for name in "abc":
        loopx.add(name, "--priority 4")
    decisions = []
    for _ in range(7):
        loopx.wait("10m")
        answer = loopx.should_run()
        decisions.append(answer["decision"])
        arm(loopx) if answer["decision"] == "monitor" else loopx.finish(answer["todo"]["todo_id"])
    assert decisions == ["monitor"] * 3 + ["advance"] * 3 + ["monitor"]


def test_only_a_person_loosens_the_bounds(loopx):
    arm(loopx, "--max-attempts 2")
    assert loopx("monitor arm t --in 1h --max-attempts 9 --user kim")["todo"]["max_attempts"] == 9


def test_without_bounds_it_still_has_one(loopx):
    assert arm(loopx)["todo"]["max_attempts"] == 50


def test_wake_owner(loopx):
    use_up(loopx, "wake_owner")
    assert loopx.wakes() == {"t": ["monitor_exhausted"]}
    run = loopx.todo("t")["checkout_run_id"]
    loopx.fails(4, f"monitor arm t --run {run} --in 1m")
    loopx(f"doc put t notes {loopx.file('notes', 'another way')} --run {run}")
    assert loopx(f"monitor arm t --run {run} --in 1m")["todo"]["attempts"] == 1


def test_escalate_to_board(loopx):
    use_up(loopx, "escalate_to_board")
    assert "attempts (2)" in loopx.section("needs_you")["t"]["detail"]
    (action,) = loopx("recovery list")["actions"]
    loopx(f"recovery resolve {action['action_id']} --user kim")
    assert arm(loopx)["todo"]["attempts"] == 1


def test_create_recovery_issue_does_so_once_and_never_about_itself(loopx):
    use_up(loopx, "create_recovery_issue")
    (issue,) = loopx.ready("--agent ada")
    assert (loopx.todo("t")["blocked_by"], loopx.ready("--agent bob")) == ([issue], [])
    bounds = "--in 1m --max-attempts 1 --on-exhausted create_recovery_issue"
    for code in (0, 4):
        loopx(f"monitor arm {issue} --run {loopx.claim(issue)} {bounds}", exit=code)
        loopx.wait("1m")
    loopx(f"unblock {issue} --user kim")
    loopx.finish(issue)
    use_up(loopx, "create_recovery_issue")
    assert (loopx("todo list")["total"], [*loopx.section("needs_you")]) == (2, ["t"])


def test_a_timeout_ends_the_wait_and_recovery_applies_the_policy(loopx):
    loopx(f"monitor arm t --run {loopx.claim('t')} --in 1d --timeout 1h")
    assert loopx.should_run()["retry_after_seconds"] == 3600
    loopx.wait("1h")
    assert "timed out" in loopx("recover")["steps"][0]["detail"]
    assert "t" in loopx.section("needs_you") and not loopx("recover")["changed"]


@pytest.mark.parametrize("policy", ["wake_owner", "escalate_to_board"])
def test_a_monitor_todo_that_runs_out_is_not_forgotten(loopx, policy):
    loopx.finish("t")
    key = loopx("monitor add Nightly --agent ada")["todo"]["todo_id"]
    loopx(f"monitor arm {key} --agent ada --in 5m --max-attempts 1 --on-exhausted {policy}")
    assert loopx(f"monitor poll {key} --agent ada --result unchanged")["todo"]["exhausted"]
    assert bool(loopx.wakes()) is (policy == "wake_owner")
    for wake in loopx("wake list --agent ada")["wakes"]:
        assert loopx(f"why {key}")["live"]
        loopx(f"wake ack {wake['wake_id']} --agent ada")
    command = loopx.section("needs_you")[key]["command"]
    loopx(command.removeprefix("loopx ").replace(" N", " 5"), "--user", "kim")
    loopx.wait("30m")
    assert (loopx.should_run()["decision"], loopx.section("needs_you")) == ("monitor", {})
