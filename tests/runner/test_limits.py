"""The limits of a run hold with and without the sandbox."""

import fcntl
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from uuid import uuid4

import psutil
import pytest

from deadlines import until
from harness import needs_file_store
from processes import is_gone
from sandbox.boxes import require_bubblewrap

ESCAPES = """(setsid sh -c 'trap "" TERM; touch "begun-$LOOPX_TODO"; sleep 600; : {mark}' &)"""
"""An orphan in a session of its own, which ignores SIGTERM."""

either_way = pytest.mark.parametrize("how", ["timeout", "cancel"])


class Runs:
    def __init__(self, team, switch):
        self.team, self.loopx, self._switch = team, team.loopx, switch

    def hire(self, body, flags="", agent="ada"):
        self.team.hire(body, f"--sandbox {self._switch} {flags}", agent)
        self.loopx.add(agent, f"--assign-agent {agent}")

    def hire_stubborn(self, flags="", agent="ada", then="sleep 600"):
        """Returns what finds its orphan by the pid that it has outside the sandbox."""
        mark, begun = uuid4().hex, self.loopx.directory / f"begun-{agent}"
        waits = f"until [ -e {begun} ]; do sleep 0.02; done"
        self.hire(f"{ESCAPES.format(mark=mark)}\n{waits}\n{then}", flags, agent)

        def orphans():
            found = psutil.process_iter(["cmdline"]) if begun.exists() else ()
            return [p.pid for p in found if mark in " ".join(p.info["cmdline"] or ())]

        return orphans

    def start_stubborn(self, how):
        """Returns its orphan, and what ends the run unless its timeout does."""
        orphans = self.hire_stubborn("--timeout 3s" if how == "timeout" else "")
        self.heartbeat = self.team.start()
        pid, self.run_id = until(orphans)[0], self.run()["run_id"]
        cancel = f"run cancel {self.run_id} --user kim"
        return pid, lambda: how == "cancel" and self.loopx.spawn(cancel)

    def run(self, agent="ada"):
        return self.loopx(f"run list --agent {agent}")["runs"][0]

    def ended_as(self):
        assert self.heartbeat.wait() == 0
        return {"timed_out": "timeout", "cancelled": "cancel"}[self.run()["status"]]


@pytest.fixture(params=["on", "off"])
def runs(team, request, monkeypatch, tmp_path_factory):
    if request.param == "on":
        require_bubblewrap()
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    return Runs(team, request.param)


@contextmanager
def frozen(server):
    """The postmaster first, so that it starts no more."""
    stopped = [psutil.Process(server._process.pid)]
    try:
        stopped[0].send_signal(signal.SIGSTOP)
        for process in stopped[0].children():
            with suppress(psutil.NoSuchProcess):
                stopped.append(process)
                process.send_signal(signal.SIGSTOP)
        yield
    finally:
        for process in stopped:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGCONT)


def test_a_process_that_has_left_its_session_ends_with_its_run(runs):
    orphans = runs.hire_stubborn(then="until [ -e go ]; do sleep 0.02; done")
    heartbeat = runs.team.start()
    (pid,) = until(orphans)
    runs.loopx.file("go", "")
    assert (heartbeat.wait(), runs.run()["status"], is_gone(pid)) == (0, "succeeded", True)


def test_a_cancel_returns_once_every_process_has_ended(runs):
    pid, _ = runs.start_stubborn("cancel")
    runs.loopx(f"run cancel {runs.run_id} --user kim")
    assert is_gone(pid) and runs.ended_as() == "cancel"


@needs_file_store
@either_way
def test_a_run_ends_while_the_store_is_locked(runs, how):
    pid, end = runs.start_stubborn(how)
    with (runs.loopx.home / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        end()
        until(lambda: is_gone(pid))
    assert runs.ended_as() == how


@pytest.mark.parametrize("store_kind", ["postgres"])
@either_way
def test_a_run_ends_while_postgresql_is_frozen(runs, server, how):
    pid, end = runs.start_stubborn(how)
    with frozen(server):
        end()
        until(lambda: is_gone(pid))
    assert runs.ended_as() == how


@either_way
def test_the_grace_period_lets_a_run_hand_off(runs, how):
    runs.loopx("config set kill_grace 30s --user kim")
    hands_off = "trap 'loopx handoff --summary half --next rest; exit' TERM"
    runs.hire(f"{hands_off}; touch begun; sleep 600 & wait", "--timeout 2s" * (how == "timeout"))
    heartbeat = runs.team.start()
    if how == "cancel":
        until((runs.loopx.directory / "begun").exists)
        runs.loopx(f"run cancel {runs.run()['run_id']} --user kim")
    assert heartbeat.wait() == 0
    assert "half" in runs.loopx("context ada")["handoff"][0]["text"]


def test_a_run_that_takes_too_much_memory_is_ended(runs):
    takes = f"{sys.executable} -Sc 'import time; x = b\"x\" * (40 << 20); time.sleep({{}})'"
    runs.hire(f"{takes.format(600)} & {takes.format(600)}", "--max-memory 64M")
    runs.hire(takes.format(0.2), "--max-memory 64M", "bob")
    runs.team.beat()
    assert (runs.run()["status"], runs.run("bob")["status"]) == ("failed", "succeeded")
    assert "limit of 64 MB of memory" in runs.run()["summary"]


def test_a_run_that_starts_too_many_processes_is_ended(runs):
    runs.hire("for n in 1 2 3; do (setsid sleep 600 &); done; sleep 600", "--max-processes 4")
    runs.hire("for n in 1 2 3; do sleep 0.3 & done; wait", "--max-processes 4", "bob")
    runs.team.beat()
    assert (runs.run()["status"], runs.run("bob")["status"]) == ("failed", "succeeded")
    assert "limit of 4 processes" in runs.run()["summary"]


@needs_file_store
def test_neither_a_copy_nor_a_backup_signals_the_originals_processes(
    runs, tmp_path_factory, monkeypatch
):
    loopx, elsewhere = runs.loopx, tmp_path_factory.mktemp("elsewhere")
    pid, _ = runs.start_stubborn("cancel")
    subprocess.run(["cp", "-a", loopx.home, elsewhere / "copy"], check=True)
    loopx(f"export {elsewhere}/backup")
    with monkeypatch.context() as patch:
        patch.setenv("LOOPX_HOME", str(elsewhere / "restored"))
        loopx(f"restore {elsewhere}/backup --user kim")
        for name in ("copy", "restored"):
            patch.setenv("LOOPX_HOME", str(elsewhere / name))
            assert loopx(f"run cancel {runs.run_id} --user kim")["run"]["status"] == "cancelled"
    run = runs.run()
    assert (run["status"], is_gone(run["pid"]), is_gone(pid)) == ("running", False, False)


def test_a_timeout_ends_all_of_its_run_and_nothing_of_another(runs):
    ours, theirs = runs.hire_stubborn("--timeout 2s"), runs.hire_stubborn(agent="bob")
    runs.team.start()
    (own,), (other,) = until(ours), until(theirs)
    until(lambda: runs.run()["status"] == "timed_out")
    assert (is_gone(own), is_gone(other), runs.run("bob")["status"]) == (True, False, "running")
