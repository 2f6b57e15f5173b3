"""From choosing an issue to its outcome."""

import json
import sys

import pytest

from issue_fix.fake_github import TOKEN
from issue_fix.fake_repository import SECRET
from issue_fix.pulls import PR, URL

ISSUE = "https://github.com/Acme/Shop/issues/7"
ASSESS = f"issue-fix feasibility --url {ISSUE} --dir shop"
FIXABLE = "--reproduction confirmed --scope bounded --validation cart-test --write-scope src"
HOPELESS = "--reproduction missing --scope bounded"
ACT = "--execute-transition --agent ada"
WATCH = f"pr-lifecycle --url {URL} {ACT}"


def assess(loopx, flags=FIXABLE):
    return [p.get("todo_id") for p in loopx(f"{ASSESS} {flags} {ACT}")["proposals"]]


def validate(loopx, phase, status, exit=0, label="cart-test"):
    code, out, _ = loopx.raw(
        f"issue-fix validate --run r --label {label} --phase {phase} --dir shop --json --",
        *(sys.executable, "-c", f"print({SECRET!r}); raise SystemExit({status})"),
    )
    assert code == exit, out
    return json.loads(out)


def stages(loopx):
    return {case["issue"]: case["stage"] for case in loopx("issue-fix outcomes")["outcomes"]}


def test_candidates_leave_out_what_is_dealt_with(github, loopx):
    repo = github.repo()
    for number in range(1, 9):
        repo.issue(number, state="CLOSED" if number == 1 else "OPEN")
    repo.pull(10, closes=(2,))
    repo.pull(11, closes=(3,), state="CLOSED")
    repo.pull(12, state="MERGED")
    loopx(f"{WATCH} --issue-ref 4")
    assess(loopx, HOPELESS)
    loopx(f"issue-fix feasibility --repo acme/shop --issue-ref 8 {FIXABLE} {ACT}")
    answer = loopx("issue-fix candidates --repo ACME/shop")
    assert [issue["issue_ref"] for issue in answer["candidates"]] == [6, 5, 3]
    assert answer["left_out"] == {"under_way": 1, "triaged": 1, "terminal": 1, "covered_by_pr": 1}


def test_candidates_read_only_the_pages_needed_and_no_workspace(github, outside):
    label = 'good "first" issue) {'
    for number in range(1, 151):
        github.repo().issue(number, labels=[label] if number == 3 else [])
    line = "issue-fix candidates --repo acme/shop"
    assert (len(outside(line)["candidates"]), len(github.requests)) == (50, 1)
    assert len(outside(f"{line} --limit 0")["candidates"]) == 150
    assert [c["issue_ref"] for c in outside(line, "--label", label)["candidates"]] == [3]


def test_without_a_token_one_issue_can_be_read_but_no_list(github, outside, monkeypatch):
    github.repo().issue(7, labels=["bug"])
    github.repo().pull(12)
    line = f"issue-fix candidates --url {ISSUE}"
    with_token = outside(line)
    monkeypatch.delenv("GH_TOKEN")
    assert outside(line) == with_token and with_token["candidates"][0]["labels"] == ["bug"]
    assert "pull request" in outside(line.replace("/7", "/12"), exit=2)["error"]["message"]
    assert "GH_TOKEN" in outside("issue-fix candidates --repo acme/shop", exit=7)["error"]["hint"]


@pytest.mark.parametrize(
    ("flags", "route"),
    [
        (FIXABLE, "fix_pr"),
        (
            "--reproduction planned --scope bounded --validation t --comment-value diagnosis",
            "fix_pr",
        ),
        ("--reproduction confirmed --scope bounded", "triage_only"),
        ("--reproduction confirmed --scope uncertain --validation t", "triage_only"),
        ("--reproduction blocked --scope bounded --validation t", "triage_only"),
        (f"{HOPELESS} --comment-value clarification", "comment_only"),
    ],
)
def test_a_route_is_shown_without_a_workspace_or_github(offline, outside, flags, route):
    assert outside(f"{ASSESS} {flags}")["route"] == route
    assert not offline.requests


def test_a_fix_is_a_patch_and_then_a_gated_publication(loopx, clone):
    patch, publish = assess(loopx)
    assert loopx.ready() == [patch]
    todo = loopx.rows("todos")[publish]
    assert (todo["blocked_by"], todo["authority"]) == ([patch], ["publish:acme/shop"])
    assert (todo["required_write_scopes"], todo["task_repository"]) == (["src"], "acme/shop")
    again = loopx(f"{ASSESS} {FIXABLE} {ACT}")
    assert not again["changed"]
    assert again["revision"] == clone.git("rev-parse HEAD").decode().strip()


@pytest.mark.parametrize(
    ("flags", "needs"),
    [
        (f"{FIXABLE} --private-repro", ["private_read"]),
        (f"{HOPELESS} --comment-value diagnosis", ["publish:acme/shop"]),
    ],
)
def test_private_material_and_comments_wait_for_authority(loopx, flags, needs):
    first = assess(loopx, flags)[0]
    assert loopx.rows("todos")[first]["authority"] == needs
    assert not loopx.ready()


def test_a_new_assessment_replaces_the_old_route(loopx, pr):
    assess(loopx)
    wider = assess(loopx, f"{FIXABLE} --write-scope tests")
    assert set(pr.work()) == set(wider)
    assess(loopx, HOPELESS)
    assert not (pr.work() or loopx.gates())
    assert stages(loopx) == {"acme/shop#7": "triaged"}
    assess(loopx)
    assert stages(loopx) == {"acme/shop#7": "patching"}


def test_a_new_assessment_does_not_get_around_a_rejection(loopx, pr, patching):
    _, publish = patching
    loopx("done --run r --dir shop --evidence patched")
    pr.decide("reject")
    loopx.fails(4, f"{ASSESS} {FIXABLE} --write-scope tests {ACT}")
    assess(loopx, HOPELESS)
    assert pr.work() == [publish] and not loopx.gates()


def test_an_issue_has_one_agent_and_one_goal(loopx):
    assess(loopx)
    loopx.fails(4, f"{ASSESS} {HOPELESS} --execute-transition --agent bob")
    loopx("goal add Other --id h")
    loopx.fails(3, f"{ASSESS} {FIXABLE} {ACT} --goal h")


def test_a_refused_route_leaves_no_row(loopx):
    loopx("mode set monitor_only --goal g --user kim")
    assert "monitor_only" in loopx.fails(4, f"{ASSESS} {FIXABLE} {ACT}")["message"]


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        *(("--validation", label) for label in ("", "a\nb", "x" * 121, "pytest /home/me/t.py")),
        ("--write-scope", "/etc"),
        ("--url", URL),
        ("--repo", "other/repo"),
        ("--scope", "huge"),
    ],
)
def test_a_bad_assessment_writes_nothing(loopx, flag, value):
    assert (
        flag.split("-")[-1] in loopx.fails(2, f"{ASSESS} {FIXABLE} {ACT}", flag, value)["message"]
    )


@pytest.fixture
def patching(loopx, clone):
    """The run `r` holds the patch. Gives the ids of that and of the publication."""
    todos = assess(loopx)
    loopx.claim(todos[0], flags="--run r --dir shop")
    return todos


def test_a_patch_is_proven_by_a_failure_and_then_a_pass(loopx, clone, patching):
    assert not validate(loopx, "after", 0)["proven"]
    validate(loopx, "before", 0, exit=1)
    assert not validate(loopx, "before", 3)["proven"]
    clone.commit("src/cart.py")
    clone.write("src/new.py")
    assert not validate(loopx, "after", 1, exit=1)["proven"]
    after = validate(loopx, "after", 0)
    assert (after["proven"], after["changed_files"]) == (True, ["src/cart.py", "src/new.py"])
    assert "exit 3" in loopx.text(f"thread {patching[0]}")
    assert not validate(loopx, "after", 1, exit=1, label="lint")["proven"]


def test_the_command_runs_with_no_shell_and_no_lock(loopx, clone, patching):
    line = "issue-fix validate --run r --label t --phase after --dir shop --"
    loopx.text(line, "touch", "$(echo a); b")
    assert (clone.top / "$(echo a); b").exists()
    loopx.text(line, sys.executable, "-m", "loopx", "todo", "add", "inner", "--id", "inner")
    assert loopx.todo("inner")["status"] == "todo"
    assert "can't be run" in loopx.text(line, "./absent", exit=2)


def test_nothing_runs_without_a_held_todo_or_in_the_wrong_place(loopx, clone, patching):
    line = "issue-fix validate --label t --phase after"
    loopx.text(f"{line} --dir shop --agent ada -- touch ran", exit=2)
    loopx.text(f"{line} --run r -- touch ran", exit=2)
    loopx.text(f"{line} --dir shop --run r --todo {patching[1]} -- touch ran", exit=4)
    assert not list(loopx.directory.rglob("ran"))


def test_a_linked_prs_successor_keeps_the_boundary_of_the_patch(github, loopx):
    _, publish = assess(loopx)
    github.repo().pull(12, closes=(7,), checks=["FAILURE"])
    fix_id = loopx(WATCH)["proposals"][0]["todo_id"]
    fix = loopx.rows("todos")[fix_id]
    assert (fix["source_id"], fix["required_write_scopes"]) == (publish, ["src"])
    assert fix["authority"] == ["publish:acme/shop"]


def test_outcomes_fail_closed_and_nothing_private_is_kept(github, loopx, clone, patching, pr):
    validate(loopx, "before", 1)
    clone.commit("src/cart.py")
    validate(loopx, "after", 0)
    loopx("done --run r --dir shop --evidence proven")
    pr.decide("approve")
    assert stages(loopx) == {"acme/shop#7": "publishing"}
    pull = github.repo().pull(12, comments=[("eve", SECRET)])
    pull.review("carl", "APPROVED")
    loopx("authority grant publish --goal g --user kim")
    loopx(f"issue-fix reviewer-request --url {URL} --reviewer alice --agent ada")
    pull.state = "MERGED"
    loopx(WATCH)
    assert stages(loopx) == {"acme/shop#7": "publishing", None: "merged_unlinked"}
    loopx(f"{WATCH} --issue-ref 7")
    assert stages(loopx) == {"acme/shop#7": "merged_todo_open"}
    loopx.finish(patching[1], flags=f"--product {URL}")

    ledgers, requests = loopx.ledgers(), len(github.requests)
    answer = loopx("issue-fix outcomes")
    (case,) = answer["outcomes"]
    assert (case["stage"], case["proven"], case["prs"][0]["pr"]) == ("complete", True, PR)
    assert [value for value in answer.values() if value is False] == [False] * 4
    assert (loopx.ledgers(), len(github.requests)) == (ledgers, requests)
    assert not loopx("issue-fix outcomes --repo other/repo")["outcomes"]
    for private in (SECRET, TOKEN, str(loopx.directory), sys.executable, "carl", github.url):
        assert private.encode() not in b"".join(ledgers.values())


def test_a_snapshot_is_kept_only_when_the_counts_change(github, loopx):
    line, repo = "issue-fix snapshot --repo Acme/Shop --agent ada", github.repo()
    issue, pull = repo.issue(1), repo.pull(2)
    assert loopx(line)["flow"] is None
    loopx.wait("2d")
    assert not loopx(line)["changed"]
    issue.state, pull.state = "CLOSED", "MERGED"
    loopx(line)
    repo.issue(3)
    assert loopx(line)["flow"] == {
        "since": "2030-01-01",
        "issues_opened": 1,
        "issues_closed": 1,
        "prs_opened": 0,
        "prs_closed": 0,
        "prs_merged": 1,
    }
    keys = set(loopx.rows("issue_fix/repository-snapshots"))
    assert keys == {"acme/shop@2030-01-01", "acme/shop@2030-01-03"}
    assert "1 open issues" in loopx.text(line)
