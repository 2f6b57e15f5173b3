import psutil
import pytest

from loopx.kernel import processes


def test_all_four_ends_are_in_the_history(loopx):
    for status in ("succeeded", "failed", "cancelled"):
        loopx(f"run start --agent ada --id {status}")
        loopx(f"run finish {status} --status {status}")
    loopx("run start --agent bob --id timed_out --ttl 1m")
    loopx.wait("1m")
    assert loopx("run show timed_out")["run"]["unrecorded"]
    loopx("recover")
    runs = loopx("run list")["runs"]
    assert len(runs) == 4 and all(
        run["run_id"] == run["status"] and run["ended_at"] for run in runs
    )
    assert [loopx(f"run list {only}")["total"] for only in ("--agent ada", "--status failed")] == [
        3,
        1,
    ]


def test_a_started_run_outlives_its_todos(loopx):
    loopx.add("a")
    loopx.add("b")
    loopx("run start --agent ada --id r")
    assert not loopx("run start --agent ada --id r")["changed"]
    loopx.fails(3, "run start --agent bob --id r")
    for _ in "ab":
        loopx("claim --run r")
        loopx("done --run r --evidence ok")
    assert loopx("run show r")["run"]["status"] == "running"
    assert loopx.should_run()["reason"].endswith("with r")


def test_ending_clears_only_the_locks_that_still_point_at_the_run(loopx):
    loopx.add("t")
    loopx("run start --agent ada --id old")
    loopx("claim t --run old")
    loopx("release t --force --user kim")
    heir = loopx.claim("t", "bob")
    assert loopx("run finish old --status failed")["steps"] == []
    assert loopx.todo("t")["checkout_run_id"] == loopx.todo("t")["execution_run_id"] == heir


def test_finishing_can_be_repeated_and_reports_a_cost_once(loopx):
    loopx.add("t")
    run = loopx.claim("t")
    loopx(f"done --run {run} --evidence ok")
    report = f"run finish {run} --run {run} --cost-usd 0.25 --tokens 1200"
    assert loopx(report)["run"]["cost_usd"] == 0.25
    assert not loopx(report)["changed"]
    loopx.fails(3, f"run finish {run} --cost-usd 0")
    loopx.fails(3, f"run finish {run} --status failed")


@pytest.mark.parametrize(
    "flags", ["--cost-usd -1", "--cost-usd nan", "--tokens -1", "--status timed_out"]
)
def test_bad_endings(loopx, flags):
    loopx("run start --agent ada --id r")
    loopx.fails(2, f"run finish r {flags}")


def test_an_agent_ends_no_run_but_its_own(loopx):
    loopx("run start --agent ada --id r")
    loopx("run start --agent ada --id rival")
    loopx.fails(4, "run finish r --agent bob")
    loopx.fails(4, "run finish r --run rival")


def test_without_permission_to_look_the_deadline_decides(loopx, start_process, monkeypatch):
    loopx(f"run start --agent ada --id r --pid {start_process().pid}")

    def denied(pid):
        raise psutil.AccessDenied(pid)

    with monkeypatch.context() as patch:  # ending the test's processes takes the real one
        patch.setattr(psutil, "Process", denied)
        assert not loopx("recover")["changed"]
        loopx.wait("45m")
        loopx("recover")
    assert loopx.rows("runs")["r"]["status"] == "timed_out"


@pytest.mark.parametrize(
    ("change", "status"), [("_boot", "failed"), ("host", "running"), ("_namespace", "running")]
)
def test_a_reboot_is_death_and_another_place_is_unknown(
    loopx, start_process, monkeypatch, change, status
):
    loopx(f"run start --agent ada --id r --pid {start_process().pid}")
    monkeypatch.setattr(processes, change, lambda: "another")
    loopx("recover")
    assert loopx.rows("runs")["r"]["status"] == status
