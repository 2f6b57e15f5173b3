import gc
import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from hypothesis import HealthCheck, settings

import database
import processes
import shortcuts
import warm
from deadlines import deadline
from fuzz.effort import SCALE, pytest_runtest_call  # noqa: F401
from harness import MAY_SKIP, Loopx
from loopx.sandbox import support
from projects import Project
from teams import Team

MEMORY = "/dev/shm"
SECONDS_PER_TEST = 300 * SCALE

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[*HealthCheck]
)
settings.load_profile("seeded")
shortcuts.install()


def pytest_addoption(parser):
    parser.addoption("--store", choices=["files", "postgres"], default="files")


def pytest_configure():
    """Keep temporary files in memory, where there is room and programs may run.

    Waiting for a disk doubles the time and shows nothing, since power is cut only on a fake one.
    """
    if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK):
        room = os.statvfs(MEMORY)
        if room.f_bavail * room.f_frsize > 2**31 and not room.f_flag & os.ST_NOEXEC:
            os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def pytest_collection_finish():
    """What is loaded by now stays, so the garbage collector needn't go through it again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol():
    """Killing the test's processes frees its other threads, which the deadline can't interrupt."""
    with deadline(SECONDS_PER_TEST, on_expiry=processes.kill_all):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown():
    """Processes end before the fixtures take their directories and servers away."""
    processes.clean_up()
    return (yield)


@pytest.fixture(scope="session", autouse=True)
def no_process_outlives_the_suite():
    with processes.none_left():
        yield
        warm.stop()


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("LOOPX_", "GIT_", "PG"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(autouse=True)
def real_bubblewrap():
    """loopx looks for it once in a process, and that may have been on an earlier test's PATH."""
    if support.here.cache_info().currsize and support.here().program != shutil.which("bwrap"):
        support.here.cache_clear()


@pytest.fixture
def start_process():
    """Starts processes that live until they are killed."""
    return lambda: processes.popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)


@pytest.fixture(scope="session")
def server():
    """PostgreSQL. It flushes nothing, since no test here cuts its power."""
    if not database.programs():
        (pytest.skip if MAY_SKIP else pytest.fail)("PostgreSQL's server is not installed")
    server = database.Server("fsync=off")
    yield server
    server.remove()


@pytest.fixture
def store_kind(request):
    """Where workspaces are kept. A directory of tests may say otherwise."""
    return request.config.getoption("--store")


@pytest.fixture
def bare(tmp_path, monkeypatch, request, store_kind):
    """A new, empty workspace, with a clock that stands still until it is moved."""
    loopx = Loopx(tmp_path, monkeypatch)
    if store_kind == "postgres":
        loopx.init(request.getfixturevalue("server").new_url())
    else:
        shortcuts.set_up(loopx, "init")
    return loopx


@pytest.fixture
def loopx(bare):
    """A workspace with the goal `g`, and the agents `ada` and `bob`."""
    shortcuts.set_up(bare, "goal add Ship --id g", "agent add ada", "agent add bob")
    return bare


@pytest.fixture
def project(loopx):
    """The same, beside a repository that has yet to be registered."""
    return Project(loopx)


@pytest.fixture
def third_agent(loopx):
    loopx("agent add cy")


@pytest.fixture
def team(bare):
    bare.use_real_clock()
    for line in ("goal add Ship --id g", "agent add ada", "agent add bob"):
        bare(line)
    bare("config set kill_grace 1s --user kim")
    return Team(bare)
