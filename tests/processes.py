"""Starts processes that end with the test, as does whatever they start."""

import os
import subprocess
from contextlib import suppress
from uuid import uuid4

import psutil

from deadlines import until

# An orphan in a session of its own can be told only by the environment that it inherited.
_VARIABLE, _THIS_RUN = "STARTED_BY_TESTS", uuid4().hex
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
