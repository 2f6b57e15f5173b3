from rich.cells import cell_len

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Agent, Goal
from loopx.kernel.todos import creation, gates
from loopx.kernel.work import claims
from loopx.kernel.workspace import Workspace


def test_status_sorts_everything_open_and_counts_progress(loopx):
    loopx("goal add Docs --id docs --parent g")
    loopx.add("done", "--goal docs")
    loopx.add("dropped", "--goal docs")
    loopx.add("running", "--goal g")
    loopx.add("next", "--goal g")
    loopx.add("after", "--goal g --blocked-by running")
    (gate,) = loopx.add("gated", "--goal docs --authority publish")["gates"]
    loopx.finish("done")
    loopx("todo cancel dropped")
    loopx.claim("running")
    status = loopx("status")
    lists = {
        n: [i["todo_id"] for i in status[n]] for n in ("needs_you", "running", "ready", "waiting")
    }
    assert lists == {
        "needs_you": [gate],
        "running": ["running"],
        "ready": ["next"],
        "waiting": ["after", "gated"],
    }
    assert status["waiting"][0]["detail"] == "waits for running"
    assert [(g["goal_id"], g["done"], g["total"]) for g in status["goals"]] == [
        ("g", 1, 5),
        ("docs", 1, 2),
    ]
    assert status["counts"]["in_progress"] == 1
    assert loopx("status --goal docs")["counts"]["in_progress"] == 0
    page = loopx.text("status")
    assert f"$ loopx gate approve {gate}" in page and "\x1b" not in page


def test_an_empty_workspace_says_what_to_do(bare):
    assert "loopx goal add" in bare.text("status")


def test_imported_work_is_stranded_until_there_is_an_agent_and_then_ready(bare):
    bare("import", bare.file("todo.md", "".join(f"- [ ] Step {n}\n" for n in range(12))))
    status = bare("status")
    assert (status["totals"]["stranded"], status["totals"]["ready"], status["ready"]) == (12, 0, [])
    assert "Ready" not in bare.text("status")
    bare("agent add ada")
    totals = bare("status")["totals"]
    assert (totals["stranded"], totals["ready"]) == (0, 12)


def test_work_that_no_agent_is_able_to_do_is_not_ready(loopx):
    loopx.add("train", "--needs gpu")
    loopx.add("plain")
    assert (list(loopx.section("stranded")), list(loopx.section("ready"))) == (["train"], ["plain"])


def test_stopped_work_waits_with_its_reason(loopx):
    loopx.add("t")
    loopx("mode set paused --goal g --user kim")
    assert loopx.section("waiting")["t"]["detail"] == "goal g is paused"
    assert loopx("status")["totals"]["ready"] == 0


def test_long_titles_wrap_at_eighty_columns(loopx):
    loopx("goal add --id sub --parent g", "目標 " * 100)
    loopx("todo add --goal g --authority publish", "word " * 60)
    loopx(f"todo add --goal g --id {'x' * 64}", "字" * 200)
    loopx(f"goal add Long --id {'y' * 64}")
    page = loopx.text("status")
    assert max(map(cell_len, page.splitlines())) <= 80
    assert page.count("字") == 200


def test_the_answers_have_a_size_whatever_they_hold(loopx):
    def name(prefix, number):
        return f"{prefix}{number}".ljust(64, "x")

    title, agent, goal = '𝄞"\x01' * 166, name("a", 0), name("g", 0)
    with Workspace(loopx.home, loopx.clock).transaction(Actor(user="k" * 64), "test") as tx:
        tx.put(Agent(agent, tx.now))
        for n in range(12):
            tx.put(Goal(name("g", n), title, tx.now))
            new = creation.NewTodo(title, goal_id=goal, action_kind="k" * 64, agent=agent)
            for prefix in ("ready", "run", "wait"):
                creation.add(tx, new._replace(todo_id=name(prefix, n), description="long " * 9999))
            gates.open_gate(tx, title, [name("wait", n)])
    for n in range(12):
        with Workspace(loopx.home, loopx.clock).transaction(Actor(agent, name("r", n)), "c") as tx:
            claims.claim(tx, name("run", n))
    assert len(loopx.text("status --json").encode()) <= 8000
    assert all(loopx("status")[section] for section in ("needs_you", "running", "waiting"))
    assert loopx("status")["totals"]["running"] == 12
    for limit in (1, 99):
        loopx(f"config set max_runs {limit} --user kim")
        assert len(loopx.raw(f"quota should-run --agent {agent} --json")[1].encode()) <= 1000
    assert loopx.should_run(agent)["todo"]["todo_id"] == name("ready", 0)
