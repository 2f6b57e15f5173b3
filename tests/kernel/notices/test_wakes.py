import pytest

pytestmark = pytest.mark.usefixtures("third_agent")


def ack(loopx, agent="ada"):
    (wake,) = loopx(f"wake list --agent {agent}")["wakes"]
    return loopx(f"wake ack {wake['wake_id']} --agent {agent}")


@pytest.mark.parametrize(
    ("text", "woken"),
    [
        ("@bob look", ["bob"]),
        ("Thanks, @Bob. And (@cy)!", ["bob", "cy"]),
        ("mail kim@bob or @bobby or @ghost", []),
        ("`@bob` and\n```\n@cy\n```", []),
    ],
)
def test_a_mention_wakes_that_agent(loopx, text, woken):
    loopx.add("t")
    assert loopx("comment t --agent ada", text)["mentions"] == woken
    assert [agent for agent in ("ada", "bob", "cy") if loopx.wakes(agent)] == woken


def test_an_agents_own_comment_never_wakes_it(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"comment t '@ada note to self' --run {run}")
    loopx(f"block t --run {run} --owner board --action decide")
    loopx("comment t 'Any news?' --user kim")
    assert loopx.should_run()["decision"] == "wake"
    for n in range(3):
        loopx(f"comment t '@ada still waiting, {n}' --agent ada")
        assert (loopx.wakes(), loopx.should_run()["should_run"]) == ({}, False)


@pytest.mark.parametrize(
    "ending",
    [
        "done t --evidence ok",
        "block t --owner board --action decide",
        "handoff t --summary some --next more --to bob",
        "release t",
    ],
)
def test_a_persons_answer_is_not_merged_into_a_run_under_way(loopx, ending):
    loopx.add("t", "--assign-agent ada")
    run = loopx.claim("t")
    loopx("comment t 'Use Postgres' --user kim")
    loopx(f"comment t 'Going on with SQLite' --run {run}")
    loopx("comment t 'Nearly there' --agent ada")
    loopx(f"{ending} --run {run}")
    (wake,) = loopx("wake list --agent ada")["wakes"]
    assert (wake["note"], wake["sender"]) == ("Use Postgres", "user:kim")
    assert loopx.should_run()["should_run"]
    assert "> Use Postgres" in loopx.text("context t")


def test_done_points_out_what_came_during_the_run(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx("comment t Wait --user kim")
    assert "user:kim wrote during this run" in loopx.text(f"done --run {run} --evidence ok")


def test_a_later_run_delivers_it(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx("comment t Wait --user kim")
    loopx(f"handoff --run {run} --summary a --next b")
    assert loopx.wakes() == {"t": ["commented"]}
    loopx.claim("t")
    assert loopx.wakes() == {}


def test_wakes_merge_only_while_undelivered(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx("comment t '@ada one' --agent bob")
    assert loopx.wakes() == {"t": ["assigned", "mentioned"]}
    first = ack(loopx)["wake"]["wake_id"]
    loopx("comment t '@ada two' --agent bob")
    assert not loopx(f"wake ack {first} --agent ada")["changed"]
    assert loopx.wakes() == {"t": ["mentioned"]}


def test_reading_and_others_writes_deliver_nothing(loopx):
    loopx.add("t")
    loopx.add("u")
    loopx("comment t '@ada look' --user kim")
    (wake,) = loopx("wake list --agent ada")["wakes"]
    loopx("context t --agent ada")
    loopx("comment u elsewhere --agent ada")
    loopx("comment t 'I looked' --agent bob")
    loopx.fails(4, f"wake ack {wake['wake_id']} --agent bob")
    assert loopx.wakes() == {"t": ["mentioned"]}


def test_the_parents_owner_is_woken_once_all_children_have_ended(loopx):
    loopx.add("t", "--assign-agent ada")
    ack(loopx)
    loopx.add("a", "--parent t")
    loopx.add("b", "--parent t")
    loopx.finish("a", "bob")
    assert loopx.wakes() == {}
    loopx("todo cancel b --user kim")
    assert loopx.wakes() == {"t": ["children_completed"]}


def test_an_ignored_mention_stops_saying_yes_and_goes_to_a_person(loopx):
    loopx.add("t", "--backlog")
    loopx("comment t '@ada look' --agent bob")
    loopx.wait("59m")
    assert loopx.should_run()["decision"] == "wake"
    loopx.wait("2m")
    assert not loopx.should_run()["should_run"]
    assert "t" in loopx.section("needs_you")


def test_time_in_a_run_is_not_time_spent_ignoring(loopx):
    loopx.add("t", "--backlog")
    loopx.add("u")
    run = loopx.claim("u", flags="--ttl 5h")
    loopx("comment t '@ada look' --agent bob")
    loopx.wait("4h")
    loopx(f"done --run {run} --evidence ok")
    assert loopx.should_run()["decision"] == "wake"


def test_a_gates_answer_is_not_merged_into_a_run_under_way(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"gate open 'Deploy?' --for t --run {run}")
    loopx(f"gate approve {loopx.gates()[0]} --comment 'Only to staging' --user kim")
    loopx(f"done --run {run} --evidence ok")
    assert "t" in loopx.wakes()


def test_a_plans_rejection_is_not_merged_into_a_run_under_way(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"plan propose t --run {run}", loopx.file("plan.md", "Drop the table"))
    loopx("plan reject t --reason 'Never do that' --user kim")
    loopx(f"done --run {run} --evidence dropped")
    assert "t" in loopx.wakes()


def test_claiming_a_second_todo_does_not_swallow_an_answer_about_the_first(loopx):
    loopx.add("t")
    loopx.add("u")
    run = loopx.claim("t")
    loopx("comment t 'Use Postgres' --user kim")
    loopx(f"claim u --run {run}")
    loopx(f"done t --run {run} --evidence ok")
    assert loopx.wakes() == {"t": ["commented"]}


def test_finalize_does_not_swallow_an_answer_that_came_during_the_run(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx("comment t 'Use Postgres' --user kim")
    loopx(f"done --run {run} --evidence ok --finalize-pending")
    loopx(f"finalize t --run {run}")
    assert loopx.wakes() == {"t": ["commented"]}


def test_an_agent_that_forgets_its_name_is_not_woken_by_its_own_comment(loopx):
    loopx.add("t")
    loopx(f"block t --run {loopx.claim('t')} --owner board --action decide")
    loopx("comment t 'Still waiting'")
    assert not loopx.should_run()["should_run"]


def test_a_run_that_decomposed_the_accepted_plan_is_not_woken_about_it(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"plan propose t --run {run}", loopx.file("plan.md", "Split"))
    loopx("plan accept t --user kim")
    children = loopx.file("children.json", {"todos": [{"key": "a", "title": "A"}]})
    loopx(f"plan decompose t --run {run} --children {children}")
    assert loopx.should_run()["decision"] == "advance"
