"""Without `--land pr`, an agent pushes by itself. What it starts from, and who allows the push."""

import json

import pytest

from deadlines import until
from forges.github_site import GitHubSite
from issue_fix.pulls import PR, URL, failing, gh
from projects import COMMIT

JUDGE = (
    "issue-fix feasibility --reproduction confirmed --scope bounded --validation sum "
    "--execute-transition --agent ada --repo acme/shop --issue-ref"
)
WORK = f'cat; echo fix > "fix-$$.txt" && {COMMIT} && ls && loopx done --evidence ok'


@pytest.fixture
def site(github, project, monkeypatch):
    return GitHubSite(github, project.clone, monkeypatch)


def test_each_patch_starts_at_the_remote_and_gets_a_gate_that_shows_it(site, project, team):
    project.clone.commit("private.txt")
    team.hire(WORK, f"--dir {project.clone.top}")
    for title in ("First", "Second"):
        project.loopx(f"{JUDGE} {site.open_issue(title, 'Two and two make five')}")
    assert not project.loopx.gates()
    logs = [team.log(run) for run in team.beat("--until-idle")["runs"]]
    assert all("Two and two make five" in log and "private.txt" not in log for log in logs)
    diffs = {entry["text"] for entry in project.loopx("inbox")["items"]}
    assert [diff.count("+fix") for diff in diffs] == [1, 1]
    outcomes = project.loopx("issue-fix outcomes")["outcomes"]
    assert all(outcome["branch"].startswith("loopx/t-") for outcome in outcomes)


def test_work_that_an_agent_would_push_points_to_the_other_way(loopx, pr):
    assert "loopx repo add --land pr" in loopx.text(f"{JUDGE} 7")
    assert "--land pr" not in loopx.text(pr.line(gh()))
    assert "loopx repo add --land pr" in loopx.text(pr.line(failing()))


def test_an_issue_that_was_closed_meanwhile_is_not_patched(site, project, team):
    team.hire(WORK, f"--dir {project.clone.top}")
    project.loopx(f"{JUDGE} {(number := site.open_issue('First', ''))}")
    site.close(number)
    team.beat("--until-idle")
    assert not team.ran() and not project.asked()
    assert [todo["status"] for todo in project.loopx("todo list")["todos"]] == ["cancelled"] * 2


def test_a_follow_up_starts_at_the_prs_head_and_is_pushed_only_after_a_yes(site, project, team):
    bea = site.clone(project.loopx.directory / "bea")
    bea.git("switch -qc hers")
    bea.commit("hers.txt")
    bea.git("push -q origin hers")
    site.report(number := site.open_pull("hers"), "lint", "failure", log="E501 line too long")
    site.repo.git("update-ref", f"refs/pull/{number}/head", "hers")
    project.loopx(
        f"pr-lifecycle --repo acme/shop --pr-ref {number} --execute-transition --agent ada"
    )
    team.hire(WORK, f"--dir {project.clone.top}")
    (log,) = [team.log(run) for run in team.beat("--until-idle")["runs"]]
    assert "\nhers.txt\n" in log and "E501 line too long" in log and "the branch hers" in log
    (entry,) = project.loopx("inbox")["items"]
    assert entry["decision_scope"] == "publish:acme/shop"
    assert "+fix" in entry["text"] and "hers.txt" not in entry["text"]


def test_its_branches_go_once_merged_unless_they_hold_more_or_are_built_on(site, project, team):
    loopx, issue = project.loopx, site.open_issue("First", "")
    url = f"{site.url}/pull/{issue + 1}"
    loopx("authority grant publish --goal g --user kim")
    patch, publish = (p["todo_id"] for p in loopx(f"{JUDGE} {issue}")["proposals"])
    pushes = f"git push -q origin HEAD:refs/heads/fix; echo late > late.txt; {COMMIT}"
    team.hire(
        f"[ $LOOPX_TODO = {patch} ] && {{ {WORK}; exit; }}\n"
        f"{pushes}; loopx done --evidence opened --product {url}",
        f"--dir {project.clone.top}",
    )
    team.beat("--until-idle")
    loopx.add("next", f"--blocked-by {patch} --repository acme/shop --backlog")
    site.merge(site.open_pull("fix"), squash=True)
    loopx(f"pr-lifecycle --url {url} --issue-ref {issue} --execute-transition --agent ada")
    team.beat()
    assert len(project.leftovers()) == 2
    loopx("todo cancel next --user kim")
    team.beat()
    assert project.leftovers() == [f"refs/heads/loopx/{publish}"]
    assert loopx("issue-fix outcomes")["outcomes"][0]["branch"].startswith("loopx/t-")


def test_a_publish_todo_goes_through_loopx_once_the_repository_is_registered(site, project, team):
    loopx = project.loopx
    _, publish = (p["todo_id"] for p in loopx(f"{JUDGE} {site.open_issue('A', '')}")["proposals"])
    team.hire(WORK, f"--dir {project.clone.top}")
    team.beat("--until-idle")
    project.register("--land pr")
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    project.take(publish)
    project.done(publish)
    loopx("land")
    (pull,) = site.pulls()
    assert "fix-" in project.git(f"ls-tree --name-only {pull['head']}")


def test_a_publication_needs_its_pr_which_is_then_watched(github, loopx, clone, pr):
    patch, publish = (p["todo_id"] for p in loopx(f"{JUDGE} 7")["proposals"])
    loopx("authority grant publish --goal g --user kim")
    loopx.claim(patch, flags="--run a --dir shop")
    loopx("done --run a --dir shop --evidence patched")
    loopx.claim(publish, flags="--run b --dir shop")
    assert "its pull request" in loopx.fails(2, "done --run b --dir shop --evidence x")["message"]
    loopx(f"done --run b --dir shop --evidence opened --product {URL}")
    github.repo().pull(12, checks=["FAILURE"])
    loopx.wait("30m")
    loopx("issue-fix poll --agent ada")
    assert pr.monitors() == {"checks failed": [PR]}


def test_a_guards_refusal_outlasts_the_reason_for_its_todo(loopx, clone, pr):
    pr.poll(failing())
    (fix,) = pr.work()
    loopx(f"todo edit {fix} --scope src --user kim")
    loopx.claim(fix, flags="--run r --dir shop")
    clone.commit("deploy.sh")
    loopx("done --run r --dir shop --evidence green", exit=4)
    pr.poll(gh("b"))
    loopx(f"release {fix} --run r")
    pr.poll(gh("b"))
    assert pr.work() == [fix] and "deploy.sh" in loopx.text(f"thread {fix}")


def test_a_pr_is_in_the_inbox_while_it_is_ready_to_merge(loopx, pr):
    pr.poll(gh())
    (entry,) = loopx("inbox")["items"]
    assert entry["title"].startswith(f"{PR} is ready to merge") and pr.is_quiet(gh())
    pr.poll(gh(state="MERGED"))
    assert not loopx("inbox")["items"]


def test_it_acts_in_the_goal_of_its_run(loopx):
    loopx("goal add Other --id h")
    loopx.add("t", "--goal h")
    loopx.claim("t", flags="--run r")
    line = (
        f"pr-lifecycle --metadata-json {loopx.file('pr.json', gh())} --execute-transition --run r"
    )
    assert loopx.todo(loopx(line)["proposals"][0]["todo_id"])["goal_id"] == "h"


def test_a_monitor_stays_with_its_creator_when_another_acts_under_a_grant(loopx, pr):
    pr.poll(gh())
    loopx("authority grant lifecycle --goal g --user kim")
    pr.poll(failing("b"), agent="bob")
    (monitor,) = pr.open("continuous_monitor")
    assert (monitor["claimed_by"], monitor["title"].endswith("checks failed")) == ("ada", True)


def test_a_patch_can_require_capabilities(loopx):
    patch, publish = (p["todo_id"] for p in loopx(f"{JUDGE} 7 --capability gpu")["proposals"])
    assert loopx.todo(patch)["required_capabilities"] == ["gpu"] and not loopx.ready()
    assert not loopx.todo(publish).get("required_capabilities")


def test_the_reply_to_a_question_becomes_a_todo(site, loopx, pr):
    number = site.open_issue("Vague", "It is broken")
    loopx("authority grant publish --goal g --user kim")
    asks = f"{JUDGE} {number} --reproduction missing --comment-value clarification"
    site.comment(number, "Which version?", by="kim")
    own = site.repo.issues[number].comments[0].tick
    product = f"--product {site.url}/issues/{number}#issuecomment-{own}"
    loopx.finish(loopx(asks)["proposals"][0]["todo_id"], flags=product)
    for replies in (False, True):
        if replies:
            site.comment(number, "Version 3", by="mallory")
        loopx.wait("2h")
        loopx("issue-fix poll --agent ada")
        assert (len(pr.work()), len(pr.open("continuous_monitor"))) == (replies, not replies)


def test_with_no_token_the_heartbeat_status_and_doctor_say_so(github, team, pr, monkeypatch):
    pr.poll(gh(mergeable="UNKNOWN"), "--monitor-cadence 1s")
    monkeypatch.delenv("GH_TOKEN")
    until(lambda: pr.loopx.should_run()["should_run"])
    beat = team.start()
    answer = json.loads(beat.communicate()[0])
    assert beat.returncode == 7 and "GH_TOKEN" in answer["problems"][0]
    assert all("GH_TOKEN" in pr.loopx.raw(line)[1] for line in ("status --json", "doctor"))
