"""The display, reviewer notices and the heartbeat's polls, against the fake GitHub."""

import pytest

from extensions.fake_services import Slack, enable, states
from harness import Loopx
from issue_fix.fake_github import HANG_UP, VIEWER, Response
from issue_fix.fixtures import github, offline, pauses  # noqa: F401
from issue_fix.pulls import URL

WATCH = f"pr-lifecycle --url {URL} --execute-transition --agent ada"


@pytest.fixture
def hub(github):  # noqa: F811
    github.repo().pull(12, checks=["QUEUED"])
    return github


@pytest.fixture
def comments(loopx, hub):
    """The comments on the display's issue, by id. `hub.lose` drops the next write's answer."""
    kept, hub.lose = {}, False

    def serve(request):
        match request.method, request.path.partition("?")[0].split("/")[4:]:
            case "GET", ["issues", "12", "comments"]:
                return Response(200, [*kept.values()])
            case "POST", ["issues", "12", "comments"]:
                key = len(hub.requests)
                kept[key] = {"id": key, "user": {"login": VIEWER}, **request.body}
                lost, hub.lose = hub.lose, False
                return HANG_UP if lost else Response(201, kept[key])
            case method, ["issues", "comments", key]:
                if int(key) not in kept:
                    return Response(404)
                kept[int(key)] |= request.body if method == "PATCH" else {}
                return Response(200, kept[int(key)])

    hub.before = serve
    loopx("extension enable github-comment --set issue=acme/shop#12 --user kim")
    return kept


def beat(loopx):
    loopx.wait("5m")
    return loopx("heartbeat")


def test_the_report_is_kept_in_one_comment_that_is_written_only_when_it_changes(
    loopx, hub, comments
):
    assert VIEWER in loopx.text("extension doctor")
    loopx("todo add --id t", "@everyone ``` <b>\nfree")
    beat(loopx)
    (comment,) = comments.values()
    assert all(line.startswith("    ") for line in comment["body"].split("\n")[2:] if line)
    assert "t (ready): @everyone" in comment["body"] and states(loopx) == ["delivered"]
    comment["body"], requests = "t is done, says the owner", len(hub.requests)
    assert not beat(loopx)["changed"] and len(hub.requests) == requests
    assert loopx.todo("t")["status"] == "todo"
    loopx.finish("t")
    beat(loopx)
    assert [*comments.values()] == [comment] and "1 done" in comment["body"]


def test_a_lost_answer_a_copied_marker_and_a_deleted_comment_leave_one_of_its_own(
    loopx, hub, comments
):
    hub.lose = True
    beat(loopx)
    (own,) = comments.values()
    comments.clear()
    comments.update({1: own | {"id": 1, "user": {"login": "mallory"}}, own["id"]: own})
    loopx.add("t")
    beat(loopx)
    assert (len(comments), "t (ready)" in own["body"], states(loopx)) == (2, True, ["delivered"])
    assert "t (ready)" not in comments[1]["body"]
    comments.clear()
    loopx.finish("t")
    beat(loopx)
    assert (len(comments), states(loopx)) == (1, ["delivered"])


def test_a_comment_that_reads_back_differently_gets_no_receipt(loopx, hub, comments):
    serve = hub.before
    hub.before = lambda r: Response(200, {"body": "other"}) if "/comments/" in r.path else serve(r)
    beat(loopx)
    assert states(loopx) == ["sent_unverified"]


def test_a_reviewer_notice_goes_out_once_and_only_under_authority(loopx, hub, monkeypatch):
    ask = f"issue-fix reviewer-request --url {URL} --reviewer alice --agent ada"
    with Slack() as slack:
        enable(loopx, monkeypatch, slack)
        loopx(ask, exit=4)
        loopx("heartbeat")
        assert not any("asked to review" in text for text in slack.texts())
        loopx("gate approve --user kim", *loopx.gates())
        loopx(ask)
        loopx(ask)
        loopx("heartbeat")
        assert sum("alice is asked to review acme/shop#12" in text for text in slack.texts()) == 1


def test_the_heartbeat_polls_a_hundred_quiet_prs_for_no_run_and_no_row(loopx, hub):
    loopx("agent set ada --command false --user kim")
    for number in range(100, 200):
        hub.repo().pull(number, checks=["QUEUED"])
        loopx(f"pr-lifecycle --repo acme/shop --pr-ref {number} --execute-transition --agent ada")
    rows = loopx.ledgers()["issue_fix/pr-lifecycle.jsonl"]
    hub.requests.clear()
    loopx.wait("30m")
    assert (loopx("heartbeat")["started"], loopx("run list")["total"]) == (0, 0)
    assert 0 < len(hub.requests) <= 12 and loopx.ledgers()["issue_fix/pr-lifecycle.jsonl"] == rows
    loopx.wait("1h")
    hub.before = lambda request: Response(502)
    answer = loopx("heartbeat")
    assert (answer["started"], answer["steps"][0]["step"]) == (0, "error")


def test_with_providers_off_or_failing_the_kernel_and_issue_fix_behave_the_same(
    hub, tmp_path, monkeypatch
):
    def story(name, is_failing):
        (tmp_path / name).mkdir()
        loopx = Loopx(tmp_path / name, monkeypatch)
        for line in ("init", "goal add G --id g", "agent add ada"):
            loopx(line)
        with Slack() as slack:
            slack.before = lambda step: (500, "", {})
            if is_failing:
                enable(loopx, monkeypatch, slack)
                loopx(f"extension enable openviking --set base_url={hub.url} --user kim")
                loopx("extension enable github-comment --set issue=acme/gone#1 --user kim")
            hub.repo().pull(12, checks=["QUEUED"])
            loopx(WATCH)
            loopx.add("t", "--authority publish")
            loopx("context t")
            hub.repo().pull(12, checks=["FAILURE"])
            loopx.wait("30m")
            loopx("heartbeat")
        assert bool(slack.calls) is is_failing
        todos = [(todo["title"], todo["status"]) for todo in loopx("todo list")["todos"]]
        return todos, loopx.should_run()["decision"], loopx.rows("issue_fix/pr-lifecycle")

    assert story("off", False) == story("failing", True)
