"""The tests' own helpers leave nothing running, and wait for nothing for ever."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from deadlines import Overdue, deadline, until
from processes import is_gone, popen

_CARELESS = """
from pathlib import Path

import psutil


def test_that_fails_with_processes_running(team):
    team.hire("sleep 100")
    team.loopx.add("t")
    killed = team.loopx.spawn("heartbeat")
    agent = psutil.Process(team.running()["pid"])
    killed.kill()
    pids = agent.pid, agent.ppid(), team.loopx.spawn("heartbeat --loop").pid
    Path(__file__).with_name("pids").write_text(" ".join(map(str, pids)))
    assert False
"""


def test_a_failed_test_leaves_no_process_behind_not_even_an_orphan(tmp_path):
    tests = Path(__file__).parent
    shutil.copy(tests / "conftest.py", tmp_path)
    (tmp_path / "test_careless.py").write_text(_CARELESS)
    command = [sys.executable, "-m", "pytest", "-o", f"pythonpath={tests}", "--basetemp=temp"]
    assert popen(command, cwd=tmp_path).wait() == pytest.ExitCode.TESTS_FAILED
    assert [is_gone(int(pid)) for pid in (tmp_path / "pids").read_text().split()] == [True] * 3


def test_a_process_that_outlives_the_suite_fails_it():
    orphan = "subprocess.run('sleep 100 >/dev/null 2>&1 & echo $!', shell=True)"
    code = f"import processes, subprocess\nwith processes.none_left(0.3): {orphan}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    pid, error = popen(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, **pipes
    ).communicate()
    assert "processes outlived the tests" in error and "sleep 100" in error
    until(lambda: is_gone(int(pid)), seconds=10)


def test_polling_gives_up():
    with pytest.raises(pytest.fail.Exception, match=r"list still returns \[\] after"):
        until(list, seconds=0.01)


def test_a_deadline_interrupts_a_blocking_wait(start_process):
    process = start_process()
    with pytest.raises(Overdue), deadline(0.05):
        process.wait()
