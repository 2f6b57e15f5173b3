from datetime import UTC, datetime

import pytest


def add(loopx, cron, flags="--tz UTC"):
    return loopx(f"routine add Report --cron '{cron}' --user kim {flags}")["routine"]


def beat(loopx, finish=True):
    """The due times of the todos that a beat adds."""
    made = [loopx.todo(step["todo_id"]) for step in loopx("heartbeat")["steps"]]
    for todo in made if finish else ():
        loopx(f"done {todo['todo_id']} --user kim")
    return [todo["created_at"][5:16] for todo in made]


def test_one_todo_for_each_due_time_with_what_was_asked(loopx):
    routine = add(loopx, "0 9 * * *", "--tz Europe/Berlin --assign-agent ada --authority publish")
    assert routine["next_at"] == "2030-01-01T08:00:00.000Z"
    loopx.wait("7h59m")
    assert beat(loopx) == []
    loopx.wait("3m")
    assert (beat(loopx, finish=False), beat(loopx)) == (["01-01T08:00"], [])
    (todo,) = loopx("todo list --class advancement_task")["todos"]
    assert (todo["title"], todo["claimed_by"], todo["gates"]) == ("Report", "ada", loopx.gates())


def test_none_is_added_while_the_last_is_open_and_those_times_are_skipped(loopx):
    add(loopx, "@hourly")
    loopx.wait("1h")
    beat(loopx, finish=False)
    loopx.wait("3h30m")
    assert not loopx("heartbeat")["changed"]
    loopx("done --user kim", *loopx.ready())
    assert beat(loopx) == []
    loopx.wait("30m")
    assert beat(loopx) == ["01-01T05:00"]


@pytest.mark.parametrize(
    ("flag", "times"),
    [("", ["01-04T00:00"]), ("--catch-up", ["01-02T00:00", "01-03T00:00", "01-04T00:00"])],
)
def test_missed_times_are_skipped_unless_asked_for(loopx, flag, times):
    add(loopx, "@daily", f"--tz UTC {flag}")
    loopx.wait("3d5h")
    assert [time for _ in range(5) for time in beat(loopx)] == times


@pytest.mark.parametrize(
    ("day", "cron", "times"),
    [
        # 02:30 doesn't exist on 31 March, and comes twice on 27 October.
        ((3, 30), "30 2 * * *", ["03-30T01:30", "03-31T01:00", "04-01T00:30"]),
        ((10, 26), "30 2 * * *", ["10-26T00:30", "10-27T00:30", "10-28T01:30"]),
        ((10, 26), "0 9 * * *", ["10-26T07:00", "10-27T08:00", "10-28T08:00"]),
    ],
)
def test_daylight_saving_changes(loopx, day, cron, times):
    loopx.now = datetime(2030, *day, tzinfo=UTC)
    add(loopx, cron, "--tz Europe/Berlin")
    made = []
    for _ in range(3 * 48 - 6):
        loopx.wait("30m")
        made += beat(loopx)
    assert made == times


def test_adding_twice_and_removing(loopx):
    routine = add(loopx, "@daily")
    loopx.wait("1m")
    assert add(loopx, "0  0 * * *") == routine
    loopx.fails(3, "goal remove g")
    loopx(f"routine remove {routine['routine_id']} --user kim")
    loopx.wait("2d")
    assert (beat(loopx), loopx("routine list")["routines"]) == ([], [])


def test_a_closed_goal_gets_no_todos(loopx):
    add(loopx, "@daily")
    loopx("goal close g")
    loopx.wait("2d")
    assert beat(loopx) == []


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("daily", "UTC", "minute, hour"),
        ("* * * * * *", "UTC", "minute, hour"),
        ("61 * * * *", "UTC", "minute"),
        ("0 0 31 2 *", "UTC", "day-of-month"),
        ("@daily", "Mars/Olympus", "time zone"),
        ("@daily", "../etc", "time zone"),
        ("@daily", "Europe", "time zone"),
    ],
)
def test_bad_routines(loopx, cron, zone, cause):
    assert cause in loopx.fails(2, f"routine add T --user kim --tz {zone} --cron", cron)["message"]
