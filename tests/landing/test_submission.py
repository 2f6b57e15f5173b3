"""From a claim to `done`, and through review, in a registered repository."""

import shutil
from pathlib import Path

import pytest

import dispatching
from harness import Clone
from loopx import Loop


@pytest.fixture
def app(project):
    project.register()
    return project


def test_a_checkout_starts_at_the_targets_newest_commit_whatever_is_checked_out(app):
    app.clone.commit("newest")
    app.git("switch -qc mine")
    app.clone.commit("private")
    checkout = app.take("a")
    assert sorted(path.name for path in checkout.top.glob("[!.]*")) == [
        "README",
        "check.sh",
        "newest",
    ]
    assert checkout.git("branch --show-current").strip() == b"loopx/a"


def test_the_python_api_gives_the_directory_and_finishes_from_anywhere(app):
    app.loopx.add("a")
    with Loop("ada") as loop:
        claim = loop.claim()
        assert (claim.directory / "README").exists()
        assert claim.done("", no_change="It works already").status == "done"


@pytest.mark.parametrize("name", ["README", "new file"])
def test_uncommitted_work_is_refused_by_name(app, name):
    checkout = app.take("a")
    checkout.commit("a.txt")
    checkout.write(name)
    error = app.done("a", exit=4)["error"]
    assert error["code"] == "uncommitted" and error["message"].endswith(name)


def test_no_commit_is_refused_unless_a_reason_is_given(app):
    checkout = app.take("a")
    checkout.git("commit -q --allow-empty -m Nothing")
    assert app.done("a", exit=4)["error"]["code"] == "no_commit"
    app.done("a", "--no-change 'It works already'")
    assert (app.stage("a"), app.loopx("status")["done_as"]) == (
        ("done", "unchanged"),
        {"unchanged": 1},
    )
    app.land()
    assert not list(app.loopx.home.glob("checkouts/*"))


def test_no_change_is_refused_where_there_is_one(app):
    app.take("a").commit("a.txt")
    assert "does change a.txt" in app.done("a", "--no-change Nothing", exit=2)["error"]["message"]


def test_no_change_gets_round_neither_reviewers_nor_a_todos_own_check(app):
    app.take("a", "--reviewer user:kim")
    app.done("a", "--no-change Nothing")
    assert app.stage("a") == ("in_review", "review")
    app.loopx("review approve a --user kim")
    assert app.stage("a") == ("done", "unchanged")
    app.take("b", "--check 'test -e wanted' --user kim")
    app.done("b", "--no-change Nothing")
    assert app.land() == ([], ["b"], [])


def test_a_persons_done_takes_the_same_way(app):
    app.take("a").commit("a.txt")
    app.loopx(f"release a --run {app.claimed['run_id']}")
    app.loopx.add("b")
    for todo_id in "ab":
        app.loopx(f"done {todo_id} --user kim")
    assert [app.stage(key) for key in "ab"] == [("in_review", "queued"), ("done", "unchanged")]
    app.loopx.fails(3, "done a --user kim")
    app.loopx.fails(3, "review approve a --user kim")


def test_a_repeated_done_changes_nothing(app):
    app.submit("a")
    again = app.loopx(f"done a --run {app.claimed['run_id']} --evidence 'tests pass'")
    assert not again["changed"] and again["todo"]["delivery"]["stage"] == "queued"


@pytest.mark.parametrize("move", ["branch -m nicer", "switch -q --detach", "switch -q main"])
def test_the_work_is_the_commit_that_the_checkout_is_on(app, move):
    checkout = app.take("a")
    checkout.git(move)
    checkout.commit("a.txt")
    app.done("a")
    assert (app.files(), app.files("loopx/a")) == (set(), {"a.txt"})
    assert (app.land(), app.leftovers()) == ((["a"], [], []), [])


def test_what_is_committed_after_done_does_not_land_and_is_not_lost(app):
    checkout = app.take("a")
    checkout.commit("a.txt")
    app.done("a")
    checkout.commit("late.txt")
    app.land()
    assert (app.files(), app.files("loopx/a")) == ({"a.txt"}, {"a.txt", "late.txt"})


def test_work_outlives_a_checkout_that_is_deleted(app):
    app.submit("a", {"a.txt": "broken", "kept": "x"})
    shutil.rmtree(app.claimed["directory"])
    app.land()
    assert (app.take("a").top / "kept").exists()


@pytest.mark.parametrize("theirs", ["loopx/a", "loopx/a/old", "loopx"])
def test_a_branch_that_loopx_did_not_make_is_left_alone(app, theirs):
    app.git(f"switch -qc {theirs}")
    app.clone.commit("abandoned")
    app.git("switch -q main")
    app.submit("a")
    app.land()
    assert (app.files(), app.files(theirs)) == ({"a.txt"}, {"abandoned"})


def test_a_persons_commits_on_the_todos_branch_are_taken_up(app):
    app.submit("a", {"a.txt": "broken"})
    app.land()
    app.git("switch -q loopx/a")
    app.clone.commit("help")
    app.git("switch -q main")
    app.submit("a")
    assert (app.land(), app.files()) == ((["a"], [], []), {"a.txt", "help"})


def test_a_todo_that_is_taken_up_again_gets_the_newest_target_and_does_not_answer_for_it(app):
    app.take("a", "--scope a.txt").commit("a.txt")
    app.loopx(f"handoff a --run {app.claimed['run_id']} --summary Half --next Rest")
    app.clone.commit("newer")
    checkout = app.take("a")
    assert (checkout.top / "newer").exists()
    checkout.commit("outside")
    assert "changes to outside" in app.done("a", exit=4)["error"]["message"]
    checkout.git("reset -q --hard HEAD^")
    assert app.loopx(f"guard --run {app.claimed['run_id']}")["paths"] == ["a.txt"]


def test_unsaved_work_is_never_merged_over(app):
    app.take("a").write("README", "half done")
    app.loopx(f"release a --run {app.claimed['run_id']}")
    app.clone.commit("README")
    assert "run `git merge main`" in app.loopx.text("claim a --agent ada")
    assert (app.loopx.home / "checkouts/a/README").read_text().endswith("half done")


def test_files_are_copied_and_the_set_up_runs_once_and_neither_is_work(project):
    project.clone.write(".env", "KEY=1")
    project.register(
        "--copy .env --setup 'cat .env >> \"built [1]\"'", "grep -qx KEY=1 'built [1]'"
    )
    project.take("a")
    project.loopx(f"release a --run {project.claimed['run_id']}")
    project.submit("a")
    assert project.loopx("check a")["passed"]
    assert (project.land(), project.files()) == ((["a"], [], []), {"a.txt"})


def test_a_set_up_that_fails_goes_to_a_person_once_and_costs_no_attempt(project):
    loopx, mended = project.loopx, project.loopx.directory / "mended"
    answer = project.register(f"--setup 'test -e {mended} || {{ echo no compiler; exit 3; }}'")
    assert not answer["passed"] and answer["checks"][0]["tail"] == "no compiler"
    for todo_id in "ab":
        loopx.add(todo_id)
    assert "no compiler" in loopx("claim a --agent ada", exit=7)["error"]["message"]
    assert loopx.fails(4, "claim b --agent bob")["code"] == "setup"
    assert len(project.asked()) == 1 and loopx.should_run()["decision"] == "ask_user"
    mended.touch()
    project.land()
    assert (project.asked(), loopx.ready()) == ([], ["a", "b"])
    assert not {"was_lost", "idle_releases"} & loopx.rows("todos")["a"].keys()


def test_work_is_checked_before_anyone_reviews_it(app):
    app.submit("a", {"a.txt": "broken"}, "--reviewer agent:bob")
    assert (app.stage("a"), app.loopx.wakes("bob")) == (("in_review", "checking"), {})
    app.loopx.fails(3, "review approve a --agent bob")
    assert (app.land(), app.loopx.wakes("bob")) == (([], ["a"], []), {})
    app.submit("a")
    assert app.land() == ([], [], ["a"])
    assert (app.stage("a"), app.loopx.wakes("bob")) == (
        ("in_review", "review"),
        {"a": ["review_requested"]},
    )
    app.loopx("review approve a --agent bob")
    assert app.land() == (["a"], [], [])


@pytest.mark.parametrize(("text", "reviewer"), [("fine", "user:kim"), ("new work", "agent:bob")])
def test_an_approval_is_of_a_commit_and_survives_a_clean_merge(app, text, reviewer):
    app.submit("a", flags="--reviewer agent:bob --reviewer user:kim")
    app.land()
    app.loopx("review approve a --agent bob")
    app.loopx("review request-changes a --comment 'Look again' --user kim")
    app.clone.commit("README")
    app.submit("a", {"a.txt": text})
    app.land()
    assert app.loopx.todo("a")["reviewer"] == reviewer


@pytest.mark.parametrize(
    ("edit", "stage"),
    [("--reviewer user:kim", "review"), ("--prove", None), ("--check false", None)],
)
def test_a_demand_that_is_added_while_it_is_queued_still_holds(app, edit, stage):
    app.submit("a")
    app.loopx(f"todo edit a {edit} --user kim")
    assert (app.land()[0], app.stage("a")[1]) == ([], stage)


def test_a_named_reviewer_is_never_given_the_work(app):
    app.loopx.add("a", "--reviewer agent:bob")
    app.loopx("claim --agent bob", exit=1)
    assert app.loopx.fails(4, "claim a --agent bob")["code"] == "reviewer"
    app.take("a")
    app.loopx.fails(4, f"handoff a --run {app.claimed['run_id']} --summary S --next N --to bob")


def test_work_that_only_its_reviewer_could_do_goes_to_a_person(app):
    app.loopx("agent retire ada --user kim")
    app.loopx.add("a", "--reviewer agent:bob")
    assert "another has to do the work" in app.asked()[0]


def test_check_is_a_rehearsal_that_runs_every_check(app, monkeypatch):
    checkout = app.take("a", "--check 'echo own' --user kim")
    checkout.write("a.txt", "broken")
    monkeypatch.chdir(checkout.top)
    before = app.loopx.ledgers()
    answer = app.loopx("check", exit=1)
    assert [(c["command"], c["passed"], c["exit_code"], c["tail"]) for c in answer["checks"]] == [
        ("sh check.sh", False, 1, "a.txt is broken"),
        ("echo own", True, 0, "own"),
    ]
    assert app.loopx.ledgers() == before
    monkeypatch.chdir(app.clone.top)
    assert app.loopx("check")["passed"]


def test_diff_shows_only_the_todos_own_change_at_every_stage(app):
    checkout = app.take("a")
    checkout.write("a.txt", "\tone \x1b[31m\n")
    checkout.commit()
    app.submit("other")
    app.land()
    seen = [app.loopx.text("diff a")]
    for step in (lambda: app.done("a"), app.land):
        step()
        seen.append(app.loopx.text("diff a"))
    assert len(set(seen)) == 1 and seen[0].endswith("+\tone \\x1b[31m\n") and "other" not in seen[0]
    assert "1 file changed" in app.loopx("diff a --stat")["diff"]


def test_the_reason_for_reopening_reaches_the_agent(app):
    app.submit("a")
    app.land()
    app.loopx("todo reopen a --reason 'Handle tabs too' --user kim")
    assert app.loopx("context a")["comeback"][0]["text"] == "Handle tabs too"
    app.submit("a", {"more": "x"})
    assert (app.land(), app.landings()) == ((["a"], [], []), ["a", "a"])


def test_new_files_beside_what_the_set_up_made_are_work(project):
    many = "mkdir -p docs made tool; touch made/old; cd tool; touch $(seq 200)"
    project.register(f"--setup '{many}'")
    project.submit("a", {"docs/guide": "x", "made/new": "x"})
    project.land()
    assert project.files() == {"docs/guide", "made/new"}


def test_work_that_was_in_review_when_its_repository_was_registered_is_handed_in_again(project):
    project.loopx.add("a", "--reviewer user:kim")
    project.loopx.finish("a")
    project.register()
    project.loopx("review approve a --user kim")
    assert project.stage("a") == ("todo", None)
    assert "hand it in again" in project.loopx("context a")["comeback"][0]["about"]


def test_a_commit_that_is_missing_is_an_error_with_a_name(project):
    project.register("--land none")
    commit = project.submit("a")["delivery"]["commit"]
    project.land()
    project.take("b")
    project.loopx("todo depend b --on a --user kim")
    for line in ("branch -D loopx/a", "reflog expire --expire=now --all", "gc -q --prune=now"):
        project.git(line)
    assert f"{commit} of a is missing" in project.loopx("diff b", exit=3)["error"]["message"]


def test_a_person_who_claims_gets_a_checkout_and_their_work_is_checked(app):
    app.loopx.add("t")
    checkout = Clone(Path(app.loopx("claim t --user kim")["directory"]))
    checkout.commit("mine.txt")
    assert app.loopx("claim t --user kim")["directory"] == str(checkout.top)
    app.loopx("done t --user kim")
    assert app.loopx.rows("todos")["t"]["delivery"]["size"]["insertions"] == 1
    assert app.land() == (["t"], [], []) and app.check_runs() == 1


def test_work_in_the_queue_keeps_a_goal_from_asking_a_person(app):
    app.loopx("config set runs_without_progress 1 --user kim")
    app.loopx.add("t")
    app.loopx.add("next")
    run = dispatching.start()
    Clone(Path(app.loopx(f"claim t --run {run.run_id}")["directory"])).commit("t.txt")
    app.done("t")
    dispatching.end(run)
    assert dispatching.start() is None and app.asked() == []
    app.land()
    assert dispatching.start().todo_id == "next"


def test_a_request_for_changes_that_hands_the_review_to_a_person_can_be_repeated(app):
    app.loopx("config set review_rounds 1 --user kim")
    app.submit("a", flags="--reviewer agent:bob")
    app.land()
    line = "review request-changes a --comment No --agent bob"
    assert app.loopx(line)["changed"] and not app.loopx(line)["changed"]


def test_an_edit_that_finishes_a_todo_can_be_repeated(app):
    app.loopx.add("a", "--check false --user kim")
    app.take("a")
    app.done("a", "--no-change 'It works already'")
    assert app.loopx("todo edit a --check '' --user kim")["todo"]["status"] == "done"
    assert not app.loopx("todo edit a --check '' --user kim")["changed"]
    app.loopx.fails(3, "todo edit a --check true --user kim")
