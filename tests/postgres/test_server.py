"""What only a store on a server has to do."""

import os
import signal
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from database import sql
from deadlines import until
from loopx_state import Lock, StoreError
from loopx_state.postgres import migrations, store
from processes import fork
from store.sample import ACTOR, commit, everywhere, marks, postgres_at


@pytest.fixture
def url(server):
    return server.new_url()


@pytest.fixture
def connect(url, tmp_path):
    with ExitStack() as stack:

        def connect(host="here", url=url, **options):
            return stack.enter_context(closing(postgres_at(url, tmp_path / host, **options)))

        connect().create(ACTOR, "init")
        yield connect


@pytest.mark.parametrize(
    "change",
    ["UPDATE loopx_lines SET line = ''", "DELETE FROM loopx_lines", "TRUNCATE loopx_blobs"],
)
def test_the_server_refuses_to_rewrite_history(connect, url, change):
    with pytest.raises(psycopg.Error, match="append-only"):
        sql(url, change)


def test_the_time_is_the_servers(connect, monkeypatch):
    monkeypatch.setattr(
        store, "_TIP", store._TIP.replace("clock_timestamp()", "now() + '400 days'")
    )
    commit(ahead := connect(clock=None), *everywhere(1))
    with ahead.read() as snapshot:
        times = [snapshot.now, snapshot.last.at]
    assert min(times) > datetime.now(UTC) + timedelta(days=399)


def test_a_migration_is_applied_once_and_older_clients_then_refuse(connect, url, monkeypatch):
    commit(old := connect(), *everywhere(1))
    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", [*migrations.STEPS, "CREATE TABLE later ()"])
        assert marks(connect("a")) == marks(connect("b")) == [1] * 3
    assert sql(url, "SELECT max(step), to_regclass('later')::text FROM loopx_migrations") == [
        (len(migrations.STEPS) + 1, "later")
    ]
    with pytest.raises(StoreError) as caught:
        commit(old, *everywhere(2))
    assert caught.value.code == "store_too_new"


def test_a_migration_that_fails_changes_nothing(connect, url, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StoreError, match="division by zero"):
        patch.setattr(migrations, "STEPS", [*migrations.STEPS, "CREATE TABLE a ()", "SELECT 1/0"])
        marks(connect())
    assert sql(url, "SELECT to_regclass('a')") == [(None,)]
    assert commit(connect(), *everywhere(1))


def test_a_connection_that_went_stale_is_made_again(connect, url, cable):
    client = connect(url=cable.carrying(url))
    for n in (1, 2):
        assert commit(client, *everywhere(n))
        cable.cut(for_good=False)
    assert marks(client) == [2] * 3


def test_a_commit_whose_answer_was_lost_is_found_and_acknowledged(connect, url, cable):
    cable.lose_next_commit("answer")
    assert commit(client := connect(url=cable.carrying(url)), *everywhere(1))
    assert (client.verify().commits, marks(client)) == (2, [1] * 3)


def test_a_commit_that_never_arrived_is_known_not_to_have(connect, url, cable):
    cable.lose_next_commit("request")
    with pytest.raises(StoreError, match="Nothing was written"):
        commit(client := connect(url=cable.carrying(url)), *everywhere(1))
    assert (client.verify().commits, marks(client)) == (1, [None] * 3)


def test_a_lock_timeout_names_the_holder(connect):
    with connect().write(), pytest.raises(StoreError) as caught:
        commit(connect("there", lock_timeout=0.05), *everywhere(1))
    assert caught.value.code == "store_locked"
    assert f"process {os.getpid()} on {os.uname().nodename}" in str(caught.value)


@pytest.mark.parametrize("host", ["here", "there"])
def test_a_frozen_client_loses_the_lock_and_then_its_commit(connect, host):
    if (pid := fork()) == 0:
        try:
            with connect(patience=1).write() as draft:
                draft.put(*everywhere("frozen")[0])
                draft.select("SELECT 1")  # the index is being written too
                os.kill(os.getpid(), signal.SIGSTOP)
                draft.commit(ACTOR, "test")
        except StoreError:
            os._exit(6)
        finally:
            os._exit(1)
    assert os.WIFSTOPPED(os.waitpid(pid, os.WUNTRACED)[1])
    assert commit(other := connect(host, patience=1), *everywhere(1))
    os.kill(pid, signal.SIGCONT)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 6
    assert marks(other) == marks(connect()) == [1] * 3


def test_a_client_that_works_keeps_the_lock_beyond_the_servers_patience(connect):
    with connect(patience=1).write() as draft:
        end = time.monotonic() + 1.6
        while time.monotonic() < end:
            draft.put(*everywhere(time.monotonic())[0])
        assert draft.commit(ACTOR, "test")


def test_a_client_that_only_waits_does_not(connect, url):
    held = "SELECT 1 FROM pg_locks WHERE relation = 'loopx_migrations'::regclass"
    with pytest.raises(StoreError, match="Nothing was written"), connect(patience=0.2).write() as d:
        d.put(*everywhere(1)[0])
        until(lambda: not sql(url, held), pause=0.5)  # any faster, and it would look busy
        d.commit(ACTOR, "test")


def test_a_host_that_can_keep_no_index_still_reads_and_writes(connect, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "cache").write_text("no directory")
    assert commit(client := connect("full"), *everywhere(1))
    assert marks(client) == [1] * 3


def test_a_corrupt_index_is_rebuilt(connect, tmp_path):
    commit(client := connect(), *everywhere(1))
    client.close()
    (index,) = (tmp_path / "here" / "cache").glob("*.sqlite")
    index.write_bytes(b"noise" * 1000)
    assert marks(client) == [1] * 3
    assert index.read_bytes().startswith(b"SQLite")


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM loopx_lines WHERE number = 3 AND ledger = ''",
        "DELETE FROM loopx_lines WHERE number = 3 AND ledger = 'teams'",
        "UPDATE loopx_lines SET position = position - 1 WHERE number = 3 AND ledger = 'teams'",
        "UPDATE loopx_lines SET ledger = 'teamz' WHERE number = 3 AND ledger = 'teams'",
        "INSERT INTO loopx_lines VALUES (2, 'zz', 0, 'stray')",
        "UPDATE loopx_lines SET line = substr(line, 1, 20) WHERE number = 3 AND ledger = ''",
    ],
)
def test_lines_lost_behind_the_servers_back_are_damage(connect, url, change):
    for n in (1, 2):
        commit(connect(), *everywhere(n))
    sql(url, f"SET loopx.rewriting = on; {change}")
    with pytest.raises(StoreError, match="last good commit is 2"):
        connect().verify()
    with pytest.raises(StoreError, match="damaged"):
        commit(connect("there"), *everywhere(3))
    assert connect().repair(ACTOR, "repair")
    assert (connect().verify().commits, marks(connect("there"))) == (3, [1] * 3)


def test_a_writer_waits_only_briefly_for_a_stopped_rebuilder(connect, tmp_path):
    commit(client := connect(patience=0.9, lock_timeout=3600), *everywhere(1))
    (index,) = (tmp_path / "here" / "cache").glob("*.sqlite")
    with Lock(index.with_name("lock"), 0).held():
        client._levelled = float("inf")  # so that it finds out under the server's lock
        index.unlink()
        assert commit(client, *everywhere(2))
