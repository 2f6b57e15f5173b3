"""A seed gives the same cases whatever else has run, and a failure says how to repeat it."""

import sys
from types import ModuleType

import pytest
from hypothesis import strategies as st

from fuzz import effort
from fuzz.effort import SCALE, SEED, fuzz, randoms


def cases():
    seen = []

    @fuzz(40, st.integers(), st.text(), randoms)
    def collect(number, text, random):
        seen.append((number, text, random.random()))

    collect()
    return seen


def test_the_cases_do_not_depend_on_what_is_loaded(tmp_path_factory, monkeypatch):
    alone, module = cases(), ModuleType("loaded_later")
    file = tmp_path_factory.mktemp("source") / "loaded_later.py"
    file.write_text(repr([(number, f"word {number}") for number in range(1000, 1400)]))
    module.__file__ = str(file)
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert cases() == alone
    monkeypatch.setattr(effort, "SEED", SEED + 1)
    assert cases() != alone


def test_a_failure_says_how_to_repeat_it(request):
    next(hook := effort.pytest_runtest_call(request.node))
    with pytest.raises(ValueError) as failure:
        hook.throw(ValueError())
    line = f"FUZZ_SEED={SEED} FUZZ_SCALE={SCALE} .venv/bin/pytest {request.node.nodeid}"
    assert failure.value.__notes__ == [f"To repeat it: {line}"]
