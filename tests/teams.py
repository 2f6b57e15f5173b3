import json
import time
from contextlib import suppress

import psutil


class Team:
    """Agents that are shell scripts, and heartbeats that are real processes."""

    def __init__(self, loopx):
        self.loopx, self.marks = loopx, loopx.directory / "marks"
        self._started = []

    def script(self, name, body):
        file = self.loopx.file(name, f"#!/bin/sh\nMARKS={self.marks}\n{body}\n")
        file.chmod(0o755)
        return file

    def hire(self, body, flags="", agent="ada"):
        """Each run of the agent leaves its todo's id in `marks`, and then does `body`."""
        file = self.script(f"{agent}.sh", f'echo "$LOOPX_TODO" >> "$MARKS"\n{body}')
        self.loopx(f"agent set {agent} --command {file} --user kim {flags}")

    def ran(self):
        return self.marks.read_text().split() if self.marks.exists() else []

    def start(self, flags=""):
        self._started.append(self.loopx.spawn(f"heartbeat --json {flags}"))
        return self._started[-1]

    def beat(self, flags=""):
        process = self.start(flags)
        out, err = process.communicate(timeout=120)
        assert (process.returncode, err) == (0, ""), out
        return json.loads(out)

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return value

    def running(self):
        """The one run, once its script has begun."""
        self.until(self.ran)
        return self.loopx("run list")["runs"][0]

    def is_gone(self, pid):
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        return True

    def log(self, run):
        return self.loopx(f"run logs {run['run_id']}")["log"]

    def clean_up(self):
        for process in self._started:
            process.kill()
            process.communicate()
        for run in self.loopx("run list --limit 0")["runs"]:
            if "ended_at" not in run:
                self.loopx.raw(f"run cancel {run['run_id']}")
