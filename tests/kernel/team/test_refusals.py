from datetime import timedelta

import pytest

from dispatching import end, start
from loopx.kernel import workspace
from loopx.kernel.model.records import Refusal, RunStatus
from loopx.kernel.work import dispatch


def refuse(agent="ada", refusal=Refusal.RATE_LIMIT, **seen):
    end(start(agent), RunStatus.FAILED, refusal=refusal, **seen)


@pytest.mark.parametrize("refusal", list(Refusal))
def test_no_refusal_costs_an_attempt(loopx, refusal):
    loopx.add("t")
    for _ in range(3):
        refuse(refusal=refusal)
        assert start() is None
        loopx("mode set active --agent-name ada --user kim")
    assert not {"dispatches", "was_lost", "route"} & loopx.rows("todos")["t"].keys()


def test_status_and_why_say_until_when(loopx):
    loopx("agent retire bob --user kim")
    loopx.add("t")
    loopx.add("next")
    refuse(resets_at=loopx.now + timedelta(hours=2))
    (waiting,) = loopx("status")["limited"]
    assert (waiting["agent"], waiting["until"]) == ("ada", "2030-01-01T02:00:00.000Z")
    for line in ("status", "why t", "why next", "agent show ada"):
        assert "(in 2h)" in " ".join(loopx.text(line).split())
    assert loopx.should_run()["retry_after_seconds"] == 7200 and loopx("inbox")["total"] == 0
    loopx.wait("2h")
    assert start().todo_id == "t"


@pytest.mark.parametrize(
    ("refusal", "word"), [(Refusal.LOGIN, "login"), (Refusal.BILLING, "billing")]
)
def test_what_waiting_cannot_mend_pauses_the_agent_and_tells_a_person(loopx, refusal, word):
    loopx("agent set ada --fallback bob --user kim")
    loopx.add("t")
    refuse(refusal=refusal)
    (entry,) = loopx("inbox")["items"]
    assert word in entry["title"] and start("bob").todo_id == "t"
    loopx.wait("2d")
    assert loopx("agent show ada")["agent"]["mode"] == "paused"
    loopx(f"recovery resolve {entry['todo_id']} --user kim")
    assert loopx("agent show ada")["agent"]["mode"] == "active"


def test_todos_go_to_the_first_fallback_that_can_take_each(loopx, third_agent):
    loopx("agent set ada --fallback bob --capability gpu --user kim")
    loopx("agent set bob --fallback cy --user kim")
    loopx("agent set cy --fallback ada --user kim")
    loopx.add("held", "--priority 0")
    loopx.add("reviewed", "--assign-agent ada --reviewer agent:bob")
    loopx.add("special", "--assign-agent ada --needs gpu")
    loopx.add("later", "--assign-agent ada --blocked-by held")
    refuse()

    def owners():
        return [loopx.todo(key)["claimed_by"] for key in ("held", "reviewed", "special", "later")]

    assert owners() == ["bob", "cy", "ada", "ada"]
    loopx.finish("held", "bob")
    loopx("recover")
    assert owners()[3] == "bob"
    refuse("bob")
    refuse("cy")
    assert owners()[1:] == ["cy", "ada", "cy"] and not loopx("recover")["changed"]


def test_a_caller_that_runs_itself_can_ask_to_wait(loopx):
    loopx("agent set ada --fallback bob --user kim")
    loopx.add("t")
    loopx(f"run finish {loopx.claim('t')} --retry-after 90m")
    assert loopx.should_run()["retry_after_seconds"] == 5400
    assert loopx.should_run("bob")["todo"]["todo_id"] == "t"


def test_a_fallback_is_another_agent(loopx):
    loopx.fails(2, "agent set ada --fallback ada --user kim")
    loopx.fails(5, "agent set ada --fallback nobody --user kim")


def test_a_session_is_resumed_only_by_the_agent_whose_turn_was_last(loopx):
    def resumed(run, is_confined=False):
        with workspace.find().read() as state:
            return dispatch.session_to_resume(state, run, is_confined)

    loopx.add("t")
    for agent, heir, expected in (
        ("ada", "ada", None),
        ("ada", "bob", "ada"),
        ("bob", "ada", None),
    ):
        run = start(agent)
        assert (resumed(run), resumed(run, is_confined=True)) == (expected, None)
        loopx(f"handoff --run {run.run_id} --summary {run.run_id} --next more --to {heir}")
        end(run, session=agent)
    assert resumed(start()) is None


def test_a_new_command_keeps_the_adapter_of_the_same_program_or_says_that_it_went(loopx):
    loopx("agent set ada --adapter claude-code --model opus --user kim")
    agent = loopx("agent set ada --command 'npx claude --allowedTools Bash' --user kim")["agent"]
    assert (agent["adapter"], agent["model"]) == ("claude-code", "opus")
    assert "no longer has the adapter" in loopx.text("agent set ada --command ./work --user kim")
    assert not {"adapter", "model"} & loopx("agent show ada")["agent"].keys()


def test_a_fallback_that_is_out_of_budget_gets_nothing(loopx):
    loopx("agent set ada --fallback bob --user kim")
    loopx("budget set --per day --runs 1 --agent-name bob --user kim")
    loopx.add("first")
    loopx.finish("first", "bob")
    loopx.add("t", "--assign-agent ada")
    end(start(), RunStatus.FAILED, refusal=Refusal.OUTAGE)
    loopx.wait("6m")
    assert start("ada") or start("bob")


def test_a_fallback_that_cant_be_started_gets_nothing(loopx):
    loopx("agent set ada --command true --fallback bob --user kim")
    loopx.add("t", "--assign-agent ada")
    end(start(), RunStatus.FAILED, refusal=Refusal.OUTAGE)
    loopx.wait("6m")
    assert loopx.todo("t")["claimed_by"] == "ada" or loopx("inbox")["total"]
