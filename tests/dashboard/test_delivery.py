"""How far work has come on its way to the target, and whether finished work was checked."""

import html
import re

import pytest

from dashboard.test_sections import columns, report


@pytest.fixture
def app(project):
    project.register()
    project.submit("landed")
    project.submit("returned", {"returned.txt": "broken"})
    project.submit("reviewed", flags="--reviewer agent:bob")
    project.land()
    project.submit("queued")
    project.loopx.add("errand", "--no-repository")
    project.loopx("done errand --user kim")
    return project


def words(page, tag, element_id):
    inner = re.search(f'<{tag} [^>]*id="{element_id}"[^>]*>(.*?)</{tag}>', page, re.DOTALL)[1]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", inner)).split())


def test_queued_work_is_counted_with_work_in_review_even_where_it_is_not_read(app):
    app.submit("also-queued")
    assert sorted(columns()["Under way"][0]) == ["also-queued", "queued", "reviewed"]
    assert columns(limit=1)["Under way"][1] == 3
    assert "Waiting" not in columns(limit=1)


def test_each_card_says_its_stage(app):
    page, commit = report(app.loopx), app.git("rev-parse main")[:10]
    for key, stage in {
        "landed": f"checked and landed on main as {commit}",
        "returned": "sent back for more work",
        "reviewed": "in review",
        "queued": "queued to land on main",
        "errand": "not checked",
    }.items():
        assert stage in words(page, "a", f"card/{key}")
    assert words(page, "p", "done-as") == "Done: 1 checked and landed, 1 not checked"


def test_an_opened_todo_shows_its_stage_and_each_checks_result(app):
    page = report(app.loopx)
    landed, returned = (words(page, "article", f"open/{key}") for key in ("landed", "returned"))
    assert re.search(r"Stage checked and landed on main as \w+ Check sh check.sh passed", landed)
    assert "Stage sent back for more work Check sh check.sh failed with exit 1" in returned
    assert "returned.txt is broken" in returned


def test_a_cancelled_todo_has_no_stage(app):
    app.loopx.add("next", "--blocked-by queued")
    app.loopx("todo cancel queued --reason unwanted --user kim")
    assert "Stage" not in words(report(app.loopx), "article", "open/queued")


def test_a_checks_command_stays_text(project):
    project.register(check="echo '<b>bold</b>'")
    project.submit("a")
    project.land()
    assert "<b>bold" not in report(project.loopx)


def test_where_no_work_has_a_repository_checks_are_not_mentioned(loopx):
    loopx.add("errand")
    loopx("done errand --user kim")
    page = report(loopx)
    assert "not checked" not in page and 'id="done-as"' not in page
