"""How much is tried. `FUZZ_SCALE=50` tries fifty times as much, and `FUZZ_SEED=7` other cases."""

import os
import shlex
import signal
from contextlib import contextmanager

import pytest
from hypothesis import Phase, given, is_hypothesis_test, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
HANG_SECONDS = 10

# Hypothesis mixes in constants from whichever of our modules are loaded, and has no setting for
# that. The same seed would give other cases alone than in the suite.
providers._get_local_constants = lambda: providers._local_constants

randoms = st.randoms(use_true_random=True)
"""A failure names the seed, which shrinking would make no simpler."""


def fuzz(examples, *strategies):
    """Hypothesis fills the test's last parameters from the strategies."""
    phases = [Phase.generate] if randoms in strategies else [Phase.generate, Phase.shrink]
    effort = settings(max_examples=examples * SCALE, phases=phases)
    return lambda test: seed(SEED)(effort(given(*strategies)(test)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """The failure of a seeded test says how to repeat it."""
    try:
        return (yield)
    except BaseException as failure:
        if is_hypothesis_test(item.obj) or {"SEED", "SCALE"} & vars(item.module).keys():
            line = f"FUZZ_SEED={SEED} FUZZ_SCALE={SCALE} .venv/bin/pytest"
            failure.add_note(f"To repeat it: {line} {shlex.quote(item.nodeid)}")
        raise


@contextmanager
def no_hang():
    """It counts the processor's time, so a busy machine doesn't set it off."""
    before = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("it hangs"))
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
