from importlib import import_module

import pytest


@pytest.fixture(scope="session", autouse=True)
def loaded():
    """Each call of a provider is a fork of the test's process, which would load these again."""
    for name in ("apprise", "lark", "ntfy", "openviking", "slack"):
        import_module(f"loopx.extensions.builtin.{name}")
    for name in ("httpcore", "multiprocessing.connection"):
        import_module(name)
