import json

import pytest

from harness import RECORDED, needs_recorded_data
from issue_fix.pulls import URL, check, failing, gh, graphql, page, rest, review, without

NAMELESS = without(gh(), "url")


def test_a_preview_needs_no_workspace_and_writes_nothing(outside, preview):
    answer = preview(failing())
    assert (answer["repo"], answer["pr_ref"], answer["changed"]) == ("acme/shop", 12, False)
    assert [p["kind"] for p in answer["proposals"]] == ["advancement_task", "continuous_monitor"]
    assert outside("issue-fix pr-lifecycle --metadata-json pr.json") == answer
    assert "--execute-transition" in outside.text("pr-lifecycle --metadata-json pr.json")
    assert [file.name for file in outside.directory.iterdir()] == ["pr.json"]


def test_the_fingerprint_follows_facts_and_not_their_shape(preview):
    rollup = {"contexts": page(check("SUCCESS"))}
    same = [gh(), gh(title="New"), graphql(rollup), graphql(statusCheckRollup=rollup)]
    assert len({preview(payload)["fingerprint"] for payload in same}) == 1
    assert preview(gh("b"))["fingerprint"] != preview(gh())["fingerprint"]


def test_the_checks_of_an_older_commit_are_not_the_heads(bucket):
    rollup = {"contexts": page(check("FAILURE"))}
    assert bucket(graphql(rollup)) == "checks_failed"
    assert bucket(graphql(rollup, headRefOid="b", mergeable="UNKNOWN")) == "mergeability_unknown"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "ready_to_merge"),
        ({"state": "closed"}, "closed"),
        ({"state": "closed", "merged": True, "mergeable_state": "dirty"}, "merged"),
        ({"state": "closed", "merged_at": "2030-01-01T00:00:00Z"}, "merged"),
        ({"mergeable": False}, "branch_conflict"),
        ({"mergeable": None}, "mergeability_unknown"),
        ({"mergeable_state": "behind"}, "branch_behind"),
        ({"draft": True}, "draft"),
    ],
)
def test_rest(bucket, fields, expected):
    assert bucket(rest(**fields)) == expected


@pytest.mark.parametrize(
    ("field", "fields", "expected"),
    [
        ("statusCheckRollup", {}, "checks_pending"),
        ("statusCheckRollup", {"state": "MERGED"}, "merged"),
        ("reviews", {"reviews": None}, "mergeability_unknown"),
        ("reviews", {"reviews": None, "mergeable": "CONFLICTING"}, "branch_conflict"),
    ],
)
def test_an_error_beside_the_data_leaves_a_gap(bucket, field, fields, expected):
    errors = [{"type": "FORBIDDEN", "path": ["repository", "pullRequest", field]}]
    assert bucket(graphql(**fields) | {"errors": errors}) == expected


def test_remarks_that_show_no_writer_change_nothing(bucket):
    said = review("COMMENTED") | {"body": "Why?", "authorAssociation": "MEMBER"}
    threads = page({"isResolved": False}, {"isResolved": False, "comments": page(said)})
    assert bucket(gh(reviews=[said], reviewThreads=threads)) == "ready_to_merge"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(outside, encoding):
    text = json.dumps(failing(), indent=2).replace("\n", "\r\n")
    (outside.directory / "pr.json").write_bytes(text.encode(encoding))
    answer = outside("pr-lifecycle --metadata-json pr.json")
    assert answer["transition"]["bucket"] == "checks_failed"


@pytest.mark.parametrize(
    "flags",
    [
        *(["--url", URL + end] for end in ("/", "/files", "#issuecomment-1", "?w=1", ".diff", " ")),
        ["--url", "www.github.com/acme/shop/pull/12"],
        ["--url", "https://api.github.com/repos/acme/shop/pulls/12"],
        ["--url", "https://git.corp.example:8443/api/v3/repos/acme/shop/pulls/12"],
        ["--repo", "Acme/Shop", "--pr-ref", "#12"],
        ["--repo", "https://github.com/acme/shop.git", "--pr-ref", "12"],
        ["--repo", "git@github.com:acme/shop.git", "--pr-ref", "12"],
        ["--repo", "git.corp.example/acme/shop", "--pr-ref", "12"],
        ["--pr-ref", "acme/shop#12"],
    ],
    ids=" ".join,
)
def test_spellings_of_a_pr(preview, flags):
    answer = preview(NAMELESS, *flags)
    assert (answer["repo"], answer["pr_ref"]) == ("acme/shop", 12)


def test_an_api_address_agrees_with_the_pages(preview):
    assert preview(gh(), "--url", rest()["url"])["pr_ref"] == 12


@pytest.mark.parametrize(
    ("payload", "flags", "cause"),
    [
        (without(gh(), "state"), "", "no `state`"),
        (gh(state="LOST"), "", "'LOST'"),
        (gh(state=3), "", "state"),
        ({"message": "Bad credentials", "status": "401"}, "", "Bad credentials"),
        ({"errors": [{"message": "rate limit exceeded"}]}, "", "rate limit"),
        (graphql() | {"errors": [{"message": "timed out"}]}, "", "timed out"),
        ({"data": {"repository": {"pullRequest": None}}}, "", "pullRequest"),
        ({"data": []}, "", "pullRequest"),
        ([gh()], "", "a list"),
        ("null", "", "not a JSON object"),
        ("<html>", "", "not JSON"),
        ("", "", "empty"),
        (gh(statusCheckRollup="green"), "", "statusCheckRollup"),
        (gh(reviews=[{"submittedAt": "yesterday"}]), "", "submittedAt"),
        (gh("/home/me/some text"), "", "headRefOid"),
        (gh(url="https://github.com/acme/shop/issues/12"), "", "does not name a PR"),
        (gh(number=13), "", "number is in doubt"),
        (NAMELESS, "", "repository"),
        (NAMELESS, "--repo acme/shop", "number"),
        (gh(), "--pr-ref 13", "--pr-ref says 13"),
        (gh(), "--repo acme/other", "--repo says acme/other"),
        (gh(), "--url https://git.corp.example/acme/shop/pull/12", "host"),
        (gh(), "--pr-ref 0", "--pr-ref"),
        (gh(), "--repo shop", "--repo"),
        (gh(), "--issue-ref soon", "--issue-ref"),
        (gh(state="MERGED"), "--monitor-cadence often", "duration"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(loopx, pr, payload, flags, cause):
    assert cause in loopx.fails(2, pr.line(payload, flags))["message"]


def test_no_text_credential_or_path_reaches_a_ledger(loopx, pr):
    rollup = [check("FAILURE", "SECRET", detailsUrl="https://SECRET")]
    payload = failing(title="SECRET", headRefName="SECRET", statusCheckRollup=rollup)
    pr.poll(payload, "--url https://me:SECRET@github.com/acme/shop/pull/12?token=SECRET")
    stored = b"".join(loopx.ledgers().values()).lower()
    assert b"checks_failed" in stored
    assert b"secret" not in stored
    assert b"pr.json" not in stored


MODEL_LABELLED = {
    "gh-merged": "merged",
    "rest-merged-bot-author": "merged",
    "rest-merged-dirty-no-head-repo": "merged",
    "rest-closed-ghost": "closed",
    "graphql-closed-by-merge-bot": "closed",
    "graphql-approved-conflict": "branch_conflict",
    "graphql-changes-requested-check-failed": "changes_requested",
    "graphql-changes-request-hidden": "changes_requested",
    "graphql-check-failed": "checks_failed",
    "gh-check-queued": "checks_pending",
    "graphql-approved-status-pending": "checks_pending",
    "gh-draft-clean": "draft",
    "rest-draft": "draft",
    "graphql-re-requested": "awaiting_rereview",
    "graphql-mergeable-unknown": "mergeability_unknown",
    "rest-mergeable-null": "mergeability_unknown",
    "rest-behind": "branch_behind",
    "gh-check-failed": None,
    "gh-changes-requested": None,
    "gh-changes-requested-then-pushed": None,
}


@needs_recorded_data
@pytest.mark.parametrize(("name", "expected"), MODEL_LABELLED.items())
def test_recorded_payloads(loopx, pr, name, expected):
    payload = json.loads((RECORDED / "prs" / f"{name}.json").read_bytes())
    if expected is None:
        assert "`state`" in loopx.fails(2, pr.line(payload))["message"]
        return
    assert pr.poll(payload)["transition"]["bucket"] == expected
    assert pr.is_quiet(payload)
    assert b"raw-text-marker" not in b"".join(loopx.ledgers().values()).lower()
