import pytest

from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Goal, Todo

MARKUP = 'a "b" <i>c</i> \\N &lt; `d` \x1b[2J'


@pytest.fixture
def shop(loopx):
    loopx("goal add Tax --id tax --parent g")
    loopx.add("schema", "--goal g")
    loopx.add("api", "--goal g --blocked-by schema")
    loopx.add("docs", "--goal g --parent api")
    loopx.add("vat", "--goal tax --blocked-by api")
    loopx.add("someday", "--goal g --backlog")
    loopx.finish("schema")
    loopx.claim("api")
    return loopx


def drawn(loopx, flags=""):
    return {todo["todo_id"]: todo["phase"] for todo in loopx(f"graph {flags}")["todos"]}


def test_a_tree_nests_goals_and_children_and_names_blockers(shop):
    assert shop.text("graph").splitlines() == [
        "goal g: Ship",
        "|- api [running, ada] api",
        "|  `- docs [ready] docs",
        "|- someday [parked] someday",
        "`- goal tax: Tax",
        "   `- vat [waits for api] vat",
    ]


def test_finished_work_is_drawn_on_request_with_its_links_met(shop):
    assert "schema" not in drawn(shop)
    assert shop("graph --all")["links"] == [
        {"todo_id": "api", "on": "schema", "met": True},
        {"todo_id": "vat", "on": "api", "met": False},
    ]


def test_a_goal_brings_along_what_holds_it_up(shop):
    assert drawn(shop, "--goal tax") == {"api": "running", "vat": "waiting"}


def test_a_cancelled_blocker_is_drawn(shop):
    shop.add("later", "--goal g --blocked-by someday")
    shop("todo cancel someday --user kim --reason no")
    assert drawn(shop).items() >= {"someday": "cancelled", "later": "needs_you"}.items()


def test_one_todo_is_drawn_with_what_it_touches(shop):
    assert set(drawn(shop, "api")) == {"api", "docs", "vat"}
    assert set(drawn(shop, "schema --all")) == {"schema", "api", "vat"}
    assert "* api [" in shop.text("graph api")
    assert shop.fails(5, "graph nope")["code"] == "todo_not_found"
    assert "not both" in shop.fails(2, "graph api --goal g")["message"]


def test_a_limit_keeps_what_runs_and_says_what_is_left_out(shop):
    assert set(drawn(shop, "--limit 2")) == {"api", "vat"}
    assert shop.text("graph --limit 2").endswith("2 of 4 todos shown; --limit 0 shows all\n")


def test_arrows_lead_from_a_blocker_to_what_waits(shop):
    dot, mermaid = (shop(f"graph --all --format {name}")[name] for name in ("dot", "mermaid"))
    assert '"schema" -> "api" [style=dashed]\n  "api" -> "vat"\n' in dot
    assert dot.count("{") == dot.count("}") == 3
    assert 't0("schema' in mermaid and 't1("api' in mermaid and "t0 -.-> t1" in mermaid
    assert mermaid.count("subgraph") == mermaid.count(" end\n") == 2


def test_users_text_stays_text_in_every_format(loopx):
    loopx("todo add --id end", MARKUP)
    assert loopx.text("graph").endswith(MARKUP.replace("\x1b", "\\x1b") + "\n")
    assert r"a \"b\" <i>c</i> \\N &amp;lt; `d`" in loopx.text("graph --format dot")
    label = "a #34;b#34; #60;i#62;c#60;#47;i#62; #92;N #38;lt#59; #96;d#96;"
    assert f't0("end #183; ready<br>{label}' in loopx.text("graph --format mermaid")
    loopx("todo add", "$$x$$ C:\\new fa:fa-user \uffff")
    mermaid = loopx.text("graph --format mermaid")
    assert not [pair for pair in ("#36;#36;", "#92;n", "#58;fa-") if pair in mermaid]
    assert "\uffff" not in loopx.text("graph --format dot")


def test_mermaids_direction_has_a_line_to_itself(loopx):
    """Mermaid drops what stands before it, and then can't parse the subgraph's `end`."""
    assert loopx.text("graph --format mermaid").splitlines()[:4] == [
        "flowchart LR",
        '  subgraph g0["goal g#58; Ship"]',
        "    direction LR",
        "  end",
    ]


@pytest.mark.parametrize("format", ["tree", "mermaid", "dot"])
def test_long_chains_and_deep_goals_need_no_recursion(loopx, format):
    with workspace.find().transaction(Actor(), "test") as tx:
        for n in range(20):
            tx.put(Goal(f"g{n}", "Deeper", tx.now, parent_id=f"g{n - 1}" if n else "g"))
        for n in range(1100):
            blockers = (f"t{n + 1}",) if n < 1099 else ()
            tx.put(Todo(f"t{n}", "Link", "g19", tx.now, blocked_by=blockers))
    answer = loopx(f"graph t0 --limit 0 --format {format}")
    assert (len(answer["goals"]), len(answer["links"])) == (21, 1099)
    assert answer["todos"][0]["todo_id"] == "t1099"


def test_an_empty_workspace_says_how_to_start(bare):
    assert "loopx goal add" in bare.text("graph")


def test_a_gate_is_drawn_in_the_word_that_the_list_of_gates_has(shop):
    gate = shop("gate open Which? --for vat --user kim")["todo"]["todo_id"]
    shop(f"gate answer {gate} Both --user kim")
    assert f"{gate}  answered" in shop.text("gate list")
    assert f"{gate} [gate, answered]" in shop.text("graph --all")
