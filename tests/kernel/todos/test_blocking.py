import pytest

pytestmark = pytest.mark.usefixtures("third_agent")


def ask_bob(loopx):
    loopx.add("t")
    return loopx(f"block t --run {loopx.claim('t')} --owner agent:bob --action 'send the key'")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--action 'it is hard'",
        "--owner board",
        "--owner board --action ' '",
        "--owner kim --action help",
        "--owner agent:ada --action think",
        "--on finished",
    ],
)
def test_blocked_needs_a_route(loopx, flags):
    loopx.add("t")
    loopx.add("finished")
    loopx.finish("finished")
    loopx.fails(2, f"block t --run {loopx.claim('t')} {flags}")


def test_a_route_names_someone_who_exists_and_no_cycle(loopx):
    loopx.add("t")
    loopx.add("u", "--blocked-by t")
    run = loopx.claim("t")
    loopx.fails(5, f"block t --run {run} --owner agent:ghost --action help")
    loopx.fails(5, f"block t --run {run} --on nothing")
    assert loopx.fails(4, f"block t --run {run} --on u")["code"] == "cycle"


def test_blocking_frees_the_lease_ends_the_run_and_can_be_repeated(loopx):
    loopx.add("t", "--scope src")
    loopx.add("u", "--scope src")
    run = loopx.claim("t")
    todo = loopx(f"block t --run {run} --on u")["todo"]
    assert (todo["status"], todo["claimed_by"]) == ("blocked", "ada")
    assert "checkout_run_id" not in todo
    assert loopx.ready("--agent bob") == ["u"]
    assert not loopx(f"block t --run {run} --on u")["changed"]
    assert loopx.fails(3, f"comment t late --run {run}")["code"] == "run_ended"


def test_only_the_holder_or_a_person_blocks_a_running_todo(loopx):
    loopx.add("t")
    loopx.add("u")
    loopx.claim("t")
    loopx.fails(3, "block t --agent bob --on u")
    loopx.fails(3, f"block t --run {loopx.claim('u')} --on u")
    assert loopx("block t --user kim --on u")["todo"]["status"] == "blocked"


def test_the_last_blocker_frees_the_todo_and_wakes_its_owner(loopx):
    loopx.add("t")
    loopx.add("a")
    loopx.add("b")
    loopx(f"block t --run {loopx.claim('t')} --on a --on b")
    loopx.finish("a", "bob")
    assert (loopx.todo("t")["status"], loopx.wakes()) == ("blocked", {})
    loopx.fails(4, "unblock t --user kim")
    loopx.finish("b", "bob")
    assert (loopx.todo("t")["status"], loopx.wakes()) == ("todo", {"t": ["blockers_resolved"]})


def test_the_named_agent_is_told_at_once_and_its_answer_wakes_the_owner(loopx):
    ask_bob(loopx)
    assert loopx.wakes("bob") == {"t": ["unblock_requested"]}
    assert loopx.should_run("bob")["decision"] == "wake"
    assert loopx("unblock t --agent bob --comment 'in the vault'")["todo"]["status"] == "todo"
    assert (loopx.wakes(), loopx.wakes("bob")) == ({"t": ["unblocked"]}, {})
    assert loopx("context t")["comments"][0]["text"] == "in the vault"
    assert not loopx("unblock t --agent bob --comment 'in the vault'")["changed"]


@pytest.mark.parametrize("owner", ["board", "user:kim"])
def test_a_block_on_a_person_is_put_before_them(loopx, owner):
    loopx.add("t")
    loopx(f"block t --run {loopx.claim('t')} --owner {owner} --action 'sign it'")
    assert "sign it" in loopx.section("needs_you")["t"]["detail"]
    assert loopx.should_run()["decision"] == "ask_user"


def test_a_stranger_cannot_lift_a_block(loopx):
    ask_bob(loopx)
    loopx.fails(4, "unblock t --agent cy")
    loopx.fails(4, "unblock t")
    loopx("unblock t --agent ada")
    assert loopx.wakes("bob") == {}


def test_the_owner_cannot_lift_or_replace_a_persons_block(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx("block t --user kim --owner user:kim --action 'wait for legal'")
    loopx.fails(4, "unblock t --agent ada")
    loopx.fails(4, "block t --agent ada --owner agent:bob --action 'say yes'")


def test_a_route_and_blockers_must_both_go(loopx):
    ask_bob(loopx)
    loopx.add("u")
    loopx("todo depend t --on u --agent ada")
    assert loopx("unblock t --agent bob")["todo"]["status"] == "blocked"
    loopx.finish("u", "bob")
    assert loopx.ready() == ["t"]


def test_with_no_flags_it_waits_for_the_open_gate(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"gate open 'Which region?' --for t --run {run}")
    loopx(f"block t --run {run}")
    loopx(f"gate approve {loopx.gates()[0]} --comment Europe --user kim")
    assert loopx.ready() == ["t"] and "gate_approved" in loopx.wakes()["t"]
    assert loopx("context t")["decisions"][0]["text"] == "Europe"


def test_a_cancelled_blocker_satisfies_nothing(loopx):
    loopx.add("t")
    loopx.add("u")
    loopx(f"block t --run {loopx.claim('t')} --on u")
    loopx("todo cancel u --user kim")
    assert (loopx.ready(), loopx.wakes()) == ([], {})
    assert "t" in loopx.section("needs_you")
    assert loopx.fails(4, "unblock t --user kim")["code"] == "cancelled_blocker"
    loopx("todo undepend t --on u --user kim")
    assert (loopx.ready(), loopx.wakes()) == (["t"], {"t": ["blockers_resolved"]})


def test_a_parent_that_waits_for_its_children_does_not_block_them(loopx):
    loopx.add("parent", "--scope src")
    run = loopx.claim("parent")
    loopx.add("child", f"--parent parent --scope src/a --run {run}")
    loopx.add("grandchild", f"--parent child --scope src/b --run {run}")
    loopx(f"block parent --run {run} --on child")
    assert loopx.ready("--agent bob") == ["child", "grandchild"]
    loopx.finish("grandchild", "bob")
    loopx.finish("child", "bob")
    assert loopx.ready("--agent ada") == ["parent"]
    assert set(loopx.wakes()["parent"]) == {"blockers_resolved", "children_completed"}


def test_dependants_wait_for_finalize(loopx):
    loopx.add("t")
    loopx.add("free", "--blocked-by t")
    loopx.add("owned")
    loopx.add("deferred", "--resume-when todo_done:t")
    loopx(f"block owned --run {loopx.claim('owned', 'bob')} --on t")
    loopx.fails(3, "finalize t --user kim")
    run = loopx.claim("t")
    assert loopx(f"done --run {run} --evidence ok --finalize-pending")["todo"]["status"] == "done"
    assert (loopx.ready(), loopx.wakes("bob")) == ([], {})
    assert loopx.fails(4, "claim free --agent bob")["hint"] == "loopx finalize t"
    loopx.fails(4, "finalize t --agent bob")
    loopx(f"finalize t --run {run}")
    assert loopx.ready() == ["free", "owned", "deferred"]
    assert loopx.wakes("bob") == {"owned": ["blockers_resolved"]}
    assert not loopx(f"finalize t --run {run}")["changed"]


def test_the_barrier_outlasts_a_review_and_holds_the_successor(loopx):
    loopx.add("t", "--reviewer agent:bob")
    successor = loopx.finish("t", flags="--finalize-pending --next Deploy")["successor"]
    loopx("review approve t --agent bob")
    assert loopx.ready() == []
    loopx("finalize t --agent ada")
    assert loopx.ready() == [successor["todo_id"]]


def test_a_persons_todo_is_outside_the_agents_scheduling(loopx):
    loopx.add("sign", "--assign-user kim")
    loopx.add("t", "--blocked-by sign")
    assert not loopx.should_run()["should_run"]
    loopx.fails(3, "claim sign --agent ada")
    loopx.fails(4, "todo cancel sign --agent ada")
    assert "sign" in loopx.section("needs_you")
    loopx("done sign --user kim")
    assert loopx.ready() == ["t"]


def test_waiting_for_a_plan_does_not_replace_a_persons_block(loopx):
    loopx.add("t", "--assign-agent ada")
    loopx("gate open 'Drop the table?' --for t --agent ada")
    loopx(f"gate reject {loopx.gates()[0]} --reason never --user kim")
    loopx("plan propose t --agent ada", loopx.file("plan.md", "Drop it"))
    loopx.raw("block t --agent ada")
    loopx.raw("unblock t --agent ada")
    assert loopx.ready() == []
