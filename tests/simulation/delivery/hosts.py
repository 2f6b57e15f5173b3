"""A host's pass over the queue, which can be stopped before any call of git or of the store.

It has a thread only to keep its place. One thread runs at a time, so a seed still repeats.
"""

import os
from threading import Semaphore, Thread

from simulation.machine import Killed
from simulation.model.calls import require

ENDS = "a pass comes to an end"

_MOST_CALLS = 20_000


class Pass:
    def __init__(self, host, work):
        self.host, self.is_over, self.next_call = host, False, None
        self._calls, self._stops_at, self._fault, self._error = 0, None, None, None
        self._resumed, self._paused = Semaphore(0), Semaphore(0)
        Thread(target=self._run, args=[work], daemon=True).start()

    def go_on(self, stops_at=lambda call: False, fault=None):
        """With a `fault`, the call that it is stopped at raises that."""
        self._stops_at, self._fault = stops_at, fault
        caller, os.environ["LOOPX_HOST"] = os.environ["LOOPX_HOST"], self.host
        self._resumed.release()
        self._paused.acquire()
        os.environ["LOOPX_HOST"] = caller
        if self._error:
            raise self._error

    def before(self, call):
        self._calls += 1
        require(ENDS, self._calls < _MOST_CALLS, f"{self.host} goes round in circles")
        if self._stops_at(call):
            self.next_call = call
            self._paused.release()
            self._wait()

    def _wait(self):
        self._resumed.acquire()
        if self._fault:
            raise self._fault

    def _run(self, work):
        try:
            self._wait()
            work()
        except Killed:
            pass
        except BaseException as error:
            self._error = error
        self.is_over = True
        self._paused.release()
