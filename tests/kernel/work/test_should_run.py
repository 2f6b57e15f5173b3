import pytest


@pytest.fixture
def monitor(loopx):
    return loopx("monitor add Nightly --agent ada")["todo"]["todo_id"]


def poll(loopx, monitor, result="unchanged"):
    return loopx(f"monitor poll {monitor} --agent ada --result {result}")["todo"]


def test_what_it_names_is_claimed_by_its_next_command(loopx):
    loopx.add("t")
    before = loopx.ledgers()
    answer = loopx.should_run()
    assert (answer["decision"], loopx.ledgers()) == ("advance", before)
    assert loopx(answer["next_command"].removeprefix("loopx "))["todo"]["todo_id"] == "t"


def test_the_limit_of_live_runs_binds_should_run_alone_and_leaves_out_the_caller(loopx):
    loopx.add("a")
    loopx.add("b")
    loopx.add("c")
    run = loopx.claim("a")
    answer = loopx.should_run()
    assert (answer["decision"], answer["retry_after_seconds"]) == ("wait", 45 * 60)
    assert loopx.should_run(flags=f"--run {run}")["decision"] == "advance"
    loopx.claim("b")
    loopx("config set max_runs 3 --user kim")
    assert loopx.should_run()["decision"] == "advance"


def test_the_back_off_grows_with_the_quiet(loopx):
    waits = []
    for quiet in ("1m", "29m", "1d"):
        loopx.wait(quiet)
        waits.append(loopx.should_run()["retry_after_seconds"])
    assert waits == [180, 1800, 7200]


def test_goal_narrows_the_question(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx("goal add Other --id other")
    loopx.add("t", "--goal sub")
    assert loopx.should_run(flags="--goal g")["should_run"]
    assert not loopx.should_run(flags="--goal other")["should_run"]
    loopx("claim --goal other --agent ada", exit=1)


def test_a_gate_is_ask_user_only_if_nothing_else_stands_in_the_way(loopx):
    loopx.add("first", "--assign-agent bob")
    loopx.add("t", "--authority publish --blocked-by first")
    assert loopx.should_run()["decision"] == "wait"
    loopx.finish("first", "bob")
    assert loopx.should_run()["decision"] == "ask_user"


def test_a_slot_is_a_started_minute_in_a_rolling_window_shared_with_sub_goals(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx("quota set --goal g --slots 3 --window 1h --user kim")
    for name in "abc":
        loopx.add(name, "--goal sub")
    run = loopx.claim("a")
    loopx.wait("61s")
    loopx(f"done --run {run} --evidence ok")
    assert loopx("quota show")["quotas"][0]["used"] == 2
    loopx.finish("b")
    assert loopx.fails(4, "claim c --agent bob")["code"] == "quota"
    answer = loopx.should_run()
    assert (answer["decision"], answer["retry_after_seconds"]) == ("wait", 3600 - 61)
    loopx.wait("58m58s")
    assert loopx.ready() == []
    loopx.wait("1s")
    assert loopx.ready() == ["c"]


def test_a_held_todo_spends_as_it_goes_and_a_lost_run_stops_at_its_deadline(loopx):
    assert loopx("quota set --goal g --share 0.25 --user kim")["quotas"][0]["slots"] == 360
    loopx.add("t")
    loopx.claim("t", flags="--ttl 10m")
    for wait, used in [("5m", 5), ("5h", 10)]:
        loopx.wait(wait)
        assert loopx("quota show --goal g")["quotas"][0]["used"] == used
    loopx.claim("t")
    assert loopx("quota show")["quotas"][0]["used"] == 11
    assert loopx("quota set --goal g --unlimited --user kim")["quotas"] == []


def test_polls_are_free_and_run_under_monitor_only_but_not_paused(loopx, monitor):
    loopx("quota set --goal g --slots 0 --user kim")
    loopx("mode set monitor_only --goal g --user kim")
    assert loopx.should_run()["retry_after_seconds"] == 1800
    loopx.wait("30m")
    assert loopx.should_run()["decision"] == "monitor"
    assert loopx.should_run("bob")["decision"] == "wait"
    loopx("mode set paused --goal g --user kim")
    assert loopx.should_run()["decision"] == "wait"
    loopx.fails(4, f"monitor poll {monitor} --agent ada --result changed")


def test_a_quiet_monitor_slows_to_four_times_its_cadence(loopx, monitor):
    waits = []
    for result in ("unchanged", "unchanged", "unchanged", "changed"):
        poll(loopx, monitor, result)
        waits.append(loopx.should_run()["retry_after_seconds"] // 60)
    assert waits == [60, 120, 120, 30]


def test_after_three_unchanged_polls_a_monitor_ranks_below_work(loopx, monitor):
    loopx.add("t")
    decisions = []
    for wait in ("1h", "2h", "2h"):
        poll(loopx, monitor)
        loopx.wait(wait)
        decisions.append(loopx.should_run()["decision"])
    assert decisions == ["monitor", "monitor", "advance"]
    loopx.finish("t")
    assert loopx.should_run()["decision"] == "monitor"


def test_a_monitor_is_its_owners(loopx, monitor):
    loopx.fails(4, f"claim {monitor} --agent ada")
    loopx.fails(4, f"monitor poll {monitor} --agent bob --result changed")
    loopx.fails(4, f"monitor retire {monitor} --agent bob")
    assert loopx(f"monitor retire {monitor} --agent ada")["todo"]["status"] == "done"
    loopx.fails(3, f"monitor poll {monitor} --agent ada --result changed")
    loopx.wait("30m")
    assert loopx.should_run()["decision"] == "wait"


def test_a_monitor_needs_its_capabilities(loopx):
    loopx("monitor add Cluster --agent ada --needs gpu")
    loopx.wait("30m")
    assert loopx.should_run()["decision"] == "ask_user"


def test_an_ignored_monitor_stops_counting_and_goes_to_a_person(loopx, monitor):
    loopx.wait("89m")
    assert loopx.should_run()["decision"] == "monitor"
    loopx.wait("1m")
    assert not loopx.should_run()["should_run"]
    assert loopx.section("needs_you")[monitor]["kind"] == "monitor_fired"
    poll(loopx, monitor)
    assert loopx.section("needs_you") == {}


@pytest.mark.parametrize("is_work", [False, True])
def test_a_person_can_give_an_ignored_monitor_back_to_its_owner(loopx, is_work):
    if is_work:
        loopx.add(key := "t")
        loopx(f"monitor arm t --in 30m --run {loopx.claim('t')}")
    else:
        key = loopx("monitor add CI --agent ada")["todo"]["todo_id"]
    again = f"todo assign {key} --assign-agent ada"
    assert not loopx(f"{again} --user kim")["changed"]
    loopx.wait("2h")
    assert loopx.section("needs_you")[key]["command"].startswith(f"loopx todo assign {key}")
    assert not loopx(f"{again} --agent ada")["changed"]
    assert loopx.should_run()["decision"] != "monitor"
    assert loopx(f"{again} --user kim")["changed"]
    assert loopx.should_run()["decision"] == "monitor" and loopx.section("needs_you") == {}
    assert not loopx(f"{again} --user kim")["changed"]


def test_time_spent_busy_or_paused_is_not_ignoring(loopx, monitor):
    loopx.add("t")
    run = loopx.claim("t", flags="--ttl 5h")
    loopx.wait("4h")
    loopx(f"done --run {run} --evidence ok")
    assert loopx.should_run()["decision"] == "monitor"
    loopx("mode set paused --agent-name ada --user kim")
    loopx.wait("4h")
    loopx("mode set active --agent-name ada --user kim")
    assert loopx.should_run()["decision"] == "monitor"


def test_a_wake_counts_until_it_is_acknowledged_or_ignored(loopx, monitor):
    loopx.add("a", "--authority publish --assign-agent ada")
    loopx.add("b", "--authority publish --assign-agent bob")
    loopx.wait("30m")
    loopx("gate reject --reason no --user kim", *loopx.gates())
    assert loopx.should_run()["decision"] == "wake"
    (wake,) = loopx("wake list --agent ada")["wakes"]
    loopx.fails(4, f"wake ack {wake['wake_id']} --agent bob")
    loopx(f"wake ack {wake['wake_id']} --agent ada")
    assert loopx.should_run()["decision"] == "monitor"
    loopx.wait("1h")
    assert not loopx.should_run("bob")["should_run"]


def test_a_run_that_has_ended_is_told_to_stop(loopx):
    loopx.add("a")
    loopx.add("b")
    run = loopx.claim("a")
    loopx(f"done --run {run} --evidence ok")
    assert "has ended" in loopx.should_run(flags=f"--run {run}")["reason"]


def test_pasting_a_monitors_next_command_reports_no_check(loopx, monitor):
    loopx.wait("30m")
    command = loopx.should_run()["next_command"].removeprefix("loopx ")
    assert "'changed', 'unchanged'" in loopx.fails(2, command)["message"]
