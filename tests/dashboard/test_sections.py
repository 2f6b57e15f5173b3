"""What each section holds, without a browser."""

import re
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.serving import body, element, links, words
from loopx.capability import Cell, Commands, Panel
from loopx.cli.framework import capabilities
from loopx.dashboard import activity, board, drawing, spend
from loopx.kernel import workspace
from loopx.kernel.model.records import Todo
from loopx.views import graph
from loopx.views.cards import Card, Phase


@contextmanager
def reading():
    found = workspace.find()
    with found.read() as state:
        yield state
    found.store.close()


def columns(limit=0, under=None):
    with reading() as state:
        found = board.columns(state, under, limit)
    return {c.title: ([card.todo.key for card in c.cards], c.total) for c in found if c.total}


def report(loopx, flags=""):
    return loopx.text(f"report --html - {flags}")


def test_the_board_counts_what_status_counts(shop):
    status, found = shop("status"), columns(limit=2)
    totals = status["totals"] | status["counts"]
    totals["done"] -= 1  # a monitor that has ended, which is no work
    names = {"Waiting": "waiting", "Ready": "ready", "Under way": "running", "Done": "done"}
    for title, name in (names | {"With a person": "needs_you"}).items():
        assert found[title][1] == totals[name] >= len(found[title][0]) == 2
    assert found["Done"][0] == ["idempotency", "rates"]
    assert columns(under={"tax"})["Waiting"] == (["receipts"], 1)


def test_the_board_follows_the_clock_leases_and_modes(loopx):
    loopx.add("later", "--resume-when at:2030-01-01T00:10Z")
    loopx.add("held", "--repository a/b --scope src")
    loopx.add("overlaps", "--repository a/b --scope src")
    loopx.add("bobs", "--assign-agent bob")
    loopx.claim("held")
    loopx("mode set paused --agent-name bob --user kim")
    loopx.wait("11m")
    assert columns() == {
        "Waiting": (["bobs", "overlaps"], 2),
        "Ready": (["later"], 1),
        "Under way": (["held"], 1),
    }


@settings(max_examples=60)
@given(st.lists(st.sets(st.integers(0, 14), max_size=3), max_size=15))
def test_boxes_never_overlap_and_arrows_lead_right(awaits):
    blockers = {f"t{n}": [f"t{k}" for k in sorted(on) if k < n] for n, on in enumerate(awaits)}
    cards = {
        key: Card(Todo(key, key, "g", None, blocked_by=tuple(on)), Phase.WAITING)
        for key, on in blockers.items()
    }
    drawn = drawing.of(graph.Graph([], cards, blockers, 0))
    at = {box.card.todo.key: box for box in drawn.boxes}
    assert len(drawn.arrows) == sum(map(len, blockers.values()))
    for a, b in combinations(drawn.boxes, 2):
        assert abs(a.x - b.x) > drawing.WIDTH or abs(a.y - b.y) > drawing.HEIGHT
    for box in drawn.boxes:
        assert 0 <= box.x <= drawn.width - drawing.WIDTH
        assert 0 <= box.y <= drawn.height - drawing.HEIGHT
    for link, path in drawn.arrows:
        start, end = at[link.on], at[link.todo_id]
        assert start.x < end.x
        assert path.startswith(f"M{start.x + drawing.WIDTH} {start.y + drawing.HEIGHT // 2}H")
        assert path.endswith(f" {end.x - 8} {end.y + drawing.HEIGHT // 2}")


def test_a_drawing_keeps_what_runs_and_counts_the_rest(loopx):
    for n in range(5):
        loopx.add(f"a{n}")
        loopx.add(f"b{n}", f"--blocked-by a{n}")
    loopx.claim("a4")
    with reading() as state:
        found = graph.dependencies(state, None, 4)
    assert (set(found.cards), found.left_out) == ({"a4", "b4", "a0", "b0"}, 3)


def test_overlapping_runs_get_rows_and_a_lost_run_ends_at_its_deadline(loopx):
    loopx("run start --agent bob --id old")
    loopx("run finish old")
    loopx.wait("2d")
    loopx("run start --agent ada --id lost --ttl 30m")
    loopx("run start --agent ada --id long --ttl 9h")
    loopx.wait("1h")
    loopx("run start --agent ada --id next --ttl 9h")
    loopx.wait("1h")
    with reading() as state:
        found = activity.latest(state, None)
    assert {
        agent: [
            [(s.run.key, s.outcome.partition(":")[0], found.percent(s.end)) for s in row]
            for row in rows
        ]
        for agent, rows in found.rows().items()
    } == {"ada": [[("lost", "lost", 25), ("next", "running", 100)], [("long", "running", 100)]]}
    assert found.ticks()[1] - found.ticks()[0] == timedelta(minutes=30)


def test_spend_agrees_with_budgets_and_quotas(shop):
    with reading() as state:
        meters = {(m.name, m.unit): (m.used, m.most) for m in spend.meters(state, None)}
        days, elsewhere = spend.days(state, None), list(spend.meters(state, "upkeep"))
    today = 4.12 + 1.87 + 2.4 + 5.63 + 6.95
    assert meters["workspace per day", "usd"] == pytest.approx((today, 40))
    assert meters["goal tax per 1d", "minutes"] == (shop("quota show")["quotas"][0]["used"], 240)
    assert (days.amounts[date(2030, 1, 17)], days.most) == pytest.approx((today, 40))
    assert {meter.unit for meter in elsewhere} == {"usd", "tokens"}


def test_runs_that_report_no_dollars_are_charted_by_tokens(loopx):
    loopx("run start --agent ada --id r")
    loopx("run finish r --tokens 1250000")
    loopx("budget set --runs 0 --per day --user kim")
    page = report(loopx)
    assert "tokens each day" in page and ">1.2M<" in page and "used up" in page


def test_issue_fix_lists_open_pull_requests_first(shop):
    panel = report(shop, "--limit 3").partition('id="panel-1"')[2].partition("</section>")[0]
    assert re.findall(r'href="https://github.com/acme/shop/pull/(\d+)"', panel) == [
        "212",
        "209",
        "204",
    ]
    assert "<dt>merged</dt><dd>2</dd>" in panel and "and 1 more" in panel
    assert 'class="label bad">checks failed' in panel and ">fix checks</a>" in panel


def test_a_panel_is_text_and_its_failure_is_its_own(loopx, monkeypatch):
    commands = Commands()
    cells = ["<i>", Cell("a", url="javascript:void(0)"), Cell("b", todo_id="nope")]
    commands.panel("<Jobs>")(lambda reading, limit: Panel(["<th>"], [cells]))
    commands.panel("Broken")(lambda reading, limit: 1 / 0)
    commands.panel("Misshapen")(lambda reading, limit: Panel(["x"], 7))
    commands.panel("Unused")(lambda reading, limit: None)
    monkeypatch.setattr(capabilities, "installed", lambda: [commands])
    page = report(loopx)
    assert all(f"&lt;{word}&gt;" in page for word in ("Jobs", "th", "i"))
    assert not any(word in page for word in ("javascript:", "todo/nope", "Unused"))
    assert "failed: ZeroDivisionError" in page and "failed: TypeError" in page


def test_the_documented_panel_shows(loopx, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    page, module = manual.partition("\n## Plug-ins\n")[2], {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), module)
    monkeypatch.setattr(capabilities, "installed", lambda: [module["commands"]])
    loopx("job-failed j1 --agent ada")
    assert 'class="label bad">failed' in report(loopx)


def test_a_report_links_only_to_what_it_holds(shop):
    page = body(report(shop, "--limit 1"))
    held = set(re.findall(r'<template id="about/(.+?)">', page))
    assert set(re.findall(r'href="#todo/(.+?)"', page)) == held > {"retries"}
    assert not re.search("<a(?![^>]* href=)[ >]", page) and "data-src" not in page
    others = [url for url in links(page) if not url.startswith(("#todo/", "https://"))]
    assert all(f'id="{url.removeprefix("#")}"' in page for url in others)
    assert str(shop.directory) not in page


def test_a_goals_report_holds_that_goal_alone(shop, serve, monkeypatch):
    commands = Commands()
    commands.panel("Jobs")(lambda reading, limit: Panel(["Job"], [["of any goal"]]))
    installed = [*capabilities.installed(), commands]
    monkeypatch.setattr(capabilities, "installed", lambda: installed)
    shop("todo depend receipts --on sepa --user maria")
    shop("comment sepa", "Not for the tax office")
    page = body(report(shop, "--goal tax"))
    own = {todo["todo_id"] for todo in shop("todo list --goal tax")["todos"]}
    assert set(re.findall(r'<template id="about/(.+?)">', page)) == own
    assert "Accept SEPA direct debit" in words(page, "graph") and "tax office" not in page
    assert "Open the shop" not in words(page, "graph")
    assert "Pull requests" not in page and "of any goal" not in page
    assert "acme/shop#209" in words(report(shop, "--goal upkeep"), "panel-1")
    assert "Jobs of every goal" in words(serve().get("/?goal=tax"))


def test_the_commands_of_an_empty_page_work(bare):
    def suggested():
        page = words(report(bare).replace("<input required", "Words <"))
        return re.findall(r"loopx ((?:goal|todo) add Words.*?) Copy", page)

    assert bare("report --html r.html")["bytes"] == (bare.directory / "r.html").stat().st_size
    assert "Nothing has run" in report(bare) and "Pull requests" not in report(bare)
    assert suggested() == ["goal add Words"]
    bare("goal add Words")
    assert suggested() == ["todo add Words"]
    bare("goal add Another")
    (line,) = suggested()
    assert bare(line)["todo"]["goal_id"] == "words"


def test_a_stranded_todo_is_not_ready(bare):
    bare("goal add Ship")
    for key in "abc":
        bare.add(key)
    assert columns(limit=1) == {"Waiting": (["a"], 3)}
    assert words(report(bare), "card/a").startswith("a stuck")
    assert "[ready]" not in bare.text("graph")
    bare("agent add ada")
    assert columns(limit=1) == {"Ready": (["a"], 3)}
    bare.wait("30d")
    bare.add("new")
    assert set(bare.section("stranded")) == set("abc")
    assert columns() == {"Waiting": (list("abc"), 3), "Ready": (["new"], 1)}
    assert columns(limit=1) == {"Waiting": (["a"], 3), "Ready": (["new"], 1)}


def test_an_item_that_was_imported_closed_has_no_time_of_its_own(loopx):
    loopx.add("here")
    loopx("done here --user kim")
    loopx("import", loopx.file("old.jsonl", {"id": "old", "title": "Long ago", "status": "closed"}))
    loopx.wait("3s")
    page = report(loopx)
    assert words(page, "card/old").endswith("Long ago imported")
    assert words(page, "card/here").endswith("3s ago")


def test_status_and_goal_show_count_a_goal_alike(shop):
    shop("todo park sepa --resume-when at:2030-01-17T16:30Z --user maria")
    shop("todo cancel wallets --user maria")
    shop.wait("11m")
    for goal in ("europe", "checkout", "upkeep"):
        status, shown = shop(f"status --goal {goal}"), shop(f"goal show {goal}")
        assert shown["counts"] == {name: n for name, n in status["counts"].items() if n}
        assert shown.items() > {k: status["goals"][0][k] for k in ("done", "total")}.items()
        heading = shop.text(f"status --goal {goal}").splitlines()[0]
        assert f"  {heading}\n" in shop.text(f"goal show {goal}")


def test_the_runs_table_gives_true_figures(loopx):
    loopx.add("t")
    loopx("run start --agent ada --id cheap")
    loopx("claim t --run cheap")
    loopx("todo cancel t --user kim")
    loopx("run finish cheap --cost-usd 0.004 --tokens 1200")
    page = report(loopx)
    assert re.fullmatch(r"cheap t lost its todo: .* \$0.004 1,200", words(page, "ran/cheap"))
    assert "succeeded" not in element(page, "ran/cheap") and "$0.004 in 14" in words(page, "spend")
    assert ">$0.004</text>" in page


def test_all_is_not_well_while_work_is_stranded(bare):
    bare("goal add Ship")
    bare("todo add Train")
    page = report(bare)
    assert "1 todo is stuck" in page and "Nothing needs you" not in page
    bare("agent add ada")
    assert "Nothing needs you" in report(bare)


def test_a_report_that_fails_says_why_and_keeps_the_last(loopx):
    for directory in ("missing", "~no-such-user"):
        assert "No such file" in loopx.fails(2, f"report --html {directory}/r.html")["message"]
    assert "standard output" in loopx.fails(2, "report --html -")["message"]
    file = loopx.file("r.html", "earlier")
    loopx.fails(5, "report --html r.html --goal nope")
    assert file.read_text() == "earlier"
