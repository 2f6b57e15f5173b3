"""A workspace of any release opens whole. stores/ has one for each format, using every ledger."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness import Loopx
from loopx.importers import sources  # noqa: F401 (it has a record of its own)
from loopx.kernel.model.codec import encode
from loopx.kernel.model.records import Record
from loopx.kernel.workspace import Workspace
from loopx_state.rows import FORMAT

STORES = Path(__file__).with_name("stores")
NOW = datetime(2030, 1, 1, 0, 5, tzinfo=UTC)
"""When the samples' answers were given."""


def ledgers_in(home):
    files = (home / "ledgers").rglob("*.jsonl")
    return {str(file.relative_to(home / "ledgers").with_suffix("")) for file in files}


def as_far_as(old, new):
    """`new`, less the keys that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


@pytest.fixture(params=range(1, FORMAT + 1))
def sample(request):
    return STORES / f"format-{request.param}"


@pytest.fixture(params=["files", "postgres"])
def old(request, sample, tmp_path, monkeypatch):
    """The sample where it lies, or moved to a server."""
    loopx = Loopx(tmp_path, monkeypatch)
    loopx.now = NOW
    shutil.copytree(sample, loopx.home)
    if request.param == "postgres":
        loopx("export backup")
        shutil.rmtree(loopx.home)
        loopx.init(request.getfixturevalue("server").new_url())
        loopx("restore backup --user u")
    return loopx


def test_an_old_store_gives_the_answers_that_it_gave(old, sample):
    for line, answer in map(json.loads, (sample / "answers.jsonl").read_text().splitlines()):
        assert as_far_as(answer, old(line)) == answer, line


def test_no_field_of_an_old_record_is_lost(old, sample):
    kinds = [kind for kind in Record.__subclasses__() if kind.ledger in ledgers_in(sample)]
    assert len(kinds) >= 25
    with Workspace(old.home).read() as state:
        for kind in kinds:
            for key, stored in old.rows(kind.ledger).items():
                found = state.get(kind, key)
                assert as_far_as(stored, found and encode(found)) == stored


def test_work_goes_on_in_an_old_store(old):
    before = old.ledgers()
    old("attachment working name --output copy")
    assert (old.directory / "copy").read_text() == "Words, étoiles and 星"
    old("done working --run live --evidence Finished")
    old("status")
    old("verify")
    assert old.todo("working")["status"] == "done"
    assert all(old.ledgers()[name].startswith(data) for name, data in before.items())


def test_only_a_workspace_from_before_it_has_no_bound_on_self_directed_runs(old, sample):
    expected = "0" if sample.name == "format-1" else "50"
    assert old("config get self_directed_runs")["value"] == expected
