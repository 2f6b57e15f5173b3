"""Following a run's log."""

from deadlines import until
from loopx.kernel.model import limits
from loopx.runner import logs


def test_follow_prints_as_the_run_does_and_ends_with_it(team):
    team.hire("echo old; echo first; until [ -e go ]; do sleep 0.05; done; printf last")
    team.loopx.add("t")
    heartbeat, run = team.start(), team.running()
    until(lambda: "first" in team.log(run))
    follower = team.loopx.spawn(f"run logs {run['run_id']} --follow --tail 1")
    assert follower.stdout.readline() == "first\n"
    team.loopx.file("go", "")
    assert (follower.stdout.read(), follower.wait(), heartbeat.wait()) == ("last\n", 0, 0)


def test_a_follower_keeps_its_place_when_the_log_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "_LOOK", 0)
    log = logs.Log(file := logs.file_of(tmp_path, "r"))
    followed = logs.follow(file, lambda: True)
    for letter in b"abcdefghijkl":
        log.write(piece := bytes([letter]) * (limits.LOG_BYTES // 4))
        assert next(followed) == piece
    log.write(b"m" * limits.LOG_BYTES)
    missed = next(followed)
    assert b"was cut" in missed[:80] and missed.endswith(b"mmm") and b"lll" not in missed
    assert next(followed) == b""
