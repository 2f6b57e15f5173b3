"""The files of a healthy store: their format, the lock, and permissions."""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from loopx_state import FileStore, StoreError
from processes import fork
from store.sample import (
    ACTOR,
    NOW,
    SCHEMA,
    answers,
    commit,
    contents,
    everywhere,
    files_at,
    in_fork,
    job,
    marks,
)

NOBODY = 65534


def test_the_format_can_be_checked_without_loopx(files):
    commit(files, ("jobs", "a", job(n=1)))
    commit(files, ("jobs", "a", None))
    found = contents(files.home / "ledgers")
    rows, lines = (found[name].splitlines(True) for name in ("jobs.jsonl", "commits.jsonl"))
    assert json.loads(rows[0]) == {
        "key": "a",
        "commit": 2,
        "fingerprint": hashlib.sha256(b'{"n":1,"open":true}').hexdigest()[:16],
        "record": job(n=1),
    }
    assert json.loads(rows[1])["record"] is None
    assert json.loads(lines[2]) == {
        "commit": 3,
        "format": 2,
        "at": "2030-01-01T00:00:00.000Z",
        "actor": ACTOR,
        "command": "test",
        "ledgers": {
            "jobs": {
                "start": len(rows[0]),
                "length": len(found["jobs.jsonl"]),
                "rows": 1,
                "sha256": hashlib.sha256(rows[1]).hexdigest(),
            }
        },
        "previous": json.loads(lines[1])["hash"],
        "hash": hashlib.sha256(lines[2].rpartition(b',"hash":')[0]).hexdigest(),
    }


@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\r", "\r\n", "\x85", "\x0b", "\x1e"])
def test_records_are_split_on_newlines_alone(files, separator):
    text = f"one{separator}two"
    with files.write() as draft:
        draft.put("jobs", text, job(title=text))
        draft.commit({"user": text}, "test")
    shutil.rmtree(files.home / "cache")
    with files.read() as snapshot:
        assert snapshot.get("jobs", text) == job(title=text)
        assert [row.key for row in snapshot.history("jobs", text)] == [text]
        assert snapshot.commit_numbered(2).actor == {"user": text}
    assert (files.home / "ledgers" / "jobs.jsonl").read_bytes().count(b"\n") == 1


def test_the_directory_may_have_any_name(tmp_path):
    store = files_at(tmp_path / "a b?mode=ro#%41 é")
    store.create(ACTOR, "init")
    commit(store, *everywhere(1))
    assert marks(store) == [1, 1, 1]
    assert list(tmp_path.iterdir()) == [store.home]
    store.close()


def test_a_reader_with_a_current_index_does_not_wait_for_a_writer(files):
    commit(files, *everywhere(1))
    impatient = files_at(files.home, lock_timeout=0)
    with files.write() as draft:
        draft.put("jobs", "a", job(n=2))
        draft.select("SELECT * FROM board")
        assert marks(impatient) == [1, 1, 1]
        assert impatient.verify().commits == 2
    impatient.close()


def test_a_lock_timeout_names_the_holder(files):
    holder = os.getpid()

    def wait():
        with pytest.raises(StoreError, match=f"held by process {holder} ") as caught:
            commit(files_at(files.home, lock_timeout=0.01), *everywhere(1))
        assert caught.value.code == "store_locked"

    with files.write():
        assert in_fork(wait) == 0
    assert (files.home / "lock").exists()
    assert commit(files, *everywhere(1))


def test_a_waiter_that_gave_up_passes_the_lock_on_even_if_it_has_forked(files):
    impatient, (ended, end) = files_at(files.home, lock_timeout=0.01), os.pipe()
    with files.write(), pytest.raises(StoreError):
        try:
            commit(impatient, *everywhere(1))
        finally:
            if (child := fork()) == 0:  # it has the descriptor that is still waiting
                os._exit(len(os.read(ended, 1)))
    try:
        assert all(commit(files_at(files.home, lock_timeout=5), *everywhere(n)) for n in range(9))
    finally:
        os.write(end, b".")
        os.waitpid(child, 0)


def test_a_writer_reads_the_clock_under_the_lock(files):
    def clock():
        with pytest.raises(StoreError, match="still held"):
            commit(files_at(files.home, lock_timeout=0))
        return NOW

    store = FileStore(files.home, SCHEMA, clock)
    with store.write() as draft:
        assert draft.now == NOW
    store.close()


@pytest.mark.parametrize("index", ["current", "behind", "missing"])
def test_a_read_only_directory_still_reads(index):
    # Not under tmp_path, whose parents only their owner may enter.
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        store = files_at(Path(directory))
        cache = store.home / "cache"
        store.create(ACTOR, "init")
        commit(store, *everywhere(1))
        store.close()
        old = (cache / "index.sqlite").read_bytes()
        commit(store, *everywhere(2))
        expected = answers(store)
        store.close()
        if index == "behind":
            (cache / "index.sqlite").write_bytes(old)
        if index == "missing":
            shutil.rmtree(cache)
        for path in (store.home, *store.home.rglob("*")):
            path.chmod(0o555 if path.is_dir() else 0o444)
        before = contents(store.home)

        def visit():
            if os.geteuid() == 0:  # permissions don't bind root
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            assert answers(store) == expected
            assert store.verify().commits == 3
            with pytest.raises(StoreError) as caught:
                commit(store, *everywhere(3))
            assert caught.value.code == "store_unavailable"

        assert in_fork(visit) == 0
        assert contents(store.home) == before


def test_a_writer_whose_lock_was_deleted_damages_nothing(files):
    other = files_at(files.home)
    with pytest.raises(StoreError), files.write() as draft:
        draft.put("jobs", "a", job(n=1))
        (files.home / "lock").unlink()
        commit(other, *everywhere(2))
        draft.commit(ACTOR, "test")
    other.close()
    assert marks(files) == [2, 2, 2]
