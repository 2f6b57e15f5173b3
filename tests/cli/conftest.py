import os
import re
import select
import termios

import pytest

PATIENCE = 30


class Terminal:
    """A real process on a pseudo-terminal of 80 columns."""

    def __init__(self, loopx, line, rows, environment):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (rows, 80))
        unset = ("NO_COLOR", "COLUMNS", "LINES", "FORCE_COLOR")
        env = {name: value for name, value in os.environ.items() if name not in unset}
        env |= {"TERM": "xterm", "LOGNAME": "maria", "INPUTRC": os.devnull, **environment}
        self.process = loopx.spawn(line, stdin=slave, stdout=slave, stderr=slave, env=env)
        os.close(slave)
        self.raw, self._seen = b"", 0

    @property
    def text(self):
        """All that it has shown, without escape sequences."""
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", self.raw.decode(errors="replace"))

    def expect(self, words):
        """Wait for the words, and return what has come since the last wait."""
        while (at := self.text.find(words, self._seen)) < 0:
            assert self._read(), f"it ended without {words!r}:\n{self.text}"
        start, self._seen = self._seen, at + len(words)
        return self.text[start : self._seen]

    def answer(self, prompt, keys):
        shown = self.expect(prompt)
        os.write(self.master, os.fsencode(keys) + b"\r")
        return shown

    def finish(self):
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        assert select.select([self.master], [], [], PATIENCE)[0], f"it waits:\n{self.text}"
        try:
            self.raw += (more := os.read(self.master, 65536))
        except OSError:  # how Linux says that the other end is closed
            return False
        return bool(more)


@pytest.fixture
def terminal(bare):
    """Starts commands at terminals. Ask for it first, as it sets the clock to the real time."""
    bare.use_real_clock()
    started = []

    def start(line, rows=24, **environment):
        started.append(Terminal(bare, line, rows, environment))
        return started[-1]

    yield start
    for each in started:
        os.close(each.master)
