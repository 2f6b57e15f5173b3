import os
import shutil
from pathlib import Path

import pytest

from deadlines import until
from git.sites import script
from harness import Clone
from loopx.git import git
from loopx.git.git import GitError
from loopx.git.working_trees import CheckoutError
from loopx.kernel import workspace
from loopx.operations import worktrees
from loopx.system import locks

COMMIT = "git add -A; git -c user.name=A -c user.email=a@example.test commit -qm work"
DONE = "loopx done --evidence ok"
PAUSE = "loopx block $LOOPX_TODO --owner board --action look"
BUILD = f'echo "$LOOPX_RUN" > "$LOOPX_TODO.txt"; {COMMIT}; {DONE}'


@pytest.fixture
def clone(team):
    clone = Clone(team.loopx.directory / "app", "git@example.test:acme/app.git")
    clone.commit("README")
    team.loopx(f"agent set ada --dir {clone.top} --user kim")
    return clone


def add(team, todo_id, flags=""):
    team.loopx.add(todo_id, f"--repository acme/app {flags}")


def files(clone, branch):
    return clone.git(f"ls-tree -r --name-only {branch}").decode().split()


def trees(team):
    return sorted(path.name for path in (team.loopx.home / "worktrees").glob("[!.]*"))


def test_each_todo_gets_a_branch_with_its_blockers_work_and_leaves_no_worktree(team, clone):
    team.hire(BUILD, "--max-runs 2")
    add(team, "a", "--scope a.txt")
    add(team, "b", "--scope b.txt")
    add(team, "c", "--scope c.txt --blocked-by a --blocked-by b")
    team.beat("--until-idle")
    assert files(clone, "loopx/c") == ["README", "a.txt", "b.txt", "c.txt"]
    assert (files(clone, "main"), trees(team), team.ran()[2:]) == (["README"], [], ["c"])
    assert "finalize_pending" not in team.loopx.todo("c")


def test_a_later_run_finds_what_the_earlier_left_and_answers_for_it(team, clone):
    team.hire(f"[ -e outside ] || {{ touch outside; {COMMIT}; exit 1; }}; {DONE}")
    add(team, "t", "--scope src")
    runs = team.beat("--until-idle")["runs"]
    assert "git shows changes to outside" in team.log(runs[1])
    assert (team.loopx.todo("t")["status"], trees(team)) == ("blocked", ["t"])


def test_unsaved_work_keeps_the_worktree_and_its_dependants_waiting(team, clone):
    loopx = team.loopx
    team.hire(f"touch draft; {DONE}")
    add(team, "a")
    loopx.add("b", "--blocked-by a")
    team.beat("--until-idle")
    item = loopx.section("needs_you")["a"]
    assert (team.ran(), trees(team), "unsaved" in item["detail"]) == (["a"], ["a"], True)
    assert not team.beat()["changed"]
    Clone(loopx.home / "worktrees" / "a").commit()
    loopx(item["command"].removeprefix("loopx "), "--user", "kim")
    team.beat()
    assert (team.ran(), trees(team), files(clone, "loopx/a")) == (
        ["a", "b"],
        [],
        ["README", "draft"],
    )


def test_commits_on_no_branch_are_unsaved_too(team, clone):
    team.hire(f"git checkout -q --detach; {BUILD}")
    add(team, "t")
    team.beat()
    assert trees(team) == ["t"] and "on a branch" in team.loopx.section("needs_you")["t"]["detail"]


def test_a_wait_that_the_agent_asked_for_outlasts_the_worktree(team, clone):
    team.hire(f"{BUILD} --finalize-pending")
    add(team, "t")
    team.beat()
    assert (trees(team), team.loopx.todo("t")["finalize_pending"]) == ([], True)


def test_a_reviewer_works_in_the_worktree_which_stays_until_the_end(team, clone):
    team.hire(BUILD)
    team.hire("[ -e t.txt ] && loopx review approve t", agent="bob")
    add(team, "t", "--assign-agent ada --reviewer agent:bob")
    team.beat("--until-idle")
    assert (team.loopx.todo("t")["status"], trees(team)) == ("done", [])


def test_an_umbrella_gets_its_childrens_work_without_answering_for_it(team, clone):
    team.hire(
        f'[ "$LOOPX_TODO" = child ] || [ -e child.txt ] || exec loopx block top --on child\n{BUILD}'
    )
    add(team, "top", "--scope top.txt")
    add(team, "child", "--parent top --scope child.txt")
    team.beat("--until-idle")
    assert (team.ran(), team.loopx.todo("top")["status"]) == (["top", "child", "top"], "done")


def test_a_conflict_between_blockers_goes_to_the_agent_with_the_merge_begun(team, clone):
    team.hire(
        'if [ "$LOOPX_TODO" = c ]; then cat; grep -q "<<<<" same || exit; fi\n'
        f'echo "$LOOPX_TODO" > same; {COMMIT}; {DONE}'
    )
    add(team, "a")
    add(team, "b")
    add(team, "c", "--blocked-by a --blocked-by b")
    runs = team.beat("--until-idle")["runs"]
    assert (team.ran(), team.loopx.todo("c")["status"], trees(team)) == ([*"abc"], "done", [])
    assert "Resolve the conflicts in same" in team.log(runs[-1])
    assert len(clone.git("branch --merged loopx/c --list loopx/*").splitlines()) == 3


def test_work_reaches_dependants_from_an_agents_own_branch_and_past_other_todos(team, clone):
    (clone.top / ".git/hooks/commit-msg").write_text('#!/bin/sh\n! grep -q Merge "$1"')
    (clone.top / ".git/hooks/commit-msg").chmod(0o755)
    team.hire(
        f'[ "$LOOPX_TODO" = between ] && exec {DONE}; git checkout -qb "my-$LOOPX_TODO"; {BUILD}'
    )
    add(team, "a")
    add(team, "b")
    team.loopx.add("between", "--blocked-by a --blocked-by b")
    add(team, "c", "--blocked-by between")
    team.beat("--until-idle")
    assert files(clone, "loopx/c") == ["README", "a.txt", "b.txt", "c.txt"]


@pytest.mark.parametrize("fault", ["no clone", "in the way"])
def test_an_incoherent_workspace_blocks_and_starts_nothing(team, clone, fault):
    team.hire(BUILD)
    team.loopx("budget set --runs 1 --per month --user kim")
    team.loopx.add("t", f"--repository acme/{'other' if fault == 'no clone' else 'app'}")
    if fault == "in the way":
        (team.loopx.home / "worktrees" / "t").mkdir(parents=True)
    team.beat("--until-idle")
    route = team.loopx.todo("t")["route"]
    assert (team.ran(), route["owner"]) == ([], "board")
    assert route["action"].startswith("clone acme/other" if fault == "no clone" else "move ")
    assert team.loopx("budget show")["budgets"][0]["spent"]["runs"] == 0


def test_ids_that_git_would_refuse(team, clone):
    team.hire(f"touch x; {COMMIT}; {DONE}")
    for todo_id in ("..", "a.lock", "A", "a"):
        add(team, todo_id)
    team.beat("--until-idle")
    assert (
        len(clone.git("branch --list loopx/*").splitlines())
        == team.loopx("status")["counts"]["done"]
        == 4
    )


def test_a_stop_signal_ends_the_wait_for_the_worktrees_lock(team, clone):
    team.hire(BUILD)
    add(team, "t")
    with locks.held(team.loopx.home / "locks" / "worktrees"):
        beat = team.start()
        until(lambda: team.loopx("run list")["runs"])
        beat.terminate()
        beat.communicate(timeout=60)
    (run,) = team.loopx("run list")["runs"]
    assert (team.ran(), run["summary"]) == ([], "its heartbeat was interrupted")


@pytest.mark.parametrize("by_path", ["a", "b"])
def test_a_clones_path_and_its_remote_are_one_repository_to_leases(team, clone, by_path):
    for todo_id in "ab":
        name = clone.top if todo_id == by_path else "acme/app"
        team.loopx.add(todo_id, f"--repository {name} --scope src")
    team.loopx.claim("a")
    assert team.loopx.fails(3, "claim b --agent bob")["code"] == "scope_overlap"


@pytest.mark.parametrize("by_path", ["a", "b"])
def test_a_dependant_gets_its_blockers_work_under_either_name(team, clone, by_path):
    team.hire(BUILD)
    for todo_id, flags in (("a", ""), ("b", "--blocked-by a")):
        name = clone.top if todo_id == by_path else "acme/app"
        team.loopx.add(todo_id, f"--repository {name} {flags}")
    team.beat("--until-idle")
    assert files(clone, "loopx/b") == ["README", "a.txt", "b.txt"]


def prepare(team, clone, todo_id):
    """The todo's worktree, as a run would find it."""
    opened = workspace.Workspace(team.loopx.home)
    return Clone(worktrees.prepare(opened, todo_id, [clone.top], locks.never).checkout.top)


def test_a_branch_starts_from_main_and_picks_up_what_main_gains(team, clone):
    clone.git("switch -qc experiment")
    clone.commit("experiment")
    add(team, "t", "--scope own")
    prepare(team, clone, "t").commit("own")
    assert files(clone, "loopx/t") == ["README", "own"]
    clone.git("switch -q main")
    clone.commit("news")
    team.hire(DONE)
    team.beat()
    assert (files(clone, "loopx/t"), trees(team)) == (["README", "news", "own"], [])
    diff = team.loopx.text("diff t")
    assert "+a line in own" in diff and "news" not in diff


def test_a_branch_that_an_agent_renames_still_reaches_dependants(team, clone):
    team.hire(f'git branch -m "feature/$LOOPX_TODO"; {BUILD}')
    add(team, "a")
    add(team, "b", "--blocked-by a")
    team.beat("--until-idle")
    assert files(clone, "loopx/b") == ["README", "a.txt", "b.txt"]
    stat = team.loopx.text("diff b --stat")
    assert "b.txt" in stat and "a.txt" not in stat


def test_a_branch_of_an_earlier_workspace_is_neither_reused_nor_moved(team, clone):
    old = clone.worktree("old")
    old.git("switch -qc loopx/t")
    old.commit("abandoned")
    shutil.rmtree(old.top)
    add(team, "t")
    prepare(team, clone, "t").commit("new")
    assert files(clone, team.loopx.rows("todos")["t"]["branch"]) == ["README", "new"]
    assert files(clone, "loopx/t") == ["README", "abandoned"]


@pytest.mark.parametrize("command", ["show-ref", "rev-list", "merge", "refs/heads/main^{commit}"])
def test_a_failed_git_call_is_not_read_as_nothing_to_merge(team, clone, monkeypatch, command):
    add(team, "t")
    prepare(team, clone, "t")
    clone.commit("news")
    run = git.run

    def failing(directory, *arguments, **options):
        if command in arguments:
            raise GitError("fatal: Input/output error", 128)
        return run(directory, *arguments, **options)

    monkeypatch.setattr(git, "run", failing)
    with pytest.raises(CheckoutError, match="Input/output error"):
        prepare(team, clone, "t")


def test_the_sweep_spares_a_todo_that_is_started_again_meanwhile(team, clone):
    loopx = team.loopx
    team.hire(f'[ "$LOOPX_TODO" = a ] && touch unsaved; {PAUSE}')
    for todo_id in "ab":
        add(team, todo_id)
    team.beat("--until-idle")
    for todo_id in "ab":
        loopx(f"todo cancel {todo_id} --user kim")
    sweep = worktrees.sweep(workspace.Workspace(loopx.home))
    assert next(sweep).todo_id == "a"
    loopx("todo reopen b --user kim")
    loopx.claim("b")
    assert (list(sweep), trees(team)) == ([], ["a", "b"])


def test_a_checkout_that_hangs_holds_up_no_other_todo(team, clone, tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    hang = f"mkdir {tmp_path}/once && read go < {fifo}"
    script(clone.top / ".git/hooks/post-checkout", hang)
    team.hire(BUILD, "--max-runs 2")
    add(team, "a", "--scope a.txt")
    add(team, "b", "--scope b.txt")
    beat = team.start()
    until(lambda: team.loopx("status")["counts"].get("done"))
    assert len(team.ran()) == 1
    fifo.write_text("go\n")
    beat.communicate(timeout=60)
    assert team.loopx("status")["counts"]["done"] == 2


def test_a_todo_keeps_its_commits_when_its_repository_is_registered(team, clone):
    loopx = team.loopx
    team.hire(f"touch early; {COMMIT}; {PAUSE}")
    add(team, "t")
    team.beat()
    loopx(f"repo add {clone.top} --check true --user kim")
    loopx("unblock t --user kim")
    claimed = loopx("claim t --agent ada")
    Clone(Path(claimed["directory"])).commit("late")
    loopx(f"done t --run {claimed['run_id']} --evidence ok")
    assert loopx("land")["landed"] == ["t"]
    assert (files(clone, "main"), trees(team)) == (["README", "early", "late"], [])
    assert not clone.git("branch --list loopx/*")
