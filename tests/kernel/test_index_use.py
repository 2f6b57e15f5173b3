"""No hot command walks past rows that it won't return. SQLite's steps are counted, not timed."""

import sqlite3

import pytest

from harness import Loopx
from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Hold, Status, Todo
from loopx.kernel.workspace import Workspace

CROWDS = {
    "blocked by the todo that is claimed": {"blocked_by": ("wanted",)},
    "finished": {"status": Status.DONE},
    "parked": {"status": Status.BACKLOG},
    "deferred": {"status": Status.BACKLOG, "resume_when": "at:2040-01-01T00:00:00.000Z"},
    "another agent's": {"claimed_by": "bob"},
    "a person's": {"assignee_user": "kim"},
    "needing a capability": {"required_capabilities": ("gpu",)},
    "behind a parked todo": {"blocked_by": ("parked",)},
    "on hold": {"parent_id": "parked"},
    "in a paused goal": {"goal_id": "paused"},
}
HOT = [
    "quota should-run --agent ada",
    "status",
    "recover",
    "claim --agent ada",
    "quota should-run --agent eve",
]


def steps(directory, monkeypatch, size, fields):
    directory.mkdir()
    loopx = Loopx(directory, monkeypatch)
    for line in ["init", "goal add G --id g", "goal add P --id paused"]:
        loopx(line)
    for agent in ("ada", "bob", "eve"):
        loopx(f"agent add {agent}")
    loopx("mode set paused --goal paused --user kim")
    with Workspace(loopx.home, loopx.clock).transaction(Actor(), "test") as tx:
        tx.put(Todo("wanted", "Wanted", "g", tx.now, priority=4))
        tx.put(Todo("parked", "Parked", "g", tx.now, Status.BACKLOG))
        if "parent_id" in fields:
            tx.put(Hold("parked", "not now", "user:kim"))
        for n in range(size):
            tx.put(Todo(f"t{n}", f"Crowd {n}", created_at=tx.now, **{"goal_id": "g"} | fields))
    counts, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        db = connect(*arguments, **options)
        db.set_progress_handler(lambda: counts.__setitem__(-1, counts[-1] + 1), 10)
        return db

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", counting)
        for line in HOT:
            counts.append(0)
            assert loopx.raw(line, "--json")[0] == (line == HOT[-1])
    return counts


@pytest.mark.parametrize("crowd", CROWDS)
def test_a_crowd_costs_nothing(tmp_path, monkeypatch, crowd):
    few, many = (steps(tmp_path / str(n), monkeypatch, n, CROWDS[crowd]) for n in (200, 2000))
    for line, small, large in zip(HOT, few, many, strict=True):
        assert 0 < large <= small * 1.1, line
