import shutil
import threading
from datetime import UTC, datetime

import pytest

from dashboard import lively
from harness import Loopx
from loopx.cli.framework import capabilities
from loopx.dashboard import server
from loopx.dashboard.pages import Site
from loopx.kernel import workspace

AFTERNOON = datetime(2030, 1, 17, 16, 20, tzinfo=UTC)


@pytest.fixture(scope="session")
def built_shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        loopx = Loopx(tmp_path_factory.mktemp("shop"), patch)
        patch.setenv("LOOPX_HOME", str(loopx.home))
        loopx.now = AFTERNOON
        lively.build(loopx)
    return loopx.home


@pytest.fixture
def shop(built_shop, tmp_path, monkeypatch):
    loopx = Loopx(tmp_path, monkeypatch)
    loopx.now = AFTERNOON
    shutil.copytree(built_shop, loopx.home)
    return loopx


class Served:
    """The real server, in a thread, so that it shares the test's clock."""

    def __init__(self):
        found = workspace.find()
        listener = server.listen(0)
        self.url = server.address(listener)
        self._server = server.server(found, Site("shop", capabilities.panels(), 50))

        def run():
            self._server.run([listener])
            found.store.close()

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def served(shop):
    started = Served()
    yield started
    started.stop()
