"""The log as sentences, from a time on, and at any length."""

import json

from fuzz import busy
from harness import needs_file_store
from loopx.cli.admin import log


def sentences(loopx, flags=""):
    return [commit["sentence"] for commit in reversed(loopx(f"log {flags}")["commits"])]


def test_rows_read_as_sentences_from_a_time_on(loopx):
    loopx.wait("3h")
    loopx.add("fix-parser", "--user kim --authority publish")
    (gate,) = loopx.gates()
    loopx(f"gate approve {gate} --user kim")
    loopx.wait("1h")
    loopx.finish("fix-parser", flags="--next 'Write its docs'")
    assert sentences(loopx, "--since 2h") == [
        "kim added fix-parser",
        f"kim approved {gate}: Allow publish?",
        "ada claimed fix-parser",
        "ada finished fix-parser",
    ]
    assert len(sentences(loopx, "--since 30m --todo fix-parser")) == 2
    assert loopx.text("log --limit 1").splitlines()[1].endswith(":00  ada finished fix-parser")
    assert "1 of 2 shown" in loopx.text("log --since 30m --limit 1")
    loopx.wait("1h")
    assert loopx("log --since 1m")["total"] == 0


def test_the_queue_says_what_it_did(project):
    project.register()
    project.submit("a")
    project.submit("b")
    project.land()
    project.submit("c", {"c.txt": "broken"})
    project.land()
    said = sentences(project.loopx)
    assert said.count("loopx landed a, b on main") == 1 and "ada handed in c" in said
    assert "loopx returned c: `sh check.sh` failed with exit 1" in said


def test_each_command_has_words_and_a_capability_gets_plain_ones(bare):
    busy.build(bare)
    plain = [said for said in sentences(bare, "--limit 0") if said.split()[1] == "ran"]
    assert [said.partition(",")[0] for said in plain] == ["bob ran pr-lifecycle"]


def test_a_long_log_is_the_same_in_pages(loopx, monkeypatch):
    whole = loopx("log --limit 0"), loopx.text("log --limit 0"), loopx.text("log --limit 3")
    monkeypatch.setattr(log, "_PAGE", 2)
    assert (
        loopx("log --limit 0"),
        loopx.text("log --limit 0"),
        loopx.text("log --limit 3"),
    ) == whole


@needs_file_store
def test_damage_far_back_comes_after_the_newer_rows_and_leaves_whole_json(loopx, monkeypatch):
    for todo_id in "abc":
        loopx.add(todo_id)
    file = loopx.home / "ledgers" / "todos.jsonl"
    file.write_bytes(file.read_bytes().replace(b"status", b"STATUS", 1))
    monkeypatch.setattr(log, "_PAGE", 2)
    code, out, err = loopx.raw("log --limit 0")
    assert (code, "someone added b" in out, str(file) in err) == (6, True, True)
    code, out, _ = loopx.raw("log --limit 0 --json")
    assert (code, json.loads(out)["ok"], len(json.loads(out)["commits"])) == (6, False, 2)
