import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

import transcripts

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "examples" / "loopx-experiments"
WATCH = "experiment watch tuning tuning.json --metric accuracy --target 0.9 --agent ada"


@pytest.fixture(autouse=True)
def installed(tmp_path_factory, monkeypatch):
    """What an installer would leave on the path, made from the package's own pyproject.toml."""
    project = tomllib.loads((PACKAGE / "pyproject.toml").read_text())["project"]
    info = tmp_path_factory.mktemp("site") / f"loopx_experiments-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in project["entry-points"].items():
            print(f"[{group}]", *(f"{k} = {v}" for k, v in entries.items()), sep="\n", file=file)
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(PACKAGE)


def report(loopx, status, accuracy=None, **more):
    loopx.file("tuning.json", {"status": status, "metrics": {"accuracy": accuracy}, **more})


def poll(loopx, after="40m"):
    loopx.wait(after)
    (job,) = loopx("experiment poll --agent ada")["jobs"]
    return job["phase"]


def open_todos(loopx, action):
    return [
        key
        for key, todo in loopx.rows("todos").items()
        if todo.get("action_kind") == f"{action}_experiment"
        and loopx.todo(key)["status"] not in ("done", "cancelled")
    ]


def promote(loopx):
    report(loopx, "succeeded", 0.93)
    loopx(WATCH)
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    loopx.finish(*open_todos(loopx, "promote"))


def test_it_imports_only_the_public_api():
    source = "".join(file.read_text() for file in PACKAGE.glob("loopx_experiments/*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (loopx(?!_experiments)\S*)", source, re.M))
    assert imported == {"loopx.capability"}


def test_the_heartbeat_waits_without_starting_a_run(loopx, monkeypatch):
    loopx(WATCH)
    (loopx.directory / "elsewhere").mkdir()
    monkeypatch.chdir(loopx.directory / "elsewhere")
    for status, is_work in ("running", False), ("failed", True):
        report(loopx, status, step=5)
        loopx.wait("10m")
        beat = loopx("heartbeat")
        assert (beat["changed"], beat["started"], beat["steps"]) == (True, 0, [])
        assert loopx.should_run()["should_run"] is is_work
    assert loopx.ready() == open_todos(loopx, "retry")


@pytest.mark.parametrize(
    ("status", "accuracy", "attempt", "phase"),
    [
        ("running", 0.99, 1, "running"),
        ("failed", None, 2, "retrying"),
        ("failed", None, 3, "failed"),
        ("succeeded", 0.9, 1, "promoting"),
        ("succeeded", "0.93", 1, "promoting"),
        ("succeeded", "n/a", 1, "missed"),
        ("succeeded", 0.5, 1, "missed"),
        *(("succeeded", no, 1, "missed") for no in (float("nan"), float("inf"), True, 10**400)),
    ],
    ids=lambda value: str(value)[:10],
)
def test_each_result_has_its_phase_and_a_replay_writes_no_byte(
    loopx, status, accuracy, attempt, phase
):
    report(loopx, status, accuracy, attempt=attempt)
    assert loopx(WATCH)["jobs"][0]["phase"] == phase
    before = loopx.ledgers()
    loopx.wait("1m")
    assert not loopx(WATCH)["changed"]
    assert loopx("experiment poll --agent ada")["jobs"] == []
    assert loopx.ledgers() == before


def test_retries_are_bounded(loopx):
    loopx(WATCH)
    for attempt in 1, 2:
        report(loopx, "failed", attempt=attempt)
        assert [poll(loopx), poll(loopx)] == ["retrying"] * 2
        loopx.finish(*open_todos(loopx, "retry"))
    report(loopx, "failed", attempt=3)
    assert poll(loopx) == "failed"
    assert (open_todos(loopx, "retry"), open_todos(loopx, "watch")) == ([], [])
    assert len(open_todos(loopx, "analyze")) == 1


def test_a_quiet_job_goes_stale_until_it_moves(loopx):
    report(loopx, "running", step=1)
    loopx(WATCH)
    assert [poll(loopx, "1h") for _ in range(3)] == ["running", "stale", "stale"]
    assert len(open_todos(loopx, "analyze")) == 1
    report(loopx, "running", step=2)
    assert (poll(loopx), open_todos(loopx, "analyze")) == ("running", [])


def test_the_silence_after_a_retry_counts_from_the_retry(loopx):
    report(loopx, "failed")
    loopx(WATCH)
    assert poll(loopx, "5h") == "retrying"
    loopx.finish(*open_todos(loopx, "retry"))
    assert [poll(loopx), poll(loopx, "2h")] == ["retrying", "stale"]


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b'{"status": "fail',
        b"\xff\x00\xfe",
        b"[]",
        b'{"status": "exploded", "attempt": 2}',
        b'{"status": "failed", "attempt": 2, "step": -1}',
        b'{"status": "failed", "attempt": 1}',
        None,
    ],
)
def test_a_broken_missing_or_outdated_file_is_no_change(loopx, content):
    report(loopx, "running", attempt=2, step=7)
    loopx(WATCH)
    file, before = loopx.directory / "tuning.json", loopx.ledgers()["experiments/jobs.jsonl"]
    file.unlink() if content is None else file.write_bytes(content)
    assert (poll(loopx), loopx.ready()) == ("running", [])
    assert loopx.ledgers()["experiments/jobs.jsonl"] == before
    assert poll(loopx, "2h") == "stale"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_are_read(loopx, encoding):
    text = json.dumps({"status": "succeeded", "metrics": {"accuracy": 0.2}}, indent=2)
    (loopx.directory / "tuning.json").write_text(text, encoding, newline="\r\n")
    assert loopx(f"{WATCH} --minimize")["jobs"][0]["phase"] == "promoting"


def test_no_raw_text_or_local_path_is_kept(loopx):
    report(loopx, "failed", log="Traceback: token hunter2")
    loopx(WATCH.replace("tuning.json", ""), loopx.directory / "tuning.json")
    loopx.file("tuning.json", "hunter2")
    poll(loopx)
    kept = b"".join(loopx.ledgers().values()).decode()
    assert "hunter2" not in kept
    assert str(loopx.directory) not in kept


def test_a_promotion_waits_for_a_person_whatever_the_files_say(loopx):
    report(loopx, "succeeded", 0.93, approved=True)
    loopx.file("tuning.promoted.json", {"attempt": 1})
    loopx(WATCH)
    (gate,) = loopx.gates()
    assert "accuracy is 0.93" in loopx.todo(gate)["description"]
    assert (poll(loopx), loopx.ready()) == ("promoting", [])


def test_a_promotion_counts_once_it_is_read_back(loopx):
    promote(loopx)
    loopx.file("tuning.promoted.json", {"attempt": 7})
    assert [poll(loopx), poll(loopx, "2h")] == ["promoting", "stale"]
    loopx.file("tuning.promoted.json", {"attempt": 1})
    assert poll(loopx) == "promoted"
    assert (open_todos(loopx, "analyze"), open_todos(loopx, "watch")) == ([], [])
    assert not loopx(WATCH)["changed"]


def test_an_approval_is_for_the_score_that_was_shown(loopx):
    report(loopx, "succeeded", 0.99)
    loopx(WATCH)
    loopx(f"gate approve {loopx.gates()[0]} --user kim")
    report(loopx, "succeeded", 0.91)
    poll(loopx)
    assert (len(loopx.gates()), loopx.ready()) == (1, [])


def test_a_standing_grant_asks_nobody(loopx):
    loopx("authority grant promote --goal g --user kim")
    report(loopx, "succeeded", 0.93)
    loopx(WATCH)
    assert (loopx.gates(), len(loopx.ready())) == ([], 1)


def test_a_rejected_promotion_is_not_asked_again_and_ends_when_cancelled(loopx):
    report(loopx, "succeeded", 0.93)
    loopx(WATCH)
    loopx(f"gate reject {loopx.gates()[0]} --reason overfitted --user kim")
    assert (poll(loopx), loopx.gates(), loopx.ready()) == ("promoting", [], [])
    loopx("todo cancel --reason no --user kim", *open_todos(loopx, "promote"))
    assert (poll(loopx), open_todos(loopx, "watch")) == ("dropped", [])


def test_what_monitor_only_refused_lands_later(loopx):
    loopx("mode set monitor_only --goal g --user kim")
    report(loopx, "succeeded", 0.5)
    assert "monitor_only" in loopx.text(WATCH)
    loopx("mode set active --goal g --user kim")
    poll(loopx)
    assert (len(open_todos(loopx, "analyze")), open_todos(loopx, "watch")) == (1, [])


def test_a_retry_keeps_to_the_scopes_of_its_source(loopx):
    loopx.add("launch", "--repository acme/models --scope configs/**")
    report(loopx, "failed")
    loopx(f"{WATCH} --source launch")
    assert loopx.todo(*open_todos(loopx, "retry"))["required_write_scopes"] == ["configs/**"]


@pytest.mark.parametrize(
    ("exit", "old", "new"),
    [
        (2, "0.9", "nan"),
        (2, "watch tuning", "watch a:b"),
        (2, "ada", "ada --cadence soon"),
        (3, "tuning.json", "other.json"),
        (4, "ada", "bob"),
        (5, "ada", "ada --source nothing"),
    ],
)
def test_a_wrong_call_writes_nothing(loopx, exit, old, new):
    loopx(WATCH)
    loopx.fails(exit, WATCH.replace(old, new))


def test_its_readme_runs(loopx):
    page = (PACKAGE / "README.md").read_text()
    (loopx.directory / "runs").mkdir()
    loopx.file("runs/tuning.json", re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    for line in re.findall(r"^loopx (.+)$", page, re.MULTILINE):
        shown = loopx.text("", *shlex.split(line, comments=True))
    assert "promoting" in shown


def test_the_how_to_prints_what_it_shows(loopx):
    page = (ROOT / "docs" / "extend.md").read_text()
    (_, result), *commands = transcripts.steps(page)
    loopx.file("tuning.json", result)
    for line, shown in commands:
        transcripts.Reader().compare(shown, loopx.text(line.removeprefix("loopx ")))
