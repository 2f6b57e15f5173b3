from datetime import timedelta

import pytest

from dispatching import end, start
from loopx.kernel import workspace
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Refusal, RunStatus
from loopx.kernel.planning import routines

YEAR = timedelta(days=365)


@pytest.fixture(params=[YEAR, timedelta(hours=20)])
def ahead(loopx, request):
    """Does something while the clock is ahead, and puts the clock right."""

    def act(*steps):
        loopx.now += request.param
        found = [step() if callable(step) else loopx(step) for step in steps]
        loopx.now -= request.param
        assert loopx.should_run()["next_command"] == "loopx recover"
        loopx("recover")
        return found

    return act


def fire():
    with workspace.find().transaction(Actor(), "heartbeat") as tx:
        return [todo.todo_id for todo in routines.fire(tx)]


def test_a_claim_runs_out_in_its_own_time(loopx, ahead):
    loopx.add("t")
    ahead("claim t --agent ada")
    loopx.wait("44m")
    assert loopx.should_run()["decision"] == "wait"
    loopx.wait("2m")
    assert loopx.should_run()["decision"] == "repair"


def test_a_routine_and_a_monitor_go_on(loopx, ahead):
    loopx("routine add Triage --cron @hourly --tz UTC --user kim")
    monitor = loopx("monitor add Watch --cadence 1h --goal g --agent ada")["todo"]["todo_id"]
    ahead(lambda: loopx.finish(*fire()), f"monitor poll {monitor} --result changed --agent ada")
    assert not fire() and loopx.should_run()["decision"] == "wait"
    loopx.wait("1h")
    assert fire() and loopx.should_run()["decision"] == "monitor"


def test_what_was_spent_counts_as_spent_now(loopx, ahead):
    loopx("quota set --goal g --slots 1 --window 5m --user kim")
    loopx("budget set --per day --runs 2 --user kim")
    for key in ("one", "two", "three"):
        loopx.add(key)
    ahead(lambda: loopx.finish("one"))
    assert loopx.ready() == []
    loopx.wait("6m")
    loopx.finish("two")
    loopx.wait("6m")
    assert loopx.ready() == []
    loopx.wait("1d")
    assert loopx.ready() == ["three"]


def test_a_grant_and_a_rate_limit_last_as_long_as_they_were_meant_to(loopx, ahead):
    loopx.add("t")
    ahead(
        "authority grant publish --goal g --expires 1h --user kim",
        lambda: end(start(), RunStatus.FAILED, refusal=Refusal.RATE_LIMIT),
    )
    assert loopx("authority list")["total"] == 1 and start() is None
    loopx.wait("61m")
    assert loopx("authority list")["total"] == 0 and start()


def test_the_past_can_still_be_read(loopx, ahead):
    ahead("todo add Early")
    for number in range(3):
        loopx.wait("1h")
        loopx.add(f"t{number}")
    assert loopx("status --at 90m")["counts"]["todo"] == 2


def test_a_clock_that_is_behind_rewrites_nothing(loopx):
    loopx.add("old")
    loopx.now += YEAR
    loopx.add("t")
    loopx.now += YEAR
    loopx.claim("t")
    before = loopx.ledgers()
    for years in (1.5, 3):
        loopx.now -= YEAR * years
        loopx("recover")
        loopx.now += YEAR * years
    assert loopx.ledgers() == before
