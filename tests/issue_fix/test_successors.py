import pytest

from issue_fix.pulls import PR, URL, checks, failing, gh, pending, rest, review


def results(answer):
    return {proposal["kind"]: proposal["result"] for proposal in answer["proposals"]}


def decision(answer):
    return answer["transition"]["kind"], answer["transition"]["bucket"]


def test_a_successor_its_monitor_and_the_row_land_in_one_commit(loopx, pr):
    commits = loopx.ledgers()["commits.jsonl"].count(b"\n")
    answer = pr.poll(failing())
    assert results(answer) == {"advancement_task": "accepted", "continuous_monitor": "accepted"}
    assert loopx.ledgers()["commits.jsonl"].count(b"\n") == commits + 1
    todo = loopx.todo(answer["proposals"][0]["todo_id"])
    assert PR in todo["title"]
    assert (todo["claimed_by"], todo["task_repository"]) == ("ada", "acme/shop")
    assert loopx.should_run()["todo"]["todo_id"] == todo["todo_id"]
    assert pr.monitors() == {"checks failed": [PR]}
    assert pr.row()["bucket"] == "checks_failed"


def test_no_twin_is_made_while_one_is_open(loopx, pr):
    pr.poll(failing("a"))
    first = pr.work()
    assert results(pr.poll(failing("b")))["advancement_task"] == "unchanged"
    loopx("goal add Other --id other")
    pr.poll(failing("c"), goal="other")
    assert pr.work() == first


def test_each_cause_has_its_own_successor(pr):
    pr.poll(failing())
    pr.poll(failing(mergeable="CONFLICTING"))
    kinds = [todo["action_kind"] for todo in pr.open("advancement_task")]
    assert sorted(kinds) == ["fix_checks", "resolve_conflict"]


def test_a_new_head_gets_a_new_successor(pr):
    pr.poll(failing("a"))
    pr.fix()
    assert results(pr.poll(failing("b")))["advancement_task"] == "accepted"


def test_a_review_is_keyed_by_itself_and_not_by_the_head(pr):
    first = review("CHANGES_REQUESTED")
    pr.poll(gh("a", reviews=[first]))
    pr.fix()
    pr.poll(gh("b", reviews=[first]))
    assert pr.work() == []
    pr.poll(gh("b", reviews=[first, review("CHANGES_REQUESTED", hour=2, commit="b")]))
    assert len(pr.work()) == 1


@pytest.mark.parametrize("product", [URL, f"{URL}/", f"{URL}/files#top", PR])
@pytest.mark.parametrize("place", ["acme/shop", "my-fork/shop"])
def test_it_inherits_the_patchs_scopes_and_publish_decision(loopx, pr, product, place):
    loopx.add("patch", f"--scope src/** --authority publish:acme/shop --repository {place}")
    pr.decide("approve")
    loopx.finish("patch", flags=f"--product {product}")
    todo = loopx.todo(pr.poll(failing())["proposals"][0]["todo_id"])
    assert (todo["source_id"], todo["required_write_scopes"]) == ("patch", ["src/**"])
    assert todo["decision_scope"] == "publish:acme/shop"
    assert loopx.ready() == [todo["todo_id"]]


def test_a_patch_of_another_goal_is_not_inherited_from(loopx, pr):
    loopx("goal add Other --id other")
    loopx.add("patch", "--goal other --scope src/**")
    loopx.finish("patch", flags=f"--product {URL}")
    assert "source_id" not in loopx.todo(pr.poll(failing())["proposals"][0]["todo_id"])


def test_under_monitor_only_it_lands_later(loopx, pr):
    loopx("mode set monitor_only --goal g --user maria")
    assert results(pr.poll(failing())) == {
        "advancement_task": "refused",
        "continuous_monitor": "accepted",
    }
    assert pr.row()["bucket"] == "checks_failed"
    assert pr.is_quiet(failing())
    loopx("mode set active --goal g --user maria")
    assert results(pr.poll(failing()))["advancement_task"] == "accepted"


@pytest.mark.parametrize(
    "cause",
    [
        failing(),
        gh(mergeable="CONFLICTING"),
        gh(reviews=[review("CHANGES_REQUESTED")]),
        gh(mergeStateStatus="BEHIND"),
        gh(**checks("CANCELLED")),
        gh(**checks("ACTION_REQUIRED")),
        gh(isDraft=True),
    ],
)
@pytest.mark.parametrize("end", [{}, {"state": "MERGED"}, {"state": "CLOSED"}])
def test_what_became_pointless_is_withdrawn(loopx, pr, cause, end):
    todo_id = pr.poll(cause)["proposals"][0]["todo_id"]
    later = cause | end if end else gh()
    assert pr.poll(later)["withdrawn"] == [todo_id]
    assert loopx.todo(todo_id)["status"] == "cancelled"
    assert pr.is_quiet(later)


@pytest.mark.parametrize("later", [pending("b"), rest(), gh("b", statusCheckRollup=[])])
def test_not_knowing_withdraws_nothing(pr, later):
    pr.poll(failing())
    assert pr.poll(later)["withdrawn"] == []


def test_a_withdrawn_successor_may_be_made_again(pr):
    pr.poll(failing())
    pr.poll(gh())
    assert results(pr.poll(failing()))["advancement_task"] == "accepted"


@pytest.mark.parametrize("cause_returns", [False, True])
def test_a_held_successor_is_kept_until_it_is_let_go(loopx, pr, cause_returns):
    fix = pr.poll(failing())["proposals"][0]["todo_id"]
    run = loopx.claim(fix)
    assert pr.poll(gh())["withdrawn"] == [] and pr.work() == [fix]
    assert pr.is_quiet(gh())
    if cause_returns:
        pr.poll(failing())
    loopx(f"release --run {run}")
    assert pr.work() == ([fix] if cause_returns else [])


def outlive(pr):
    pr.poll(failing())
    pr.fix()
    pr.poll(failing())
    pr.poll(failing())


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_cause_that_outlives_its_fix_by_two_polls_goes_to_a_person(loopx, pr, cancelled):
    payload = failing(mergeStateStatus="BEHIND")
    pr.poll(payload)
    if cancelled:
        loopx(f"todo cancel {pr.work()[0]} --user maria")
    else:
        pr.fix()
    assert decision(pr.poll(payload)) == ("runnable_successor", "checks_failed")
    assert (pr.work(), loopx.gates()) == ([], [])
    assert decision(pr.poll(payload)) == ("runnable_successor", "branch_behind")
    assert len(loopx.gates()) == len(pr.work()) == 1
    assert pr.monitors() == {"branch behind": [PR]}
    assert pr.is_quiet(payload)


def test_approval_gives_one_more_attempt(loopx, pr):
    outlive(pr)
    pr.decide("approve")
    assert results(pr.poll(failing()))["advancement_task"] == "accepted"
    assert pr.is_quiet(failing())
    outlive(pr)
    assert (pr.work(), len(loopx.gates())) == ([], 1)


def test_rejection_leaves_it_be_until_the_next_head(loopx, pr):
    outlive(pr)
    pr.decide("reject")
    assert pr.is_quiet(failing())
    assert (pr.work(), loopx.gates()) == ([], [])
    pr.poll(failing("b"))
    assert len(pr.work()) == 1


def test_a_new_head_makes_the_question_pointless(loopx, pr):
    outlive(pr)
    gates = loopx.gates()
    assert pr.poll(pending("b"))["withdrawn"] == gates != []


def fail_fixes(pr, heads):
    for head in heads:
        pr.poll(pending(head))
        pr.poll(failing(head))
        pr.fix()


def test_after_three_failed_fixes_a_gate_replaces_the_next(loopx, pr):
    fail_fixes(pr, "abc")
    assert decision(pr.poll(failing("d"))) == ("user_gate", "checks_failed")
    assert pr.is_quiet(failing("d"))
    (gate,) = loopx.gates()
    assert "3 fixes in a row" in loopx.todo(gate)["title"]
    pr.poll(failing("e"))
    assert (pr.work(), loopx.gates()) == ([], [gate])
    pr.decide("approve")
    fail_fixes(pr, "e")
    pr.poll(failing("f"))
    assert (pr.work(), len(loopx.gates())) == ([], 1)


def test_after_that_rejection_holds_until_the_checks_pass(loopx, pr):
    fail_fixes(pr, "abc")
    pr.poll(failing("d"))
    pr.decide("reject")
    pr.poll(failing("e"))
    assert (pr.work(), loopx.gates()) == ([], [])
    pr.poll(gh("f"))
    pr.poll(failing("g"))
    assert len(pr.work()) == 1


def test_a_pass_starts_the_count_again(loopx, pr):
    fail_fixes(pr, "ab")
    pr.poll(gh("c"))
    fail_fixes(pr, "def")
    assert loopx.gates() == []


@pytest.mark.parametrize("verb", ["approve", "reject"])
def test_a_draft_is_asked_about_once_while_it_stays_one(loopx, pr, verb):
    pr.poll(gh("a", isDraft=True))
    pr.decide(verb)
    pr.poll(gh("b", isDraft=True))
    assert (loopx.gates(), pr.monitors()) == ([], {"draft": [PR]})
    pr.poll(gh("b"))
    pr.poll(gh("b", isDraft=True))
    assert len(loopx.gates()) == 1


def test_held_checks_are_asked_about_once_for_each_head(loopx, pr):
    held = checks("ACTION_REQUIRED")
    pr.poll(gh("a", **held))
    pr.decide("approve")
    assert pr.is_quiet(gh("a", **held))
    pr.poll(gh("b", **held))
    pr.poll(gh("c", **held))
    assert len(loopx.gates()) == 1


def approved_patch(loopx, pr, flags=""):
    loopx.add("patch", f"--scope src --authority publish:acme/shop {flags}")
    pr.decide("approve")


def test_a_revoked_approval_is_not_inherited(loopx, pr):
    approved_patch(loopx, pr)
    loopx.finish("patch", flags=f"--product {URL}")
    loopx("authority revoke publish --goal g --user maria")
    assert results(pr.poll(failing()))["advancement_task"] == "gated"


def test_a_patch_that_is_linked_later_still_sets_the_boundary(loopx, pr):
    approved_patch(loopx, pr)
    fix = pr.poll(failing())["proposals"][0]["todo_id"]
    loopx.finish("patch", flags=f"--product {URL}")
    pr.poll(failing())
    assert (loopx.todo(fix)["required_write_scopes"], loopx.ready()) == (["src"], [fix])
    assert pr.is_quiet(failing())


def test_the_successor_of_a_sub_goals_patch_stays_in_that_goal(loopx, pr):
    loopx("goal add Sub --id sub --parent g")
    approved_patch(loopx, pr, "--goal sub")
    loopx.finish("patch", flags=f"--product {URL}")
    todo = loopx.todo(pr.poll(failing())["proposals"][0]["todo_id"])
    assert (todo["goal_id"], todo["required_write_scopes"]) == ("sub", ["src"])
    assert pr.is_quiet(failing())


def test_a_wait_that_starts_after_the_close_gets_its_gate_too(loopx, pr):
    pr.poll(gh(state="CLOSED"))
    loopx.add("notes", f"--resume-when pr_merged:{PR} --assign-agent bob")
    (gate,) = loopx.gates()
    assert loopx.should_run("bob")["decision"] == "ask_user"
    pr.poll(gh(state="CLOSED"))
    assert loopx.gates() == [gate]
    pr.poll(gh())
    loopx.add("later", f"--resume-when pr_merged:{PR}")
    assert loopx.gates() == []
