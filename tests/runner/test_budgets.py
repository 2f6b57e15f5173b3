import pytest


def spend(loopx, flags, agent="ada"):
    loopx(f"run finish {loopx(f'run start --agent {agent}')['run_id']} {flags}")


def warnings(loopx):
    return [
        item
        for item in loopx("status")["needs_you"]
        if item["kind"] == "budget" and item["todo_id"] != "t"
    ]


@pytest.mark.parametrize("budget", ["--runs 2", "--usd 1"])
def test_a_budget_of_two_runs_starts_exactly_two_with_four_in_parallel(team, budget):
    body = "loopx done --evidence ok; loopx run finish $LOOPX_RUN --cost-usd $LOOPX_RUN_CAP_USD"
    team.hire(body, "--max-runs 4 --run-cap-usd 0.4")
    team.loopx(f"budget set {budget} --per month --user kim")
    for name in "abcd":
        team.loopx.add(name)
    rivals = [team.start("--until-idle --parallel 4") for _ in range(2)]
    assert [rival.wait() for rival in rivals] == [0, 0]
    assert sorted(team.ran()) == ["a", "b"]


@pytest.mark.parametrize(
    ("budget", "cost"),
    [("--usd 1", "--cost-usd 0.1"), ("--tokens 100", "--tokens 10"), ("--runs 10", "")],
)
def test_a_person_is_told_once_at_eighty_percent_and_nothing_starts_at_a_hundred(
    loopx, budget, cost
):
    loopx(f"budget set {budget} --per day --user kim")
    loopx.add("t")
    told = []
    for _ in range(10):
        spend(loopx, cost)
        told.append(len(warnings(loopx)))
        for item in warnings(loopx):
            loopx(item["command"].removeprefix("loopx "), "--user", "kim")
    assert told == [0] * 7 + [1, 0, 0]
    assert loopx.fails(4, "claim t --agent bob")["code"] == "budget"
    loopx.fails(4, "run start --agent bob")
    assert (loopx.should_run()["retry_after_seconds"], loopx.ready()) == (86400, [])
    assert loopx.section("needs_you")["t"]["kind"] == "budget"
    loopx.wait("1d")
    assert loopx.should_run()["decision"] == "advance"


def test_a_budget_binds_its_agent_or_its_goal_and_those_below(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx("goal add Other --id other")
    loopx.add("a", "--goal sub")
    loopx.add("b", "--goal g")
    loopx.add("c", "--goal other")
    loopx("budget set --goal g --runs 1 --per month --user kim")
    loopx.finish("a")
    assert loopx.ready() == ["c"]
    loopx("comment b @ada --user kim")
    loopx.wait("9d")
    loopx("budget set --agent-name bob --runs 0 --per day --user kim")
    assert [loopx.should_run(agent)["decision"] for agent in ("ada", "bob")] == ["advance", "wait"]
    (budget, _) = loopx("budget show")["budgets"]
    assert (budget["spent"]["runs"], budget["resets_at"]) == (1, "2030-02-01T00:00:00.000Z")
    loopx.wait("22d")
    assert loopx.should_run()["decision"] == "wake"  # it wasn't free to answer before


def test_a_run_that_is_under_way_goes_on(loopx):
    loopx("budget set --runs 1 --per day --user kim")
    loopx.add("t")
    loopx("run start --agent ada --id r")
    assert loopx("claim --run r")["todo"]["todo_id"] == "t"


def test_a_run_counts_at_its_cap_until_it_says_less_or_ends_well(loopx):
    loopx("agent set ada --run-cap-usd 5 --user kim")
    loopx("budget set --usd 20 --per day --user kim")

    def spent():
        return loopx("budget show")["budgets"][0]["spent"]["usd"]

    loopx("run start --agent ada --id r")
    assert spent() == 5
    loopx("run finish r --cost-usd 1.25")
    spend(loopx, "")
    assert spent() == 1.25
    spend(loopx, "--status failed")
    assert spent() == 6.25


def test_a_cap_above_the_whole_budget_is_lowered_to_it(loopx):
    loopx("agent set ada --run-cap-usd 5 --user kim")
    loopx("budget set --usd 2 --per day --user kim")
    assert loopx("run start --agent ada")["run"]["cap_usd"] == 2
    loopx.fails(4, "run start --agent ada")


def test_changing_and_removing_a_budget(loopx):
    loopx("budget set --usd 2 --per day --user kim")
    assert not loopx("budget set --usd 2 --per day --user kim")["changed"]
    (budget,) = loopx("budget set --runs 3 --per day --user kim")["budgets"]
    assert (budget["usd"], budget["runs"]) == (2, 3)
    for flags in (
        "",
        "--usd nan",
        "--runs -1",
        "--runs 1 --unlimited",
        "--runs 1 --goal g --agent-name ada",
    ):
        loopx.fails(2, f"budget set {flags} --per day --user kim")
    loopx("budget set --unlimited --per day --user kim")
    assert loopx("budget show")["budgets"] == []


def test_a_run_from_outside_any_goal_reserves_no_more_than_the_goal_let_in(loopx):
    loopx("agent set ada --run-cap-usd 2 --user kim")
    loopx("budget set --goal g --usd 1.5 --per day --user kim")
    loopx.add("t")
    run = loopx("run start --agent ada")["run"]["run_id"]
    loopx(f"claim t --run {run}")
    assert loopx.rows("runs")[run]["cap_usd"] == 1.5


def test_a_run_cannot_start_another_past_the_budget(loopx):
    loopx("budget set --runs 1 --per day --user kim")
    loopx("run start --agent ada --id r")
    assert loopx.fails(4, "run start --run r --id second")["code"] == "budget"
