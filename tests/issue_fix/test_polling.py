from datetime import datetime, timedelta

import pytest

from issue_fix.fake_github import NOW, Response
from loopx.cli.framework.calls import Call
from loopx.kernel.model.actors import Actor
from loopx_issue_fix.commands import commands

POLL = "issue-fix poll --agent ada"
LEDGER = "issue_fix/pr-lifecycle"


@pytest.fixture
def watch(github, loopx):
    """Has PRs watched, and waits until their monitors are due."""

    def watch(*numbers, repo="Acme/Shop", flags="--agent ada --goal g"):
        pulls = [github.repo(repo).pull(number) for number in numbers]
        for pull in pulls:
            loopx(f"pr-lifecycle --url {pull.url} --execute-transition {flags}")
        loopx.wait("30m")
        github.requests.clear()
        return pulls

    return watch


def waits(loopx):
    due = (row.get("due_at") for row in loopx.rows("monitors").values())
    return {datetime.fromisoformat(time) - loopx.now for time in due if time}


def buckets(answer):
    return {moved["pr_ref"]: moved["transition"]["bucket"] for moved in answer["transitions"]}


def test_a_hundred_quiet_prs_cost_ten_requests_no_run_and_no_row(github, loopx, watch):
    for n in range(4):
        watch(*range(1, 26), repo=f"acme/shop{n}")
    before = loopx.ledgers()
    answer = loopx(POLL)
    assert (answer["read"], answer["transitions"], len(github.requests)) == (100, [], 10)
    grown = {name for name, content in loopx.ledgers().items() if content != before.get(name)}
    assert grown == {"monitors.jsonl", "commits.jsonl"}
    assert not loopx.should_run()["should_run"]
    assert not loopx(POLL)["monitors"] and len(github.requests) == 10


def test_only_the_prs_that_changed_make_work(github, loopx, watch, pr):
    _, failing, merged = watch(1, 2, 3)
    failing.checks, merged.state = ["FAILURE"], "MERGED"
    assert buckets(loopx(POLL)) == {2: "checks_failed", 3: "merged"}
    assert pr.monitors() == {"awaiting review": ["acme/shop#1"], "checks failed": ["acme/shop#2"]}
    assert len(loopx.ready()) == 1 and waits(loopx) == {timedelta(minutes=30)}


def test_it_serves_every_goal_of_the_agent_and_no_other_agent(github, loopx, watch):
    loopx("goal add Other --id h")
    watch(1)
    watch(2, flags="--agent ada --goal h")
    watch(3, flags="--agent bob --goal h")
    assert (loopx(POLL)["read"], len(github.requests)) == (2, 1)
    assert loopx("issue-fix poll --agent bob")["read"] == 1


def test_it_can_be_called_with_only_a_call_and_prints_nothing(loopx, watch, capfd):
    watch(1)
    call = Call("issue-fix poll", Actor("ada"), False)
    assert commands.pollers["watch_prs"](call).fields["read"] == 1
    call.close()
    assert capfd.readouterr() == ("", "")


def test_a_partial_or_missing_pr_stays_as_it_was_and_the_rest_go_on(github, loopx, watch):
    partial, _, merged = watch(1, 2, 3)
    before = loopx.rows(LEDGER)
    partial.repo.broken.add(1)
    del partial.repo.pulls[2]
    merged.state = "MERGED"
    answer = loopx(POLL)
    assert buckets(answer) == {3: "merged"}
    assert [failure["pr"] for failure in answer["failed"]] == ["acme/shop#1", "acme/shop#2"]
    assert all(loopx.rows(LEDGER)[f["pr"]] == before[f["pr"]] for f in answer["failed"])
    assert waits(loopx) == {timedelta(minutes=30)}


def test_a_limit_stops_the_reading_until_it_lifts(github, loopx, watch):
    watch(*range(1, 22))
    spent = (("x-ratelimit-remaining", 0), ("x-ratelimit-reset", NOW + 777))
    limited = Response(200, {"errors": [{"type": "RATE_LIMITED"}]}, spent)
    github.before = lambda request: len(github.requests) > 1 and limited
    answer = loopx(POLL)
    assert (answer["read"], len(answer["failed"]), len(github.requests)) == (10, 11, 2)
    assert waits(loopx) == {timedelta(seconds=777)}


def test_an_outage_costs_a_bounded_number_of_requests(github, loopx, watch):
    watch(*range(1, 22))
    before = loopx.rows(LEDGER)
    github.before = lambda request: Response(503)
    assert "503" in loopx(POLL, exit=7)["error"]["message"]
    assert (len(github.requests), loopx.rows(LEDGER)) == (9, before)
    assert waits(loopx) == {timedelta(minutes=5)}


def test_one_pr_that_times_out_its_batch_starves_no_other(github, loopx, watch):
    watch(1, 2, 3)
    github.before = lambda request: 1 in request.body["variables"].values() and Response(504)
    answer = loopx(POLL)
    assert (answer["read"], [failure["pr"] for failure in answer["failed"]]) == (2, ["acme/shop#1"])


@pytest.mark.parametrize("token", ["", "expired", "not one"])
def test_without_a_good_token_no_monitor_is_left_due(loopx, watch, monkeypatch, token):
    watch(1)
    monkeypatch.setenv("GH_TOKEN", token)
    assert "GH_TOKEN" in str(loopx(POLL, exit=7)["error"])
    assert waits(loopx) == {timedelta(minutes=30)}


def test_a_goal_paused_during_the_read_is_left_alone(github, loopx, watch):
    (pull,) = watch(1)
    pull.state = "MERGED"

    def pause_the_goal(request):
        loopx.spawn("mode set paused --goal g --user kim").communicate()

    github.before = pause_the_goal
    assert loopx(POLL)["read"] == 0
    assert loopx.rows(LEDGER)["acme/shop#1"]["bucket"] == "awaiting_review"
