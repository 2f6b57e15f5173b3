"""Runs a command in a process of its own, forked from one that has loaded loopx already.

Loading is most of what a short heartbeat costs. `Loopx.spawn` starts the program from cold.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

_idle = defaultdict(list)
"""By the variables that Python reads only as it starts."""


def run(arguments, directory, env=None):
    import processes

    env = dict(os.environ if env is None else env)
    idle = _idle[frozenset(pair for pair in env.items() if pair[0].startswith("PYTHON"))]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-P", __file__]
    parent = idle.pop() if idle else subprocess.Popen(command, cwd="/", env=env, **pipes)
    with TemporaryDirectory() as folder:
        streams = [f"{folder}/out", f"{folder}/err"]
        request = [arguments, str(directory), processes.marked(env), streams]
        print(json.dumps(request), file=parent.stdin, flush=True)
        processes.end_with_test(int(parent.stdout.readline()))
        code = int(parent.stdout.readline())
        idle.append(parent)
        return subprocess.CompletedProcess(arguments, code, *(Path(s).read_text() for s in streams))


def stop():
    while _idle:
        for parent in _idle.popitem()[1]:
            parent.communicate()


def _serve():
    import gc

    import loopx.cli.team.heartbeat  # noqa: F401
    import loopx_state.postgres.store  # noqa: F401
    from loopx.cli import app

    app.load_for_runs()
    gc.freeze()
    for line in sys.stdin:
        if not (pid := os.fork()):
            _become(*json.loads(line))
        print(pid, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


def _become(arguments, directory, env, streams):
    from loopx.__main__ import main

    for number, file in enumerate([os.devnull, *streams]):
        os.dup2(opened := os.open(file, os.O_RDWR | os.O_CREAT), number)
        os.close(opened)
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(env)
    time.tzset()
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    _serve()
