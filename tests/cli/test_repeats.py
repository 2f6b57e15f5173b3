import pytest

from loopx.kernel.runs import requests

WRITES = [
    "claim --agent ada",
    "comment one Hello --user kim",
    "run start --agent ada",
    "monitor poll watch --result unchanged --agent bob",
    "todo add Another --allow-duplicate",
    "routine add Sweep --cron @midnight --tz UTC --user kim",
]


@pytest.fixture
def busy(loopx):
    loopx.add("one")
    loopx.add("two")
    loopx.watch = loopx("monitor add Watch --goal g --agent bob")["todo"]["todo_id"]
    return loopx


@pytest.mark.parametrize("line", WRITES)
def test_a_repeat_writes_nothing_and_gives_the_first_answer(busy, line):
    line = f"{line.replace('watch', busy.watch)} --idempotency-key k1"
    first, before = busy(line), busy.ledgers()
    busy.wait("1m")
    assert first["changed"] and busy(line) == first | {"changed": False, "repeated": True}
    assert busy.text(line) and busy.ledgers() == before


@pytest.mark.parametrize("line", WRITES[:3])
def test_so_does_one_whose_process_died_before_it_had_an_answer(busy, line, monkeypatch):
    monkeypatch.setattr(requests, "record_reply", lambda *_: None)
    first, before = busy(f"{line} --idempotency-key k1"), busy.ledgers()
    again = busy(f"{line} --idempotency-key k1")
    assert (again["changed"], again.get("run_id")) == (False, first.get("run_id"))
    assert busy.ledgers() == before


def test_a_key_is_one_callers_and_for_one_call(busy):
    busy("comment one Hello --agent ada --idempotency-key 1")
    assert busy("comment one Hello --agent bob --idempotency-key 1")["changed"]
    error = busy.fails(3, "comment one Goodbye --agent ada --idempotency-key 1")
    assert error["code"] == "key_reused"


def test_a_call_that_did_nothing_does_not_use_its_key_up(loopx):
    loopx("claim --agent ada --idempotency-key k", exit=1)
    loopx.add("t")
    assert loopx("claim --agent ada --idempotency-key k")["todo"]["todo_id"] == "t"


def test_racing_repeats_act_once(busy):
    busy.use_real_clock()
    racers = [busy.spawn("claim --agent ada --idempotency-key k --json") for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4 and len(busy.rows("runs")) == 1


def test_a_repeat_of_a_refusal_is_no_success(loopx):
    loopx.add("t")
    loopx(f"monitor arm t --in 1m --max-attempts 1 --run {loopx.claim('t')}")
    loopx.wait("2m")
    run = loopx("run start --agent ada")["run_id"]
    loopx(f"claim t --run {run}")
    line = f"monitor arm t --in 1m --run {run} --idempotency-key k"
    first, again = loopx.raw(line), loopx.raw(line)
    assert first[0] == again[0], (first, again)
