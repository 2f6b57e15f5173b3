import pytest


def work(key="k", **fields):
    return {"key": key, "kind": "advancement_task", "title": "Fix it", **fields}


def watch(key, *subjects):
    return {"key": key, "kind": "continuous_monitor", "title": key, "subjects": subjects}


def propose(loopx, *proposals, agent="ada", goal="g"):
    file = loopx.file("proposals.json", {"proposals": proposals})
    return loopx(f"propose {file} --goal {goal} --agent {agent}")["proposals"]


def results(loopx, *proposals, **who):
    return [outcome["result"] for outcome in propose(loopx, *proposals, **who)]


def watched(loopx):
    listed = loopx("monitor list --status todo")["todos"]
    return {(m["claimed_by"], m["title"]): m["subjects"] for m in listed}


def test_a_key_makes_its_todo_once_even_after_it_is_finished(loopx):
    (outcome,) = propose(loopx, work())
    assert (outcome["result"], loopx.todo(outcome["todo_id"])["claimed_by"]) == ("accepted", "ada")
    assert results(loopx, work(), agent="bob") == ["refused"]
    loopx.finish(outcome["todo_id"])
    before = loopx.ledgers()
    assert (results(loopx, work()), loopx.ledgers()) == (["unchanged"], before)


def test_gated_creates_the_todo_with_its_gate(loopx):
    assert results(loopx, work(authority=["publish"])) == ["gated"]
    assert (len(loopx.gates()), loopx.ready()) == (1, [])


def test_what_monitor_only_refuses_lands_later(loopx):
    loopx("mode set monitor_only --goal g --user kim")
    assert results(loopx, work(), watch("m", "job")) == ["refused", "accepted"]
    loopx("mode set paused --goal g --user kim")
    assert results(loopx, work(), watch("n", "job")) == ["refused", "refused"]
    loopx("mode set active --goal g --user kim")
    assert results(loopx, work(), watch("m", "job")) == ["accepted", "unchanged"]


def test_a_subject_is_on_one_monitor_and_in_its_owners_care(loopx):
    propose(loopx, watch("queued", "a", "b"))
    propose(loopx, watch("running", "a"))
    assert watched(loopx) == {("ada", "queued"): ["b"], ("ada", "running"): ["a"]}
    assert results(loopx, watch("mine", "a"), work(subjects=["a"]), agent="bob") == ["refused"] * 2
    over = {"key": "over", "kind": "no_followup", "reason": "ended", "subjects": ["b"]}
    assert results(loopx, over, over) == ["accepted", "unchanged"]
    assert watched(loopx) == {("ada", "running"): ["a"]}
    assert loopx.rows("no_followups")["g/over"]["reason"] == "ended"


def test_reassigning_a_monitor_moves_its_subjects_and_leaves_one_for_each_key(loopx):
    (outcome,) = propose(loopx, watch("m", "a"))
    propose(loopx, watch("m", "b"), agent="bob")
    loopx(f"todo assign {outcome['todo_id']} --assign-agent bob --user kim")
    assert watched(loopx) == {("bob", "m"): ["a", "b"]}
    assert results(loopx, watch("m", "a")) == ["refused"]


def test_a_blocker_has_a_route_and_takes_effect_once(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx.add("first")
    blocker = {"key": "b", "kind": "blocker", "todo_id": "t", "blocked_by": ["first"]}
    assert results(loopx, blocker, agent="bob") == ["refused"]
    assert results(loopx, blocker, blocker) == ["accepted", "unchanged"]
    assert loopx.todo("t")["status"] == "blocked"
    loopx.finish("first", "bob")
    assert (results(loopx, blocker), loopx.ready()) == (["unchanged"], ["t"])
    asking = {"key": "c", "kind": "blocker", "todo_id": "t", "owner": "agent:bob", "action": "Look"}
    propose(loopx, asking)
    assert loopx.wakes("bob") == {"t": ["unblock_requested"]}


def test_a_refused_proposal_leaves_nothing_and_the_rest_land(loopx):
    loopx.add("a")
    loopx.add("b", "--blocked-by a")
    cycle = {"key": "c", "kind": "blocker", "todo_id": "a", "blocked_by": ["b"]}
    assert results(loopx, cycle, work()) == ["refused", "accepted"]
    assert "blocked_by" not in loopx.todo("a") and "a" in loopx.ready()


def test_work_stays_within_its_sources_scopes_and_authority(loopx):
    loopx.add("source", "--scope src --authority publish --repository acme/app")
    loopx("gate approve --user kim", *loopx.gates())
    assert results(loopx, work("early", source_id="source")) == ["gated"]
    loopx.finish("source", flags="--product https://example.test/1")
    assert results(
        loopx,
        work("wide", source_id="source", required_write_scopes=["."]),
        work("elsewhere", source_id="source", task_repository="acme/other"),
        work("upkeep", source_id="source", required_write_scopes=["src/a"]),
    ) == ["refused", "gated", "accepted"]
    assert results(loopx, work("borrowed", source_id="source"), agent="bob") == ["gated"]


def test_a_waiver_resumes_what_waits_for_an_event_that_may_never_come(loopx):
    loopx.add("t", "--resume-when landed")
    waiver = {"key": "w", "kind": "user_gate", "title": "Go on?", "waives": "landed"}
    (outcome,) = propose(loopx, waiver)
    loopx.fails(4, "todo unpark t")
    loopx(f"gate approve {outcome['todo_id']} --user kim")
    assert loopx.ready() == ["t"]


@pytest.mark.parametrize("rejected", [False, True])
def test_a_waiver_goes_away_when_the_event_comes(loopx, rejected):
    loopx.add("t", "--resume-when landed")
    propose(loopx, {"key": "w", "kind": "user_gate", "title": "Go on?", "waives": "landed"})
    if rejected:
        loopx("gate reject --reason no --user kim", *loopx.gates())
        assert "t" in loopx.section("needs_you")
    loopx("event emit landed --user kim")
    assert (loopx.ready(), loopx.gates()) == (["t"], [])


@pytest.mark.parametrize(
    ("proposal", "cause"),
    [
        (work(approved=["publish"]), "approved"),
        (work(kind="grant"), "kind"),
        (work(title=""), "title"),
        (work(priority=9), "priority"),
        (work(required_write_scopes="src"), "required_write_scopes"),
        (work(required_write_scopes=["../x"]), "relative"),
        (work(title="\ud800"), "title"),
        ({"key": "k", "kind": "no_followup"}, "reason"),
        ({"key": "k", "kind": "blocker", "todo_id": "t"}, "no way out"),
        ("text", "JSON object"),
    ],
)
def test_one_malformed_proposal_fails_the_file(loopx, proposal, cause):
    loopx.add("t")
    file = loopx.file("proposals.json", [work("good"), proposal])
    assert cause in loopx.fails(2, f"propose {file} --agent ada")["message"]


def test_a_blocker_cannot_take_over_a_block_that_only_a_person_may_lift(loopx):
    loopx.add("t", "--authority publish")
    loopx("gate reject --reason no --user kim", *loopx.gates())
    asking = {"key": "b", "kind": "blocker", "todo_id": "t", "owner": "agent:bob", "action": "Look"}
    assert results(loopx, asking) == ["refused"]
    assert loopx.todo("t")["route"]["owner"] == "user:kim"
