import os
import signal
import sys

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deadlines import until
from loopx.kernel.model import limits
from loopx.runner import logs
from loopx.system.children import Child
from loopx.system.secrets import Redactor
from processes import is_gone

STUBBORN = "trap '' TERM; sleep 600 & echo $! > grandchild; wait"


def grandchild(team):
    file = team.loopx.directory / "grandchild"
    return int(until(lambda: file.exists() and file.read_text()))


def test_a_run_knows_who_it_is_and_is_never_a_person(team, monkeypatch):
    monkeypatch.setenv("LOOPX_USER", "kim")
    team.hire("env | grep ^LOOPX_; echo pid=$$; loopx run show $LOOPX_RUN --json; cat")
    team.loopx("todo add --id t", "$(touch pwned); `touch pwned`")
    (run,) = team.beat()["runs"]
    log = team.log(run)
    told = {
        "HOME": team.loopx.home,
        "AGENT": "ada",
        "RUN": run["run_id"],
        "TODO": "t",
        "WAKE_REASON": "advance",
    }
    assert {f"LOOPX_{name}={value}" for name, value in told.items()} <= {*log.splitlines()}
    assert "LOOPX_USER" not in log and not (team.loopx.directory / "pwned").exists()
    assert f"pid={run['pid']}" in log and f'"pid":{run["pid"]}' in log
    assert "> $(touch pwned)" in log and "loopx done t --evidence" in log


@pytest.mark.parametrize("released", [True, False])
def test_a_process_does_nothing_until_it_is_released(tmp_path, released):
    child = Child([sys.executable, "-c", "open('worked', 'w')"], tmp_path, {}, "")
    child.release() if released else os.close(child._gate)  # as when its supervisor dies
    child.process.communicate()
    assert (tmp_path / "worked").exists() is released


def test_a_timeout_ends_the_whole_group_even_if_it_resists(team):
    team.hire(STUBBORN, "--timeout 1s")
    team.loopx.add("t")
    (run,) = team.beat()["runs"]
    assert run["status"] == "timed_out"
    assert is_gone(run["pid"]) and is_gone(grandchild(team))
    assert team.loopx.wakes() == {"t": ["continuation"]}


def test_the_grace_period_lets_a_run_tidy_up(team):
    team.loopx("config set kill_grace 30s --user kim")
    team.hire(
        "trap 'loopx handoff --summary half --next rest; exit' TERM; sleep 600 & wait",
        "--timeout 1s",
    )
    team.loopx.add("t")
    team.beat()
    assert "half" in team.loopx("context t")["handoff"][0]["text"]


def test_what_a_run_leaves_in_the_background_is_ended(team):
    team.hire("sleep 600 & echo $! > grandchild")
    team.loopx.add("t")
    assert team.beat()["runs"][0]["status"] == "succeeded"
    assert is_gone(grandchild(team))


@pytest.mark.parametrize("how", ["run cancel {run}", "todo cancel t --user kim"])
def test_cancelling_ends_the_whole_group(team, how):
    team.hire(STUBBORN)
    team.loopx.add("t")
    heartbeat = team.start()
    run, pid = team.running(), grandchild(team)
    team.loopx.fails(4, f"run cancel {run['run_id']} --agent bob")
    team.loopx(how.format(run=run["run_id"]))
    assert is_gone(pid) or "todo" in how
    assert heartbeat.wait() == 0 and is_gone(pid)
    assert team.loopx("run list")["runs"][0]["status"] == "cancelled"
    assert not team.loopx(f"run cancel {run['run_id']}")["changed"]


def test_cancelling_a_run_that_loopx_did_not_start_leaves_its_process_alone(loopx, start_process):
    process = start_process()
    loopx(f"run start --agent ada --id r --pid {process.pid}")
    assert (loopx("run cancel r")["run"]["status"], process.poll()) == ("cancelled", None)


def test_ctrl_c_ends_runs_cleanly_and_costs_them_no_retry(team):
    team.hire("sleep 600")
    team.loopx.add("t")
    for times in (1, 2):
        heartbeat = team.start("--loop")
        until(lambda: len(team.ran()) == times)  # noqa: B023
        heartbeat.send_signal(signal.SIGINT)
        assert (heartbeat.wait(), heartbeat.stderr.read()) == (130, "")
    runs = team.loopx("run list")["runs"]
    assert all(run["status"] == "cancelled" and is_gone(run["pid"]) for run in runs)
    assert team.loopx.ready() == ["t"]


@pytest.mark.parametrize("supervisor_too", [False, True])
def test_children_outlive_a_killed_heartbeat_and_keep_their_locks(team, supervisor_too):
    loopx = team.loopx
    loopx("config set run_ttl 1s --user kim")
    team.hire("until [ -e go ]; do sleep 0.05; done; loopx done --evidence ok > /dev/null")
    loopx.add("t")
    heartbeat = team.start()
    run = team.running()
    supervisor = psutil.Process(run["pid"]).parent()
    heartbeat.kill()
    heartbeat.wait()
    if supervisor_too:
        supervisor.kill()
    until(lambda: loopx.clock().isoformat() > run["expires_at"])
    assert team.beat()["started"] == 0
    assert loopx.fails(3, "claim t --agent ada")["code"] == "claimed"
    loopx.file("go", "")
    until(lambda: is_gone(run["pid"]) and is_gone(supervisor.pid))
    team.beat()
    assert (team.ran(), loopx.todo("t")["status"]) == (["t"], "done")


def test_the_supervisor_renews_but_only_output_ends_silence(team):
    loopx = team.loopx
    loopx("config set silence_suspicious 2s --user kim")
    team.hire("until [ -e go ]; do sleep 0.05; done; while :; do echo .; sleep 0.1; done")
    loopx.add("t")
    heartbeat, first = team.start(), team.running()
    until(lambda: loopx("run list")["runs"][0]["silence"] == "suspicious")
    assert loopx("run list")["runs"][0]["expires_at"] > first["expires_at"]
    loopx.file("go", "")
    until(lambda: loopx("run list")["runs"][0]["silence"] == "ok")
    loopx(f"run cancel {first['run_id']} --user kim")
    assert heartbeat.wait() == 0


def test_logs_are_bounded_and_hold_no_secret(team, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", 'sk-"hunter2"')
    body = r"""
    echo "first $MODEL_KEY"; printf 'sk-"hun'; sleep 0.2; echo 'ter2"'; echo 'sk-\"hunter2\"' >&2
    yes filler | head -c 9000000; printf '\033[31mlast\n'"""
    team.hire(body, "--requires-env MODEL_KEY")
    team.loopx.add("t")
    (run,) = team.beat()["runs"]
    log = team.log(run)
    assert log.startswith("first [secret]\n") and log.count("[secret]") == 3 and "was cut" in log
    assert len(log) <= limits.LOG_BYTES
    assert team.loopx.text(f"run logs {run['run_id']} --tail 1").endswith("\\x1b[31mlast\n")
    assert not any(
        b"hunter2" in file.read_bytes() for file in team.loopx.home.rglob("*") if file.is_file()
    )


@given(
    st.lists(st.text("ab", min_size=4, max_size=6), max_size=3),
    st.lists(st.text("abc", min_size=1, max_size=5)),
)
def test_where_a_stream_is_split_makes_no_difference_to_what_is_removed(secrets, chunks):
    redactor = Redactor(secrets)
    written = b"".join(redactor.feed(chunk.encode()) for chunk in [*chunks, ""]).decode()
    assert written == redactor.clean("".join(chunks))
    assert not any(secret in written for secret in secrets)


def test_only_the_newest_logs_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LOGS", 10)
    for n in range(11):
        logs.Log(logs.file_of(tmp_path, f"r{n}"))
        os.utime(logs.file_of(tmp_path, f"r{n}"), (n, n))
    logs.prune(tmp_path)
    assert {file.stem for file in (tmp_path / "logs").iterdir()} == {f"r{n}" for n in range(2, 11)}


def test_a_run_that_reports_its_cost_still_ends_with_its_process(team):
    team.hire("loopx run finish $LOOPX_RUN --cost-usd 1; loopx run show $LOOPX_RUN; exit 1")
    team.loopx.add("t")
    (run,) = team.beat()["runs"]
    assert (run["status"], run["cost_usd"], "running" in team.log(run)) == ("failed", 1, True)


@pytest.mark.parametrize(
    "how", ["handoff t --summary a --next b --run {run}", "release t --force --user kim"]
)
def test_nobody_takes_a_todo_up_while_its_last_process_is_still_there(team, how):
    team.loopx("config set kill_grace 60s --user kim")
    team.hire("trap '' TERM; touch ready; until [ -e go ]; do sleep 0.05; done")
    team.loopx.add("t")
    heartbeat, run = team.start(), team.running()
    until((team.loopx.directory / "ready").exists)
    team.loopx(how.format(run=run["run_id"]))
    assert "has yet to end" in team.loopx.fails(3, "claim t --agent ada")["message"]
    team.loopx.file("go", "")
    assert (heartbeat.wait(), team.loopx.ready()) == (0, ["t"])
