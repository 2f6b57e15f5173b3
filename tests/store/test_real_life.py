"""Copies made while writers go on, a full disk, and reading the past."""

import random
import resource
import shutil
import signal
from datetime import timedelta
from itertools import permutations

import pytest

from loopx_state import FileStore, StoreError, disk, past
from loopx_state.index import Index
from store.sample import (
    ACTOR,
    KEYS,
    LEDGERS,
    NOW,
    SCHEMA,
    answers,
    commit,
    everywhere,
    files_at,
    in_fork,
    job,
    marks,
)

PARTS = ("ledgers/commits.jsonl", "ledgers/jobs.jsonl", "ledgers/pack", "cache")


@pytest.mark.parametrize("order", list(permutations(PARTS))[::3])
def test_a_copy_of_a_busy_store_goes_back_to_its_last_whole_commit(files, order):
    copy = files.home.with_name("copy")
    commit(files, *everywhere(0))
    for number, part in enumerate([*order, "ledgers/teams.jsonl"]):
        commit(files, *everywhere(2 * number + 1))
        commit(files, *everywhere(2 * number + 2))
        (copy / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (files.home / part).is_dir() else shutil.copy)(
            files.home / part, copy / part
        )
    store = files_at(copy)
    with pytest.raises(StoreError) as refused:
        marks(store)
    assert "verify --repair" in refused.value.hint
    store.repair(ACTOR, "repair")
    assert marks(store) == [4 if order[0] == "cache" else 2] * 3
    assert commit(store, *everywhere(99)) and store.verify()


def test_a_copied_index_is_not_believed(files):
    """Its pages may be of two commits, which no checksum of a value shows."""
    commit(files, ("jobs", "a", job()))
    with files.read() as snapshot:
        snapshot._index.db.execute("DELETE FROM board")
        snapshot._index.db.commit()
    files.close()
    copy = files_at(shutil.copytree(files.home, files.home.with_name("copy")))
    assert answers(copy)["board"] == [("a", "", 0)]


@pytest.mark.parametrize("is_behind", [False, True])
def test_with_a_full_disk_a_read_replays_nothing_that_the_index_has(files, monkeypatch, is_behind):
    commit(files, *everywhere(1))
    if is_behind:
        ahead = files_at(files.home)
        ahead._cache.file = files.home / "elsewhere" / "index.sqlite"
        commit(ahead, *everywhere(2))
        ahead.close()
    files.close()

    def read():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        monkeypatch.delattr(Index, "_building")
        for _ in range(2):
            assert marks(files) == [1 + is_behind] * 3
        with pytest.raises(StoreError):
            commit(files, *everywhere(3))

    assert in_fork(read) == 0
    assert marks(files) == [1 + is_behind] * 3


def test_on_macos_a_write_goes_through_the_drives_cache(files, monkeypatch):
    asked = []
    monkeypatch.setattr(disk.fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(disk.fcntl, "fcntl", lambda _, command: asked.append(command))
    monkeypatch.delattr(disk.os, "fsync")
    commit(files, ("jobs", "a", job()))
    assert len(asked) >= 2 and set(asked) == {51}


@pytest.mark.parametrize("seed", range(3))
def test_taking_commits_back_gives_what_replaying_does(tmp_path, monkeypatch, seed):
    dice, now = random.Random(seed), [NOW]
    store = FileStore(tmp_path / "home", SCHEMA, lambda: now[0])
    store.create(ACTOR, "init")
    for number in range(25):
        now[0] += timedelta(hours=1)
        with store.write() as draft:
            for _ in range(3):
                fields = job(
                    n=number, open=dice.random() < 0.5, needs=[dice.choice(KEYS)], floor="x"
                )
                draft.put(
                    dice.choice(LEDGERS), dice.choice(KEYS), dice.choice([fields, fields, None])
                )
            draft.commit({"user": dice.choice(["pat", "kim", f"u{number}"])}, "test")

    def then(hours, cost):
        monkeypatch.setattr(past, "_BACK_COSTS", cost)
        with store.read_past(NOW + timedelta(hours=hours)) as snapshot:
            tables = ("board", "board_counts", "jobs_needs", "versions", "actors", "commits")
            return [sorted(snapshot.select(f"SELECT * FROM {table}")) for table in tables], (
                [snapshot.get(ledger, key) for ledger in LEDGERS for key in KEYS],
                snapshot.last,
            )

    for hours in (-1, 3, 12.5, 24, 25, 30):
        assert then(hours, cost=0) == then(hours, cost=1000)
