"""The heartbeat in a registered repository."""

from pathlib import Path

import pytest

from deadlines import until
from processes import is_gone
from projects import COMMIT

DONE = f"{COMMIT} && loopx done --evidence ok"
BUILD = f'echo fine > "$LOOPX_TODO.txt"; {DONE}'


def test_a_night_ends_with_checked_work_on_main_and_nothing_left(project, team):
    project.register()
    lies_once = (
        f'[ "$LOOPX_TODO" = b ] && [ ! -e b.txt ] && {{ echo broken > b.txt; {DONE}; exit; }}'
    )
    for agent in ("ada", "bob"):
        team.hire(f"{lies_once}\n{BUILD}", agent=agent)
    project.loopx.add("a")
    project.loopx.add("b")
    project.loopx.add("c", "--blocked-by a --blocked-by b")
    steps = team.beat("--until-idle")["steps"]
    assert [step["todo_id"] for step in steps if step["step"] == "returned"] == ["b"]
    assert (sorted(project.landings()[:2]), project.landings()[2:]) == (["a", "b"], ["c"])
    assert (project.leftovers(), project.loopx("status")["done_as"]) == ([], {"landed": 3})
    assert not team.beat()["changed"]


def test_one_beat_lands_what_its_runs_hand_in(project, team):
    project.register()
    team.hire(BUILD)
    project.loopx.add("a")
    team.beat()
    assert (project.landings(), project.leftovers()) == (["a"], [])


@pytest.mark.parametrize("slow", ["check", "setup"])
def test_neither_a_check_nor_a_set_up_holds_up_another_run(project, team, slow):
    pid = project.loopx.directory / "pid"
    only_for_a = "case $PWD in */checkouts/a) ;; *) [ -e a.txt ] || exit 0;; esac"
    hangs = f"{only_for_a}; echo $$ > {pid}; sleep 999"
    project.register()
    project.loopx(f"repo set app --user kim --{slow}", hangs)
    team.hire(BUILD, "--max-runs 2")
    project.loopx.add("a")
    beat = team.start("--loop")
    until(lambda: pid.exists() and pid.read_text())
    project.loopx.add("b")
    until(lambda: "b" in team.ran())

    beat.terminate()
    beat.communicate(timeout=60)
    assert is_gone(int(pid.read_text())) and not project.asked()
    assert not project.loopx.todo("a").get("delivery", {}).get("failures")


def test_a_set_up_that_fails_starts_nothing_and_asks_once(project, team):
    project.register("--setup 'echo no compiler; false'")
    for agent in ("ada", "bob"):
        team.hire(BUILD, agent=agent)
    for todo_id in "abc":
        project.loopx.add(todo_id)
    project.loopx("budget set --runs 5 --per day --user kim")
    team.beat("--until-idle")
    (asked,) = project.asked()
    assert team.ran() == [] and "no compiler" in asked
    assert project.loopx("budget show")["budgets"][0]["spent"]["runs"] == 0
    project.loopx("repo set app --setup true --user kim")
    team.beat("--until-idle")
    assert sorted(project.landings()) == ["a", "b", "c"]


def test_a_failing_target_ends_the_night_idle_and_asks_once(project, team):
    project.register()
    project.clone.write("old.txt", "broken")
    project.clone.commit()
    team.hire(BUILD)
    project.loopx.add("a")
    team.beat("--until-idle")
    assert (team.ran(), len(project.asked()), project.stage("a")) == (
        ["a"],
        1,
        ("in_review", "queued"),
    )


@pytest.mark.parametrize("is_registered", [True, False])
def test_a_review_starts_once_its_authors_run_has_ended(project, team, is_registered):
    if is_registered:
        project.register()
    asked = "loopx todo show a --json | grep -q '\"reviewer\":'"
    idle = '! loopx quota should-run --agent bob --run "" && echo waited >> "$MARKS"'
    work = BUILD if is_registered else "loopx done --evidence ok"
    team.hire(f"{work}\nuntil {asked}; do :; done; unset LOOPX_RUN; {idle}")
    team.hire('echo review >> "$MARKS"; loopx review approve a', agent="bob")
    project.loopx.add("a", "--reviewer agent:bob")
    team.beat("--until-idle")
    assert (team.ran(), project.stage("a")[0]) == (["a", "waited", "a", "review"], "done")


def test_no_run_is_started_in_a_persons_checkout(project, team):
    project.register()
    team.hire(f"pwd > {team.marks}; loopx done --evidence ok", f"--dir {project.clone.top}")
    project.loopx.add("a", "--no-repository")
    team.beat()
    assert Path(team.ran()[0]) == project.loopx.home / "scratch" / "ada"


def test_the_commits_of_a_run_that_dies_are_saved_and_taken_up(project, team):
    project.register()
    team.hire(f"[ -e half ] || {{ touch half; {COMMIT}; exit 1; }}\n{BUILD}")
    project.loopx.add("a")
    team.beat()
    assert project.files("loopx/a") == {"half"}
    team.beat()
    assert project.files() == {"half", "a.txt"}


def test_an_agents_finalize_does_not_free_dependants_from_an_unsaved_worktree(project, team):
    team.hire("touch draft; loopx done --evidence ok; loopx finalize $LOOPX_TODO")
    project.loopx.add("a", "--repository ./app")
    project.loopx.add("b", "--blocked-by a")
    team.beat("--until-idle")
    assert team.ran() == ["a"] and "unsaved" in project.asked()[0]


@pytest.mark.parametrize("status", ["succeeded", "failed"])
def test_what_a_supervised_run_says_of_itself_is_kept(team, status):
    team.hire(
        f"loopx done --evidence ok; loopx run finish $LOOPX_RUN --status {status} --summary Rewrote"
    )
    team.loopx("todo add A --id a")
    (run,) = team.beat()["runs"]
    assert (run["status"], run["report"]) == (status, "Rewrote")
    assert "Rewrote" in team.loopx.text("thread a")


def test_work_goes_to_another_agent_than_its_reviewer(team):
    for agent in ("ada", "bob"):
        team.hire("loopx done --evidence ok || loopx review approve a", agent=agent)
    team.loopx.add("a", "--reviewer agent:ada")
    team.beat("--until-idle")
    todo = team.loopx.todo("a")
    assert (todo["status"], todo["claimed_by"], todo["approvals"]) == ("done", "bob", ["agent:ada"])
