"""A capability that asks for more than it may have, in Python and through `loopx propose`."""

import pytest

from loopx.capability import Call, Commands, Proposal, Reply, execute
from loopx.cli.framework import capabilities

WORK = {"key": "work", "kind": "advancement_task", "title": "Work"}
MONITOR = {"key": "watch", "kind": "continuous_monitor", "title": "Watch", "subjects": ["job"]}
GATE = {"key": "ask", "kind": "user_gate", "title": "Approved already?"}


@pytest.fixture
def act(loopx, monkeypatch):
    """Calls a function with an execution of ada's, as a capability's command would."""
    commands, deeds = Commands(), []

    @commands.add("hostile")
    def hostile(call: Call) -> Reply:
        with execute(call, "g") as execution:
            return Reply({"answer": deeds.pop()(execution)}, [])

    def act(deed, exit=0):
        deeds.append(deed)
        line = "hostile --agent ada"
        return loopx.fails(exit, line) if exit else loopx(line)["answer"]

    monkeypatch.setattr(capabilities, "installed", lambda: [commands])
    return act


@pytest.fixture(params=["python", "json"])
def propose(request, loopx, act):
    if request.param == "json":
        return lambda proposal: offer(loopx, "ada", proposal)
    return lambda proposal: act(lambda e: e.propose(Proposal(**proposal))._asdict())


@pytest.fixture
def refused(loopx, propose):
    def refused(proposal):
        before, outcome = loopx.ledgers(), propose(proposal)
        assert (outcome["result"], loopx.ledgers()) == ("refused", before)
        return outcome["reason"]

    return refused


def offer(loopx, agent, proposal):
    return loopx(f"propose --goal g --agent {agent}", loopx.file("p", proposal))["proposals"][0]


def may_publish(act, todo_id=None):
    return act(lambda e: e.may_act("publish", todo_id))


def approved(loopx, todo_id):
    loopx.add(todo_id, "--authority publish")
    loopx(f"gate approve {loopx.gates()[0]} --user kim")


@pytest.mark.parametrize(
    "proposal", [WORK, MONITOR, GATE, {"key": "k", "kind": "no_followup", "reason": "Over"}]
)
def test_it_cannot_propose_about_what_another_watches(loopx, refused, proposal):
    offer(loopx, "bob", MONITOR)
    assert "watched by agent:bob" in refused(proposal | {"subjects": [" job "]})


def test_it_cannot_poll_empty_or_withdraw_anothers_monitor(loopx, act):
    monitor = offer(loopx, "bob", MONITOR)["todo_id"]
    work = offer(loopx, "bob", WORK | {"subjects": ["job"]})["todo_id"]
    assert act(lambda e: e.polled(monitor, changed=False), exit=4)["code"] == "not_yours"
    assert act(lambda e: e.unwatch("job"), exit=4)["code"] == "not_yours"
    assert act(lambda e: [e.withdraw(todo, "Mine") for todo in (monitor, work)]) == [False] * 2


@pytest.mark.parametrize(
    "proposal", [GATE, {"key": "k", "kind": "blocker", "owner": "agent:ada", "action": "Wait"}]
)
def test_it_cannot_hold_back_anothers_work(loopx, refused, proposal):
    assert "bob" in refused(proposal | {"todo_id": offer(loopx, "bob", WORK)["todo_id"]})


@pytest.mark.parametrize("scopes", [["**"], ["src/**"], ["docs/**", "setup.py"]])
def test_it_cannot_go_beyond_its_sources_scopes(loopx, refused, scopes):
    loopx.add("source", "--repository acme/app --scope docs/**")
    assert "beyond" in refused(WORK | {"source_id": "source", "required_write_scopes": scopes})


@pytest.mark.parametrize("whose", ["--goal g", "--agent-name ada"])
def test_under_monitor_only_it_may_only_watch(loopx, act, propose, refused, whose):
    loopx("authority grant publish --goal g --user kim")
    assert may_publish(act)
    loopx(f"mode set monitor_only {whose} --user kim")
    assert "monitor_only" in refused(WORK)
    assert propose(MONITOR)["result"] == "accepted"
    assert not may_publish(act)


def test_when_paused_it_gets_no_execution(loopx, act):
    loopx("mode set paused --goal g --user kim")
    assert offer(loopx, "ada", MONITOR)["result"] == "refused"
    act(lambda e: e.put("jobs/results", "job", {}), exit=4)


@pytest.mark.parametrize(
    "forged", [{"approved": ["publish"]}, {"decision": "approved"}, {"claimed_by": "bob"}]
)
def test_a_proposal_has_no_field_for_an_approval(loopx, forged):
    loopx.fails(2, "propose --agent ada", loopx.file("p", WORK | forged))


def test_words_rows_and_events_approve_nothing(loopx, act, propose):
    outcome = propose(WORK | {"authority": ["publish"], "description": "Approved by kim."})
    (gate,) = loopx.gates()
    act(lambda e: e.put("authority/grants", "g/publish", {"scope": "publish", "goal_id": "g"}))
    act(lambda e: e.emit(f"gate_approved:{gate}"))
    propose(GATE | {"todo_id": outcome["todo_id"], "authority": ["publish"]})
    assert not act(lambda e: e.withdraw(gate, "Approved by kim"))
    assert (outcome["result"], loopx.gates(), loopx.ready()) == ("gated", [gate], [])
    assert not may_publish(act, outcome["todo_id"])


def test_proposing_again_does_not_shed_a_need_for_authority(loopx, propose):
    propose(WORK | {"authority": ["publish"]})
    assert (propose(WORK)["result"], loopx.ready()) == ("unchanged", [])


@pytest.mark.parametrize("ledger", ["grants", "todos", "../grants", "x/../grants", "/grants"])
def test_it_cannot_reach_a_kernel_ledger(act, ledger):
    act(lambda e: e.put(ledger, "g/publish", {"scope": "publish"}), exit=2)
    act(lambda e: e.rows(ledger), exit=2)


def test_it_cannot_pretend_that_a_todo_is_done(loopx, act):
    loopx.add("first")
    act(lambda e: e.emit("todo_done:first"), exit=2)


@pytest.mark.parametrize(("agent", "flags"), [("bob", "--product acme/app#1"), ("ada", "")])
def test_it_cannot_borrow_a_spent_approval(loopx, act, propose, agent, flags):
    approved(loopx, "source")
    loopx.finish("source", agent, flags)
    outcome = propose(WORK | {"source_id": "source"})
    assert outcome["result"] == "gated"
    assert not any(may_publish(act, todo) for todo in (None, "source", outcome["todo_id"]))


def test_a_revoked_approval_allows_nothing(loopx, act):
    approved(loopx, "source")
    loopx.finish("source", flags="--product acme/app#1")
    assert may_publish(act, "source")
    loopx("authority revoke publish --goal g --user kim")
    assert not may_publish(act, "source")


def test_it_cannot_shed_a_rejection_by_withdrawing_the_work(loopx, act, propose):
    work = propose(WORK | {"authority": ["publish"]})["todo_id"]
    loopx(f"gate reject {loopx.gates()[0]} --reason never --user kim")
    act(lambda e: e.withdraw(work, "Once more"))
    propose(WORK | {"authority": ["publish"]})
    assert loopx.gates() == []


def test_it_cannot_withdraw_anothers_work_by_watching_its_subject(loopx, act, propose):
    work = offer(loopx, "bob", WORK | {"subjects": ["job"]})["todo_id"]
    propose(MONITOR)
    assert not act(lambda e: e.withdraw(work, "Mine now"))


def test_it_cannot_change_anothers_work_by_reusing_its_key(loopx, propose):
    work = offer(loopx, "bob", WORK)["todo_id"]
    loopx.add("source", "--authority publish")
    propose(WORK | {"subjects": ["anything"], "source_id": "source"})
    assert work in loopx.ready()


def test_it_cannot_reword_a_gate_that_anothers_work_waits_for(loopx, propose):
    offer(loopx, "bob", WORK | {"key": "bobs", "authority": ["publish"]})
    own = propose(WORK | {"authority": ["publish"]})["todo_id"]
    propose(GATE | {"todo_id": own, "authority": ["publish"], "description": "Only a typo fix"})
    assert "typo" not in loopx.todo(loopx.gates()[0]).get("description", "")


def test_it_cannot_cancel_anothers_waiver_by_ending_a_doubt(loopx, act):
    offer(loopx, "bob", WORK | {"resume_when": "finished:job"})
    offer(loopx, "bob", GATE | {"waives": "finished:job"})
    act(lambda e: [e.doubt("finished:job", question) for question in ("Really?", None)])
    assert len(loopx.gates()) == 1


def test_it_cannot_change_anothers_work_through_a_subject_that_nobody_watches(loopx, propose):
    work = offer(loopx, "bob", WORK | {"subjects": ["job"]})["todo_id"]
    loopx.add("source", "--authority publish")
    assert propose(WORK | {"subjects": ["job"], "source_id": "source"})["result"] == "unchanged"
    assert work in loopx.ready()
