import shlex

import pytest

from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.errors import Conflict
from loopx.kernel.model.records import Question
from loopx.operations import answers
from loopx.operations.caller import Caller


def ask(loopx, flags="--option Redis --option 'Plain files'"):
    loopx.add("t")
    run = loopx.claim("t")
    gate = loopx(f"gate open 'Which cache?' --for t --run {run} {flags}")["todo"]["todo_id"]
    return gate, run


def run_copied(loopx, command, exit=0):
    return loopx("", *shlex.split(command)[1:], "--user", "kim", exit=exit)


@pytest.mark.parametrize(
    ("given", "answer"),
    [("--option 2", "Plain files"), ("2", "Plain files"), ("7", "7"), ("Neither", "Neither")],
)
def test_the_answer_is_in_the_next_context(loopx, given, answer):
    gate, run = ask(loopx)
    loopx(f"block t --run {run}")
    assert "2. Plain files" in loopx.text("inbox")
    assert loopx(f"gate answer {gate} {given} --user kim")["todo"]["answer"] == answer
    assert not loopx(f"gate answer {gate} {given} --user kim")["changed"]
    loopx.fails(3, f"gate answer {gate} --option 1 --user kim")
    context = loopx.text("context t")
    assert loopx.ready() == ["t"] and "answered" in context and f"> {answer}" in context


def test_a_number_that_is_itself_an_option_means_that_option(loopx):
    gate, _ = ask(loopx, "--option 2 --option 4")
    assert loopx(f"gate answer {gate} 2 --user kim")["todo"]["answer"] == "2"


def test_what_is_no_answer_is_refused(loopx):
    gate, _ = ask(loopx)
    for line in ("answer {} --option 3", "answer {} --option 0", "answer {}", "approve {}"):
        loopx.fails(2, f"gate {line.format(gate)} --user kim")
    loopx.fails(2, f"gate answer {gate} Redis --option 1 --user kim")
    loopx.fails(4, f"gate answer {gate} Redis --agent ada")


def test_words_never_grant_authority(loopx):
    gate, _ = ask(loopx, "--scope publish")
    loopx.fails(2, f"gate answer {gate} 'No way' --user kim")
    loopx.fails(2, "gate open Sure? --for t --scope deploy --option yes --user kim")


def test_a_copied_approval_covers_only_the_todos_that_were_shown(loopx):
    loopx.add("one", "--authority publish")
    (entry,) = loopx("inbox")["items"]
    loopx.add("two", "--authority publish")
    assert run_copied(loopx, entry["command"], exit=3)["error"]["code"] == "changed"
    (entry,) = loopx("inbox")["items"]
    loopx("todo edit two --description 'And delete the old one' --agent ada")
    run_copied(loopx, entry["command"], exit=3)
    run_copied(loopx, loopx("inbox")["items"][0]["command"])
    assert loopx.ready() == ["one", "two"]


def test_an_agent_that_lets_its_todo_go_makes_no_answer_stale(loopx):
    _, run = ask(loopx)
    (entry,) = loopx("inbox")["items"]
    loopx(f"block t --run {run}")
    run_copied(loopx, entry["choices"][0]["command"])


def test_a_copied_command_with_a_gap_does_nothing(loopx):
    ask(loopx)
    run_copied(loopx, loopx("inbox")["items"][0]["reject_command"], exit=2)
    for line in ("agent add NAME", "todo edit t --reviewer user:NAME --user kim"):
        loopx.fails(2, line)


def test_a_review_for_one_person_is_copied_with_their_name(loopx):
    loopx.add("t", "--reviewer user:maria")
    loopx.finish("t")
    loopx("", *shlex.split(loopx("inbox")["items"][0]["command"])[1:])
    assert loopx.todo("t")["status"] == "done"


def lost(loopx):
    for _ in range(2):
        loopx(f"run finish {loopx.claim('t')} --status failed")


def planned(loopx):
    loopx(f"plan propose t {loopx.file('plan.md', 'Step one')} --run {loopx.claim('t')}")


def silent(loopx):
    loopx.claim("t", flags="--ttl 1d")
    loopx.wait("2h")


def rejected(loopx):
    loopx("todo edit t --authority publish")
    loopx(f"gate reject {loopx.gates()[0]} --reason No --user kim")


def unanswered(loopx):
    loopx("todo edit t --reviewer agent:bob")
    loopx.finish("t")
    loopx.wait("2h")


WAITS = {
    "question": ["gate open Which? --for t --option This"],
    "permission": ["todo edit t --authority publish"],
    "review": ["todo edit t --reviewer user:kim", lambda loopx: loopx.finish("t")],
    "plan": [planned],
    "blocked": ["block t --owner board --action Sign"],
    "assigned": ["todo assign t --assign-user kim"],
    "mention": ["comment t '@kim look' --agent ada"],
    "lost": [lost],
    "silent": [silent],
    "rejected": [rejected],
    "unanswered": [unanswered],
    "ignored": ["comment t '@ada look' --user kim", lambda loopx: loopx.wait("2h")],
    "cancelled": ["todo add b --id b", "todo depend t --on b", "todo cancel b"],
    "parked": ["todo add b --id b --backlog", "todo depend t --on b"],
    "paused": ["todo assign t --assign-agent ada", "mode set paused --agent-name ada --user kim"],
    "retired": ["todo assign t --assign-agent ada", "agent retire ada --user kim"],
    "budget": ["budget set --per day --runs 1 --user kim", lambda loopx: loopx.finish("t")],
}


@pytest.mark.parametrize("wait", WAITS)
def test_every_choice_of_every_entry_answers_it_once(loopx, wait, monkeypatch, tmp_path_factory):
    def entry():
        loopx.add("t", "--user kim")
        for step in WAITS[wait]:
            step(loopx) if callable(step) else loopx(step)
        (found,) = loopx("inbox")["items"]
        return found

    found = entry()
    assert found["choices"]
    for number, choice in enumerate(found["choices"]):
        if number:
            loopx = type(loopx)(tmp_path_factory.mktemp("again"), monkeypatch)
            for line in ("init --mission g --agent-name ada", "agent add bob"):
                loopx(line)
            found = entry()
        question = Question(found["todo_id"], found["kind"], found["version"])
        caller = Caller("answer", Actor(user="kim"), workspace.find())
        answers.give(caller, question, choice["name"], "bob")
        assert caller.changed
        with pytest.raises(Conflict):
            answers.give(caller, question, choice["name"], "bob")


def test_a_rejected_question_is_in_the_inbox_beside_an_open_request_for_permission(loopx):
    gate, _ = ask(loopx, "")
    loopx("todo edit t --authority publish --user kim")
    loopx(f"gate reject {gate} --reason No --user kim")
    assert "$ loopx unblock t" in loopx.text("inbox --list")
