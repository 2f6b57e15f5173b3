"""Each stated limit: what is at it is taken, and what is past it is refused by name, unread."""

import io
import json
import sys
import tracemalloc
from contextlib import contextmanager

import pytest

from fuzz.effort import no_hang
from issue_fix.pulls import failing
from loopx.kernel.model import limits
from loopx_state import backups

MB = 2**20
FILES = {
    **dict.fromkeys(
        [
            "todo add T --goal g --file {}",
            "todo edit free --file {}",
            "goal add G --file {}",
            "routine add R --cron @daily --goal g --user u --file {}",
            "comment working --file {}",
            "doc put working notes {} --run live",
            "plan propose working {} --run live",
            "done working --run live --file {}",
            "handoff working --run live --next n --file {}",
            "review approve reviewed --user u --file {}",
            "reward r2 mixed --user u --file {}",
        ],
        (MB, "1 MB"),
    ),
    **dict.fromkeys(
        [
            "attach working {} --name big --run live",
            "pr-lifecycle --metadata-json {}",
            "propose {} --goal g --agent bob",
            "plan decompose working --children {} --run live",
        ],
        (25 * MB, "25 MB"),
    ),
}


class Endless(io.RawIOBase):
    """A pipe whose writer never stops, nor ends a line."""

    def __init__(self, start=b""):
        self.start, self.given = start, 0

    def readable(self):
        return True

    def readinto(self, buffer):
        data = self.start[self.given :][: len(buffer)] or b"x" * min(len(buffer), MB)
        buffer[: len(data)] = data
        self.given += len(data)
        assert self.given < 100 * MB, "it reads on and on"
        return len(data)


def piped(monkeypatch, start=b""):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(pipe := Endless(start))))
    return pipe


@contextmanager
def allocating_under(size):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


def refusal(loopx, line, *more):
    with no_hang():
        return loopx.fails(2, line, *more)["message"]


def test_an_endless_pipe_is_read_no_further_than_the_limit(busy, monkeypatch):
    monkeypatch.setattr(limits, "IMPORT_BYTES", 2 * MB)
    for line, (size, name) in (FILES | {"import {} --goal g": (2 * MB, "2 MB")}).items():
        pipe = piped(monkeypatch)
        assert f"limit of {name}" in refusal(busy, line.format("-")), line
        assert size < pipe.given < size + MB // 8


def test_an_endless_line_in_a_backup(busy, monkeypatch):
    monkeypatch.setattr(backups, "_LONGEST_LINE", 2 * MB)
    piped(monkeypatch, b'{"loopx_backup":1}\n')
    assert "limit of 2 MB" in refusal(busy, "verify -")


def test_a_file_past_the_limit_is_not_read(busy):
    for line, (size, name) in (FILES | {"import {} --goal g": (1024 * MB, "1 GB")}).items():
        with (busy.directory / "big").open("wb") as file:
            file.truncate(size + 1)
        assert f"limit of {name}" in refusal(busy, line.format("big")), line
        if size > MB:
            with allocating_under(2 * MB):
                refusal(busy, line.format("big"))


def test_files_at_the_limit_are_taken(busy):
    busy.file("text", "é" * (MB // 2))
    busy.file("payload", json.dumps(failing()).ljust(25 * MB))
    with no_hang():
        assert busy("comment working --file text")["changed"]
        assert busy("attach working payload --run live")["changed"]
        assert busy("pr-lifecycle --metadata-json payload")["pr_ref"] == 12


LENGTHS = {
    (64, "limit of 64"): [
        "todo add T --goal g --id",
        "goal add G --id",
        "agent add",
        "run start --agent cy --id",
        "claim free --agent cy --run",
        "routine add R --cron @daily --goal g --user u --id",
    ],
    (300, "limit of 300"): [
        *(f"todo edit parked --user u --{flag}" for flag in ("label", "needs", "scope")),
        *(f"todo edit parked --user u --{flag}" for flag in ("repository", "authority")),
        "event emit --user u",
    ],
    (500, "limit of 500"): [
        "todo add --goal g",
        "todo edit parked --user u --title",
        "goal add",
        "gate open --for parked --user u",
        "monitor add --goal g --agent ada",
        "routine add --cron @daily --goal g --user u",
        "done working --run live --evidence ok --next",
        "search",
    ],
}
TEXTS = [
    "comment working",
    "todo add T --goal g --description",
    "todo cancel free --user u --reason",
    "goal add G --description",
    "goal close spare --user u --outcome",
    "hold free --user u --reason",
    "done working --run live --evidence",
    "done working --run live --evidence ok --no-followup",
    "handoff working --run live --next n --summary",
    "handoff working --run live --summary s --next",
    "block working --run live --owner board --action",
    "unblock stuck --user u --comment",
    "review approve reviewed --user u --comment",
    "plan reject free --user u --reason",
    "reward r2 mixed --user u --lesson",
    "run finish live --agent ada --summary",
]


def test_ids_names_and_titles(busy):
    for (length, name), lines in LENGTHS.items():
        for line in lines:
            assert name in refusal(busy, line, "x" * (length + 1)), line
            busy(line, "x" * length)


def test_texts_are_measured_in_bytes(busy):
    for line in TEXTS:
        assert "limit of" in refusal(busy, line, "🙂" * (MB // 4) + "x"), line


@pytest.mark.parametrize(
    ("line", "field", "entry"),
    [
        ("propose in.json --goal g --agent bob", "proposals", {"kind": "advancement_task"}),
        ("plan decompose working --children in.json --run live", "todos", {}),
    ],
)
def test_files_of_todos_are_held_to_the_same_limits(busy, line, field, entry):
    entry = entry | {"key": "new", "title": "T"}
    for name, entries in {
        "500": [entry | {"title": "x" * 501}],
        "1 MB": [entry | {"description": "x" * (MB + 1)}],
        "100": [entry | {"required_write_scopes": [f"s{n}" for n in range(101)]}],
        "64": [entry | {"required_write_scopes": ["{a,b}" * 50]}],
        "1000": [entry | {"key": f"k{n}"} for n in range(1001)],
    }.items():
        busy.file("in.json", {field: entries})
        assert f" {name}" in refusal(busy, line)


def chain(loopx, column, length):
    rows = (f"n{n},T{n},{f'n{n - 1}' if n else ''}\n" for n in range(length))
    loopx.file("chain.csv", f"id,title,{column}\n" + "".join(rows))
    loopx("import chain.csv")
    return {todo["title"]: key for key, todo in loopx.rows("todos").items()}


def test_a_thousand_levels_of_parents(loopx):
    ids = chain(loopx, "parent", 1001)
    loopx.add("top")
    assert "1,000 levels" in refusal(loopx, f"todo add T --parent {ids['T1000']}")
    assert "1,000 levels" in refusal(loopx, f"todo edit {ids['T0']} --parent top")
    assert loopx(f"todo edit top --parent {ids['T999']}")["changed"]
    for line in (f"context {ids['T1000']}", f"hold {ids['T0']} --reason r --user u", "graph"):
        loopx(line)


def test_a_chain_of_blockers_has_no_limit(loopx):
    ids = chain(loopx, "blocked by", 1500)
    assert loopx(f"why {ids['T1499']}")["live"]
    assert loopx.ready() == [ids["T0"]]
    _, said, _ = loopx.raw(f"todo depend {ids['T0']} --on {ids['T1499']} --json")
    assert json.loads(said)["error"]["code"] == "cycle"
