import shutil

import pytest

from dashboard import lively
from dashboard.serving import Served
from harness import Loopx


@pytest.fixture(scope="session")
def built_shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        loopx = Loopx(tmp_path_factory.mktemp("shop"), patch)
        patch.setenv("LOOPX_HOME", str(loopx.home))
        loopx.now = lively.AFTERNOON
        lively.build(loopx)
    return loopx.home


@pytest.fixture
def shop(built_shop, tmp_path, monkeypatch):
    loopx = Loopx(tmp_path, monkeypatch)
    loopx.now = lively.AFTERNOON
    shutil.copytree(built_shop, loopx.home)
    return loopx


@pytest.fixture
def serve():
    """Starts a server on the workspace that the test is in."""
    started = []

    def start(user=None, **reached):
        started.append(Served(user, **reached))
        return started[-1]

    yield start
    for served in started:
        served.stop()


@pytest.fixture
def served(shop, serve):
    return serve()
