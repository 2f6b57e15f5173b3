"""Starts processes that end with the test, as does whatever they start."""

import os
import subprocess
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import psutil

from deadlines import until

# An orphan in a session of its own can be told only by the environment that it inherited.
_VARIABLE, _THIS_RUN = "STARTED_BY_TESTS", uuid4().hex
_OF_SUITE = "STARTED_BY_SUITE"
_children, _popens = [], []


def marked(env=None):
    return {**(os.environ if env is None else env), _VARIABLE: _THIS_RUN}


def end_with_test(pid):
    with suppress(psutil.NoSuchProcess):
        _children.append(psutil.Process(pid))


def popen(command, env=None, **options):
    _popens.append(process := subprocess.Popen(command, env=marked(env), **options))
    end_with_test(process.pid)
    return process


def fork():
    if pid := os.fork():
        end_with_test(pid)
    return pid


def is_gone(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def kill_all():
    if _children:
        until(lambda: not _kill_survivors())  # one may fork just before it is killed


def clean_up():
    """Kill them all, reap them, and close their pipes."""
    kill_all()
    _children.clear()
    while _popens:
        with suppress(BrokenPipeError), _popens.pop():
            pass


@contextmanager
def none_left(patience=10):
    """Fail if a process that was started inside, in whatever way, is still there afterwards."""
    os.environ[_OF_SUITE] = _THIS_RUN
    yield
    end = time.monotonic() + patience
    while (left := _left_behind()) and time.monotonic() < end:
        time.sleep(0.05)
    for process in left:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    assert not left, "processes outlived the tests:\n" + "\n".join(left.values())


def _left_behind():
    """Each with the test that started it, unless it is a fork."""
    left, children = {}, psutil.Process().children(recursive=True)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            variables = process.environ()
            is_ours = process in children or variables.get(_OF_SUITE) == _THIS_RUN
            if is_ours and not is_gone(process.pid):
                test = variables.get("PYTEST_CURRENT_TEST", "")
                left[process] = f"{' '.join(process.cmdline())[:200]} {test}"
    return left


def _kill_survivors():
    found = {child for child in _children if child.is_running()}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get(_VARIABLE) == _THIS_RUN:
                found.add(process)
    survivors = {process for process in found if not is_gone(process.pid)}
    for process in list(survivors):
        with suppress(psutil.NoSuchProcess):
            survivors.update(process.children(recursive=True))
    for process in survivors:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return survivors
