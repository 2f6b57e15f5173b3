from datetime import timedelta

import pytest

pytestmark = pytest.mark.usefixtures("third_agent")


def standing(loopx):
    todo = loopx.todo("t")
    return todo["status"], todo.get("reviewer")


def submit(loopx, stages="agent:bob agent:cy"):
    loopx.add("t", " ".join(f"--reviewer {stage}" for stage in stages.split()))
    return loopx.finish("t")


def test_stages_go_in_order_and_only_the_last_frees_dependants(loopx):
    submit(loopx, "agent:bob user:kim")
    loopx.add("u", "--blocked-by t")
    assert standing(loopx) == ("in_review", "agent:bob")
    assert loopx.wakes("bob") == {"t": ["review_requested"]}
    assert loopx.should_run("bob")["decision"] == "wake"
    loopx("review approve t --agent bob --comment fine")
    assert standing(loopx) == ("in_review", "user:kim")
    assert (loopx.ready(), loopx.wakes("bob")) == ([], {})
    assert "t" in loopx.section("needs_you")
    loopx("review approve t --user kim")
    assert (standing(loopx), loopx.ready()) == (("done", None), ["u"])


@pytest.mark.parametrize("verdict", ["approve", "request-changes"])
@pytest.mark.parametrize("actor", ["", "--agent ada", "--agent cy", "--user kim", "--user bob"])
def test_only_the_named_reviewer_decides_a_stage(loopx, verdict, actor):
    submit(loopx)
    loopx.fails(4, f"review {verdict} t --comment x {actor}")


def test_an_agent_cannot_decide_a_persons_stage(loopx):
    submit(loopx, "user:kim")
    loopx.fails(4, "review approve t --agent bob --user kim")
    loopx.fails(4, "review approve t --user lee")


def test_a_skipped_review_stage_does_not_count_as_passed(loopx):
    submit(loopx, "agent:ada agent:bob agent:cy")
    loopx("agent retire cy --user kim")
    assert standing(loopx) == ("in_review", "board")
    assert loopx.fails(4, "review approve t --agent ada")["code"] == "self_review"
    loopx.fails(4, "review approve t --agent bob")
    loopx("review approve t --user kim")
    loopx("review approve t --agent bob")
    assert standing(loopx) == ("in_review", "board")
    assert loopx("review approve t --user kim")["todo"]["status"] == "done"


def test_nothing_leads_round_a_stage(loopx):
    submit(loopx)
    loopx.fails(3, "done t --user kim")
    loopx.fails(3, "claim t --agent ada")
    for stages in ("''", "agent:cy", "agent:cy --reviewer agent:bob"):
        loopx.fails(4, f"todo edit t --agent ada --reviewer {stages}")
    loopx("block t --agent ada --owner board --action look")
    loopx("unblock t --agent ada")
    loopx.finish("t")
    assert standing(loopx) == ("in_review", "agent:bob")


def test_a_repeated_approval_passes_one_stage(loopx):
    submit(loopx)
    loopx("review approve t --agent bob")
    assert not loopx("review approve t --agent bob")["changed"]
    assert standing(loopx) == ("in_review", "agent:cy")


def test_a_reviewer_who_ever_held_the_todo_gives_way_to_a_person(loopx):
    loopx.add("t", "--reviewer agent:bob")
    loopx(f"handoff --run {loopx.claim('t', 'bob')} --summary most --next submit --to ada")
    loopx.finish("t")
    assert (standing(loopx), loopx.wakes("bob")) == (("in_review", "board"), {})
    assert loopx.fails(4, "review approve t --agent bob")["code"] == "self_review"


def test_changes_need_a_comment_and_return_to_the_executor_then_the_same_stage(loopx):
    submit(loopx)
    loopx("review approve t --agent bob")
    loopx.fails(2, "review request-changes t --agent cy")
    loopx("review request-changes t --agent cy --comment 'add a test'")
    assert (loopx.ready("--agent ada"), loopx.ready("--agent cy")) == (["t"], [])
    assert loopx.wakes() == {"t": ["changes_requested"]}
    assert loopx("context t")["reviews"][0]["text"] == "add a test"
    assert not loopx("review request-changes t --agent cy --comment 'add a test'")["changed"]
    loopx.fails(3, "review approve t --agent cy")
    loopx.finish("t")
    assert standing(loopx) == ("in_review", "agent:cy")
    assert loopx.wakes("cy") == {"t": ["review_requested"]}


def test_after_three_rounds_a_person_decides(loopx):
    submit(loopx, "agent:bob")
    for n in (1, 2):
        loopx(f"review request-changes t --agent bob --comment no{n}")
        loopx(f"done --run {loopx.claim('t')} --evidence try{n}")
    loopx("review request-changes t --agent bob --comment no3")
    assert standing(loopx) == ("in_review", "board")
    assert "t" in loopx.section("needs_you")
    assert not any(loopx.should_run(agent)["should_run"] for agent in ("ada", "bob"))
    loopx.fails(4, "review approve t --agent bob")
    assert loopx("review approve t --user kim")["todo"]["status"] == "done"


def test_the_number_of_rounds_is_a_setting(loopx):
    loopx("config set review_rounds 1 --user kim")
    submit(loopx)
    loopx("review request-changes t --agent bob --comment no")
    assert standing(loopx) == ("in_review", "board")
    loopx("review request-changes t --user kim --comment 'bob is right'")
    loopx.finish("t")
    assert standing(loopx) == ("in_review", "agent:bob")


def test_a_person_replaces_stages_and_the_request_moves_with_them(loopx):
    submit(loopx, "agent:bob")
    loopx("todo edit t --reviewer agent:cy --user kim")
    assert (loopx.wakes("bob"), loopx.wakes("cy")) == ({}, {"t": ["review_requested"]})
    loopx.fails(4, "review approve t --agent bob")


def test_a_persons_work_is_reviewed_too_and_not_by_them(loopx):
    loopx.add("t", "--assign-user kim --reviewer user:kim")
    assert loopx("done t --user kim")["todo"]["status"] == "in_review"
    assert loopx.fails(4, "review approve t --user kim")["code"] == "self_review"
    assert loopx("review approve t --user lee")["todo"]["status"] == "done"


def test_approval_cannot_finish_what_a_gate_holds(loopx):
    submit(loopx, "agent:bob")
    loopx("gate open 'Ship on Friday?' --for t --agent bob")
    assert loopx.fails(4, "review approve t --agent bob")["code"] == "gate"


def test_reopening_asks_every_stage_again(loopx):
    submit(loopx, "agent:bob")
    loopx("review approve t --agent bob")
    loopx("todo reopen t --user kim")
    loopx.finish("t")
    assert standing(loopx) == ("in_review", "agent:bob")


def test_an_agents_children_and_successors_keep_the_reviewers(loopx):
    loopx.add("t", "--reviewer agent:bob")
    child = loopx.add("child", "--parent t --agent ada")
    successor = loopx.finish("t", flags="--next More")["successor"]
    assert child["reviewers"] == successor["reviewers"] == ["agent:bob"]
    assert successor["blocked_by"] == ["t"]


def test_a_review_that_is_ignored_goes_to_a_person(loopx):
    submit(loopx)
    loopx.wait("61m")
    assert not loopx.should_run("bob")["should_run"]
    assert "t" in loopx.section("needs_you")


def test_a_lone_person_who_drops_every_stage_can_finish_their_own_work(loopx):
    loopx.add("t", "--reviewer agent:bob")
    loopx("done t --user kim")
    loopx("todo edit t --reviewer '' --user kim")
    loopx.raw("review approve t --user kim")
    loopx.raw("done t --user kim")
    assert standing(loopx) == ("done", None)


def test_a_review_is_not_forgotten_because_its_reviewer_commented(loopx):
    submit(loopx)
    loopx("comment t 'Looking at it' --agent bob")
    loopx.wait("2h")
    assert loopx.should_run("bob")["should_run"] or "t" in loopx.section("needs_you")


def test_a_verdict_can_be_repeated_though_the_clock_was_set_back(loopx):
    submit(loopx)
    loopx("review approve t --agent bob")
    loopx.now -= timedelta(hours=1)
    loopx("review approve t --agent cy")
    before = loopx.ledgers()
    assert loopx("review approve t --agent cy")["todo"]["status"] == "done"
    assert loopx.ledgers() == before


def test_a_person_who_repeats_an_approval_does_not_pass_the_next_stage_too(loopx):
    loopx.add("t", "--reviewer user:kim --reviewer agent:bob")
    loopx("agent retire bob --user kim")
    loopx.finish("t")
    loopx("review approve t --user kim")
    assert not loopx("review approve t --user kim")["changed"]
    assert standing(loopx) == ("in_review", "board")
    assert loopx("review approve t --user kim --comment 'For bob too'")["todo"]["status"] == "done"
