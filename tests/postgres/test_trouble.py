"""A server of the tests' own that freezes, and one that insists on TLS."""

import psycopg
import pytest

import database
from loopx.runner import doctor
from loopx_state import StoreError
from loopx_state.postgres import connection
from store.sample import ACTOR, commit, everywhere, marks, postgres_at


@pytest.fixture
def own(server):
    own = database.Server("fsync=off")
    yield own
    own.remove()


def test_a_frozen_server_is_given_up_on(server, tmp_path, monkeypatch):
    store = postgres_at(server.new_url(), tmp_path)
    store.create(ACTOR, "init")
    with store.write(), server.frozen():
        monkeypatch.setattr(connection, "_SILENCE", 0.3)
        with pytest.raises(StoreError, match="gave no answer"):
            store.version()
    monkeypatch.setattr(connection, "_SILENCE", 20)
    commit(store, *everywhere(1))
    monkeypatch.setattr(connection, "_SILENCE", 0.3)
    with server.frozen(), pytest.raises(StoreError, match="gave no answer"):
        marks(store)
    store.close()


def test_doctor_notices_a_lock_that_is_never_given_up(loopx, monkeypatch):
    monkeypatch.setattr(doctor, "_LOCK_PATIENCE", 0.1)
    with psycopg.connect(loopx.url) as stuck:
        stuck.execute("LOCK TABLE loopx_migrations IN EXCLUSIVE MODE")
        failed = [found for found in loopx("doctor", exit=1)["findings"] if not found["ok"]]
    assert "still locked" in failed[0]["detail"]


def test_tls_is_verified_as_the_url_says(own, tmp_path):
    certificate = own.require_tls()

    def store(host, settings):
        url = f"postgresql://loopx@{host}:{own.port}/postgres?hostaddr=127.0.0.1&{settings}"
        return postgres_at(url, tmp_path)

    verified = f"sslmode=verify-full&sslrootcert={certificate}"
    for host, settings, cause in (
        ("127.0.0.1", verified, "does not match host name"),
        ("localhost", "sslmode=disable", "no encryption"),
    ):
        with pytest.raises(StoreError, match=cause):
            store(host, settings).exists()
    (good := store("localhost", verified)).create(ACTOR, "init")
    assert commit(good, *everywhere(1)) and marks(good) == [1, 1, 1]
    good.close()
