import shlex

import pytest

from dispatching import drive, end, start
from loopx.kernel.model.records import Refusal, RunStatus

BOTH = ("ada", "bob")


@pytest.fixture
def few(loopx):
    loopx("config set runs_without_progress 4 --user kim")
    loopx("config set self_directed_runs 5 --user kim")
    return loopx


def chatting(loopx, todo_id="talk", flags=""):
    """Two agents that answer every mention with one."""
    loopx.add(todo_id, f"--backlog {flags}")
    loopx(f"comment {todo_id} '@ada look' --user kim")

    def act(run):
        other = "bob" if run.agent == "ada" else "ada"
        loopx(f"comment {todo_id} '@{other} and you?' --run {run.run_id}")

    return act


def following_up(loopx):
    loopx.add("first")
    return lambda run: loopx(f"done --run {run.run_id} --evidence ok --next 'After {run.run_id}'")


def test_agents_that_mention_each_other_stop_at_twenty_runs_with_one_entry(loopx):
    act = chatting(loopx)
    assert drive(act, BOTH) == 20
    (entry,) = loopx("inbox")["items"]
    assert "20 runs in a row finished no todo" in entry["title"]
    assert all(words in entry["title"] for words in ("ada (10)", "bob (10)", "talk (20)"))
    assert loopx.should_run()["decision"] == "ask_user"
    loopx.wait("3d")
    assert loopx("inbox")["total"] == 1
    loopx("", *shlex.split(entry["command"])[1:], "--user", "kim")
    assert drive(act, BOTH) == 20


def test_a_goal_that_has_stopped_stops_no_other(few):
    few("goal add Other --id other --user kim")
    assert drive(chatting(few, flags="--goal g"), BOTH) == 4
    few.add("stopped", "--goal g")
    few.add("free", "--goal other")
    assert few.ready() == ["free"] and few("inbox --goal other")["total"] == 0
    assert few.fails(4, "claim stopped --agent ada")["code"] == "allowance"
    assert "goal g has stopped" in few.text("why stopped")


def test_a_new_sub_goal_buys_no_runs(few):
    few.add("first")

    def act(run):
        few(f"goal add {run.run_id} --id {run.run_id} --parent g --run {run.run_id}")
        few(f"todo add More --goal {run.run_id} --priority 0 --run {run.run_id}")
        few(f"block {run.todo_id} --owner board --action Look --run {run.run_id}")

    assert drive(act) == 4


def test_each_finished_todo_starts_the_count_again(few):
    for number in range(3):
        few.add(f"t{number}")
    tries = []

    def act(run):
        tries.append(run.todo_id)
        if tries.count(run.todo_id) == 4:
            few(f"done --run {run.run_id} --evidence ok")
        else:
            few(f"handoff --run {run.run_id} --summary {run.run_id} --next more")

    assert drive(act) == 12 and few("inbox")["total"] == 0


def test_work_that_waits_for_a_person_to_review_it_is_progress(few):
    for number in range(6):
        few.add(f"t{number}", "--reviewer user:kim")
    assert drive(lambda run: few(f"done --run {run.run_id} --evidence ok")) == 6


def test_nobody_is_asked_while_a_run_may_yet_finish_something(loopx):
    loopx("config set runs_without_progress 1 --user kim")
    loopx.add("one")
    loopx.add("two")
    run = start()
    loopx("recover")
    assert start("bob") is None and loopx("inbox")["total"] == 0
    loopx(f"done --run {run.run_id} --evidence ok")
    assert start("bob").todo_id == "two"


def test_following_up_for_ever_stops_until_a_person_acts(few):
    act = following_up(few)
    assert drive(act) == 1 + 5
    assert "todos that agents gave themselves" in few("inbox")["items"][0]["title"]
    few("comment first Good --user kim")
    few("recover")
    assert few("inbox")["total"] == 0 and drive(act) == 5


def test_a_budget_replaces_the_bound_on_self_directed_runs(few):
    few("budget set --per day --runs 9 --user kim")
    assert drive(following_up(few)) == 9


def test_zero_is_no_bound(few):
    few("config set runs_without_progress 0 --user kim")
    few("budget set --per day --runs 7 --user kim")
    assert drive(chatting(few), BOTH) == 7


def test_a_patient_monitor_is_not_taken_for_a_loop(few):
    few("config set self_directed_runs 7 --user kim")
    few("monitor add Watch --cadence 30m --goal g --agent ada")
    count = 0
    while few.wait("30m") or (run := start()):
        few(f"monitor poll {run.todo_id} --result changed --run {run.run_id}")
        end(run)
        count += 1
    assert count == 7


def test_a_run_that_its_provider_refused_is_not_counted(few):
    few.add("t")
    for _ in range(6):
        end(start(), RunStatus.FAILED, refusal=Refusal.RATE_LIMIT)
        few.wait("1h")
    assert start() and few("inbox")["total"] == 0


def test_asking_to_wait_for_a_second_buys_no_runs(few):
    few.add("t")
    count = 0
    while few.wait("2s") or (run := start()):
        few(f"run finish {run.run_id} --retry-after 1s")
        end(run)
        count += 1
    assert count == 4


def test_a_dollar_budget_doesnt_free_an_agent_that_reports_no_cost(few):
    few("agent set ada --adapter codex --user kim")
    assert "add --runs" in few.text("budget set --per day --usd 5 --user kim")
    assert drive(following_up(few)) == 1 + 5


def test_a_run_that_finished_its_todo_isnt_refunded(few):
    few.add("first")
    count = 0
    while count < 30 and (few.wait("61s") or (run := start())):
        few(f"done --run {run.run_id} --evidence ok --next 'After {run.run_id}'")
        few(f"run finish {run.run_id} --retry-after 1m")
        end(run)
        count += 1
    assert count <= 6


def test_refusals_that_cost_money_are_bounded_or_told(few):
    few.add("t")
    count = 0
    while count < 40 and (few.wait("6m") or (run := start())):
        end(run, RunStatus.FAILED, refusal=Refusal.OUTAGE, cost_usd=3.0, tokens=500_000)
        count += 1
    assert count < 40 or few("inbox")["total"]


def test_arming_a_patient_monitor_for_a_second_buys_no_runs(few):
    key = few("monitor add Watch --cadence 30m --goal g --agent ada")["todo"]["todo_id"]
    few("budget set --per day --runs 1000 --user kim")
    few.wait("30m")
    count = 0
    while count < 30 and (few.wait("2s") or (run := start())):
        few(f"monitor arm {key} --in 1s --run {run.run_id}")
        end(run)
        count += 1
    assert 0 < count < 30


def test_todos_that_a_run_adds_and_finishes_itself_buy_no_runs(few):
    few.add("talk", "--backlog")
    few("comment talk '@ada look' --user kim")

    def act(run):
        other, me = "bob" if run.agent == "ada" else "ada", f"--run {run.run_id}"
        few(f"todo add Reply --id x{run.run_id} {me}")
        few(f"claim x{run.run_id} {me}")
        few(f"comment talk '@{other} and you?' {me}")
        few(f"done x{run.run_id} --evidence replied {me}")

    assert drive(act, BOTH) == 5


def test_todos_that_an_agent_imports_are_self_directed(few):
    few.add("first")

    def act(run):
        path = few.file(f"{run.run_id}.md", f"- [ ] After {run.run_id}\n")
        code, *said = few.raw(f"import {path} --run {run.run_id}")
        assert code in (0, 4, 5), said
        few(f"done --run {run.run_id} --evidence ok")

    assert drive(act) == 1 + 5


def test_work_that_waits_for_an_agents_review_can_still_be_reviewed(loopx):
    """All defaults. The reviewer waits out one rate limit while its colleague works on."""
    for number in range(25):
        loopx.add(f"t{number}", "--reviewer agent:bob --assign-agent ada")

    def act(run):
        if run.agent == "ada":
            loopx(f"done --run {run.run_id} --evidence ok")
        else:
            loopx(f"review approve {run.todo_id} --run {run.run_id}")

    act(run := start())
    end(run)
    end(start("bob"), RunStatus.FAILED, refusal=Refusal.RATE_LIMIT)
    drive(act, BOTH)
    loopx.wait("31m")
    drive(act, BOTH)
    statuses = [todo["status"] for todo in loopx.rows("todos").values()]
    assert statuses.count("done") == 25, (statuses.count("in_review"), loopx.text("inbox"))
