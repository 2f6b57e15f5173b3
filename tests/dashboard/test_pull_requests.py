"""What the page shows as pull requests are polled, on the fake GitHub."""

# ruff: noqa: F811
from dashboard.serving import element, links, words
from dashboard.test_delivery import steps
from forges.desks import Desk
from forges.github_site import GitHubSite
from issue_fix.fixtures import github, offline, pauses  # noqa: F401


def test_the_panel_follows_each_poll(loopx, github, serve):
    quiet, failing, merged = pulls = [github.repo("acme/shop").pull(n) for n in (1, 2, 3)]
    for pull in pulls:
        loopx(f"pr-lifecycle --url {pull.url} --execute-transition --agent ada --goal g")
    served = serve()
    assert words(served.get("/"), "panel-1").count("awaiting review") == 3
    failing.checks, merged.state = ["FAILURE"], "MERGED"
    loopx.wait("30m")
    loopx("issue-fix poll --agent ada")
    page, (fix,) = served.get("/"), loopx.ready()
    panel = words(page, "panel-1")
    assert "open 2 merged 1" in panel and "#1 awaiting review" in panel
    assert "#2 checks failed" in panel and "#3 merged" in panel
    assert links(element(page, "panel-1"), "fix checks") == [f"#todo/{fix}"]
    assert f"card/{fix}" in element(page, "column-ready")
    assert "acme/shop#3 was merged" in words(page, "runs")
    assert f"due in 30m; watches acme/shop#{quiet.number}" in words(page, "column-waiting")


def test_a_todo_is_shown_in_its_pull_request_until_that_is_merged(
    project, github, serve, monkeypatch
):
    desk = Desk(project, GitHubSite(github, project.clone, monkeypatch))
    desk.register()
    number, served = desk.publish(), serve()
    desk.land()
    page, url = served.get("/"), project.loopx.todo("t")["delivery"]["pr_url"]
    assert steps(page, "queued/t") == "Checks passed, Queue passed, Pull request now, Landed ahead"
    assert links(element(page, "queued/t"), f"#{number}") == [url]
    assert words(page, "card/t").startswith("t pull request")
    assert "ready to merge" in words(page, "ask/pull_request/t")
    desk.site.merge(number)
    desk.land()
    page = served.get("/")
    assert "Nothing waits to land" in page and "landed on main" in words(page, "card/t")
