def test_a_todo_takes_the_given_goal_else_its_parents_else_the_only_one(bare):
    assert "none is open" in bare.fails(2, "todo add Work")["message"]
    bare("goal add One --id one")
    assert bare.add("a")["goal_id"] == "one"
    bare("goal add Two --id two")
    assert "several goals" in bare.fails(2, "todo add Work")["message"]
    assert bare.add("b", "--goal two")["goal_id"] == "two"
    assert bare.add("c", "--parent b")["goal_id"] == "two"
    bare.fails(5, "todo add Work --goal three")


def test_adding_a_goal_twice(bare):
    first = bare("goal add 'Ship v2, at last!'")["goal"]
    assert first["goal_id"] == "ship-v2-at-last"
    assert bare("goal add 'Ship v2, at last!'") == {"ok": True, "changed": False, "goal": first}
    bare.fails(3, "goal add Other --id ship-v2-at-last")
    assert bare("goal add 出荷")["goal"]["goal_id"].startswith("g-")


def test_a_goal_closes_only_when_nothing_under_it_is_open(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx.add("t", "--goal sub")
    loopx.fails(3, "goal close g")
    loopx.fails(3, "goal close sub")
    loopx.finish("t")
    assert loopx("goal close sub")["goal"]["outcome"] == "1 done, 0 cancelled"
    assert loopx("goal close g --outcome Shipped")["goal"]["outcome"] == "Shipped"
    loopx.fails(3, "todo add Late --goal g")
    loopx.fails(3, "todo reopen t --user kim")
    loopx("goal reopen sub --user kim")
    assert [goal["status"] for goal in loopx("goal list")["goals"]] == ["open", "open"]


def test_only_an_empty_goal_is_removed_and_its_grants_go_with_it(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx("authority grant publish --goal sub --user kim")
    loopx.fails(3, "goal remove g")
    loopx("goal remove sub")
    loopx.fails(5, "goal show sub")
    loopx("goal add Sub --id sub --parent g")
    assert loopx("goal show sub")["authority"] == []
    loopx.add("t", "--goal sub")
    loopx("todo cancel t")
    loopx.fails(3, "goal remove sub")


def test_a_mode_applies_to_sub_goals_and_to_one_agent(loopx):
    loopx("goal add Sub --id sub --parent g")
    loopx.add("t", "--goal sub")
    for target, stops_bob in [("--goal g", True), ("--agent-name ada", False)]:
        for mode in ("monitor_only", "paused"):
            loopx(f"mode set {mode} {target} --user kim")
            assert loopx.fails(4, "claim t --agent ada")["code"] == "mode"
            assert loopx.should_run("ada")["decision"] == "wait"
            assert loopx.should_run("bob")["should_run"] is not stops_bob
        loopx(f"mode set active {target} --user kim")
    assert loopx.claim("t")


def test_a_retired_agent_takes_nothing_and_its_work_goes_before_a_person(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx("agent retire ada --user kim")
    loopx.fails(4, "claim t --agent ada")
    loopx.fails(4, "todo add More --assign-agent ada")
    assert loopx.section("needs_you")["t"]["kind"] == "agent_retired"
    loopx("agent add ada")
    assert loopx.claim("t")


def test_agents_differ_in_more_than_case_and_only_a_person_retires_one(loopx):
    assert "there is an agent ada" in loopx.fails(3, "agent add Ada --user kim")["message"]
    loopx.fails(4, "agent retire ada")
