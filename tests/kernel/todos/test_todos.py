import time
from itertools import product

import pytest

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Status, Todo
from loopx.kernel.todos import creation, statuses
from loopx.kernel.workspace import Workspace

ALLOWED = {
    "backlog": "todo cancelled",
    "todo": "in_progress blocked backlog cancelled done",
    "in_progress": "todo in_review blocked done cancelled",
    "in_review": "todo blocked done cancelled",
    "blocked": "todo cancelled",
    "done": "todo",
    "cancelled": "todo",
}


def test_the_status_table(loopx):
    with Workspace(loopx.home).transaction(Actor(), "test", dry_run=True) as tx:
        for old, new in product(Status, Status):
            todo = Todo("t", "Title", "g", tx.now, old)
            if new is old or new in ALLOWED[old].split():
                assert statuses.move(tx, todo, new).status is new
            else:
                with pytest.raises(Conflict):
                    statuses.move(tx, todo, new)


def test_the_same_id_with_the_same_content_returns_the_first(loopx):
    first = loopx.add("t", "--scope src --priority 1")
    assert not loopx("todo add t --id t --goal g --scope ./src/ --priority 1")["changed"]
    loopx.fails(3, "todo add t --id t --scope src --priority 0")
    loopx.fails(3, "todo add Other --id t --scope src --priority 1")
    assert loopx.todo("t") == first
    loopx("todo edit t --title Renamed")
    loopx.finish("t")
    assert loopx.add("t", "--scope src --priority 1")["status"] == "done"


def test_without_an_id_an_open_namesake_is_returned(loopx):
    first = loopx("todo add Work")["todo"]["todo_id"]
    assert loopx("todo add Work")["todo"]["todo_id"] == first
    assert loopx(f"todo add Work --parent {first}")["changed"]
    loopx.finish(first)
    assert loopx("todo add Work")["changed"]
    assert loopx("todo add Work --allow-duplicate")["changed"]
    assert loopx("todo list")["total"] == 4


def test_order_is_priority_then_age(loopx):
    for name, flags in [("z", ""), ("y", "--priority 4"), ("x", ""), ("w", "--priority 0")]:
        loopx.add(name, flags)
    loopx.add("v", "--assign-agent ada")
    loopx("config set default_priority 1 --user kim")
    loopx.add("u")
    assert loopx.ready() == ["w", "u", "z", "x", "v", "y"]
    assert loopx.ready("--agent bob") == ["w", "u", "z", "x", "y"]


def test_lists_show_fifty_and_give_the_total(loopx):
    with Workspace(loopx.home).transaction(Actor(), "test") as tx:
        for number in range(60):
            creation.add(tx, creation.NewTodo(f"Todo {number}", backlog=number < 5))
    for flags, shown, total in [
        ("", 50, 60),
        ("--limit 0", 60, 60),
        ("--ready", 50, 55),
        ("--status backlog", 5, 5),
        ("--class user_gate", 0, 0),
    ]:
        answer = loopx(f"todo list {flags}")
        assert (len(answer["todos"]), answer["total"]) == (shown, total)


def test_a_blocker_holds_until_it_is_done_and_a_parent_holds_nothing(loopx):
    loopx.add("a")
    loopx.add("b", "--blocked-by a --assign-agent bob")
    loopx.add("child", "--parent b")
    assert loopx.ready() == ["a", "child"]
    assert loopx.fails(4, "claim b --agent bob")["code"] == "dependency"
    loopx.finish("a")
    assert loopx.ready() == ["b", "child"]
    assert loopx.wakes("bob") == {"b": ["assigned", "blockers_resolved"]}
    loopx("todo reopen a --user kim")
    assert loopx.ready() == ["a", "child"]


def test_a_cancelled_blocker_satisfies_nothing_and_is_surfaced(loopx):
    loopx.add("a")
    loopx.add("b", "--blocked-by a")
    loopx("todo cancel a")
    assert loopx.fails(4, "claim b --agent ada")["code"] == "cancelled_blocker"
    assert loopx.section("needs_you")["b"]["command"] == "loopx todo undepend b --on a"
    assert loopx.should_run()["decision"] == "ask_user"
    loopx("todo undepend b --on a --user kim")
    assert loopx.ready() == ["b"]


def test_an_agent_removes_only_the_blockers_that_it_set(loopx):
    loopx.add("a")
    loopx.add("b")
    loopx.add("t", "--blocked-by a --user kim")
    loopx("todo depend t --on b --agent ada")
    loopx.fails(4, "todo undepend t --on b --agent bob")
    loopx.fails(4, "todo undepend t --on a --agent ada")
    assert loopx("todo undepend t --on b --agent ada")["todo"]["blocked_by"] == ["a"]


def test_cycles_are_refused_with_their_path(loopx):
    loopx.add("a")
    loopx.add("b", "--blocked-by a --parent a")
    loopx.add("c", "--blocked-by b --parent b")
    assert "a -> c -> b -> a" in loopx.fails(4, "todo depend a --on c")["message"]
    assert "a -> a" in loopx.fails(4, "todo depend a --on a")["message"]
    assert "a -> c -> b -> a" in loopx.fails(4, "todo edit a --parent c")["message"]
    assert loopx.fails(4, "todo park a --resume-when todo_done:c")["code"] == "cycle"


def test_long_chains_of_blockers_have_no_limit_but_parents_do(loopx):
    with Workspace(loopx.home).transaction(Actor(), "test") as tx:
        for n in range(3000):
            blockers = (f"t{n - 1}",) if n else ()
            parent = f"t{n - 1}" if 0 < n <= 1000 else None
            tx.put(Todo(f"t{n}", "Link", "g", tx.now, blocked_by=blockers, parent_id=parent))
    message = loopx.fails(4, "todo depend t0 --on t2999")["message"]
    assert "t0 -> t2999 -> t2998 -> t2997 -> (2,993 more) -> t3 -> t2 -> t1 -> t0" in message
    assert loopx.add("deepest", "--parent t999")
    assert "1,000 levels" in loopx.fails(2, "todo add Deeper --parent t1000")["message"]
    assert "1,000 levels" in loopx.fails(2, "todo edit t0 --parent t2000")["message"]


def test_park_and_unpark(loopx):
    loopx.add("t", "--backlog")
    loopx.fails(3, "claim t --agent ada")
    assert loopx("todo unpark t")["todo"]["status"] == "todo"
    assert loopx("todo park t")["todo"]["status"] == "backlog"
    assert not loopx("todo park t")["changed"]
    loopx("todo unpark t")
    loopx.claim("t")
    loopx.fails(3, "todo park t --user kim")


def test_an_event_resumes_once_even_beforehand_and_whatever_its_case(loopx):
    assert loopx.add("t", "--resume-when pr_merged:Acme/App#1")["status"] == "backlog"
    assert loopx("event emit pr_merged:acme/app#1 --user kim")["resumed"] == ["t"]
    assert not loopx("event emit pr_merged:acme/app#1 --user kim")["changed"]
    assert loopx.add("late", "--resume-when pr_merged:ACME/app#1")["status"] == "todo"
    assert loopx.ready() == ["t", "late"]
    loopx.fails(2, "event emit todo_done:t --user kim")


def test_waiting_for_a_todo(loopx):
    loopx.add("a")
    loopx.add("b")
    loopx.add("after-a", "--resume-when todo_done:a")
    loopx.add("after-b", "--resume-when todo_done:b")
    loopx.finish("a")
    loopx("todo cancel b")
    assert loopx.ready() == ["after-a"]
    assert loopx.section("needs_you")["after-b"]["kind"] == "cancelled_blocker"
    loopx.fails(5, "todo add Typo --resume-when todo_done:nothing")


def test_time_needs_no_writer(loopx):
    loopx.add("t", "--resume-when at:2030-01-01T02:00+01:00 --assign-agent ada")
    assert loopx.should_run()["retry_after_seconds"] == 3600
    before = loopx.ledgers()
    loopx.wait("1h")
    assert loopx.should_run()["todo"]["todo_id"] == "t"
    assert loopx.todo("t")["status"] == "todo"
    assert loopx("todo list --status todo")["total"] == 1
    status = loopx("status")
    assert (status["counts"]["backlog"], status["counts"]["todo"]) == (0, 1)
    assert (status["totals"]["ready"], status["totals"]["waiting"]) == (1, 0)
    assert loopx.ledgers() == before
    loopx.add("other")
    assert loopx.rows("todos")["t"]["status"] == "todo"


def test_a_time_without_a_zone_is_local(loopx, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        todo = loopx.add("t", "--resume-when 'at:2031-01-01 09:00'")
    time.tzset()
    assert todo["resume_when"] == "at:2031-01-01T00:00:00.000Z"


def test_a_todo_has_one_owner_and_a_persons_is_never_claimed(loopx):
    loopx.fails(2, "todo add Both --assign-agent ada --assign-user kim")
    loopx.add("t", "--assign-user kim")
    assert loopx.ready() == []
    loopx.fails(3, "claim t --agent ada")
    assert loopx.section("needs_you")["t"]["command"] == "loopx done t"
    todo = loopx("todo assign t --assign-agent ada --user kim")["todo"]
    assert (todo["claimed_by"], todo.get("assignee_user")) == ("ada", None)
    loopx("todo assign t --nobody --user kim")
    assert (loopx.ready("--agent bob"), loopx.wakes("ada")) == (["t"], {})


def test_the_parents_owner_is_woken_once_every_child_has_ended(loopx):
    loopx.add("parent", "--assign-agent bob --agent bob")
    loopx.add("a", "--parent parent")
    loopx.add("b", "--parent parent")
    loopx.finish("a")
    assert loopx.wakes("bob") == {}
    loopx("todo cancel b")
    assert loopx.wakes("bob") == {"parent": ["children_completed"]}
    loopx.claim("parent", "bob")
    assert loopx.wakes("bob") == {}


@pytest.mark.parametrize("way", ["unpark t", "park t", "park t --resume-when at:2020-01-01T00:00Z"])
def test_only_whoever_set_a_wait_or_a_person_ends_it(loopx, way):
    loopx.add("t", "--resume-when release --user kim --assign-agent ada")
    loopx.fails(4, f"todo {way} --agent ada")
    loopx("todo unpark t --user kim")
    loopx("todo park t --resume-when later --agent ada")
    assert loopx(f"todo {way} --agent ada")["changed"]


def test_a_namesake_is_no_way_around_authority(loopx):
    loopx.add("Next")
    assert "stays as it is" in loopx.text("todo add Next --authority publish")
    loopx.add("t", "--authority publish")
    loopx("gate approve --user kim", *loopx.gates())
    assert loopx.finish("t", flags="--next Next")["successor"]["decision_scope"] == "publish"
    loopx.add("u")
    assert loopx.finish("u", flags="--next Next")["successor"]["todo_id"] == "Next"
