"""Ranking reviewers, and asking one exactly once."""

import threading
from datetime import UTC, datetime
from hashlib import sha256

import pytest

from issue_fix.fake_github import HANG_UP, Response
from issue_fix.pulls import PR, URL
from loopx_issue_fix import owners
from loopx_packs.issue_fix import PullRequestRow

ASK = f"issue-fix reviewer-request --url {URL} --agent ada --dir shop"


def commit(clone, email, path="src/cart.py"):
    clone.write(path)
    clone.git("add -A")
    clone.git(f"commit -qm change --author 'Someone <{email}>'")
    return clone.git("rev-parse HEAD").decode().strip()


@pytest.fixture
def pull(github, clone):
    """Its file is owned by alice, and was last changed by bea."""
    clone.write(".github/CODEOWNERS", "src/ @Alice\n")
    return github.repo().pull(12, base=commit(clone, "7+bea@users.noreply.github.com"))


@pytest.fixture
def allowed(loopx, monkeypatch):
    """The authority is granted, and sleeping moves the clock."""
    loopx("authority grant publish --goal g --user kim")
    monkeypatch.setattr("loopx_issue_fix.github.sleep", lambda s: loopx.wait(f"{s:.0f}s"))


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ("* @a\n*.py @b @org/team", "x/y.py", {"b", "org/team"}),
        ("* @a\n/x/", "x/y.py", set()),
        ("*.py @a # ask @b", "y.py", {"a"}),
        ("docs/* @a", "docs/deep/y.md", set()),
        ("Docs/ @a", "docs/y.md", set()),
        ("* @a\n[xy].py @b\n[open @b\n!y.py @b\ny.py nobody", "y.py", {"a"}),
        ("my\\ dir/ @a\r\n", "my dir/y.py", {"a"}),
    ],
)
def test_codeowners_follows_githubs_rules(clone, text, path, expected):
    clone.write("CODEOWNERS", text)
    clone.commit()
    assert set(owners.count(clone.top, "HEAD", [path])) == expected


def test_the_first_codeowners_file_is_the_only_one(clone):
    clone.write("docs/CODEOWNERS", "* @docs")
    clone.write(".github/CODEOWNERS", "*.md @first")
    clone.commit()
    assert owners.count(clone.top, "HEAD", ["a.md", "b.py"]) == {"first": 1}


def test_owners_rank_before_committers_and_some_are_left_out(github, outside, clone, pull):
    clone.write(".github/CODEOWNERS", "lib/ @acme/core dan@example.test @contributor @gone\n")
    for email in ("carl@example.test", "carl@example.test", "dan@example.test"):
        pull.repo.authors[commit(clone, email)] = email.partition("@")[0]
    commit(clone, "eve@users.noreply.github.com", "unrelated.py")
    pull.base = commit(clone, "1+dependabot[bot]@users.noreply.github.com")
    clone.write(".github/CODEOWNERS", "* @friend\n")  # in the PR, where it doesn't count
    clone.commit()
    pull.files = ("src/cart.py", "lib/a.py", "lib/b.py")
    pull.review("gone", "COMMENTED")
    answer = outside(f"issue-fix reviewers --url {URL} --dir shop")
    ranked = [(r["reviewer"], r["owned_files"], r["commits"]) for r in answer["reviewers"]]
    assert ranked == [
        ("dan", 2, 1),
        ("acme/core", 2, 0),
        ("alice", 1, 0),
        ("carl", 0, 2),
        ("bea", 0, 1),
    ]
    assert answer["left_out"] == {
        "contributor": "is its author",
        "gone": "already covers it",
        "dependabot[bot]": "is a bot",
    }
    assert "example.test" not in str(github.requests)


def test_a_checkout_without_the_base_is_bad_input(loopx, pull):
    pull.base = "f" * 40
    assert "main" in loopx.fails(2, f"issue-fix reviewers --url {URL} --dir shop")["message"]


def receipts(loopx):
    return loopx.rows("issue_fix/pr-lifecycle")[PR].get("receipts", [])


def test_without_authority_there_is_a_gate_and_nothing_is_sent(github, loopx, pull, pr):
    error = loopx(ASK, exit=4)["error"]
    (gate,) = loopx.gates()
    assert gate in error["message"]
    loopx.fails(4, ASK)
    assert not github.writes
    pr.decide("approve")
    assert len(loopx.ready()) == 1
    assert [loopx(ASK)["receipt"]] == receipts(loopx)
    assert (github.notified, pr.work()) == (["alice"], [])
    loopx(f"{ASK} --reviewer bea", exit=4)  # the approval was for one request
    assert github.notified == ["alice"]


def test_a_rejection_stands(github, loopx, pull, pr):
    loopx(ASK, exit=4)
    pr.decide("reject")
    loopx.fails(4, ASK)
    assert not (github.writes or loopx.gates())


def test_a_merge_withdraws_the_waiting_request(loopx, pull, pr):
    loopx(ASK, exit=4)
    pull.state = "MERGED"
    loopx(f"pr-lifecycle --url {URL} --execute-transition --agent ada")
    assert not (pr.work() or loopx.gates())
    loopx.fails(3, ASK)


def test_monitor_only_sends_nothing_despite_a_grant(github, loopx, pull, allowed):
    loopx("mode set monitor_only --goal g --user kim")
    assert "monitor_only" in loopx(ASK, exit=4)["error"]["message"]
    assert not github.writes


@pytest.mark.parametrize(
    ("permission", "via", "writes"),
    [("WRITE", "request", 1), ("READ", "comment", 1), (None, "comment", 2)],
)
@pytest.mark.parametrize("name", ["alice", "acme/core"])
def test_it_requests_or_else_comments_once(
    github, loopx, pull, allowed, permission, via, writes, name
):
    pull.repo.permission = permission
    first, again = (loopx(f"{ASK} --reviewer @{name.title()}") for _ in range(2))
    assert (first["via"], first["sent"], again["sent"], again["changed"]) == (
        via,
        True,
        False,
        False,
    )
    assert ([n.lower() for n in github.notified], len(github.writes)) == ([name], writes)
    loopx(f"pr-lifecycle --url {URL} --execute-transition --agent ada")
    assert receipts(loopx) == [first["receipt"]] and first["receipt"].startswith("sha256:")


def test_a_marker_in_someone_elses_comment_counts_for_nothing(github, loopx, pull, allowed):
    pull.repo.permission = "READ"
    for _ in range(101):
        pull.comment("eve", "@alice, could you review this?\n\n<!-- loopx:review-request -->")
    assert [loopx(ASK)["sent"] for _ in range(2)] == [True, False]
    assert github.notified == ["alice"]


@pytest.mark.parametrize("permission", ["WRITE", "READ"])
def test_a_reviewer_whom_github_drops_gets_no_receipt(github, loopx, pull, allowed, permission):
    pull.repo.permission = permission
    github.users.remove("alice")
    assert loopx(ASK, exit=7)["error"]["code"] == "reviewer_dropped"
    assert not (receipts(loopx) or github.notified)
    assert loopx(ASK)["reviewer"] == "bea"


def test_someone_who_covers_it_already_needs_no_authority_and_earns_no_receipt(github, loopx, pull):
    pull.requested.append("Alice")
    assert loopx(f"{ASK} --reviewer alice")["receipt"] is None
    assert not (github.writes or loopx.gates())


@pytest.mark.parametrize("name", ["contributor", "other/team", "a b", "a, @all", "../x", ""])
def test_a_name_that_cannot_be_asked_is_bad_input(github, loopx, pull, allowed, name):
    loopx.fails(2, ASK, "--reviewer", name)
    assert not github.writes


@pytest.mark.parametrize("fault", [HANG_UP, Response(502)])
def test_a_write_whose_answer_is_lost_is_read_back_and_not_repeated(
    github, loopx, pull, allowed, fault
):
    github.after = lambda request: request.is_write and fault
    assert loopx(ASK)["receipt"]
    assert github.notified == ["alice"]


def test_a_write_that_failed_has_no_receipt_until_a_retry(github, loopx, pull, allowed):
    github.before = lambda request: request.is_write and len(github.writes) == 1 and Response(502)
    loopx(ASK, exit=7)
    assert not receipts(loopx)
    assert loopx(ASK)["sent"] and github.notified == ["alice"]


def test_a_caller_that_stalls_past_its_hold_sends_nothing(github, loopx, pull, allowed):
    github.after = lambda request: loopx.wait("1m")
    assert "too much time" in loopx(ASK, exit=7)["error"]["message"]
    assert not github.writes


@pytest.mark.parametrize("name", ["alice", "acme/core"])
def test_a_token_without_read_org_asks_once(github, loopx, pull, allowed, name):
    github.has_read_org = False
    assert loopx(f"{ASK} --reviewer {name}")["sent"]
    pull.request("bea")
    pull.request("Acme/docs")
    pull.requested.clear()
    pull.requested.append("Acme/web")
    for covered in (name, "bea", "acme/docs", "acme/web"):
        assert not loopx(f"{ASK} --reviewer {covered}")["sent"]
    assert [notified.lower() for notified in github.notified] == [name]


@pytest.mark.parametrize("has_read_org", [True, False])
@pytest.mark.parametrize("permission", ["WRITE", "READ"])
def test_a_reviewer_of_an_older_head_is_asked_again_once(
    github, loopx, pull, allowed, permission, has_read_org
):
    pull.repo.permission, github.has_read_org = permission, has_read_org
    first = loopx(ASK)
    pull.review("alice", "CHANGES_REQUESTED")
    assert not loopx(ASK)["sent"]
    pull.head = "c" * 40
    second, replay = loopx(ASK), loopx(ASK)
    assert (second["sent"], replay["sent"], replay["changed"]) == (True, False, False)
    assert receipts(loopx) == [first["receipt"], replay["receipt"]]
    pull.review("alice", "COMMENTED").commit = "a" * 40  # from a page left open
    assert not loopx(ASK)["sent"]
    pull.head = "d" * 40
    assert loopx(ASK)["sent"]
    pull.head = "e" * 40  # the last request is still unanswered
    assert not loopx(ASK)["sent"]
    assert github.notified == ["alice"] * 3


def test_asking_again_needs_authority_again(github, loopx, pull, pr):
    for head in "cd":
        loopx(ASK, exit=4)
        pr.decide("approve")
        assert loopx(ASK)["sent"]
        pull.review("alice", "CHANGES_REQUESTED")
        pull.head = head * 40
    assert github.notified == ["alice"] * 2


def test_a_row_whose_ask_names_no_head_keeps_its_receipt():
    stored = {"observation": {"state": "open"}, "asks": {"alice": {"stage": "verified"}}}
    stored |= {"repo": "acme/shop", "pr_ref": 12}
    row = PullRequestRow.model_validate(stored)
    expected = sha256(f"review-request {PR} alice".encode()).hexdigest()
    assert (row.record(), row.receipt("alice", row.asks["alice"])) == (stored, f"sha256:{expected}")


STEPS = {"look": 1, "intent": 5, "send": 6, "read back": 7}
"""The number of the request at each step. Every commit lies between two requests, or is last."""


@pytest.mark.parametrize(
    ("permission", "moment", "step"),
    [
        *(("WRITE", "before", step) for step in ("look", "intent", "send", "read back")),
        *(("WRITE", "after", step) for step in ("send", "read back")),
        *(("READ", moment, "send") for moment in ("before", "after")),
        ("READ", "after", "read back"),
    ],
)
def test_killed_at_any_step_a_retry_notifies_exactly_once(
    github, loopx, pull, allowed, permission, moment, step
):
    pull.repo.permission = permission
    # Before a comment, it also asks whether the user exists.
    fatal = STEPS[step] + (permission == "READ")

    def kill(request):
        if len(github.requests) == fatal:
            assert request.is_write is (step == "send")
            process.kill()
            return HANG_UP
        return None

    setattr(github, moment, kill)
    process = loopx.spawn(ASK)
    process.communicate()
    assert process.returncode == -9
    loopx.now = datetime.now(UTC)
    assert [loopx(ASK)["receipt"]] == receipts(loopx)
    assert github.notified == ["alice"]


def test_of_two_racing_callers_one_notifies(github, loopx, pull, allowed, monkeypatch):
    pull.repo.permission = "READ"
    sending, may_land = threading.Event(), threading.Event()

    def hold_the_write(request):
        if request.is_write:
            sending.set()
            may_land.wait(timeout=60)

    def let_the_first_finish(seconds):
        may_land.set()
        first.communicate()

    github.before = hold_the_write
    monkeypatch.setattr("loopx_issue_fix.github.sleep", let_the_first_finish)
    first = loopx.spawn(ASK)
    assert sending.wait(timeout=60)
    loopx.use_real_clock()
    second = loopx(ASK)
    assert (first.returncode, second["sent"], github.notified) == (0, False, ["alice"])
    assert [second["receipt"]] == receipts(loopx)
