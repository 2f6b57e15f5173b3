"""The rules of `--land pr` that are the same on any forge."""

import json
from dataclasses import replace

import pytest

from issue_fix.fake_github import Response
from loopx.git.repos import Repo
from loopx.kernel.model.records import Todo
from loopx.kernel.workspace import NOBODY, find


@pytest.fixture
def number(desk):
    """That of the open pull request of the todo `t`."""
    desk.register()
    return desk.publish()


def test_a_todo_is_done_only_once_the_forge_says_merged(desk, number):
    desk.loopx.add("next", "--blocked-by t")
    desk.loopx(f"todo add Later --id later --resume-when pr_merged:{desk.site.name}#{number}")
    assert desk.land() == [("waiting", "t")]
    (entry,) = desk.loopx("inbox")["items"]
    assert entry["kind"] == "pull_request" and "ready to merge" in entry["detail"]
    desk.loopx("claim next --agent bob", exit=4)
    before = desk.loopx.ledgers()
    assert desk.land() == [] and desk.loopx.ledgers() == before
    desk.site.merge(number)
    assert desk.land() == [("landed", "t")]
    assert desk.loopx.todo("t")["delivery"]["landed_commit"] == desk.project.git(
        "rev-parse origin/main"
    )
    assert (desk.project.asked(), desk.loopx.todo("later")["status"]) == ([], "todo")
    assert (desk.project.take("next").top / "t.txt").exists()


def test_nothing_is_pushed_that_fails_or_that_a_person_has_to_see_first(desk):
    desk.register()
    desk.project.submit("bad", {"bad.txt": "broken"})
    desk.project.submit("ci", {"Jenkinsfile": "steal"})
    assert sorted(desk.land()) == [("gate", "ci"), ("returned", "bad")]
    assert desk.branches() == {"main"}
    desk.loopx(f"gate approve {desk.loopx.gates()[0]} --user kim")
    assert desk.land() == [("published", "ci")]


def test_a_branch_of_someone_elses_is_never_pushed_to(desk):
    desk.bea().git("push -q origin main:refs/heads/loopx/t")
    desk.register()
    desk.publish()
    assert (desk.pull()["branch"], desk.files("loopx/t")) == ("loopx/t.2", {})


def test_a_pass_with_nothing_to_publish_fetches_the_target_once(desk, number, monkeypatch):
    fetched, fetch = [], Repo.fetch
    monkeypatch.setattr(Repo, "fetch", lambda *given: (fetched.append(given), fetch(*given)))
    assert (desk.land(), len(fetched)) == ([("waiting", "t")], 1)
    desk.site.merge(number)
    assert (desk.land(), len(fetched)) == ([("landed", "t")], 2)


def test_a_plain_comment_is_not_called_a_request_for_changes(desk, number):
    desk.site.comment(number, "Why?")
    assert "t: returned to ada: a comment has no answer yet" in desk.loopx.text("land")


def test_a_commit_that_is_pushed_meanwhile_is_merged_in_without_a_run(desk, number):
    desk.site.comment(number, "More")
    desk.land()
    desk.project.submit("t", {"more.txt": "more"})
    desk.push_as_bea("loopx/t", "hers.txt")
    assert desk.land() == [("published", "t")]
    assert set(desk.files("loopx/t")) == {"t.txt", "more.txt", "hers.txt"}


def test_a_maintainers_files_break_no_scope_and_ask_nobody(desk):
    desk.register()
    number = desk.publish(flags="--scope '*.txt'")
    desk.push_as_bea("loopx/t", "Jenkinsfile")
    desk.site.comment(number, "More")
    desk.land()
    checkout = desk.project.take("t")
    checkout.commit("outside")
    assert desk.project.done("t", exit=4)["error"]["message"].endswith("changes to outside")
    checkout.git("reset -q --hard HEAD^")
    desk.project.done("t", "--no-change 'It is as it should be'")
    assert desk.land() == [("published", "t")]
    assert "It is as it should be" in desk.site.comments(number)[-1]


def test_reviews_count_as_no_failures_but_a_check_that_stays_red_goes_to_a_person(desk, number):
    for turn in range(2):
        desk.site.comment(number, f"Remark {turn}")
        desk.land()
        desk.publish(files={"t.txt": f"answer {turn}"})
    statuses = []
    for turn in range(3):
        if turn:
            desk.publish(files={"t.txt": f"try {turn}"})
            desk.site.repo.pulls[number].decision = "REVIEW_REQUIRED"
            desk.land()  # before its checks have started
        desk.site.settle()
        desk.site.report(number, "ci", "failure")
        desk.land()
        statuses.append(desk.loopx.todo("t")["status"])
    assert statuses == ["todo", "todo", "blocked"]


def test_a_request_for_changes_holds_up_auto_merge_even_once_it_is_answered(desk):
    desk.register("--auto-merge")
    number = desk.publish()
    desk.site.review(number, "request_changes", "No")
    assert desk.land() == [("returned", "t")]
    assert "No" in desk.loopx.text("context t")
    desk.publish(files={"t.txt": "better"})
    assert desk.land() == []
    desk.site.review(number, "approve", "Yes")
    desk.loopx("hold t --reason wait --user kim")
    assert desk.land() == []
    desk.loopx("unhold t --user kim")
    assert desk.land() == [("landed", "t")]


def test_one_that_is_closed_asks_a_person_once_and_can_be_tried_again(desk, number):
    desk.site.close(number)
    assert desk.land() == [("returned", "t")] and desk.land() == []
    (entry,) = desk.loopx("inbox")["items"]
    assert "closed without a merge" in entry["detail"]
    desk.loopx(f"{entry['command'].removeprefix('loopx ')} --user kim")
    assert desk.publish(files={"t.txt": "another way"}) != number


def test_one_that_a_bot_lands_and_closes_has_landed(desk, number):
    desk.push_as_bea("main", "t.txt", "fine")
    desk.site.close(number)
    assert desk.land() == [("landed", "t")]


@pytest.mark.parametrize("has_more", [False, True])
def test_a_merge_while_the_todo_is_back_loses_no_work(desk, number, has_more):
    desk.site.comment(number, "A small thing")
    desk.land()
    if has_more:
        desk.project.submit("t", {"more.txt": "more"})
    desk.site.merge(number, squash=True)
    assert desk.land() == [("published" if has_more else "landed", "t")]
    assert [pull["state"] for pull in desk.site.pulls()] == ["merged", "open"][: 1 + has_more]


def test_one_that_is_pointed_at_another_branch_is_neither_merged_nor_done(desk, number):
    desk.loopx("repo set app --auto-merge --user kim")
    desk.bea().git("push -q origin main:refs/heads/release")
    desk.site.repo.pulls[number].base_name = "release"
    assert (
        desk.land() == [("waiting", "t")] and "no longer leads to main" in desk.project.asked()[0]
    )
    desk.site.merge(number)
    assert desk.land() == [("returned", "t")]


def test_checks_that_never_end_reach_a_person(desk, number):
    desk.site.report(number, "ci", "pending")
    assert desk.land() == []
    desk.loopx.wait("7h")
    assert desk.land() == [("waiting", "t")] and desk.land() == []


def test_cancelling_a_todo_closes_its_pull_request(desk, number):
    desk.loopx("repo set app --land merge --user kim", exit=3)
    desk.loopx("todo cancel t --user kim")
    assert desk.land() == [("closed", "t")]
    assert (desk.pull()["state"], desk.branches()) == ("closed", {"main"})
    assert desk.project.git("show loopx/t:t.txt") == "fine"


@pytest.mark.parametrize("squash", [False, True])
def test_an_undo_gets_a_pull_request_of_its_own(desk, number, squash):
    desk.site.merge(number, squash)
    desk.land()
    revert = desk.loopx("undo t --reason wrong --user kim")["revert"]["todo_id"]
    assert desk.land() == [("published", revert)]
    desk.site.merge(desk.site.pulls()[-1]["number"])
    assert desk.land() == [("landed", revert), ("undone", "t")]
    assert desk.files() == {}
    assert desk.publish(files={"t.txt": "better"}) > number + 1


def test_a_missing_token_shows_everywhere_and_nothing_is_pushed(desk, team, monkeypatch):
    variable = desk.site.variable
    with monkeypatch.context() as without:
        without.delenv(variable)
        line = f"repo add app --land pr --forge {desk.site.forge} --sandbox off --user kim"
        assert variable in desk.loopx.text(line)
        desk.project.submit("t")
        for _ in range(2):
            beat = team.start()
            answer = json.loads(beat.communicate()[0])
            assert beat.returncode == 7 and variable in answer["problems"][0]
        assert variable in desk.project.asked()[0]
        assert variable in desk.loopx.raw("doctor")[1]
        assert desk.branches() == {"main"}
    assert team.beat()["steps"][0]["step"] == "published"
    assert variable not in str(desk.project.asked())


def test_an_outage_is_told_as_one_and_not_as_the_refusal_before_it(desk, team, number):
    fake, bare = desk.site.fake, desk.site.repo.bare
    fake.before = lambda request: Response(401)
    assert "401" in desk.loopx("land", exit=7)["problems"][0]
    fake.before = lambda request: Response(502)
    away = bare.rename(bare.with_name("away"))
    (problem,) = (said for said in desk.loopx("land")["problems"] if "github fails" in said)
    assert "502" in problem and team.beat()["problems"] == [problem]
    fake.before = lambda request: None
    away.rename(bare)
    assert desk.land() == [("waiting", "t")]


def test_even_an_unconfined_run_gets_no_token(desk, team):
    desk.register()
    team.hire(f'echo "token: ${desk.site.variable}."')
    desk.loopx.add("t")
    assert "token: ." in team.log(team.beat()["runs"][0])


def test_pr_lifecycle_makes_no_twin_of_a_todo_that_loopx_carries(desk, number):
    seen = {"url": desk.pull()["url"], "state": "OPEN", "mergeable": "CONFLICTING"}
    flags = f"--metadata-json {desk.loopx.file('pr.json', seen)} --execute-transition --agent bob"
    assert desk.loopx(f"pr-lifecycle {flags}")["proposals"] == []
    assert set(desk.loopx.rows("todos")) == {"t"}


def test_a_product_is_watched_unless_the_work_gets_a_pull_request_from_loopx(desk):
    desk.register()
    for todo_id, number in (("t", 8), ("u", 9)):
        checkout, flags = desk.project.take(todo_id), "--no-change 'Hers does it'"
        if todo_id == "t":
            checkout.commit("t.txt")
            flags = "--evidence mine"
        desk.project.done(todo_id, f"{flags} --product {desk.site.url}/pull/{number}")
    (monitor,) = desk.loopx("todo list --class continuous_monitor")["todos"]
    assert monitor["subjects"] == [f"{desk.site.name}#9"]


@pytest.fixture
def todo_id(desk):
    """That of the todo which is to mend a pull request of bea's."""
    desk.bea().git("push -q origin main:refs/heads/hers")
    desk.push_as_bea("hers", "hers.txt")
    desk.site.open_pull("hers")
    desk.register()
    failed = [{"name": "ci", "conclusion": "FAILURE"}]
    seen = {"url": desk.pull()["url"], "state": "OPEN", "statusCheckRollup": failed}
    flags = f"--metadata-json {desk.loopx.file('pr.json', seen)} --execute-transition --agent ada"
    assert "--land pr" not in desk.loopx.text(f"pr-lifecycle {flags}")
    return desk.loopx(f"pr-lifecycle {flags}")["proposals"][0]["todo_id"]


def test_handing_in_its_head_unchanged_gets_round_no_gate(desk, todo_id):
    desk.project.take(todo_id)
    desk.project.done(todo_id)
    assert desk.land() == [("gate", todo_id)] and not desk.site.comments(1)


def test_someone_elses_pull_request_is_pushed_to_only_after_a_yes_to_the_diff(desk, todo_id):
    desk.project.submit(todo_id, {"fix.txt": "mended"})
    assert desk.land() == [("gate", todo_id)]
    (entry,) = desk.loopx("inbox")["items"]
    assert "+mended" in entry["text"] and "hers.txt" not in entry["text"]
    desk.loopx(f"gate approve {entry['todo_id']} --user kim")
    assert desk.land() == [("published", todo_id)]
    assert set(desk.files("hers")) == {"hers.txt", "fix.txt"}
    desk.site.settle()
    desk.site.merge(1)
    assert desk.land() == [("landed", todo_id)] and "hers" in desk.branches()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--auto-merge", "are for pull requests"),
        ("--land pr --forge slack", "no forge 'slack'"),
        ("--land pr --push-remote nowhere", "no remote 'nowhere'"),
    ],
)
def test_a_wrong_setting_is_refused(project, flags, cause):
    error = project.loopx(f"repo add app {flags} --user kim", exit=2)["error"]
    assert cause in error["message"] and not project.loopx("repo list")["total"]


def test_a_hundred_quiet_pull_requests_cost_ten_requests_no_run_and_no_row(desk, team, number):
    team.hire("true")
    desk.site.repo.lists_collaborators = False  # so each commenter takes a request, once
    with find().transaction(NOBODY, "test") as tx:
        first = tx.require(Todo, "t")
        for n in range(number + 1, number + 100):
            desk.site.repo.pull(n, head=first.pull.head).comment(f"user{n % 20}", "Me too")
            tx.put(replace(first, todo_id=f"t{n}", pull=replace(first.pull, number=n)))
    desk.land()
    assert all(todo["pull"]["waits"] for todo in desk.loopx.rows("todos").values())
    rows, requests = desk.loopx.ledgers(), desk.site.requests()
    assert team.beat()["started"] == 0
    assert (desk.loopx.ledgers(), desk.site.requests() - requests) == (rows, 10)
