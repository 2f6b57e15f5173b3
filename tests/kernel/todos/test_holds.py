import pytest

HOLD = "hold top --reason 'budget talks' --user kim"


@pytest.fixture(autouse=True)
def tree(loopx):
    loopx.add("top")
    loopx.add("mid", "--parent top")
    loopx.add("leaf", "--parent mid")
    loopx.add("other")


def test_a_hold_pauses_a_subtree_without_touching_statuses(loopx):
    before = loopx.rows("todos")
    assert loopx(HOLD)["members"] == ["top", "mid", "leaf"]
    assert loopx.rows("todos") == before
    assert loopx.ready() == ["other"]
    error = loopx.fails(4, "claim leaf --agent ada")
    assert error["code"] == "hold" and error["hint"].endswith("loopx unhold top")
    assert "budget talks" in error["message"]
    assert not loopx(HOLD)["changed"]
    loopx("unhold top --user kim")
    assert loopx.ready() == ["top", "mid", "leaf", "other"]
    assert not loopx("unhold top --user kim")["changed"]


def test_it_follows_the_tree_as_that_changes(loopx):
    loopx(HOLD)
    loopx.add("later", "--parent leaf --agent ada")
    loopx("todo edit other --parent mid --user kim")
    assert loopx.ready() == []
    loopx.fails(4, "todo edit leaf --parent '' --agent ada")
    loopx("todo edit leaf --parent '' --user kim")
    assert loopx.ready() == ["leaf", "later"]


@pytest.mark.parametrize("actor", ["", "--agent ada", "--agent ada --user kim"])
def test_holds_are_for_people(loopx, actor):
    loopx.fails(4, f"hold top --reason why {actor}")
    loopx(HOLD)
    loopx.fails(4, f"unhold top {actor}")


def test_nested_holds_are_lifted_one_by_one(loopx):
    loopx(HOLD)
    loopx("hold mid --reason too --user kim")
    assert loopx.fails(4, "unhold leaf --user kim")["code"] == "hold"
    loopx("unhold top --user kim")
    assert loopx.ready() == ["top", "other"]


def test_wakes_wait_out_a_hold_however_long(loopx):
    loopx("todo cancel other --user kim")
    loopx(HOLD)
    loopx("comment leaf '@ada look' --user kim")
    assert (loopx.wakes(), loopx.should_run()["should_run"]) == ({}, False)
    loopx.wait("3d")
    loopx("unhold top --user kim")
    assert (loopx.wakes(), loopx.should_run()["decision"]) == ({"leaf": ["mentioned"]}, "wake")


def test_a_run_under_way_may_finish_but_a_lost_one_is_not_adopted(loopx):
    run = loopx.claim("leaf")
    loopx.claim("mid", "bob")
    loopx(HOLD)
    assert loopx(f"done --run {run} --evidence ok")["todo"]["status"] == "done"
    loopx.wait("1h")
    assert loopx.fails(4, "claim mid --agent bob")["code"] == "hold"
