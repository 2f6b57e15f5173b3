import os
import signal

from loopx.system import forks
from loopx.system.signals import Signals


def test_a_stop_that_came_early_still_ends_a_process_that_lets_stops_through():
    def work():
        with Signals() as signals:
            signal.raise_signal(signal.SIGTERM)
            signals.let_through()

    assert os.waitstatus_to_exitcode(os.waitpid(forks.start(work), 0)[1]) == -signal.SIGTERM
