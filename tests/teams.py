import json

from deadlines import until


class Team:
    """Agents that are shell scripts, and heartbeats that are real processes."""

    def __init__(self, loopx):
        self.loopx, self.marks = loopx, loopx.directory / "marks"
        self.is_cold = False

    def script(self, name, body):
        file = self.loopx.file(name, f"#!/bin/sh\nMARKS={self.marks}\n{body}\n")
        file.chmod(0o755)
        return file

    def hire(self, body, flags="", agent="ada"):
        """Each run of the agent leaves its todo's id in `marks`, and then does `body`."""
        file = self.script(f"{agent}.sh", f'echo "$LOOPX_TODO" >> "$MARKS"\n{body}')
        self.loopx(f"agent set {agent} --command {file} --sandbox off --user kim {flags}")

    def ran(self):
        return self.marks.read_text().split() if self.marks.exists() else []

    def start(self, flags=""):
        return self.loopx.spawn(f"heartbeat --json {flags}")

    def beat(self, flags=""):
        done = self.loopx.apart(f"heartbeat --json {flags}", is_cold=self.is_cold)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return json.loads(done.stdout)

    def running(self):
        """The one run, once its script has begun."""
        until(self.ran)
        return self.loopx("run list")["runs"][0]

    def log(self, run):
        return self.loopx(f"run logs {run['run_id']}")["log"]
