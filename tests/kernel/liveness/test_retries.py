import pytest

from harness import Clone

SET_OFF_BY = {
    "recover": lambda loopx, run: (loopx.wait("45m"), loopx("recover")),
    "claim": lambda loopx, run: (loopx.wait("45m"), loopx.raw("claim t --agent ada --run next")),
    "run finish": lambda loopx, run: loopx(f"run finish {run} --status failed"),
}


def lose(loopx, todo_id="t"):
    return loopx(f"run finish {loopx.claim(todo_id)} --status failed")["steps"][0]["step"]


def open_actions(loopx):
    return loopx("recovery list --status open")["actions"]


def test_with_real_processes_one_adoption_and_then_a_person(loopx, start_process):
    loopx.add("t")
    process = start_process()
    first = loopx.claim("t", flags=f"--pid {process.pid} --ttl 1m")
    loopx.wait("30m")
    assert not loopx("recover")["changed"]  # alive, so its deadline doesn't matter
    assert loopx.fails(3, "claim t --agent ada")["code"] == "claimed"

    process.kill()
    process.wait()
    assert (loopx.should_run("ada")["decision"], loopx.should_run("bob")["decision"]) == (
        "repair",
        "wait",
    )
    assert loopx.fails(3, "claim t --agent bob")["code"] == "owned"
    process = start_process()
    second = loopx.claim("t", flags=f"--pid {process.pid}")
    todo = loopx.todo("t")
    assert todo["checkout_run_id"] == todo["execution_run_id"] == second
    assert loopx(f"run show {first}")["run"]["holds"] == []
    assert loopx.fails(3, f"done t --run {first} --evidence late")["code"] == "run_ended"

    process.kill()
    process.wait()
    assert loopx.ready() == []
    assert loopx("claim t --agent ada", exit=3)["error"]["code"] == "status"
    (action,) = open_actions(loopx)
    assert (action["kind"], action["owner"], action["status"]) == ("retry", "board", "open")
    assert (loopx.todo("t")["status"], loopx.todo("t")["claimed_by"]) == ("blocked", "ada")
    assert (
        loopx.section("needs_you")["t"]["command"]
        == f"loopx recovery resolve {action['action_id']}"
    )


@pytest.mark.parametrize("first", SET_OFF_BY)
@pytest.mark.parametrize("second", SET_OFF_BY)
def test_recovery_is_the_same_whatever_sets_it_off(loopx, first, second):
    loopx.add("t")
    SET_OFF_BY[first](loopx, loopx.claim("t"))
    assert loopx.wakes() == ({} if first == "claim" else {"t": ["continuation"]})
    assert (loopx.todo("t")["status"], open_actions(loopx)) == ("in_progress", [])
    run = loopx.claim("t", flags="--run next")
    if second == "claim":  # by yet another run
        loopx.wait("45m")
        loopx("claim t --agent ada", exit=3)
    else:
        SET_OFF_BY[second](loopx, run)
    assert (loopx.todo("t")["status"], len(open_actions(loopx))) == ("blocked", 1)
    before = loopx.ledgers()
    assert (loopx("recover")["steps"], loopx.ledgers()) == ([], before)


def test_an_agent_that_always_exits_zero_having_done_nothing_stops_after_one_retry(loopx):
    loopx.add("t")
    runs = 0
    for _ in range(10):
        if loopx.should_run()["should_run"]:
            run = loopx("run start --agent ada")["run_id"]
            loopx(f"claim --run {run}")
            loopx(f"run finish {run}")
            runs += 1
        loopx.wait("5m")
    assert (runs, open_actions(loopx)[0]["kind"]) == (2, "escalate")
    assert loopx.should_run()["decision"] == "ask_user"


def test_a_dry_run_tells_and_writes_nothing(loopx):
    loopx.add("t")
    loopx.claim("t")
    loopx.wait("45m")
    before = loopx.ledgers()
    told = loopx("recover --dry-run")
    assert (told["changed"], loopx.ledgers()) == (False, before)
    assert [step["step"] for step in told["steps"]] == ["run_ended", "continuation"]
    assert loopx("recover")["steps"] == told["steps"]


def test_an_ignored_repair_stops_saying_yes_and_goes_to_a_person(loopx):
    loopx.add("t")
    lose(loopx)
    loopx.claim("t")
    loopx.wait("104m")
    assert (loopx.should_run()["next_command"], loopx.section("needs_you")) == ("loopx recover", {})
    assert loopx.section("stranded")["t"]["kind"] == "run_lost"
    loopx.wait("1m")
    assert not loopx.should_run()["should_run"]
    assert loopx.section("needs_you")["t"]["command"] == "loopx recover"


@pytest.mark.parametrize(
    "answer",
    [
        "recovery resolve {action}",
        "unblock t",
        "todo assign t --assign-agent bob",
        "recovery resolve {action} --release",
    ],
)
def test_only_a_person_ends_the_action_and_that_resets_the_count(loopx, answer):
    loopx.add("t")
    lose(loopx)
    lose(loopx)
    answer = answer.format(action=open_actions(loopx)[0]["action_id"])
    loopx.fails(4, f"{answer} --agent ada")
    loopx.fails(4, "todo cancel t --agent ada")
    loopx(f"{answer} --user kim")
    assert (open_actions(loopx), loopx.ready()) == ([], ["t"])
    assert ("claimed_by" in loopx.todo("t")) is ("--release" not in answer)
    run = loopx.claim("t", "bob" if "bob" in answer else "ada")
    assert loopx(f"run finish {run} --status failed")["steps"][0]["step"] == "continuation"


def test_cancelling_the_todo_closes_its_action(loopx):
    loopx.add("t")
    lose(loopx)
    lose(loopx)
    loopx("todo cancel t --user kim")
    assert open_actions(loopx) == [] != loopx("recovery list")["actions"]


def test_only_a_changed_document_resets_the_count(loopx):
    loopx.add("t")
    steps = []
    for text in ("one", "two", "three", "three"):
        run = loopx.claim("t")
        loopx(f"doc put t notes {loopx.file('notes', text)} --run {run}")
        loopx(f"comment t 'making great progress, {len(steps)}' --run {run}")
        steps.append(loopx(f"run finish {run} --status failed")["steps"][0]["step"])
    assert steps == ["continuation"] * 3 + ["action"]


def test_a_new_commit_resets_the_count(loopx):
    clone = Clone(loopx.directory / "app", "git@example.test:acme/app")
    clone.commit("README")
    loopx.add("t", "--repository acme/app")
    for commits in (True, True, True, False):
        loopx.claim("t", flags="--dir app")
        if commits:
            clone.commit("src/a")
        loopx.wait("45m")
    loopx("recover --dir app")
    assert (loopx.todo("t")["status"], loopx("run list")["total"]) == ("blocked", 4)


@pytest.mark.parametrize("letting_go", ["release t", "handoff t --summary same --next same"])
def test_letting_go_three_times_with_nothing_new_is_a_loss(loopx, letting_go):
    loopx.add("t")
    times = 0
    while loopx.ready() and times < 20:
        loopx(f"{letting_go} --run {loopx.claim('t')}")
        times += 1
    assert times == 6 + ("handoff" in letting_go)  # the first handoff is news
    assert "with nothing new" in open_actions(loopx)[0]["reason"]


def test_handoffs_that_say_something_new_go_on_for_ever(loopx):
    loopx.add("t")
    for step in range(8):
        loopx(f"handoff t --run {loopx.claim('t')} --summary 'did {step}' --next more")
    assert loopx.ready() == ["t"]


def test_waiting_for_quota_does_not_use_up_the_continuation(loopx):
    loopx("quota set --goal g --slots 1 --window 3d --user kim")
    loopx.add("t")
    lose(loopx)
    loopx.wait("2d")
    assert not loopx("recover")["changed"] and loopx("why t")["live"]
    loopx.wait("1d")
    assert loopx.should_run()["decision"] == "advance"


def test_a_run_that_stops_to_wait_for_its_children_is_blocked_by_them_and_not_lost(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx.add("child", f"--parent t --run {run}")
    loopx.add("afterwards", f"--parent t --blocked-by t --run {run}")
    assert loopx(f"run finish {run}")["steps"][0]["step"] == "waiting"
    assert (loopx.todo("t")["status"], loopx.todo("t")["blocked_by"]) == ("blocked", ["child"])
    loopx.finish("child", "bob")
    assert loopx.wakes() == {"t": ["blockers_resolved"]}
    assert lose(loopx) == "continuation"


def test_a_crash_does_not_turn_children_into_blockers_but_an_open_gate_is_a_path(loopx):
    loopx.add("t")
    loopx.add("child", "--parent t")
    assert lose(loopx) == "continuation"
    run = loopx.claim("t")
    loopx(f"gate open 'Which one?' --for t --run {run}")
    assert loopx(f"run finish {run} --status failed")["steps"][0]["step"] == "waiting"
    loopx("gate approve --user kim", *loopx.gates())
    assert "t" in loopx.ready()


@pytest.mark.parametrize("recorded", [False, True])
def test_a_hold_suppresses_recovery_until_it_is_lifted(loopx, recorded):
    loopx.add("t")
    run = loopx.claim("t")
    loopx("hold t --reason wait --user kim")
    if recorded:
        assert loopx(f"run finish {run} --status failed")["steps"] == []
    loopx.wait("1h")
    assert not loopx("recover")["changed"] and not loopx.should_run()["should_run"]
    assert (loopx("why t")["live"], loopx.section("stranded")) == (True, {})
    loopx("unhold t --user kim")
    assert loopx.should_run()["decision"] == "repair"
    assert loopx("recover")["steps"][-1]["step"] == "continuation"


def test_a_status_only_run_touches_no_deliverable_and_hands_back(loopx):
    loopx.add("t")
    lose(loopx)
    run = loopx("run start --agent ada --status-only")["run_id"]
    loopx(f"claim t --run {run}")
    file = loopx.file("notes", "text")
    for line in (
        "done t --evidence ok",
        f"doc put t n {file}",
        f"attach t {file}",
        f"plan propose t {file}",
        "todo cancel t",
    ):
        assert loopx.fails(4, f"{line} --run {run}")["code"] == "status_only"
    loopx(f"comment t 'the build server was down' --run {run}")
    assert loopx(f"run finish {run}")["steps"][0]["step"] == "handed_back"
    assert (loopx.ready(), lose(loopx)) == (["t"], "action")


def test_recovery_never_completes_or_reassigns(loopx):
    loopx.add("t")
    loopx.claim("t")
    loopx("agent retire ada --user kim")
    loopx.wait("45m")
    loopx("recover")
    assert (loopx.todo("t")["status"], loopx.todo("t")["claimed_by"]) == ("in_progress", "ada")
    assert loopx.section("needs_you")["t"]["command"] == "loopx todo assign t --assign-agent NAME"


@pytest.mark.parametrize(("todo", "code"), [("t", 3), ("", 1)])
def test_a_second_loss_is_recorded_by_a_claim_that_names_a_new_run(loopx, todo, code):
    loopx.add("t")
    lose(loopx)
    loopx.claim("t")
    loopx.wait("45m")
    loopx(f"claim {todo} --agent ada --run new", exit=code)
    assert loopx.todo("t")["status"] == "blocked" and "new" not in loopx.rows("runs")
    assert "A person can run: loopx recovery resolve" in loopx.text("why t")


def test_blocking_and_unblocking_between_agents_is_bounded(loopx):
    loopx.add("t")
    rounds = 0
    while loopx.ready() and rounds < 20:
        loopx(f"block t --run {loopx.claim('t')} --owner agent:bob --action look")
        loopx("unblock t --agent bob")
        rounds += 1
    assert (rounds, len(open_actions(loopx))) == (6, 1)
