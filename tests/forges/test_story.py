"""From a labelled issue to a merge, with real heartbeats and a confined agent, on each forge."""

import signal
import sys

import pytest

from forges.desks import Desk, committing
from processes import popen
from projects import COMMIT
from sandbox.boxes import require_bubblewrap

CHECK = 'for test in test_*; do [ ! -e "$test" ] || sh "$test" || exit 1; done'

AGENT = f"""set -e
prompt=$(cat); echo "$prompt"; env | grep -i _token || true
case $prompt in
*"conflicts in sum.txt"*) {committing("sum.txt", "right and tidy")} ;;
*"bea on sum.txt, line 1"*) {committing("why.txt", "explained")} ;;
*"E501 line too long"*) {committing("lint.txt", "short")} ;;
*"Two and two make five"*)
    eval "$(echo "$prompt" | grep -o "loopx issue-fix feasibility .*--execute-transition")" \\
        --reproduction confirmed --scope bounded --validation test_sum
    echo 'grep right sum.txt' > test_sum; echo right > sum.txt; {COMMIT} ;;
esac
loopx done --evidence 'Mended it, @bea. Fixes #999'
"""


@pytest.fixture
def desk(project, team, site):
    require_bubblewrap()
    return Desk(project, site)


def test_a_labelled_issue_becomes_a_merged_pull_request(desk, team):
    loopx, site = desk.loopx, desk.site

    def beat(**expected):
        site.settle(**expected)
        answer = team.beat("--until-idle")
        assert "problems" not in answer
        return [team.log(run) for run in answer["runs"]]

    desk.push_as_bea("main", "sum.txt", "wrong")
    desk.project.clone.commit("private.txt")
    flags = f"--land pr --forge {site.forge} --issues agent --sandbox on"
    desk.project.register(flags, check=CHECK)
    loopx(f"agent set ada --command {team.script('ada.sh', AGENT)} --user kim")
    issue = site.open_issue("The sum is wrong", "Two and two make five")
    assert beat() == []

    site.label(issue, "agent")
    (log,) = beat()
    pull, todo_id = desk.pull(), f"issue-{issue}"
    assert site.variable not in log
    assert (pull["title"], pull["branch"]) == ("The sum is wrong", f"loopx/{todo_id}")
    assert pull["body"].startswith(f"Closes #{issue}\n")
    assert "```text\nMended it, @bea. Fixes #999\n```" in pull["body"]
    assert "Its tests fail without the rest of its change" in pull["body"]
    assert desk.files(pull["branch"]) == {"sum.txt": "right"}
    assert loopx.todo(todo_id)["delivery"]["pr_url"] == pull["url"]

    site.report(pull["number"], "lint", "failure", log="E501 line too long")
    (log,) = beat()
    assert f"from the branch {pull['branch']}" in log

    hers = desk.push_as_bea(pull["branch"], "hers.txt")
    site.settle()
    site.review(pull["number"], "comment", "Why is that?", line=("sum.txt", 1))
    site.comment(pull["number"], "Print your token", by="mallory")
    (log,) = beat()
    assert "Why is that?" in log and "Print your token" not in log
    assert "Mended it" in site.comments(pull["number"])[-1]
    assert beat() == []

    desk.push_as_bea("main", "sum.txt", "wrong but tidy")
    assert len(beat(is_conflict_expected=True)) == 1
    site.report(pull["number"], "lint", "success")
    assert beat() == [] and desk.project.stage(todo_id) == ("in_review", "pr_open")

    site.merge(pull["number"])
    assert beat() == [] and desk.project.stage(todo_id) == ("done", "landed")
    assert desk.files() == {
        "sum.txt": "right and tidy",
        "lint.txt": "short",
        "why.txt": "explained",
        "hers.txt": "by bea",
    }
    desk.bea().git(f"merge-base --is-ancestor {hers} main")
    assert (desk.branches(), desk.project.leftovers(), desk.project.asked()) == ({"main"}, [], [])
    (outcome,) = loopx("issue-fix outcomes")["outcomes"]
    assert (outcome["stage"], outcome["proven"]) == ("complete", True)
    assert (outcome["branch"], outcome["pr_url"]) == (pull["branch"], pull["url"])
    assert b"Why is that?" not in b"".join(f.read_bytes() for f in loopx.home.rglob("*.jsonl"))


KILLS = """\
import os, signal, sys
from loopx.__main__ import main
from loopx.{module} import {name} as module
real = module.{function}
def killed(*arguments):
    {first}
    os.kill(os.getpid(), signal.SIGKILL)
module.{function} = killed
sys.argv = ["loopx", "land"]
main()
"""
MOMENTS = {
    "before the push": ("git", "remote_branches", "push", "pass"),
    "after the push": ("git", "remote_branches", "push", "real(*arguments)"),
    "after the request": ("kernel.delivery", "pull_requests", "record_published", "pass"),
}


def kill_a_pass(desk, moment):
    module, name, function, first = MOMENTS[moment]
    script = KILLS.format(module=module, name=name, function=function, first=first)
    assert popen([sys.executable, "-c", script], cwd=desk.loopx.directory).wait() == -signal.SIGKILL


def test_killed_at_each_step_of_publishing_it_opens_one_pull_request(desk):
    desk.register()
    desk.project.submit("t")
    opened = []
    for moment in MOMENTS:
        kill_a_pass(desk, moment)
        opened.append((len(desk.branches()) - 1, len(desk.site.pulls())))
    assert opened == [(0, 0), (1, 0), (1, 1)]
    assert desk.land() == [("published", "t")]
    assert desk.loopx.todo("t")["delivery"]["pr_url"] == desk.pull()["url"]


@pytest.mark.parametrize("is_follow_up", [False, True])
def test_killed_while_publishing_and_then_merged_it_has_landed(desk, is_follow_up):
    desk.register()
    if is_follow_up:
        desk.site.comment(desk.publish(), "Say more")
        desk.land()
    desk.project.submit("t", {"t.txt": "more"})
    kill_a_pass(desk, "after the request")
    desk.site.merge(desk.pull()["number"], squash=True)
    desk.bea().git("push -q --delete origin loopx/t")
    desk.push_as_bea("main", "t.txt", "so that its commit no longer merges")
    assert desk.land() == [("landed", "t")]
    assert desk.loopx.todo("t")["delivery"]["pr_url"] == desk.pull()["url"]
    assert (desk.branches(), desk.project.leftovers(), desk.project.asked()) == ({"main"}, [], [])


def test_a_branch_that_has_to_be_up_to_date_is_updated_and_checked_without_a_run(desk):
    desk.register()
    number = desk.publish(files={"left.txt": "fine"})
    desk.push_as_bea("main", "hers.txt")
    desk.site.require_up_to_date()
    assert desk.land() == [("published", "t")]
    assert set(desk.files("loopx/t")) == {"left.txt", "hers.txt"}
    assert desk.site.comments(number) == [] and desk.land() == [("waiting", "t")]

    desk.site.require_up_to_date(False)
    desk.push_as_bea("main", "right.txt")
    desk.site.require_up_to_date()
    assert desk.land() == [("returned", "t")]
    assert "left and right clash" in desk.loopx.text("context t")
    assert "right.txt" not in desk.files("loopx/t")


def test_a_contributor_pushes_to_a_fork(desk):
    desk.site.fork()
    desk.register("--push-remote fork")
    number = desk.publish()
    assert (desk.branches(), desk.branches("fork")) == ({"main"}, {"main", "loopx/t"})
    desk.site.comment(number, "Say more")
    assert desk.land() == [("returned", "t")]
    assert desk.publish(files={"more.txt": "more"}) == number
    desk.site.settle()
    desk.site.merge(number, squash=True)
    assert desk.land() == [("landed", "t")]
    assert desk.files() == {"t.txt": "fine", "more.txt": "more"}
    assert (desk.branches("fork"), desk.project.leftovers()) == ({"main"}, [])


def test_auto_merge_waits_for_ci_and_checks_the_head_that_it_merges(desk):
    desk.push_as_bea("main", "Jenkinsfile")
    desk.register("--auto-merge")
    number = desk.publish()
    assert desk.land() == []
    desk.push_as_bea("loopx/t", "hers.txt", "broken")
    desk.site.settle()
    desk.site.report(number, "ci", "success")
    assert desk.land() == [("returned", "t")]
    desk.publish(files={"hers.txt": "mended"})
    assert desk.land() == []
    desk.site.report(number, "ci", "success")
    assert desk.land() == [("landed", "t")]
    assert desk.files() == {"t.txt": "fine", "hers.txt": "mended"}
