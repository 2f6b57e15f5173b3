"""Every todo, goal, product, run and row can be reached."""

import json
import re

from dashboard.serving import element, links, words
from dashboard.test_sections import columns
from loopx.capability import Commands, Panel
from loopx.cli.framework import capabilities


def walk(served, url, pattern):
    """What the pattern finds on a list's page, and on all that follow it."""
    page = served.get(url)
    following = (found for url in links(page, "Next") for found in walk(served, url, pattern))
    return [*re.findall(pattern, page), *following]


def found(served, query):
    return walk(served, f"/todos?{query}", 'id="found/(.+?)"')


def test_a_long_list_goes_on_and_a_search_finds_its_last(loopx, serve):
    items = [{"id": f"t{n}", "title": f"Item {n} of many", "priority": n % 2} for n in range(104)]
    loopx("import", loopx.file("many.jsonl", "\n".join(map(json.dumps, items))))
    served = serve()
    (rest,) = links(element(served.get("/"), "column-ready"), "and 54 more")
    every = sorted(item["id"] for item in items)
    assert (
        sorted(walk(served, rest, 'id="found/(.+?)"')) == sorted(found(served, "q=many")) == every
    )
    assert len(found(served, "q=many&priority=1")) == 52
    assert found(served, "q=“ITEM 103” many") == ["t103"]
    assert 'id="named/t77"' in served.get("/todos?q=t77")
    assert "No todo matches" in served.get("/todos?q=%25")
    assert links(served.get("/todos?page=9"), "To the start") == ["/todos"]


def test_the_filters_agree_with_the_board_and_with_each_other(shop, served):
    shop("todo park sepa --resume-when at:2030-01-17T16:30Z --user maria")
    shop.wait("11m")
    board = columns()
    for show, title in re.findall(r'value="(\w+)">([\w ]+)<', served.get("/todos")):
        if title in board:
            assert sorted(found(served, f"show={show}")) == sorted(board.pop(title)[0])
    assert not board
    assert found(served, "show=gates") == shop.gates()
    assert sorted(found(served, "show=open&goal=tax&agent=cy")) == ["by-region", "invoices"]
    assert found(served, "q=gateway&show=running") == ["retries"]
    assert "allows only 3 tries" in words(served.get("/todos?q=gateway"), "found/retries")
    assert links(element(served.get("/todos?q=reliable"), "found-goals")) == ["/?goal=checkout"]


def test_every_goal_product_and_entry_is_reached(loopx, serve):
    for n in range(11):
        loopx(f"goal add Goal-{n} --id g{n}")
    loopx("goal close g0")
    products = [f"https://example.test/{n}" for n in range(5)]
    loopx.add("t", "--goal g --reviewer user:kim")
    loopx.finish("t", flags=" ".join(f"--product {url}" for url in products))
    for n in range(5):
        loopx.add(f"errand{n}", "--goal g --assign-user kim")
    served = serve()
    page = served.get("/")
    goals = links(served.get(*links(element(page, "goals"), "and 1 more")))
    assert {f"/?goal=g{n}" for n in range(11)} < set(goals)
    inbox = served.get(*links(element(page, "needs-you"), "and 1 more"))
    assert inbox.count('<li id="ask/') == 6 and links(inbox, "example.test") == products


def test_a_panel_goes_on_and_so_do_a_thread_and_the_runs(shop, serve, monkeypatch):
    commands, rows = Commands(), [[f"job{n}"] for n in range(60)]
    commands.panel("Jobs & co")(lambda _, limit: Panel(["Job"], rows[:limit], len(rows)))
    monkeypatch.setattr(capabilities, "installed", lambda: [commands])
    served = serve()
    (rest,) = links(element(served.get("/"), "panel-1"), "and 10 more")
    assert walk(served, rest, r"job\d+") == [name for (name,) in rows]
    assert len(walk(served, "/runs", 'id="ran/')) == shop("run list")["total"]
    assert set(links(served.get("/todo?id=launch&limit=1"), "more")) == {"#todo/launch?limit=4"}
