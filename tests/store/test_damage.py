"""What no crash explains is refused by name, and is never repaired by guessing."""

import hashlib
import shutil

import pytest

from loopx_state import StoreError
from store.sample import ACTOR, LEDGERS, commit, contents, everywhere, marks


@pytest.fixture(params=["with an index", "without an index"])
def filled(files, request):
    for n in (1, 2, 3):
        commit(files, *everywhere(n))
    files.close()
    if request.param == "without an index":
        shutil.rmtree(files.home / "cache")
    return files


def file_of(store, ledger):
    return store.home / "ledgers" / f"{ledger}.jsonl"


def rewrite(store, ledger, change):
    file = file_of(store, ledger)
    file.write_bytes(b"".join(change(file.read_bytes().splitlines(keepends=True))))


def assert_refused(store, named, code="store_damaged"):
    before = contents(store.home / "ledgers")
    for use in (marks, lambda store: commit(store, *everywhere(9)), marks, type(store).verify):
        with pytest.raises(StoreError) as caught:
            use(store)
        assert caught.value.code == code
        assert str(named) in str(caught.value)
    assert not store.create(ACTOR, "init")
    assert contents(store.home / "ledgers") == before
    assert not (store.home / "quarantine").exists()


@pytest.mark.parametrize("ledger", [*LEDGERS, "commits"])
def test_any_changed_byte_fails_verify(files, ledger):
    commit(files, *everywhere(1))
    commit(files, *everywhere(2))
    file = file_of(files, ledger)
    whole = file.read_bytes()
    with file.open("r+b", buffering=0) as stream:
        for at, byte in enumerate(whole):
            for other in {byte ^ 1, byte ^ 0x80, *b"\n 7"} - {byte}:
                stream.seek(at)
                stream.write(bytes([other]))
                with pytest.raises(StoreError) as caught:
                    files.verify()
                if not whole[:at].endswith(b'"format":'):
                    assert str(file) in str(caught.value), (at, other)
            stream.seek(at)
            stream.write(bytes([byte]))
    assert files.verify() == (3, 6, 0, [])


@pytest.mark.parametrize("ledger", ["jobs", "pack/notes"])
@pytest.mark.parametrize(
    "shorten",
    [lambda lines: [*lines[:-1], lines[-1][:-1]], lambda lines: lines[:-1], lambda _: []],
    ids=["by a byte", "by a row", "to nothing"],
)
def test_a_ledger_shorter_than_its_commit_stops_everyone(filled, ledger, shorten):
    rewrite(filled, ledger, shorten)
    assert_refused(filled, file_of(filled, ledger))


@pytest.mark.parametrize("ledger", ["jobs", "commits"])
def test_a_missing_file_is_damage(filled, ledger):
    file_of(filled, ledger).unlink()
    assert_refused(filled, file_of(filled, ledger))


def test_an_index_without_ledgers_is_damage_and_no_new_start(files):
    commit(files, *everywhere(1))
    shutil.rmtree(files.home / "ledgers")
    assert_refused(files, file_of(files, "commits"))


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: lines[:-2],
        lambda lines: [*lines[:-2], lines[-2][:-1]],
        lambda lines: lines[:1],
        lambda _: [],
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [*lines, b"noise\n"],
    ],
    ids=["two lost", "one and a bit", "only the first", "emptied", "a gap", "a repeat", "noise"],
)
def test_commits_that_no_crash_could_leave_are_damage(filled, change):
    rewrite(filled, "commits", change)
    assert_refused(filled, file_of(filled, "commits"))


def test_zeros_over_a_commit_that_is_not_the_last_are_damage(filled):
    file = filled.home / "ledgers" / "commits.jsonl"
    *lines, zeroed, last = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join([*lines, bytes(9), zeroed[9:], last]))
    with pytest.raises(StoreError, match="is not the last"):
        filled.verify()


def test_losing_exactly_the_last_commit_line_looks_like_a_crash(filled):
    rewrite(filled, "commits", lambda lines: lines[:-1])
    assert marks(filled) == [2, 2, 2]
    commit(filled, *everywhere(4))
    assert marks(filled) == [4, 4, 4]
    assert [b'"n":3' in tail for tail in contents(filled.home / "quarantine").values()] == [
        True
    ] * 3


def test_a_newer_format_is_refused(filled):
    def upgraded(lines):
        body = lines[-1].replace(b'"format":2', b'"format":3').rpartition(b',"hash":')[0]
        return [
            *lines[:-1],
            b'%s,"hash":"%s"}\n' % (body, hashlib.sha256(body).hexdigest().encode()),
        ]

    rewrite(filled, "commits", upgraded)
    assert_refused(filled, "format 3", "store_too_new")


def test_a_rebuild_uses_no_row_before_its_checksum(files):
    commit(files, *everywhere(1))
    commit(files, ("jobs", "b", {"open": False}), ("jobs", "a", None))
    rewrite(files, "jobs", lambda lines: [x.replace(b'"open":f', b'"opem":f') for x in lines])
    shutil.rmtree(files.home / "cache")
    assert_refused(files, file_of(files, "jobs"))
