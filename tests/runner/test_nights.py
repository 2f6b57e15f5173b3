"""`heartbeat --until` and `--dry-run`."""

import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest

from deadlines import until
from loopx.kernel import workspace
from loopx.kernel.model.records import IssueLink, Todo
from projects import COMMIT


@pytest.fixture
def staffed(loopx):
    for agent in ("ada", "bob"):
        loopx(f"agent set {agent} --command true --sandbox off --user kim")
    return loopx


@pytest.fixture
def zone(monkeypatch):
    def choose(setting):
        monkeypatch.setenv("TZ", setting)
        time.tzset()

    yield choose
    monkeypatch.undo()
    time.tzset()


def rehearse(loopx, flags=""):
    before = loopx.ledgers()
    answer = loopx(f"heartbeat --dry-run {flags}")
    assert loopx.ledgers() == before and not answer["changed"]
    return answer


def order(answer):
    return [f"{s['agent']} {s['todo_id']}{'!' * s['at_once']}" for s in answer["would_start"]]


@pytest.mark.parametrize(
    ("now", "typed", "meant"),
    [
        ("01-01T21:00", "07:00", "01-02T06:00"),
        ("01-02T01:00", "7am", "01-02T06:00"),
        ("01-01T21:00", "8h", "01-02T05:00"),
        ("01-02T06:05", "07:00", "01-02T06:00"),  # from cron, five minutes late
        ("01-02T16:00", "07:00", "01-03T06:00"),
        ("01-01T23:30", "11:30pm", "01-01T22:30"),
        ("03-30T21:00", "07:00", "03-31T05:00"),  # the clocks change in the night
        ("01-01T21:00", "2030-01-05T07:00", "01-05T06:00"),
    ],
)
def test_a_time_means_what_its_user_does(loopx, zone, now, typed, meant):
    zone("Europe/Berlin")
    loopx.now = datetime.fromisoformat(f"2030-{now}").replace(tzinfo=UTC)
    assert loopx(f"heartbeat --until {typed}")["until"] == f"2030-{meant}:00.000Z"


@pytest.mark.parametrize("typed", ["7", "24:00", "7:60", "13pm", "soon", "0s", "9999-12-31"])
def test_what_is_no_time_is_refused(loopx, typed):
    loopx.fails(2, f"heartbeat --until {typed}")


@pytest.mark.parametrize("mode", ["", "--loop", "--until-idle"])
def test_after_its_time_it_starts_nothing_and_ends(staffed, mode):
    staffed.add("a")
    assert staffed(f"heartbeat --until 2029-12-31 {mode}")["started"] == 0
    assert rehearse(staffed, "--until 2029-12-31")["would_start"] == []


def test_a_run_under_way_goes_on_and_lands_and_then_the_loop_ends(project, team, monkeypatch):
    project.register()
    team.hire(f"echo fine > a.txt; {COMMIT} && loopx done --evidence ok")
    project.loopx.add("a")
    project.loopx.add("b")

    def clock():
        """It passes the deadline once the first run has begun."""
        return datetime.now(UTC) + timedelta(minutes=3 if team.ran() else 0)

    monkeypatch.setattr(workspace, "Workspace", partial(workspace.Workspace, clock=clock))
    beat = project.loopx("heartbeat --loop --until 2m")
    assert [run["outcome"] for run in beat["runs"]] == ["landed"]
    assert (project.landings(), project.loopx.ready()) == (["a"], ["b"])


def test_one_heartbeat_waits_for_an_answer_and_ends_with_the_work(team):
    loopx = team.loopx
    team.hire("loopx done --evidence ok")
    loopx.add("a", "--authority publish")
    first = team.start("--until 1h")
    until((loopx.home / "locks" / "vigil").exists)
    assert loopx("heartbeat --until 1h")["started"] == 0  # as cron's next one would
    assert first.poll() is None
    loopx("gate approve --user kim", *loopx.gates())
    first.communicate(timeout=60)
    assert (first.returncode, loopx.todo("a")["status"]) == (0, "done")


def test_a_dry_run_gives_the_order_through_blockers_scopes_and_reviews(staffed):
    staffed.add("late", "--priority 3")
    staffed.add("a", "--scope src --reviewer agent:bob")
    staffed.add("b", "--scope src/x")
    staffed.add("c", "--priority 0 --blocked-by a")
    answer = rehearse(staffed)
    assert order(answer)[:4] == ["ada a!", "bob late!", "ada b", "bob a"]
    assert [start["todo_id"] for start in answer["would_start"][4:]] == ["c"]
    assert answer["would_start"][3]["reason"] == "review_requested"
    assert (answer["left_open"], answer["goes_on"]) == (0, False)
    assert order(rehearse(staffed, "--agent bob --parallel 1")) == ["bob b!", "bob late"]


def test_a_dry_run_says_what_will_wait_for_a_person_behind_blockers_too(staffed):
    staffed("authority grant deploy --goal g --expires 2h --user kim")
    staffed.add("a")
    staffed.add("gated", "--blocked-by a --authority publish")
    staffed.add("read", "--blocked-by a --reviewer agent:bob --reviewer user:kim")
    staffed.add("kims", "--blocked-by read --assign-user kim")
    staffed.add("deploys", "--blocked-by kims --authority deploy")
    staffed.add("parked", "--reviewer user:kim")
    staffed("todo park parked")
    answer = rehearse(staffed)
    assert [item["title"] for item in answer["needs_you"]] == ["Allow publish?"]
    later = [(item["kind"], item["todo_id"]) for item in answer["will_need_you"]]
    assert later == [("grant", "g"), ("review", "read"), ("assigned", "kims")]
    assert ({s["todo_id"] for s in answer["would_start"]}, answer["left_open"]) == (
        {"a", "read"},
        4,
    )
    assert rehearse(staffed, "--until 1h")["totals"]["will_need_you"] == 2
    assert f"$ loopx gate approve {staffed.gates()[0]}" in staffed.text("heartbeat --dry-run")


def test_a_dry_run_knows_of_authority_that_has_no_gate_yet(staffed):
    staffed.add("a")
    staffed.add("public", "--blocked-by a")
    with workspace.find().transaction(workspace.NOBODY, "test") as tx:
        tx.put(replace(tx.require(Todo, "public"), issue=IssueLink(1, "an address")))
    staffed("todo edit public --authority publish --user kim")
    answer = rehearse(staffed)
    (later,) = answer["will_need_you"]
    assert (staffed.gates(), order(answer)) == ([], ["ada a!"])
    staffed(f"{later['command'].removeprefix('loopx ')} --user kim")
    assert rehearse(staffed)["will_need_you"] == []


def test_a_dry_run_knows_budgets_work_under_way_and_agents_that_cannot_start(staffed):
    staffed("agent set bob --requires-env NO_SUCH_KEY --user kim")
    staffed("budget set --runs 3 --per day --user kim")
    staffed.add("a")
    staffed.claim("a")
    for todo_id in "bcd":
        staffed.add(todo_id, "--blocked-by a")
    answer = rehearse(staffed)
    assert (order(answer), answer["left_open"]) == (["ada b", "ada c"], 1)
    assert list(answer["idle_agents"]) == ["bob"] and "NO_SUCH_KEY" in answer["idle_agents"]["bob"]


def test_a_dry_run_stops_after_fifty_runs(staffed):
    staffed("import", staffed.file("many.md", "".join(f"- [ ] Part {n}\n" for n in range(60))))
    answer = rehearse(staffed)
    assert (len(answer["would_start"]), answer["goes_on"]) == (50, True)


@pytest.mark.parametrize(
    ("setting", "name"),
    [
        ("JST-9", "Etc/GMT-9"),
        ("<-03>3", "Etc/GMT+3"),
        ("UTC+5", "Etc/GMT+5"),
        ("UTC0", "UTC"),
        ("", "UTC"),
        (":Asia/Tokyo", "Asia/Tokyo"),
        ("EST5EDT", "EST5EDT"),
        ("Japan", "Japan"),
        ("IST-5:30", None),
        ("CET-1CEST,M3.5.0,M10.5.0/3", None),
        ("Europe/Berln", None),
    ],
)
def test_a_routine_is_in_the_zone_that_tz_sets_or_is_refused(loopx, zone, setting, name):
    zone(setting)
    adding = "routine add Report --cron '0 9 * * *' --user kim"
    if name is None:
        assert "--tz" in loopx.fails(2, adding)["message"]
        return
    routine = loopx(adding)["routine"]
    on_the_clock = datetime.fromisoformat(routine["next_at"]).astimezone()
    assert (routine["tz"], on_the_clock.hour) == (name, 9)


def test_a_dry_run_warns_of_what_would_keep_work_from_landing(project):
    loopx = project.loopx
    project.register()
    assert not rehearse(loopx)["warnings"]
    loopx("repo set app --check pytset --user kim")
    project.clone.write("README", "mine")
    failing, edited = (warning["detail"] for warning in rehearse(loopx)["warnings"])
    assert failing.startswith("`pytset` failed") and "README aren't committed" in edited
    page = loopx.text("heartbeat --dry-run")
    assert "lands on main" in page and "Nothing is known to wait" not in page


def test_a_dry_run_names_an_agent_that_has_no_program(staffed):
    assert "agent set cy --adapter" in staffed.text("agent add cy")
    assert "no program" in rehearse(staffed)["idle_agents"]["cy"]
    staffed("agent add cy --adapter codex", exit=4)
    assert staffed("agent add cy --adapter codex --user kim")["agent"]["adapter"] == "codex"
