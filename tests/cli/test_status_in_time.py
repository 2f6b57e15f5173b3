import json
import signal
import time

import pytest


@pytest.fixture
def history(loopx):
    """In Tokyo, a todo comes at 10:00, is claimed at 11:00 and is done at 12:00. It is 13:00."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        for line in (
            "todo add T --id t",
            "claim t --agent ada --run r --ttl 2h",
            "done t --run r --evidence ok",
        ):
            loopx.wait("1h")
            loopx(line)
        loopx.wait("1h")
        yield loopx
    time.tzset()


def test_a_past_moment_is_shown_however_it_is_named(history):
    before = history.ledgers()
    for typed, status in {
        "30m": "done",
        "2h": "in_progress",
        "1h30m": "in_progress",
        "2 hours 1 min ago": "todo",
        "10:30": "todo",
        "9:30": None,
        "14:00": None,
        "2030-01-01": None,
        "2030-01-01 11:30": "in_progress",
        "2030-01-01T01:30Z": "todo",
    }.items():
        counts = history("status --at", typed)["counts"]
        assert next((name for name in counts if counts[name]), None) == status, typed
    assert history("status --at 90m")["running"][0]["detail"] == "ada, run r, for 30m"
    assert history.text("status --at 90m").startswith("As of 2030-01-01 11:30:00 JST")
    assert history.ledgers() == before


def test_the_past_offers_no_commands(loopx):
    loopx.add("t", "--assign-user maria")
    loopx.wait("1h")
    assert "$ loopx done t" in loopx.text("status")
    assert "assigned to maria" in (page := loopx.text("status --at 5m")) and "$" not in page


def test_a_moment_that_cannot_be_shown_says_why(loopx):
    for flags, cause in {
        "--at soon": "not a time",
        "--at 25:00": "not a time",
        "--at 2031-01-01": "in the future",
        "--at 1950-01-01": "before 1970",
        "--at 1h --watch": "not both",
    }.items():
        assert cause in loopx.fails(2, f"status {flags}")["message"]
    assert "no goal g yet" in loopx.fails(5, "status --at 2d --goal g")["message"]


def test_a_watch_prints_each_change_into_a_pipe_and_ends_with_its_reader(terminal, loopx):
    process = loopx.spawn("status --watch --json")
    assert json.loads(process.stdout.readline())["counts"]["todo"] == 0
    loopx.add("t")
    assert json.loads(process.stdout.readline())["counts"]["todo"] == 1
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (0, "")


def test_a_watch_fits_the_screen_and_gives_it_back(terminal, loopx):
    for number in range(8):
        loopx.add(f"ready-{number}")
        loopx.add(f"later-{number}", "--blocked-by ready-0")
    screen = terminal("status --watch", rows=20)
    assert "Needs you: nothing" in screen.expect("Ctrl-C ends this")
    for key in ("sign", "seal"):
        loopx.add(key, "--assign-user maria")
    screen.expect("18 todo")
    page = screen.expect("Ctrl-C ends this")
    assert page.count("\n") < 20
    assert all(part in page for part in ("done sign", "done seal", "Waiting (8)", "Goals (1)"))
    screen.process.send_signal(signal.SIGINT)
    assert screen.finish() == 130 and screen.raw.endswith(b"\x1b[?1049l")
