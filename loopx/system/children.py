"""An agent's process: held at a gate until its identity is stored."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# Exec keeps the pid and the start time. If the supervisor dies first, the pipe ends and so does
# this. Python ignores SIGPIPE, which the agent mustn't inherit.
_GATE = """
import os, sys, _signal
gate = int(sys.argv[1])
if not os.read(gate, 1):
    sys.exit(1)
os.close(gate)
for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
    _signal.signal(number, _signal.SIG_DFL)
try:
    os.execv(sys.argv[2], sys.argv[2:])
except OSError as error:
    print(f"{sys.argv[2]} can't be run: {error.strerror}", file=sys.stderr)
    sys.exit(126)
"""


class Child:
    def __init__(
        self, command: Sequence[str], directory: Path, environment: Mapping[str, str], prompt: str
    ) -> None:
        gate, self._gate = os.pipe()
        with tempfile.TemporaryFile() as stdin:  # unlike a pipe, it needn't be read
            stdin.write(prompt.encode())
            stdin.seek(0)
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _GATE, str(gate), *command],
                cwd=directory,
                env=environment,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[gate],
                start_new_session=True,
            )
        os.close(gate)
        assert self.process.stdout and self.process.stderr
        self.stdout, self.stderr = self.process.stdout.fileno(), self.process.stderr.fileno()

    def release(self) -> None:
        with suppress(BrokenPipeError):
            os.write(self._gate, b"!")
        os.close(self._gate)
