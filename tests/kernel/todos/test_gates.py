import pytest


def test_todos_that_lack_a_scope_share_one_gate_that_blocks_only_them(loopx):
    loopx.add("a", "--authority publish")
    assert loopx("log")["commits"][0]["rows"] == {"todos": 2}
    loopx.add("b", "--authority publish")
    loopx.add("free")
    (gate,) = loopx("gate list --status todo")["todos"]
    assert (gate["decision_scope"], gate["waiting"]) == ("publish", ["a", "b"])
    assert loopx.ready() == ["free"]
    assert loopx.fails(4, "claim a --agent ada")["code"] == "gate"


def test_no_agent_can_close_a_gate(loopx):
    (gate,) = loopx.add("t", "--authority publish --agent ada")["gates"]
    for attempt in (f"claim {gate}", f"todo cancel {gate}", f"todo park {gate}"):
        loopx.fails(4, f"{attempt} --agent ada")
    loopx.fails(4, f"todo edit {gate} --title 'Allow a nap?' --agent ada")
    loopx.fails(3, f"done {gate} --user kim")
    loopx.fails(2, f"todo add Other --blocked-by {gate}")


def test_approving_grants_once(loopx):
    (gate,) = loopx.add("a", "--authority publish --assign-agent ada")["gates"]
    assert loopx.should_run()["next_command"] == f"loopx gate approve {gate}"
    assert loopx(f"gate approve {gate} --user kim")["todo"]["decision"] == "approved"
    assert not loopx(f"gate approve {gate} --user kim")["changed"]
    loopx.fails(3, f"gate reject {gate} --reason no --user kim")
    assert "gate_approved" in loopx.wakes()["a"]
    loopx.add("b", "--authority publish")
    assert (loopx.ready(), len(loopx.gates())) == (["a"], 1)


def test_a_standing_approval_covers_narrower_scopes_and_sub_goals(loopx):
    (gate,) = loopx.add("a", "--authority merge")["gates"]
    loopx("goal add Sub --id sub --parent g")
    loopx.add("b", "--goal sub --authority merge:acme/app#1")
    loopx(f"gate approve {gate} --standing --user kim")
    loopx.add("c", "--goal sub --authority merge:acme/app#2")
    assert (loopx.ready(), loopx.gates()) == (["a", "b", "c"], [])
    assert [grant["scope"] for grant in loopx("authority list --goal sub")["grants"]] == ["merge"]


def test_a_grant_covers_nothing_wider_or_merely_alike(loopx):
    loopx("authority grant merge:acme/app#1 --goal g --user kim")
    loopx("authority grant pub --goal g --user kim")
    for name, scope in zip("abc", ["merge", "merge:acme/app#12", "publish"], strict=True):
        loopx.add(name, f"--authority {scope}")
    assert (loopx.ready(), len(loopx.gates())) == ([], 3)


def test_revoking_opens_a_gate_at_once_and_stops_a_running_todo_from_finishing(loopx):
    loopx("authority grant publish --goal g --user kim")
    loopx.add("t", "--authority publish:acme/app")
    run = loopx.claim("t")
    loopx.fails(3, "authority revoke publish:acme/app --goal g --user kim")
    loopx("authority revoke publish --goal g --user kim")
    assert loopx.fails(4, f"done --run {run} --evidence ok")["code"] == "gate"
    loopx("gate approve --user kim", *loopx.gates())
    loopx("authority revoke publish --goal g --user kim")  # a single approval goes too
    loopx("gate approve --user kim", *loopx.gates())
    assert loopx(f"done --run {run} --evidence ok")["changed"]


def test_an_expiry_needs_no_writer_and_the_next_write_opens_the_gate(loopx):
    loopx("authority grant publish --goal g --expires 7d --user kim")
    loopx.add("t", "--authority publish")
    loopx.wait("7d")
    assert (loopx.ready(), loopx.gates(), loopx("authority list")["grants"]) == ([], [], [])
    assert loopx.should_run()["decision"] == "ask_user"
    assert loopx.section("needs_you")["t"]["command"] == "loopx authority grant publish --goal g"
    refusal = loopx("claim t --agent ada", exit=4)["error"]
    assert refusal["hint"] == f"a person can run: loopx gate approve {loopx.gates()[0]}"


def test_rejecting_blocks_on_the_decider_tells_the_owner_and_is_not_asked_again(loopx):
    (gate,) = loopx.add("t", "--authority publish --assign-agent ada")["gates"]
    loopx(f"gate reject {gate} --reason 'not this week' --user kim")
    todo = loopx.todo("t")
    assert (todo["status"], todo["route"]["owner"]) == ("blocked", "user:kim")
    assert "not this week" in loopx.text("wake list --agent ada")
    assert "not this week" in loopx.section("needs_you")["t"]["detail"]
    assert loopx.should_run()["decision"] == "wake"
    loopx("todo edit t --title Again --agent ada")
    loopx.fails(4, "gate open 'Pretty please?' --for t --scope publish --agent ada")
    assert (loopx.gates(), loopx.should_run()["decision"]) == ([], "ask_user")


def test_the_ways_out_of_a_rejection(loopx):
    for name in ("changed", "granted", "twice"):
        more = "--authority merge" if name == "twice" else ""
        loopx.add(name, f"--authority publish {more}")
    for gate in loopx.gates():
        loopx(f"gate reject {gate} --reason no --user kim")
    loopx("todo edit changed --authority '' --user kim")
    assert loopx.ready() == ["changed"]
    loopx("authority grant merge --goal g --user kim")
    assert loopx.todo("twice")["route"]["owner"] == "user:kim"
    loopx("authority grant publish --goal g --user kim")
    assert (loopx.ready(), loopx.gates()) == (["changed", "granted", "twice"], [])


def test_a_rejected_deferred_todo_goes_back_to_its_wait(loopx):
    loopx.add("t", "--authority publish --resume-when release")
    loopx("gate reject --reason no --user kim", *loopx.gates())
    loopx("authority grant publish --goal g --user kim")
    assert (loopx.todo("t")["status"], loopx.todo("t")["resume_when"]) == ("backlog", "release")


def test_a_question_is_asked_once(loopx):
    loopx.add("t")
    gate = loopx("gate open 'Which database?' --for t --agent ada")["todo"]["todo_id"]
    assert not loopx("gate open 'Which database?' --for t --agent ada")["changed"]
    assert loopx.ready() == []
    loopx.fails(2, f"gate approve {gate} --standing --user kim")
    loopx(f"gate approve {gate} --comment SQLite --user kim")
    assert loopx("gate open 'Which database?' --for t --agent ada")["todo"]["reason"] == "SQLite"
    assert loopx.ready() == ["t"]


def test_a_gate_that_nothing_waits_for_goes_away(loopx):
    loopx.add("a", "--authority publish")
    loopx.add("b", "--authority publish")
    loopx("todo cancel a")
    assert len(loopx.gates()) == 1
    loopx("todo edit b --authority '' --user kim")
    assert loopx.gates() == []
    loopx("todo reopen a --user kim")
    assert len(loopx.gates()) == 1


def test_an_agent_gets_around_no_question_by_cancelling_or_deriving(loopx):
    loopx.add("t", "--authority publish --user kim")
    loopx.fails(4, "todo cancel t --agent ada")
    loopx("gate reject --reason no --user kim", *loopx.gates())
    loopx.fails(4, "todo cancel t --agent ada")
    child = loopx("todo add Part --parent t --agent ada")["todo"]
    assert (child["status"], loopx.gates()) == ("blocked", [])


@pytest.mark.parametrize("command", ["todo add New", "todo park u"])
def test_nothing_resumes_after_a_gate_since_that_may_be_rejected_or_withdrawn(loopx, command):
    loopx.add("t", "--authority publish")
    loopx.add("u")
    (gate,) = loopx.gates()
    assert "is a gate" in loopx.fails(2, f"{command} --resume-when todo_done:{gate}")["message"]


def test_nobody_is_told_to_unblock_what_a_rejection_blocks(loopx):
    loopx.add("first")
    loopx.add("t", "--authority publish --resume-when todo_done:first")
    loopx("gate reject --reason no --user kim", *loopx.gates())
    loopx("todo cancel first --user kim")
    assert loopx.section("needs_you")["t"]["command"] == "loopx todo show t"


def test_a_blocked_todo_moves_again_in_a_goal_that_has_its_authority(loopx):
    loopx.add("t", "--authority publish")
    loopx("block t --user kim")
    loopx("goal add Other --id other")
    loopx("authority grant publish --goal other --user kim")
    loopx("todo edit t --goal other --user kim")
    assert (loopx.todo("t")["status"], loopx.ready(), loopx.gates()) == ("todo", ["t"], [])


def test_nobody_is_asked_for_what_is_granted_since_a_no_would_not_hold(loopx):
    loopx("authority grant publish --goal g --user kim")
    loopx.add("t")
    error = loopx.fails(3, "gate open May? --for t --scope publish --agent ada")
    assert error["code"] == "still_granted"


@pytest.mark.parametrize(
    "answer", ["authority grant publish --goal g", "gate approve {gate} --standing"]
)
def test_one_grant_answers_all_the_gates_of_a_todo_that_it_covers(loopx, answer):
    gates = loopx.add("t", "--authority publish --authority publish:docs")["gates"]
    loopx(answer.format(gate=gates[0]), "--user", "kim")
    assert [loopx.todo(gate)["decision"] for gate in gates] == ["approved", "approved"]
    assert (loopx.ready(), loopx.gates()) == (["t"], [])


def test_a_refusal_does_not_tell_an_agent_how_to_pass_for_a_person(loopx):
    loopx.add("t", "--authority publish --assign-agent bob")
    for line in (f"gate approve {loopx.gates()[0]}", "todo cancel t", "config set max_runs 9"):
        hint = loopx.fails(4, f"{line} --agent ada")["hint"]
        assert not any(word in hint for word in ("--user", "--agent", "LOOPX_"))
