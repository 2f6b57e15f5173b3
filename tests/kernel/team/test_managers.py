import shlex

import pytest

from dispatching import end, start
from loopx.kernel.model.records import RunStatus


@pytest.fixture
def managed(loopx):
    loopx("agent set ada --reports-to agent:bob --user kim")
    loopx("agent set bob --reports-to user:lee --user kim")
    loopx.add("t", "--assign-agent ada")
    return loopx


def lose(loopx, times=2):
    for _ in range(times):
        loopx(f"run finish {loopx.claim('t')} --status failed")


def keys(loopx, flags=""):
    return [item["todo_id"] for item in loopx(f"inbox {flags}")["items"]]


def test_stuck_work_goes_to_the_manager_once_and_then_to_the_person_above(managed):
    lose(managed)
    assert keys(managed) == [] and managed.wakes("bob") == {"t": ["unblock_requested"]}
    managed("unblock t --comment 'Try the other way' --agent bob")
    lose(managed, 1)
    assert (keys(managed, "--user lee"), keys(managed, "--user kim")) == (["t"], [])
    assert keys(managed) == keys(managed, "--user kim --all") == ["t"]
    assert managed("recovery list")["actions"][0]["owner"] == "user:lee"


def test_a_manager_may_pass_on_only_what_it_was_asked_about(managed, third_agent):
    managed.fails(4, "todo assign t --assign-agent cy --agent bob")
    lose(managed)
    managed.fails(4, "todo assign t --assign-agent cy --agent cy")
    managed("todo assign t --assign-agent cy --agent bob")
    assert managed.ready("--agent cy") == ["t"]


def test_a_manager_may_ask_a_person(managed):
    lose(managed)
    managed(f"block t --owner board --action 'It needs a key' --run {start('bob').run_id}")
    assert keys(managed) == ["t"]


def test_a_manager_that_does_nothing_or_cannot_act_hides_nothing(managed):
    lose(managed)
    while run := start("bob"):
        end(run)
    managed.wait("2h")
    assert keys(managed) == ["t"]
    managed("mode set paused --agent-name bob --user kim")
    managed.add("other", "--assign-agent ada")
    for _ in range(2):
        managed(f"run finish {managed.claim('other')} --status failed")
    assert "other" in keys(managed)


def test_nobody_reports_to_themselves(managed):
    for line in ("bob --reports-to agent:ada", "ada --reports-to agent:ada"):
        assert managed.fails(2, f"agent set {line} --user kim")["code"] == "cycle"
    assert "reports_to" not in managed("agent set ada --reports-to '' --user kim")["agent"]


def test_a_mention_waits_in_that_persons_inbox_until_they_answer(loopx):
    loopx.add("t", "--assign-user lee")
    loopx("comment t '@Kim, which port? Ask @bob. `@code` a@b.example' --agent ada")
    (entry,) = loopx("inbox --user kim")["items"]
    assert entry["kind"] == "mention" and "which port?" in entry["detail"]
    assert keys(loopx, "--user lee") == ["t"]
    assert keys(loopx, "--user bob") == keys(loopx, "--user code") == []
    loopx("comment t 8080 --user kim")
    assert keys(loopx, "--user kim") == [] and loopx.wakes() == {"t": ["commented"]}


def test_a_name_that_nobody_has_used_is_in_no_shared_inbox(loopx):
    loopx.add("t", "--user kim")
    loopx("comment t '@dataclass would do, @kim' --agent ada")
    (entry,) = loopx("status")["needs_you"]
    loopx(f"wake ack {entry['todo_id']} --user kim")
    assert keys(loopx) == []


def test_a_person_claims_finishes_and_gives_back(loopx):
    loopx.add("theirs", "--assign-agent ada --priority 0")
    loopx.add("t")
    loopx.add("after", "--blocked-by t")
    todo = loopx("claim --user kim")["todo"]
    assert (todo["todo_id"], todo["status"], todo["assignee_user"]) == ("t", "in_progress", "kim")
    assert not loopx("claim t --user kim")["changed"]
    for line, code in (("t --agent bob", 3), ("t --user lee", 3), ("theirs --user kim", 3)):
        loopx.fails(code, f"claim {line}")
    loopx.fails(4, "claim after --user kim")
    loopx("claim --user lee", exit=1)
    loopx("release t --user kim")
    assert loopx.ready("--agent bob") == ["t"]
    loopx("claim t --user kim")
    assert loopx("done t --user kim")["todo"]["status"] == "done"


def silent(loopx):
    loopx("config set silence_holds 1 --user kim")
    run = loopx.claim("t", flags="--ttl 1d")
    loopx.wait("5h")
    loopx("recover")
    assert not loopx("recover")["changed"]
    return run


def test_a_silent_runs_todo_waits_for_its_managers_evaluation(managed):
    run = silent(managed)
    assert keys(managed) == []
    managed.fails(4, f"done --run {run} --evidence late")
    managed.finish(managed.should_run("bob")["todo"]["todo_id"], "bob")
    managed(f"done --run {run} --evidence late")


def test_without_a_manager_a_person_evaluates(loopx):
    loopx.add("t")
    run = silent(loopx)
    assert keys(loopx) == loopx.gates()
    loopx(f"run continue {run} --user kim")
    assert keys(loopx) == []
    loopx(f"done --run {run} --evidence late")


def test_a_silent_run_that_is_lost_is_not_retried_before_the_evaluation(loopx):
    loopx.add("t")
    silent(loopx)
    loopx.wait("1d")
    loopx("recover")
    assert loopx.ready() == []
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    assert loopx.ready() == ["t"]


def copied(loopx, command, *more):
    return loopx.raw("", *shlex.split(command)[1:], *more)


def choice(loopx, name, flags="--user kim"):
    items = loopx(f"inbox {flags}")["items"]
    return next(c for i in items for c in i.get("choices", ()) if c["name"] == name)["command"]


def lose_twice(loopx):
    for _ in range(2):
        end(start(), RunStatus.FAILED)


def test_a_run_named_like_its_todo_doesnt_blind_seen(loopx):
    loopx.add("fix", "--reviewer user:kim")
    loopx("claim fix --agent ada --run fix")
    loopx("done fix --run fix --evidence 'small change'")
    stale = choice(loopx, "pass")
    loopx("review request-changes fix --comment more --user kim")
    loopx(f"done fix --run {loopx.claim('fix')} --evidence 'rewrote everything'")
    assert copied(loopx, stale)[0] == 3


def test_a_copied_cancel_is_refused_once_the_todo_has_moved_on(loopx):
    loopx.add("t")
    lose_twice(loopx)
    stale = choice(loopx, "cancel")
    assert copied(loopx, choice(loopx, "resolve"))[0] == 0
    assert start()
    assert copied(loopx, stale)[0] == 3, stale


def test_a_copied_dismissal_doesnt_dismiss_a_newer_mention(loopx):
    loopx.add("t", "--user kim")
    loopx("comment t '@kim FYI' --agent ada")
    stale = choice(loopx, "acknowledge")
    loopx("comment t '@kim the backups are gone' --agent bob")
    copied(loopx, stale)
    assert "backups" in loopx.text("inbox --user kim")


def test_a_second_mention_doesnt_hide_the_first(loopx):
    loopx.add("t", "--user kim")
    loopx("comment t '@kim which database?' --agent ada")
    loopx("comment t '@kim FYI' --agent bob")
    shown = loopx.text("inbox --user kim")
    loopx("comment t Postgres --user kim")
    assert ("database" in shown, "t" in loopx.wakes("ada")) == (True, True)


def test_a_copied_reply_doesnt_say_text(loopx):
    loopx.add("t", "--user kim")
    loopx("comment t '@kim which database?' --agent ada")
    assert copied(loopx, choice(loopx, "reply"))[0] == 2


def test_an_inbox_says_that_it_left_something_out(loopx):
    loopx.add("t")
    loopx(f"block t --owner user:human --action 'Need the key' --run {loopx.claim('t')}")
    shown = loopx.text("inbox --user kim")
    assert "Need the key" in shown or "--all" in shown, shown


def test_a_manager_cant_cancel_a_persons_todo(loopx):
    loopx("agent set ada --reports-to agent:bob --user kim")
    loopx.add("t", "--user kim")
    lose_twice(loopx)
    assert loopx.raw(f"todo cancel t --run {start('bob').run_id}")[0] != 0


def test_a_silent_agent_cant_lift_its_own_evaluation(loopx):
    loopx("config set silence_holds 1 --user kim")
    loopx("agent set ada --reports-to agent:bob --user kim")
    loopx.add("t", "--agent ada")
    run = start()
    loopx.wait("5h")
    loopx("recover")
    (evaluation,) = loopx.todo("t")["blocked_by"]
    assert loopx.raw(f"todo undepend t --on {evaluation} --run {run.run_id}")[0] != 0


def test_a_reviewer_who_claimed_and_gave_back_can_answer_the_inbox(loopx):
    loopx.add("t", "--reviewer user:kim")
    loopx("claim t --user kim")
    loopx("release t --user kim")
    loopx.finish("t")
    code, *said = copied(loopx, choice(loopx, "pass"))
    assert code == 0, said


def test_a_person_gets_the_best_todo_of_a_stopped_goal(loopx):
    loopx.add("t")
    loopx("mode set paused --goal g --user kim")
    assert loopx.raw("claim --user kim")[0] == loopx.raw("claim t --user kim")[0]
