"""How far work has come on its way to the target, and whether finished work was checked."""

import re

import pytest

from dashboard.serving import element, links, words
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
        assert stage in words(page, f"card/{key}")
    assert words(page, "done-as") == "Done: 1 checked and landed, 1 not checked"


def test_an_opened_todo_shows_its_stage_and_each_checks_result(app):
    page = report(app.loopx)
    landed, returned = (words(page, f"open/{key}") for key in ("landed", "returned"))
    assert re.search(r"Stage checked and landed on main as \w+ .* sh check.sh passed", landed)
    assert "Stage sent back for more work" in returned
    assert re.search("sh check.sh failed with exit 1 .*returned.txt is broken .* Thread", returned)


def steps(page, key):
    found = re.findall(r'<li class="(\w+)"[^>]*>([\w ]+)</li>', element(page, key))
    return ", ".join(f"{name} {standing}" for standing, name in found)


def test_the_queue_shows_each_todos_way_in_the_order_of_its_turn(app):
    app.submit("unchecked", flags="--reviewer user:kim")
    page = report(app.loopx)
    assert re.findall('id="queued/(.+?)"', page) == ["reviewed", "queued", "unchecked"]
    assert steps(page, "queued/reviewed") == "Checks passed, Review now, Queue ahead, Landed ahead"
    assert steps(page, "queued/queued") == "Queue now, Checks ahead, Landed ahead"
    assert steps(page, "queued/unchecked") == "Checks now, Review ahead, Queue ahead, Landed ahead"
    assert steps(page, "open/landed") == "Queue passed, Checks passed, Landed passed"


def diffs(page):
    return [url.replace("&amp;", "&") for url in re.findall('data-src="(/diff.+?)"', page)]


def test_a_review_and_a_gate_have_the_checks_output_and_the_diff_beside_them(project, serve):
    project.register(check=r"printf '\033[32m3 passed\033[0m'")
    project.submit("reviewed", {"a.py": "import os"}, "--reviewer user:kim")
    project.submit("guarded", {"Jenkinsfile": "deploy()"})
    project.land()
    served, (gate,) = serve("kim"), project.loopx.gates()
    page = served.get("/inbox")
    for key, line in {"review/reviewed": "import os", f"gate/{gate}": "deploy"}.items():
        entry = element(page, f"ask/{key}")
        assert ">3 passed</pre>" in entry
        listed = served.get(diffs(entry)[0])
        assert "1 file changed +1" in words(listed) and line not in words(listed)
        assert line in words(served.get(diffs(listed)[0]))
    assert "deploy" in words(page, f"ask/gate/{gate}")
    assert "import os" in words(served.get(diffs(served.get("/todo?id=reviewed"))[0]))


def test_work_under_way_has_a_diff_and_other_todos_have_none(project, serve):
    project.register()
    project.take("begun").write("README", "half done\n")
    project.loopx.add("untouched")
    served = serve()
    assert "half done" in served.get(diffs(served.get("/todo?id=begun"))[0])
    assert not diffs(served.get("/todo?id=untouched"))


def test_the_digest_tells_what_landed_and_what_came_back(app, serve):
    served = serve()
    page = served.get("/digest")
    assert links(element(page, "landed")) == ["#todo/landed"]
    assert "failed with exit 1" in words(page, "returned") and "errand" in words(page, "finished")
    app.loopx.wait("13h")
    assert "#todo/landed" not in served.get("/digest")
    assert "#todo/landed" in served.get("/digest?since=24h")


def test_a_cancelled_todo_has_no_stage(app):
    app.loopx.add("next", "--blocked-by queued")
    app.loopx("todo cancel queued --reason unwanted --user kim")
    assert "Stage" not in words(report(app.loopx), "open/queued")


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
