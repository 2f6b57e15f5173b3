"""Answering and changing things through the page's forms."""

import html
import re

import pytest

from dashboard.serving import element, links, words


@pytest.fixture
def kim(loopx, serve):
    return serve("kim")


def form(page, element_id):
    """What the first form there sends, whichever button is pressed."""
    found = re.search(r"<form class=.[^>]*writes.*?</form>", element(page, element_id), re.DOTALL)[
        0
    ]
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', found))
    return fields | dict(re.findall('data-(seen)="(.*?)"', found))


def offered(page, element_id):
    return re.findall(r'name="choice" value="(\w+)"', element(page, element_id))


def commands(page, element_id):
    found = re.findall(r'<form class="command"><code>(.*?)</code>', element(page, element_id))
    return [html.unescape(re.sub("<[^>]+>", "", c.replace("<input", "_<"))) for c in found]


def fail_twice(loopx, key):
    loopx.add(key)
    for run in (f"{key}1", f"{key}2"):
        loopx(f"run start --agent ada --id {run}")
        loopx(f"claim {key} --run {run}")
        loopx(f"run finish {run} --status failed --summary 'exit 1'")


def test_every_entry_of_the_inbox_can_be_answered(loopx, kim):
    for key in ("asked", "chosen", "planned", "stuck", "dropped"):
        loopx.add(key)
    loopx("gate open Now? --for asked --agent ada")
    loopx("gate open Which? --for chosen --option Red --option Blue --agent ada")
    loopx("plan propose planned --agent ada", loopx.file("plan.md", "A step"))
    loopx.add("reviewed", "--reviewer user:kim")
    loopx.finish("reviewed")
    loopx.add("errand", "--assign-user kim")
    loopx.add("behind", "--blocked-by dropped")
    loopx("todo cancel dropped --user kim")
    loopx(f"block stuck --run {loopx.claim('stuck')} --owner board --action 'Plug it in'")
    loopx("comment asked --agent ada '@kim have a look'")
    fail_twice(loopx, "failing")
    page = kim.get("/inbox")
    entries = re.findall(r'<li id="(ask/\w+/[^/"]+)"', page)
    assert len(entries) == loopx("inbox")["total"] == 9
    for entry in entries:
        choice = offered(page, entry)[0]
        kim.act(**form(page, entry), choice=choice, words="Seen" if choice == "reply" else "")
    assert "Nothing needs you" in kim.get("/inbox") and loopx("inbox")["total"] == 0
    assert loopx.todo("reviewed")["status"] == "done"
    assert {"asked", "chosen", "stuck", "behind", "failing"} < set(loopx.ready())


def test_a_gate_names_all_its_todos_and_an_answer_to_fewer_is_refused(loopx, kim):
    loopx.add("first", "--authority deploy")
    (gate,), page = loopx.gates(), kim.get("/")
    entry = f"ask/gate/{gate}"
    for n in range(11):
        loopx.add(f"later{n}", "--authority deploy")
    assert kim.act(**form(page, entry), choice="approve", code=409)["error"]["code"] == "changed"
    assert loopx.fails(3, commands(page, entry)[0].removeprefix("loopx "))["code"] == "changed"
    now = element(kim.get("/"), entry)
    assert now.count(">For<") == 10
    assert words(kim.get(*links(now, "and 2 more")), "total") == f"12 found that wait for {gate}"


def test_a_review_for_someone_else_gives_commands_that_work_for_them(loopx, kim):
    loopx.add("t", "--reviewer user:maria")
    loopx.finish("t")
    page = kim.get("/")
    assert not offered(page, "ask/review/t") and "Only maria" in words(page, "ask/review/t")
    approve, send_back = commands(page, "ask/review/t")
    assert "--comment _ " in send_back and "TEXT" not in send_back
    assert loopx(approve.removeprefix("loopx "))["todo"]["status"] == "done"


def test_a_failed_runs_entry_has_its_output_and_says_what_each_choice_does(loopx, kim):
    fail_twice(loopx, "t")
    (loopx.home / "logs").mkdir(exist_ok=True)
    (loopx.home / "logs" / "t2.log").write_text("noise\n" * 99 + "KeyError: <sku>\n")
    entry = element(kim.get("/"), "ask/recovery/t")
    for choice in loopx("inbox")["items"][0]["choices"]:
        assert f"{choice['label']} {choice['effect']}" in words(entry)
    excerpt = kim.get(html.unescape(re.search('data-src="(.+?)"', entry)[1]))
    assert "KeyError: &lt;sku&gt;" in excerpt and excerpt.count("noise") < 20
    assert links(excerpt) == ["#run/t2"] and kim.get("/run?id=t2").count("noise") == 99


def test_a_long_transcript_shows_its_end_and_leads_to_its_start(loopx, kim):
    loopx("run start --agent ada --id r")
    (loopx.home / "logs").mkdir(exist_ok=True)
    (loopx.home / "logs" / "r.log").write_text("it began\n" + "and on\n" * 20_000 + "it ended")
    page = kim.get("/run?id=r")
    assert "it ended" in page and "it began" not in page and links(page) == ["#run/r?limit=0"]
    assert "it began" in kim.get("/run?id=r&limit=0")


def test_a_rejected_gate_says_so_and_offers_the_next_step_for_its_todos(loopx, kim):
    loopx.add("t")
    gate = loopx("gate open Now? --for t --agent ada")["todo"]["todo_id"]
    fields = form(kim.get("/"), f"ask/gate/{gate}")
    assert "words" in kim.act(**fields, choice="reject", code=400)["error"]["message"]
    kim.act(**fields, choice="reject", words="Not on a Friday")
    graph, panel = element(kim.get("/"), "graph"), kim.get(f"/todo?id={gate}")
    assert "rejected" in words(graph) and "done" not in words(graph) and " met" not in graph
    assert words(panel).startswith("rejected") and "Reason Not on a Friday" in words(panel)
    assert offered(panel, "own/blocked/t") == ["unblock", "cancel"]
    kim.act(**form(panel, "own/blocked/t"), choice="unblock")
    assert loopx.ready() == ["t"]


def test_a_plan_is_markdown_that_hides_and_runs_nothing(loopx, kim):
    loopx.add("t")
    plan = (
        "# Aim\n\n1. **Back up** `db`\n\n<img src=x> <!-- aside --> ![](https://a.example/i.png)\n\n"
        "[go](javascript:alert(1)) [docs](https://a.example) [in](/todos)\n\n[hidden]: drop-it-all"
    )
    loopx("plan propose t --agent ada", loopx.file("plan.md", plan))
    pending = kim.get("/todo?id=t")
    loopx("plan accept t --user kim")
    for page in (pending, kim.get("/todo?id=t")):
        shown = re.search('class="markdown".*?</div>', page, re.DOTALL)[0]
        assert ">Aim</h4>" in shown and ">Back up</strong> <code>db</code></li>" in shown
        assert "<img" not in shown and "aside" in words(shown) and "drop-it-all" in words(shown)
        assert {url.removesuffix("/i.png") for url in links(shown)} == {"https://a.example"}


def test_a_todo_is_added_edited_held_and_cancelled(loopx, kim):
    told = kim.act("add", title="Write it", priority="1", labels="a, b c,", agent="bob")["told"]
    key = told.removeprefix("Added ").removesuffix(".")

    def tool(name):
        return form(kim.get(f"/todo?id={key}"), f"tool-{name}")

    kim.act(**tool("edit"), description="All\tof it")
    todo = loopx.todo(key)
    assert (todo["priority"], todo["labels"], todo["claimed_by"]) == (1, ["a", "b c"], "bob")
    assert "\nAll\tof it</textarea>" in kim.get(f"/todo?id={key}")
    kim.act(**tool("hold"), words="Not yet")
    assert loopx.ready() == []
    kim.act(**tool("unhold"))
    assert loopx.ready() == [key]
    loopx(f"todo park {key} --user kim")
    kim.act(**tool("unpark"))
    assert loopx.ready() == [key]
    kim.act(**tool("cancel"), reason="Unwanted")
    assert loopx.todo(key)["status"] == "cancelled" and "tool-" not in kim.get(f"/todo?id={key}")


def test_the_first_todo_brings_its_goal(bare, serve):
    kim = serve("kim")
    assert 'name="new_goal"' in kim.get("/new")
    kim.act("add", title=" ", new_goal="Ship it", code=400)
    assert bare("goal list")["total"] == 0
    kim.act("add", title="Begin", new_goal="Ship it")
    assert bare("todo list")["todos"][0]["goal_id"] == "ship-it"


def test_a_change_to_what_has_changed_is_refused(loopx, kim):
    loopx.add("t")
    for change in ("--title Other", "--priority 0", "--label new"):
        page = kim.get("/todo?id=t")
        loopx(f"todo edit t {change} --user bo")
        before = loopx.ledgers()
        kim.act(**form(page, "tool-edit"), labels="mine", code=409)
        kim.act(**form(page, "tool-cancel"), code=409)
        assert loopx.ledgers() == before


def test_bad_input_is_explained_and_writes_nothing(loopx, kim):
    loopx.add("t")
    before = loopx.ledgers()
    for code, cause, fields in [
        (400, "action", {"action": "undo"}),
        (400, "seen", {"action": "cancel", "id": "t"}),
        (400, "checks", {"action": "add", "title": "x", "checks": "true"}),
        (400, "priority", {"action": "add", "title": "x", "priority": 10**30}),
        (400, "empty", {"action": "comment", "id": "t", "words": " "}),
        (400, "1 MB", {"action": "comment", "id": "t", "words": "x" * 2**21}),
        (404, "no run", {"action": "stop", "id": "nope"}),
        (409, "this title", {"action": "add", "title": "t", "description": "Or it would be lost"}),
    ]:
        assert cause in kim.act(**fields, code=code)["error"]["message"]
    for body in (b"", b"[]", b"\xff", b'{"action": "add", "title": "\\ud800"}', b" " * 2**23):
        assert kim.client.post("/act", content=body, headers=kim.headers).status_code == 400
    assert loopx.ledgers() == before
