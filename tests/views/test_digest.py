"""The account of a night."""

import pytest
from rich.cells import cell_len

from extensions.fake_services import Slack, enable


def spend(loopx, todo_id, usd, agent="ada"):
    run = loopx.claim(todo_id, agent)
    loopx(f"done {todo_id} --run {run} --evidence ok")
    loopx(f"run finish {run} --cost-usd {usd}")


def refused(loopx, todo_id, agent="ada"):
    loopx(f"run finish {loopx.claim(todo_id, agent)} --status failed --retry-after 2h")


def test_what_landed_with_its_size_and_cost_and_what_was_returned(project):
    loopx = project.loopx
    project.register()
    for text, usd in (("broken", 0.25), ("one\ntwo", 0.5)):
        project.submit("a", {"a.txt": text})
        loopx(f"run finish {project.claimed['run_id']} --cost-usd {usd}")
        project.land()
    project.submit("b", {"b.txt": "broken"})
    project.land()
    night = loopx("digest")
    (landed,) = night["landed"]
    size = [landed[name] for name in ("files", "insertions", "deletions")]
    assert (landed["todo_id"], size, landed["cost_usd"], landed["runs"]) == (
        "a",
        [1, 2, 0],
        0.75,
        2,
    )
    assert landed["commit"] == project.git("rev-parse main")
    assert [(r["todo_id"], r["now"]) for r in night["returned"]] == [("b", "open"), ("a", "landed")]
    assert "`sh check.sh` failed" in night["returned"][0]["reason"]
    assert night["spent"] == {"usd": 0.75, "tokens": 0, "runs": 3, "unpriced_runs": 1}
    assert "1 file +2 -0, $0.75" in loopx.text("digest")

    loopx("undo a --reason slow --user kim")
    project.land()
    assert "a" not in [todo["todo_id"] for todo in loopx("digest")["landed"]]


def test_it_keeps_to_its_time_and_its_goal(loopx):
    loopx("goal add Other --id h")
    for todo_id, goal in (("old", "g"), ("new", "g"), ("other", "h"), ("asks", "h")):
        loopx.add(todo_id, f"--goal {goal}")
    spend(loopx, "old", 1)
    loopx("gate open Which? --for asks --user kim")
    loopx.wait("13h")
    spend(loopx, "new", 0.004)
    spend(loopx, "other", 4, "bob")

    def told(flags):
        night = loopx(f"digest {flags}")
        finished = {todo["todo_id"] for todo in night["finished"]}
        return finished, night["spent"]["usd"], night["totals"]["needs_you"]

    assert told("") == ({"new", "other"}, 4.004, 1)
    assert told("--since 1d --goal g") == ({"old", "new"}, 1.004, 0)
    assert "Spent $0.004 in 1 run" in loopx.text("digest --goal g")
    assert "in the future" in loopx.fails(2, "digest --since 2031-01-01")["message"]
    loopx.fails(5, "digest --goal missing")


def test_a_quiet_night(bare):
    assert bare.text("digest").endswith("nothing finished, nothing waits for you\nNo runs\n")


def test_a_reviewer_returns_work_too(loopx):
    loopx.add("a", "--reviewer user:kim")
    for comment in ("no", "still no"):
        loopx.finish("a")
        loopx("review request-changes a --user kim --comment", comment)
    (returned,) = loopx("digest")["returned"]
    assert (returned["reason"], returned["times"]) == ("user:kim asked for changes", 2)


@pytest.mark.usefixtures("third_agent")
def test_agents_that_waited_or_fell_back_and_a_budget_that_ran_out(loopx):
    loopx("agent set ada --fallback bob --run-cap-usd 5 --user kim")
    loopx("budget set --runs 1 --per day --agent-name ada --user kim")
    loopx.add("a")
    loopx.add("b")
    refused(loopx, "b", "cy")
    loopx.wait("3h")
    refused(loopx, "a")
    night = loopx("digest")
    budget, ada, cy = night["setbacks"]
    assert (budget["kind"], ada["kind"], cy["kind"]) == ("budget", "fell_back", "waited")
    assert ada["detail"].startswith("hit a rate limit; bob took over; waits until")
    assert cy["detail"] == "hit a rate limit"
    # A budget counts the run at its cap, but it cost nothing known.
    assert night["spent"]["usd"] == 0


def test_it_fits_a_screen_whatever_the_night_holds(loopx):
    title = "漢字 <b>*[x](y)\x1b[2J " * 8
    for n in range(24):
        key = f"{'long-' * 11}{n}"
        loopx(f"todo add --id {key} {'--reviewer user:kim' * (n % 2)}", title)
        spend(loopx, key, 1000)
    loopx(f"review request-changes {key} --comment no --user kim")
    lines = loopx.text("digest").splitlines()
    assert (len(lines), max(map(cell_len, lines))) == (23, 80)
    assert "Finished (12, 8 shown)" in lines and "Returned (1)" in lines
    markdown = loopx.text("digest --markdown")
    assert len(markdown.splitlines()) == 23 and r"\<b\>\*" in markdown and "<b>" not in markdown
    assert "\x1b" not in markdown + "".join(lines)
    assert len(loopx.text("digest --limit 0").splitlines()) == 2 + 3 + 24


def test_a_routine_sends_each_stretch_of_time_once(loopx, monkeypatch):
    adding = "routine add Morning --cron '0 7 * * *' --tz UTC --digest --user kim"
    assert "warning: no extension that sends notifications" in loopx.text(adding)
    assert "only --cron" in loopx.fails(2, f"{adding} --assign-agent ada")["message"]
    loopx("goal add Later --id h")
    with Slack() as fake:
        enable(loopx, monkeypatch, fake)
        assert "warning" not in loopx.text(adding)
        for todo_id in ("first", "second"):
            loopx(f"todo add '@all {todo_id}' --id {todo_id} --goal h")
            spend(loopx, todo_id, 2)
            loopx.wait("8h")
            assert [step["step"] for step in loopx("heartbeat")["steps"]] == ["digest"]
            assert not loopx("heartbeat")["changed"]
            loopx.wait("16h")
    first, second = loopx.rows("outbox").values()
    assert (first["state"], first["text"].split("\n")[0]) == ("delivered", "Morning")
    assert "first ($2.00)" in first["text"] and "@" not in first["text"]
    assert "second" in second["text"] and "first" not in second["text"]
    assert len(loopx.rows("todos")) == 2


def test_what_a_backlog_has_ticked_is_no_work_of_the_night(loopx):
    loopx("import --goal g", str(loopx.file("TODO.md", "- [x] Old\n- [ ] New\n")))
    (new,) = loopx("todo list --ready")["todos"]
    loopx.finish(new["todo_id"])
    assert [todo["title"] for todo in loopx("digest")["finished"]] == ["New"]


def test_a_run_that_failed_is_told_even_if_the_next_finishes_its_todo(loopx):
    loopx.add("a")
    loopx(f"run finish {(crashed := loopx.claim('a'))} --status failed")
    loopx.finish("a")
    (setback,) = loopx("digest")["setbacks"]
    assert setback["detail"] == f"1 run failed; see loopx run logs {crashed}"
