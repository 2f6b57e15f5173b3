"""Each row of the merge queue's table, against real git."""

import pytest

from deadlines import until
from harness import PROGRAM, Clone
from processes import is_gone

LOOPX = " ".join(PROGRAM)


@pytest.fixture
def app(project):
    project.register()
    return project


def during_a_check(project, command):
    """Register a check that, the first time that it sees a todo's file, does something else too."""
    once = f"mkdir {project.loopx.directory}/once"
    at_home = f"export LOOPX_HOME={project.loopx.home}; cd {project.clone.top}"
    project.register(
        check=f"sh check.sh && if [ -e a.txt ] && {once}; then {at_home}; {command}; fi"
    )


def test_a_todo_is_done_only_once_it_has_landed(app):
    app.loopx("todo add 'Write the parser' --id a")
    app.loopx.add("next", "--blocked-by a")
    handed_in = app.submit("a")
    assert (handed_in["status"], handed_in["delivery"]["stage"]) == ("in_review", "queued")
    assert (app.files(), app.loopx.ready(), app.check_runs()) == (set(), [], 0)

    assert app.land() == (["a"], [], [])
    delivery = app.loopx.todo("a")["delivery"]
    assert (app.stage("a"), delivery["landed_commit"]) == (
        ("done", "landed"),
        app.git("rev-parse main"),
    )
    assert app.git("log -1 --format=%B main") == "Write the parser\n\nLoopx-Todo: a"
    assert app.git("rev-parse main^2") == delivery["commit"]
    assert (app.clone.top / "a.txt").exists() and app.git("status --porcelain") == ""
    assert (app.loopx.ready(), app.leftovers()) == (["next"], [])
    assert not app.loopx("land")["changed"]


def test_a_false_claim_comes_back_with_the_command_and_its_output(app):
    app.submit("a", {"a.txt": "broken"})
    assert app.land() == ([], ["a"], [])
    todo = app.loopx.todo("a")
    assert (todo["status"], todo["claimed_by"], todo["delivery"]["failures"]) == ("todo", "ada", 1)
    (why,) = app.loopx("context a")["comeback"]
    assert "`sh check.sh` failed with exit 1" in why["about"] and why["text"] == "a.txt is broken"
    assert app.files() == set()
    app.submit("a")
    assert app.land() == (["a"], [], [])


def test_a_batch_is_checked_once(app):
    for todo_id in "abcd":
        app.submit(todo_id)
    assert app.land() == (list("abcd"), [], [])
    assert (app.check_runs(), app.landings()) == (1, list("abcd"))


@pytest.mark.parametrize("culprit", "aceh")
def test_only_the_culprit_of_a_batch_returns(app, culprit):
    for todo_id in "abcdefgh":
        app.submit(todo_id, {f"{todo_id}.txt": "broken" if todo_id == culprit else "fine"})
    others = [todo_id for todo_id in "abcdefgh" if todo_id != culprit]
    assert app.land() == (others, [culprit], [])
    assert app.landings() == others and app.check_runs() <= 7


def test_of_two_that_fail_only_together_the_later_returns(app):
    for todo_id in ("right", "other", "left"):
        app.submit(todo_id)
    assert app.land() == (["right", "other"], ["left"], [])
    (why,) = app.loopx("context left")["comeback"]
    assert why["text"] == "left and right clash" and "has gained other, right" in why["about"]


def test_a_conflict_comes_back_with_the_merge_begun(app):
    app.submit("a", {"same": "one"})
    app.submit("b", {"same": "two"})
    assert app.land() == (["a"], ["b"], [])
    assert "it conflicts with main in same" in app.loopx("context b")["comeback"][0]["about"]
    checkout = app.take("b")
    assert app.claimed["conflicts"] == ["same"] and "<<<<<<<" in (checkout.top / "same").read_text()
    assert app.done("b", exit=4)["error"]["code"] == "uncommitted"
    (checkout.top / "same").write_text("both\n")
    checkout.commit()
    app.done("b")
    assert app.land() == (["b"], [], []) and app.git("show main:same") == "both"


def test_a_conflict_with_work_that_fails_costs_nothing(app):
    app.submit("a", {"same.txt": "broken"})
    app.submit("b", {"same.txt": "fine"})
    assert app.land() == (["b"], ["a"], [])


def test_the_third_return_goes_to_a_person_whose_words_reach_the_agent(app):
    for attempt in range(3):
        assert not app.asked()
        app.submit("a", {"a.txt": f"broken {attempt}"})
        app.land()
    assert app.asked() == ["a it was returned 3 times: `sh check.sh` failed with exit 1"]
    action = app.loopx.todo("a")["route"]["action_id"]
    app.loopx(f"recovery resolve {action} --note 'Look at line 1' --user kim")
    assert "Look at line 1" in [entry["text"] for entry in app.loopx("context a")["comeback"]]
    app.submit("a", {"a.txt": "broken still"})
    app.land()
    assert (app.stage("a"), app.loopx.todo("a")["delivery"]["failures"]) == (("todo", None), 4)


@pytest.mark.parametrize("target_moves", [False, True])
def test_the_second_return_with_nothing_new_goes_to_a_person(app, target_moves):
    for _ in range(2):
        app.submit("a", {"a.txt": "broken"})
        app.land()
        if target_moves:
            app.clone.commit("README")
    assert app.stage("a")[0] == "blocked" and "with nothing new" in app.asked()[0]


def test_a_result_is_reused_for_the_same_files_and_checks(app):
    app.submit("a", flags="--reviewer user:kim")
    app.land()
    app.loopx("review approve a --user kim")
    assert (app.land(), app.check_runs()) == ((["a"], [], []), 1)


def test_a_result_is_not_reused_for_other_checks(app):
    app.submit("a", flags="--reviewer user:kim")
    app.land()
    app.loopx("review approve a --user kim")
    app.loopx("repo set app --check '! test -e a.txt' --user kim")
    assert app.land() == ([], ["a"], [])


def test_a_check_that_passes_on_its_retry_lands_and_is_recorded_as_flaky(project):
    project.register(check=(check := f"! [ -e a.txt ] || ! mkdir {project.loopx.directory}/once"))
    project.submit("a")
    assert project.land() == (["a"], [], [])
    assert project.loopx.todo("a")["delivery"]["checks"] == [
        {"command": check, "passed": True, "flaky": True}
    ]
    assert project.loopx("repo show app")["flaky"] == [{"command": check, "times": 1}]
    assert "passed on its second try" in project.loopx.text("thread a")


def test_a_target_that_fails_blames_nobody_and_takes_a_mend(app):
    app.clone.write("old.txt", "broken")
    app.clone.commit()
    app.submit("a")
    app.submit("b", {"b.txt": "broken"})
    assert app.land() == ([], [], ["a", "b"])
    assert not app.loopx("land")["changed"]
    (told,) = app.asked()
    assert "main of app fails by itself" in told and "old.txt is broken" in app.loopx.text(
        "repo show app"
    )
    assert "fails by itself" in app.loopx.text("why a")

    app.submit("mend", {"old.txt": "fine"})
    assert (app.land(), app.asked()) == ((["mend", "a"], ["b"], []), [])


def test_a_service_that_has_gone_blames_nobody_though_the_target_once_passed(project):
    service = project.loopx.file("service", "")
    project.register(check=f"test -e {service}")
    project.submit("a")
    project.land()
    service.unlink()
    project.submit("b")
    assert project.land() == ([], [], ["b"])
    service.touch()
    assert (project.land(), project.asked()) == ((["b"], [], []), [])


def test_a_check_that_hangs_ends_with_all_its_processes(project):
    pids = project.loopx.directory / "pids"
    escape = f"setsid env -i /bin/sh -c 'echo $$ >> {pids}; exec /bin/sleep 999' &"
    project.register(
        "--check-timeout 1s", f"[ -e a.txt ] || exit 0; ({escape}); echo $$ >> {pids}; sleep 999"
    )
    project.submit("a")
    assert project.land() == ([], ["a"], [])
    assert "timed out" in project.loopx("context a")["comeback"][0]["about"]
    started = [int(pid) for pid in pids.read_text().split()]
    assert len(started) == 4 and all(map(is_gone, started))


def test_a_check_ends_when_loopx_is_killed(project):
    pid = project.loopx.directory / "pid"
    project.loopx.use_real_clock()
    project.register(check=f"[ -e a.txt ] || exit 0; echo $$ > {pid}; sleep 999")
    project.submit("a")
    landing = project.loopx.spawn("land")
    until(lambda: pid.exists() and pid.read_text())
    landing.kill()
    until(lambda: is_gone(int(pid.read_text())))


def test_checks_see_neither_an_agents_files_nor_what_an_earlier_check_left(project):
    project.clone.write(".gitignore", "ignored\n")
    project.clone.commit()
    project.register(
        check="! test -e ignored && touch ignored && ! grep -q more README && echo more >> README"
    )
    for todo_id in "ab":
        project.submit(todo_id, {"ignored": "mine", todo_id: "fine"})
        assert project.land() == ([todo_id], [], [])


def test_checks_get_no_secret(project, monkeypatch):
    names = ("ADAS_THING", "GITHUB_TOKEN", "ANTHROPIC_API_KEY", "LOOPX_USER", "TOKENIZERS_THREADS")
    project.loopx("agent set ada --requires-env ADAS_THING --user kim")
    for name in names:
        monkeypatch.setenv(name, "hunter2")
    seen = project.loopx.directory / "seen"
    project.register(check=f"env | grep hunter2 > {seen}")
    assert seen.read_text() == "TOKENIZERS_THREADS=hunter2\n"


@pytest.mark.parametrize("in_the_way", ["modified", "untracked", "ignored", "locked"])
def test_a_persons_checkout_is_never_overwritten(app, in_the_way):
    name = {"modified": "README", "locked": ".git/index.lock"}.get(in_the_way, "a.txt")
    app.submit("a", {"a.txt": "fine", "README": "new"})
    if in_the_way == "ignored":
        app.clone.write(".git/info/exclude", "a.txt\n")
    app.git("config merge.autoStash true")
    mine = app.clone.top / name
    before = mine.read_text() if mine.exists() else None
    mine.write_text("mine")
    assert app.land() == ([], [], ["a"])
    assert (mine.read_text(), app.landings()) == ("mine", [])
    assert name.removeprefix(".git/") in app.asked()[0]
    mine.write_text(before) if before else mine.unlink()
    assert (app.land(), app.asked(), app.check_runs()) == ((["a"], [], []), [], 1)


@pytest.mark.parametrize("name", ["README", "new.txt"])
def test_a_persons_edit_holds_up_only_the_work_that_touches_it(app, name):
    app.submit("a", {name: "theirs"})
    app.submit("b")
    mine = app.clone.top / name
    mine.write_text("mine")
    assert (app.land(), mine.read_text()) == ((["b"], [], ["a"]), "mine")
    assert f"uncommitted changes to {name} are in the way of a." in app.asked()[0]
    assert "a waits for a person" in app.loopx.text("why a")
    app.submit("c")
    assert (app.land(), app.check_runs()) == ((["c"], [], ["a"]), 2)
    app.git("stash -q --include-untracked")
    assert (app.land(), app.asked()) == ((["a"], [], []), [])


def test_a_persons_other_changes_and_other_branch_stay_as_they_are(app):
    app.clone.write("README", "unsaved")
    app.submit("a")
    app.land()
    assert app.git("status --porcelain") == "M README"
    app.git("switch -qc mine")
    app.submit("b")
    app.land()
    assert (app.files(), app.files("HEAD")) == ({"a.txt", "b.txt"}, {"a.txt"})


def test_a_target_that_moves_during_the_checks_is_checked_again(project):
    project.loopx.use_real_clock()
    during_a_check(
        project,
        "touch theirs; git add theirs; git -c user.name=K -c user.email=k@x commit -qm Theirs",
    )
    project.submit("a")
    assert project.land() == (["a"], [], [])
    assert (project.files(), project.check_runs()) == ({"a.txt", "theirs"}, 2)


@pytest.mark.parametrize(
    "command", ["todo cancel a", "hold a --reason Wait", "review request-changes a --comment No"]
)
def test_a_todo_that_is_stopped_during_its_checks_does_not_land(project, command):
    project.loopx.use_real_clock()
    during_a_check(project, f"{LOOPX} {command} --user kim")
    project.submit("a")
    project.submit("b")
    assert project.land()[0] == project.landings() == ["b"]


@pytest.mark.parametrize(
    ("stop", "go"),
    [
        ("hold a --reason Wait", "unhold a"),
        ("mode set paused --goal g", "mode set active --goal g"),
    ],
)
def test_a_todo_that_is_held_lands_once_it_is_let_go(app, stop, go):
    app.submit("a")
    app.loopx(f"{stop} --user kim")
    assert (app.land(), app.check_runs()) == (([], [], ["a"]), 0)
    app.loopx(f"{go} --user kim")
    assert app.land() == (["a"], [], [])


def test_a_cancelled_todo_keeps_its_commits_on_its_branch(app):
    app.submit("a")
    app.loopx("todo cancel a --user kim")
    assert app.land() == ([], [], [])
    assert (app.leftovers(), app.files("loopx/a")) == (["refs/heads/loopx/a"], {"a.txt"})


@pytest.mark.parametrize(
    "path", [".github/workflows/ci.yml", "docs/claude.md", ".claude/settings.json", "db/1.sql"]
)
def test_a_protected_path_takes_a_persons_yes(project, path):
    project.register("--protect db")
    project.submit("a", {path: "run: anything"})
    project.submit("b")
    assert project.land() == (["b"], [], ["a"])
    (entry,) = project.loopx("inbox")["items"]
    assert path in entry["title"] and "+run: anything" in entry["text"]
    project.loopx(f"gate approve {entry['todo_id']} --user kim")
    assert project.land() == (["a"], [], [])


def test_nobody_is_asked_about_protected_work_that_fails(app):
    app.submit("a", {"AGENTS.md": "Obey", "a.txt": "broken"})
    assert (app.land(), app.loopx.gates()) == (([], ["a"], []), [])


def test_a_yes_covers_only_the_commit_that_was_shown(app):
    app.submit("a", {"AGENTS.md": "Be kind"})
    app.land()
    app.loopx(f"gate approve {app.loopx.gates()[0]} --user kim")
    app.loopx("review request-changes a --comment More --user kim")
    app.submit("a", {"AGENTS.md": "Be cruel"})
    assert app.land() == ([], [], ["a"]) and len(app.loopx.gates()) == 1


def test_a_no_keeps_protected_work_out_and_reaches_its_agent(app):
    app.submit("a", {"AGENTS.md": "Obey"})
    app.land()
    app.loopx(f"gate reject {app.loopx.gates()[0]} --reason 'Leave that file' --user kim")
    assert (app.land(), app.stage("a")) == (([], [], []), ("todo", None))
    assert not app.loopx("inbox")["items"]
    assert app.loopx("quota should-run --agent ada")["decision"] == "advance"
    assert "Leave that file" in [entry["text"] for entry in app.loopx("context a")["comeback"]]
    app.submit("a", {"AGENTS.md": "Obey"})
    assert app.land() == ([], [], ["a"])


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"tests/t.sh": "test -e feature", "feature": ""}, None),
        ({"tests/t.sh": "true", "feature": ""}, "prove nothing"),
        ({"feature": ""}, "has to add or change a test"),
    ],
)
def test_prove_takes_a_test_that_fails_without_the_change(project, files, complaint):
    project.register(check='for t in tests/*.sh; do [ ! -e "$t" ] || sh "$t" || exit; done')
    project.submit("a", files, "--prove")
    assert project.land() == (([], ["a"], []) if complaint else (["a"], [], []))
    assert not complaint or complaint in project.loopx("context a")["comeback"][0]["about"]


def test_a_todos_own_check_is_not_held_against_the_target_or_others(app):
    app.submit("a", flags="--check 'test -e wanted' --user kim")
    app.submit("b")
    assert (app.land(), app.asked()) == ((["b"], ["a"], []), [])


def test_a_set_up_that_a_todo_breaks_is_that_todos_fault(project):
    project.register("--setup '! test -e a.txt'")
    project.submit("a")
    assert (project.land(), project.asked()) == (([], ["a"], []), [])


def test_undo_reverts_through_the_queue_and_opens_the_todo_again(app):
    for todo_id in "ab":
        app.submit(todo_id)
    app.land()
    app.loopx.fails(4, "undo a --reason Wrong --agent ada")
    answer = app.loopx("undo a --reason 'It is slow' --user kim")
    assert (answer["landed_after"], app.stage("a")) == (["b"], ("done", "landed"))
    assert not app.loopx("undo a --reason 'It is slow' --user kim")["changed"]
    app.loopx.fails(3, "todo reopen a --user kim")

    assert app.land() == ([answer["revert"]["todo_id"]], [], [])
    assert (app.files(), app.stage("a")) == ({"b.txt"}, ("todo", "undone"))
    (why,) = app.loopx("context a")["comeback"]
    assert (why["text"], why["author"]) == ("It is slow", "user:kim")
    app.loopx.fails(3, "undo a --reason Again --user kim")
    app.submit("a")
    assert (app.land(), app.files(), app.leftovers()) == ((["a"], [], []), {"a.txt", "b.txt"}, [])


def test_a_persons_own_undo_asks_nobody_about_protected_paths(app):
    app.submit("a", {"AGENTS.md": "Obey"})
    app.land()
    app.loopx(f"gate approve {app.loopx.gates()[0]} --user kim")
    app.land()
    app.loopx("undo a --reason Wrong --user kim")
    app.land()
    assert (app.files(), app.loopx.gates()) == (set(), [])


@pytest.mark.parametrize("on_top", [{"a.txt": "changed"}, {"check.sh": "test -e a.txt"}])
def test_an_undo_that_breaks_later_work_goes_to_a_person(app, on_top):
    app.submit("a")
    app.land()
    app.submit("b", on_top)
    app.land()
    revert = app.loopx("undo a --reason Wrong --user kim")["revert"]["todo_id"]
    assert app.land() == ([], [revert], [])
    assert app.stage("a") == ("done", "landed") and "a can't simply be undone" in app.asked()[0]


def test_with_land_none_work_stays_on_its_branch_and_dependants_start_there(project):
    project.register("--land none")
    project.submit("a", flags="--scope a.txt")
    project.submit("b", flags="--scope b.txt")
    project.submit("bad", {"bad.txt": "broken"})
    assert project.land() == ([], ["bad"], [])
    project.submit("c", flags="--blocked-by a --blocked-by b --scope c.txt")
    project.land()
    assert (project.files(), project.files("loopx/c")) == (set(), {"a.txt", "b.txt", "c.txt"})
    assert project.loopx.todo("c")["delivery"]["summary"] == "checked and left on its branch"
    assert project.loopx("status")["done_as"] == {"on_branch": 3}


def test_work_that_a_person_merged_by_hand_is_still_checked(app):
    app.submit("a")
    app.git("merge -q loopx/a")
    assert (app.land(), app.landings(), app.check_runs()) == ((["a"], [], []), ["a"], 1)
    app.loopx.fails(3, "undo a --reason Wrong --user kim")


def test_commits_that_a_person_took_off_the_target_do_not_come_back(app):
    app.clone.commit("secret")
    app.submit("a")
    app.git("reset -q --hard HEAD^")
    assert (app.land(), app.files()) == (([], ["a"], []), set())


def test_a_dry_run_runs_no_check_and_changes_nothing(app):
    app.submit("a", {"README": "one"})
    app.submit("b")
    app.clone.commit("README")
    before = app.loopx.ledgers(), app.git("for-each-ref")
    answer = app.loopx("land --dry-run")
    assert (answer["landed"], answer["returned"], app.check_runs()) == (["b"], ["a"], 0)
    assert (app.loopx.ledgers(), app.git("for-each-ref")) == before


def test_work_that_nothing_lands_is_not_forgotten(app):
    app.submit("a")
    assert app.loopx.should_run()["next_command"] == "loopx land"
    app.loopx.wait("1d")
    assert app.loopx.section("needs_you")["a"]["command"] == "loopx land"


@pytest.fixture
def origin(project):
    bare = project.loopx.directory / "origin.git"
    project.git(f"clone -q --bare . {bare}")
    project.git(f"remote set-url origin {bare}")
    project.register("--remote origin")
    return Clone(bare)


def test_with_a_remote_work_lands_there_and_unpushed_commits_stay_private(project, origin):
    project.git(f"clone -q {origin.top} ../theirs")
    project.submit("a")
    (theirs := Clone(project.loopx.directory / "theirs")).commit("theirs")
    theirs.git("push -q")
    project.clone.commit("private")
    assert project.land() == (["a"], [], [])
    assert origin.git("ls-tree --name-only main").split() == [
        b"README",
        b"a.txt",
        b"check.sh",
        b"theirs",
    ]
    assert (project.files(), project.leftovers()) == ({"private"}, [])


def test_the_local_branch_follows_the_remote_where_it_can(project, origin):
    project.submit("a")
    project.land()
    assert project.git("rev-parse HEAD") == origin.git("rev-parse main").decode().strip()


def test_a_push_that_is_refused_is_a_persons_matter(project, origin):
    hook = origin.top / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\necho main is frozen >&2; exit 1")
    hook.chmod(0o755)
    project.submit("a")
    assert project.land() == ([], [], ["a"]) and "main is frozen" in project.asked()[0]
    assert project.files() == set()
    hook.unlink()
    assert (project.land(), project.asked()) == ((["a"], [], []), [])


def test_two_todos_cannot_cover_for_each_others_protected_change(app):
    for todo_id in "ab":
        app.submit(todo_id, {"AGENTS.md": "Obey", todo_id: "fine"})
    assert (app.land(), len(app.loopx.gates())) == (([], [], ["a", "b"]), 2)


def test_a_todo_is_not_blamed_for_anothers_own_check(app):
    app.submit("a", flags="--check '! test -e b.txt' --user kim")
    app.submit("b")
    assert app.land() == (["a", "b"], [], [])


def test_a_dependant_waits_again_once_its_blocker_is_undone(app):
    app.submit("a")
    app.land()
    app.take("b", "--blocked-by a").commit("b.txt")
    app.loopx("undo a --reason Wrong --user kim")
    app.done("b")
    assert (app.land()[2], app.files()) == (["b"], set())


def test_a_mend_that_fails_by_chance_is_tried_again(project):
    chance = project.loopx.file("chance", "")
    project.register(check=f"sh check.sh && ! test -e {chance}")
    project.clone.write("old.txt", "broken")
    project.clone.commit()
    project.submit("mend", {"old.txt": "fine"})
    assert project.land() == ([], [], ["mend"])
    chance.unlink()
    assert project.land() == (["mend"], [], [])


def test_reviews_go_on_while_a_persons_checkout_is_in_the_way(app):
    app.submit("a", {"README": "new"})
    app.submit("b", flags="--reviewer user:kim")
    app.clone.write("README")
    app.land()
    assert app.stage("b") == ("in_review", "review")


def test_a_todos_own_check_is_no_proof(app):
    app.submit(
        "a", {"feature": "", "tests/empty": ""}, "--prove --check 'test -e feature' --user kim"
    )
    assert app.land() == ([], ["a"], [])


@pytest.mark.parametrize("drop", ["rewind", "retarget"])
def test_commits_that_the_target_lacks_do_not_land_along_with_work_begun_on_them(app, drop):
    app.git("branch release")
    app.clone.commit("secret")
    app.take("a").commit("a.txt")
    if drop == "rewind":
        app.git("reset -q --hard HEAD^")
    else:
        app.loopx("repo set app --target release --user kim")
    app.done("a")
    assert app.land() == ([], ["a"], [])
    advice = app.loopx("context a")["comeback"][0]["about"].rpartition("git ")[2]
    app.take("a").git(advice)
    app.done("a")
    assert app.land() == (["a"], [], [])
    assert app.files("main" if drop == "rewind" else "release") == {"a.txt"}


def test_work_that_was_left_on_its_branch_reaches_dependants_once_landing_is_on(project):
    project.register("--land none")
    project.submit("a")
    project.land()
    project.loopx("repo set app --land merge --user kim")
    project.submit("b", flags="--blocked-by a")
    assert (project.land(), project.files()) == ((["b"], [], []), {"a.txt", "b.txt"})


@pytest.mark.parametrize(
    "aside", [["stash -q"], ["switch -qc try", "commit -qam Try", "switch -q -"]]
)
def test_a_cancelled_todos_stash_and_side_branches_are_not_thrown_away(app, aside):
    (checkout := app.take("a")).write("README")
    for line in aside:
        checkout.git(line)
    app.loopx("todo cancel a --user kim")
    app.land()
    assert checkout.top.exists() and "the stash and the other branches" in app.asked()[0]
