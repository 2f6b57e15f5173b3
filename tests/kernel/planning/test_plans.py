import json
import os
import shutil
import signal
from itertools import count

import pytest

from harness import needs_file_store
from store.sample import in_fork

pytestmark = pytest.mark.usefixtures("third_agent")

API, UI = {"key": "api", "title": "API"}, {"key": "ui", "title": "UI", "blocked_by": ["api"]}


def propose(loopx, text="First the API, then the UI", actor="--agent ada"):
    return loopx(f"plan propose t {actor}", loopx.file("plan.md", text))["revision"]


def accepted(loopx, flags=""):
    loopx.add("t", flags)
    propose(loopx)
    loopx("plan accept t --user kim")


def split(loopx, actor, *children, name="children.json"):
    return f"plan decompose t {actor} --children {loopx.file(name, {'todos': children})}"


def titles(loopx):
    todos = loopx("todo list --limit 0")["todos"]
    return sorted(todo["title"] for todo in todos if todo.get("parent_id") == "t")


def test_each_new_text_is_a_revision(loopx):
    loopx.add("t")
    assert [propose(loopx, text) for text in ("one", "one", "two")] == [1, 1, 2]
    assert loopx("plan show t --revision 1")["text"] == "one"
    assert loopx("doc put t plan --agent ada", loopx.file("p", "three"))["revision"] == 3
    assert "revision 3" in loopx.section("needs_you")["t"]["detail"]


@pytest.mark.parametrize("actor", ["", "--agent ada", "--agent ada --user kim"])
def test_only_a_person_decides_a_plan(loopx, actor):
    loopx.add("t")
    propose(loopx)
    loopx.fails(4, f"plan accept t {actor}")
    loopx.fails(4, f"plan reject t --reason no {actor}")
    assert loopx.fails(4, split(loopx, actor, API))["code"] == "plan_not_accepted"


def test_acceptance_is_of_one_revision(loopx):
    loopx.add("t")
    loopx.fails(5, "plan accept t --user kim")
    propose(loopx, "one")
    propose(loopx, "two")
    loopx.fails(5, "plan accept t --revision 3 --user kim")
    loopx("plan accept t --revision 2 --user kim")
    assert not loopx("plan accept t --revision 2 --user kim")["changed"]
    loopx.fails(3, "plan accept t --revision 1 --user kim")
    loopx.fails(3, "plan reject t --reason late --user kim")
    propose(loopx, "three")
    assert loopx(split(loopx, "--agent ada", API))["revision"] == 2


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [("accept t", "plan_accepted"), ("reject t --reason 'too big'", "plan_rejected")],
)
def test_a_todo_waits_for_the_verdict_which_wakes_its_owner(loopx, verdict, reason):
    loopx.add("t")
    run = loopx.claim("t")
    propose(loopx, actor=f"--run {run}")
    loopx(f"block t --run {run}")
    assert loopx.should_run()["decision"] == "ask_user"
    loopx(f"plan {verdict} --user kim")
    assert (loopx.wakes(), loopx.ready()) == ({"t": [reason]}, ["t"])
    assert loopx.section("needs_you") == {}
    assert ("> too big" in loopx.text("context t")) == (reason == "plan_rejected")


def test_the_umbrella_waits_for_its_children_without_blocking_them(loopx):
    accepted(loopx, "--scope src")
    answer = loopx(split(loopx, f"--run {loopx.claim('t')}", UI, API))
    api, ui = answer["children"]["api"], answer["children"]["ui"]
    assert (answer["state"], loopx.todo("t")["status"]) == ("completed", "blocked")
    assert loopx.ready("--agent bob") == [api]
    loopx.finish(api, "bob")
    loopx.finish(ui, "bob")
    assert loopx.ready("--agent ada") == ["t"]
    assert "children_completed" in loopx.wakes()["t"]


def test_children_keep_the_umbrellas_boundary(loopx):
    accepted(loopx, "--authority publish --reviewer agent:cy --repository a/b --scope src")
    loopx("authority grant publish --goal g --user kim")
    child = API | {"id": "api", "reviewers": ["user:kim"], "authority": [], "assign_agent": "bob"}
    loopx(split(loopx, f"--run {loopx.claim('t')}", child))
    todo = loopx.todo("api")
    assert (todo["goal_id"], todo["decision_scope"]) == ("g", "publish")
    assert todo["reviewers"] == ["agent:cy", "user:kim"]
    assert (todo["task_repository"], todo["required_write_scopes"]) == ("a/b", ["src"])
    assert loopx.wakes("bob") == {"api": ["assigned"]}


def test_once_completed_any_call_returns_the_recorded_children(loopx):
    accepted(loopx)
    run = loopx.claim("t")
    first = loopx(split(loopx, f"--run {run}", API, UI))
    for actor in (f"--run {run}", "--agent bob", "--user kim --partial"):
        assert loopx(split(loopx, actor, {"key": "x", "title": "X"})) == first | {"changed": False}
    assert loopx("plan show t")["decomposition"]["children"] == first["children"]


def test_accepting_a_later_revision_permits_one_more(loopx):
    accepted(loopx)
    loopx(split(loopx, "--agent ada", API))
    propose(loopx, "Docs too")
    more = split(loopx, "--agent ada", {"key": "docs", "title": "Docs"})
    assert not loopx(more)["changed"]
    loopx("plan accept t --user kim")
    assert [loopx(more)["changed"] for _ in range(2)] == [True, False]
    assert titles(loopx) == ["API", "Docs"]


def test_children_of_a_superseded_fan_out_are_still_waited_for(loopx):
    accepted(loopx)
    loopx(split(loopx, "--agent ada --partial", API | {"id": "api"}))
    propose(loopx, "Docs too")
    loopx("plan accept t --user kim")
    loopx(split(loopx, "--agent ada", {"key": "docs", "title": "Docs", "id": "docs"}))
    assert loopx.todo("t")["blocked_by"] == ["api", "docs"]


def test_8_racing_decompositions_build_one_set_of_children(loopx):
    loopx.use_real_clock()
    accepted(loopx)
    run = loopx.claim("t")
    versions = [[{"key": f"{k}{n}", "title": f"{k}{n}"} for k in "ab"] for n in range(8)]
    lines = [split(loopx, f"--run {run}", *v, name=f"{n}.json") for n, v in enumerate(versions)]
    racers = [loopx.spawn(line, "--json") for line in lines]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 8
    assert sum(answer["changed"] for answer in answers) == 1
    assert all(answer["children"] == answers[0]["children"] for answer in answers)
    assert titles(loopx) == sorted(answers[0]["children"])


def test_a_child_cannot_wait_for_the_todo_that_is_still_being_split(loopx):
    accepted(loopx)
    loopx(split(loopx, "--agent ada --partial", API | {"id": "api"}))
    assert loopx.fails(4, "todo depend api --on t --user kim")["code"] == "cycle"


def test_a_gate_is_no_parent(loopx):
    loopx.add("t", "--authority publish")
    assert (
        loopx.fails(4, "todo add Part --user kim --parent", *loopx.gates())["code"] == "task_class"
    )


def test_8_retried_partial_decompositions_build_one_set_of_children(loopx):
    accepted(loopx)
    line = split(loopx, f"--run {loopx.claim('t')} --partial", API, UI)
    assert [loopx(line)["changed"] for _ in range(8)] == [True] + [False] * 7
    assert titles(loopx) == ["API", "UI"]


def test_a_later_run_continues_after_a_death_in_mid_fan_out(loopx, start_process):
    accepted(loopx)
    agent = start_process()
    first = loopx.claim("t", flags=f"--pid {agent.pid}")
    begun = loopx(split(loopx, f"--run {first} --partial", API))
    agent.kill()
    agent.wait()
    assert (begun["state"], begun["holder"]) == ("in_flight", first)
    second = loopx.claim("t")
    assert "in flight, with the keys api" in loopx.text("context t")
    assert loopx.fails(3, f"done --run {second} --evidence ok")["code"] == "in_flight"
    assert loopx.fails(3, split(loopx, f"--run {first}", UI))["code"] == "run_ended"
    ended = loopx(split(loopx, f"--run {second}", API | {"title": "Reworded"}, UI))
    assert (ended["state"], ended["children"]["api"]) == ("completed", begun["children"]["api"])
    assert titles(loopx) == ["API", "UI"]


@needs_file_store
def test_a_death_at_any_flush_of_a_fan_out_leaves_all_children_or_none(loopx):
    accepted(loopx)
    line = split(loopx, f"--run {loopx.claim('t')}", API, UI)
    template = shutil.copytree(loopx.home, loopx.directory / "template")
    found = []
    for fatal in count():

        def doomed(fatal=fatal):
            flushes = count()
            os.fsync = lambda _: next(flushes) == fatal and os.kill(os.getpid(), signal.SIGKILL)
            loopx(line)

        if (code := in_fork(doomed)) == 0:
            break
        assert code == -signal.SIGKILL
        found.append(len(titles(loopx)))
        loopx(line)
        loopx("verify")
        assert titles(loopx) == ["API", "UI"]
        shutil.rmtree(loopx.home)
        shutil.copytree(template, loopx.home)
    assert set(found) == {0, 2}


def test_a_rival_cannot_join_a_live_fan_out(loopx):
    accepted(loopx)
    loopx.add("u")
    loopx(split(loopx, f"--run {loopx.claim('t')} --partial", API))
    for rival in (f"--run {loopx.claim('u')}", "--agent bob", "--user kim"):
        loopx.fails(3, split(loopx, rival, UI))


@pytest.mark.parametrize(
    ("children", "named"),
    [
        ([], "at least one"),
        ([API, API], "api"),
        ([UI], "'api'"),
        ([API | {"blocked_by": ["ui"]}, UI], "cycle"),
        ([API | {"blocked_by": ["t"]}], "cycle"),
        ([API, UI | {"title": ""}], "ui"),
        ([API | {"blockedBy": []}], "blockedBy"),
        ([{"title": "API"}], "key"),
        ([API | {"scopes": ["../x"]}], "api"),
        ([API | {"priority": 10**30}], "priority"),
        ([{"key": f"k{n}", "title": "x"} for n in range(1001)], "1000"),
    ],
)
def test_a_bad_children_file_creates_nothing_and_names_the_cause(loopx, children, named):
    accepted(loopx)
    assert named in loopx.fails(2, split(loopx, "--agent ada", *children))["message"]


@pytest.mark.parametrize("field", ["key", "title", "id", "assign_agent", "blocked_by", "reviewers"])
def test_half_a_character_in_a_children_file_is_no_crash(loopx, field):
    accepted(loopx)
    value = ["agent:\ud83d"] if field in ("blocked_by", "reviewers") else "\ud83d"
    assert loopx.raw(split(loopx, "--agent ada --json", API | {field: value}))[0] in (2, 5)


def test_a_child_that_exists_already_keeps_the_blockers_that_a_person_set(loopx):
    accepted(loopx)
    loopx.add("legal", "--assign-user kim")
    line = split(loopx, "--agent ada", API | {"id": "api", "assign_agent": "bob"})
    loopx(line)
    loopx("todo depend api --on legal --user kim")
    propose(loopx, "The same, reworded")
    loopx("plan accept t --user kim")
    loopx.raw(line)
    assert loopx.todo("api").get("blocked_by") == ["legal"]


def test_two_children_cannot_share_an_id(loopx):
    accepted(loopx)
    one = API | {"id": "x"}
    loopx.fails(2, split(loopx, "--agent ada", one, one | {"key": "again"}))


def test_accepting_an_earlier_revision_leaves_the_later_one_before_a_person(loopx):
    loopx.add("t")
    propose(loopx, "one")
    propose(loopx, "two, since one loses data")
    loopx("plan accept t --revision 1 --user kim")
    assert "t" in loopx.section("needs_you")
