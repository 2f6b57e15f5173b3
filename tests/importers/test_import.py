"""Importing a Beads export, once and again."""

import json
import subprocess

import pytest

from loopx.kernel.model import limits


def issue(key, *, after=(), under=(), **fields):
    edges = [(other, "blocks") for other in after] + [(other, "parent-child") for other in under]
    links = [{"issue_id": key, "depends_on_id": other, "type": kind} for other, kind in edges]
    return {"id": key, "title": f"Do {key}", **({"dependencies": links} if links else {}), **fields}


def export(loopx, *records):
    lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
    return loopx.file("issues.jsonl", "".join(f"{line}\n" for line in lines))


def load(loopx, *records, flags=""):
    return loopx(f"import {flags}", export(loopx, *records))


def refused(loopx, *records, exit=2):
    return loopx.fails(exit, "import", export(loopx, *records))


def counts(report):
    return tuple(report[name] for name in ("created", "updated", "unchanged", "skipped"))


def test_fields_are_kept(loopx):
    fields = {
        "title": " [b]修复\u2028it",
        "description": "a\r\nb",
        "priority": 0,
        "labels": ["x y"],
    }
    created = "2026-02-01T10:00:00.123456789-08:00"
    load(loopx, issue("bd-1.2", **fields, created_at=created, assignee="kim", unknown={}))
    todo = loopx.todo("bd-1.2")
    assert {name: todo[name] for name in fields} == fields
    assert todo["created_at"] == "2026-02-01T18:00:00.123Z"
    assert "kim" not in json.dumps(todo)


def test_only_the_id_and_title_are_required(loopx):
    loopx("config set default_priority 3 --user pat")
    optional = ("status", "priority", "description", "labels", "dependencies", "comments")
    unset = issue("b", **dict.fromkeys(optional), created_at="0001-01-01T00:00:00Z")
    load(loopx, issue("a"), unset)
    for todo in map(loopx.todo, "ab"):
        assert (todo["status"], todo["priority"], todo["goal_id"]) == ("todo", 3, "g")
        assert todo["created_at"] == "2030-01-01T00:00:00.000Z"


@pytest.mark.parametrize(
    ("theirs", "after", "ours"),
    [
        ("open", [], "todo"),
        ("in_progress", [], "todo"),
        ("hooked", [], "todo"),
        ("blocked", ["b"], "todo"),
        ("blocked", [], "backlog"),
        ("blocked", ["missing"], "backlog"),
        ("deferred", [], "backlog"),
        ("pinned", [], "backlog"),
        ("anything", [], "backlog"),
        ("closed", ["b"], "done"),
    ],
)
def test_statuses(loopx, theirs, after, ours):
    load(loopx, issue("a", status=theirs, after=after, assignee="ada"), issue("b"))
    todo = loopx.todo("a")
    assert (todo["status"], todo.get("claimed_by")) == (ours, None)


@pytest.mark.parametrize("priority", ["1", 1.0])
def test_a_priority_as_other_tools_write_it(loopx, priority):
    load(loopx, issue("a", priority=priority))
    assert loopx.todo("a")["priority"] == 1


def test_tombstones_and_other_types_are_skipped(loopx):
    others = [issue("b", status="tombstone"), {"_type": "memory"}, {"_type": "memory"}]
    assert counts(load(loopx, issue("a", _type="issue"), *others)) == (1, 0, 0, 3)
    assert list(loopx.rows("todos")) == ["a"]


def test_records_may_refer_forward_and_share_a_title(loopx):
    records = [issue("a", after="b", under="p"), issue("b"), issue("p", status="deferred")]
    report = load(loopx, *(record | {"title": "Same"} for record in records))
    assert (counts(report), report["warnings"]) == ((3, 0, 0, 0), [])
    assert (loopx.todo("a")["blocked_by"], loopx.todo("a")["parent_id"]) == (["b"], "p")
    assert loopx.ready() == ["b"]
    loopx.finish("b")
    assert loopx.ready() == ["a"]


def test_a_later_file_may_refer_to_an_earlier_one(loopx):
    load(loopx, issue("a"))
    load(loopx, issue("b", after="a"))
    assert loopx.todo("b")["blocked_by"] == ["a"]


def test_what_is_left_out_is_counted(loopx):
    report = load(
        loopx,
        issue("a", after=["missing", "dead"], under=["absent", "q", "p"]),
        issue("p", dependencies=[{"depends_on_id": "q", "type": "related"}]),
        issue("q"),
        issue("dead", status="tombstone"),
    )
    assert loopx.todo("a")["parent_id"] == "q"
    assert len(loopx.ready()) == 3
    assert report["warnings"] == [
        "dependencies of the type 'related' were left out (p in line 2): 1",
        "tombstones and records that are no issues were left out (dead): 1",
        "dependencies on missing or skipped records were left out "
        "(a on absent, a on missing, a on dead): 3",
        "parents after a record's first were left out (a under p): 1",
    ]


def test_comments_are_stored_once_each(loopx):
    first = {"author": "kim", "text": "Seen twice", "created_at": "2026-02-01T10:00:00+01:00"}
    load(loopx, issue("a", comments=[first]))
    loopx.wait("1h")
    both = issue("a", comments=[first, {"text": "Me too"}])
    assert counts(load(loopx, both)) == (0, 1, 0, 0)
    assert not load(loopx, both)["changed"]
    notes = loopx.rows("notes").values()
    assert [(n["todo_id"], n["author"], n["text"], n["created_at"]) for n in notes] == [
        ("a", "imported:kim", "Seen twice", "2026-02-01T09:00:00.000Z"),
        ("a", "imported:unknown", "Me too", "2030-01-01T01:00:00.000Z"),
    ]


def test_an_import_is_one_commit_and_a_repeat_is_none(bare):
    records = [issue("a", after="b", comments=[{"text": "Hm"}]), issue("b", status="closed")]
    first = load(bare, *records)
    assert [entry["command"] for entry in bare("log")["commits"]] == ["import", "init"]
    before = bare.ledgers()
    bare.wait("1d")
    again = load(bare, *records)
    assert (counts(again), again["changed"]) == ((0, 0, 2, 0), False)
    assert again["goal_id"] == first["goal_id"]
    assert bare.ledgers() == before


def test_a_dry_run_reports_the_same_and_writes_nothing(bare):
    records, before = [issue("a", after=["missing"]), issue("b")], bare.ledgers()
    dry = load(bare, *records, flags="--dry-run")
    assert (bare.ledgers(), bare("todo list")["total"]) == (before, 0)
    assert "Would import" in bare.text("import --dry-run issues.jsonl")
    assert dry == load(bare, *records) | {"changed": False}


def test_among_several_goals_one_is_named_once(loopx):
    loopx("goal add Other --id h")
    assert "--goal" in str(refused(loopx, issue("a")))
    loopx.fails(5, "import issues.jsonl --goal nowhere")
    load(loopx, issue("a"), flags="--goal h")
    load(loopx, issue("b"), issue("a"))
    assert loopx.todo("b")["goal_id"] == "h"


@pytest.mark.parametrize(
    "work",
    [
        lambda loopx: loopx.finish("a"),
        lambda loopx: loopx.claim("a"),
        lambda loopx: loopx("todo cancel a --user pat"),
        lambda loopx: loopx("todo park a --user pat"),
        lambda loopx: loopx("todo edit a --title Mine --priority 0 --user pat"),
        lambda loopx: loopx("todo reopen closed --user pat"),
        lambda loopx: loopx("todo undepend b --on a --user pat"),
        lambda loopx: loopx("todo depend a --on closed --user pat"),
    ],
    ids=["done", "claim", "cancel", "park", "edit", "reopen", "undepend", "depend"],
)
def test_a_repeat_never_undoes_work_done_since(loopx, work):
    records = [issue("a"), issue("b", after="a"), issue("closed", status="closed")]
    load(loopx, *records)
    work(loopx)
    before = loopx.ledgers()
    assert counts(load(loopx, *records)) == (0, 0, 3, 0)
    assert loopx.ledgers() == before


def test_what_the_file_changed_is_taken(loopx):
    load(loopx, issue("a", labels=["old", "kept"], after="b"), issue("b"), issue("gone"))
    fields = {"title": "New", "description": "More", "priority": 1, "labels": ["kept", "new"]}
    report = load(loopx, issue("a", **fields, after="c", under="b"), issue("b"), issue("c"))
    assert counts(report) == (1, 1, 1, 0)
    expected = fields | {"blocked_by": ["c"], "parent_id": "b"}
    assert {name: loopx.todo("a")[name] for name in expected} == expected
    assert loopx.todo("gone")["status"] == "todo"


@pytest.mark.parametrize(
    ("was", "now", "ours"),
    [
        ("open", "closed", "done"),
        ("open", "deferred", "backlog"),
        ("deferred", "open", "todo"),
        ("deferred", "closed", "done"),
        ("closed", "open", "done"),
    ],
)
def test_a_status_that_changed_in_the_file(loopx, was, now, ours):
    load(loopx, issue("a", status=was), issue("b", after="a"))
    load(loopx, issue("a", status=now), issue("b", after="a"))
    assert loopx.todo("a")["status"] == ours
    assert ("b" in loopx.ready()) == (ours == "done")


def test_a_record_that_became_a_tombstone_stays_but_blocks_nothing(loopx):
    load(loopx, issue("a"), issue("b", after="a"))
    load(loopx, issue("a", status="tombstone"), issue("b", after="a"))
    assert loopx.ready() == ["a", "b"]


def test_a_file_may_close_a_todo_before_its_blocker_and_child(loopx):
    load(loopx, issue("a", after="b"), issue("b"), issue("c", under="a"))
    load(loopx, issue("a", after="b", status="closed"), issue("b"), issue("c", under="a"))
    assert (loopx.todo("a")["status"], loopx.ready()) == ("done", ["b", "c"])


def test_where_both_changed_a_field_ours_stays(loopx):
    load(loopx, issue("a"))
    loopx("todo edit a --title Ours --user pat")
    report = load(loopx, issue("a", title="Theirs", priority=0))
    assert (loopx.todo("a")["title"], loopx.todo("a")["priority"]) == ("Ours", 0)
    assert "left as they are here (a)" in report["warnings"][0]


@pytest.mark.parametrize("work", ["claim", "finish"])
def test_a_held_or_finished_todo_takes_no_change(loopx, work):
    load(loopx, issue("a"))
    getattr(loopx, work)("a")
    before = loopx.todo("a")
    report = load(loopx, issue("a", title="Theirs", status="deferred"))
    assert loopx.todo("a") == before
    assert "left as they are here (a)" in report["warnings"][0]


def test_an_agent_adds_todos_but_finishes_none_by_editing_the_file(loopx):
    load(loopx, issue("a"))
    records = [issue("a", status="closed"), issue("b")]
    assert counts(load(loopx, *records, flags="--agent ada")) == (1, 0, 1, 0)
    assert loopx.todo("a")["status"] == "todo"
    assert counts(load(loopx, *records, flags="--user pat")) == (0, 1, 1, 0)


def test_an_id_that_was_made_here_is_a_conflict(loopx):
    loopx.add("mine")
    assert refused(loopx, issue("new"), issue("mine"), exit=3)["code"] == "id_taken"


@pytest.mark.parametrize("edge", ["after", "under"])
@pytest.mark.parametrize("ring", ["a", "ab", "abc"])
def test_a_cycle_is_refused_and_spelt_out(loopx, edge, ring):
    pairs = zip(ring, ring[1:] + ring[0], strict=True)
    error = refused(loopx, issue("fine"), *(issue(key, **{edge: to}) for key, to in pairs))
    assert error["code"] == "cycle"
    assert " -> ".join(ring + ring[0]) in error["message"]


def test_a_cycle_through_a_dependency_made_here_is_refused(loopx):
    load(loopx, issue("a"), issue("b"))
    loopx("todo depend a --on b --user pat")
    assert refused(loopx, issue("a"), issue("b", after="a"))["code"] == "cycle"


def test_parents_have_a_limit_of_depth_and_blockers_have_none(loopx):
    def chain(edge, length):
        return [issue(f"t{n}", **{edge: [f"t{n + 1}"]}) for n in range(length)]

    assert "levels of parents" in refused(loopx, *chain("under", limits.DEPTH + 2))["message"]
    assert load(loopx, *chain("under", limits.DEPTH + 1), flags="--dry-run")["created"]
    load(loopx, *chain("after", 1500))
    assert loopx.ready() == ["t1499"]


ODD_LINES = {
    "cut short": ('{"id": "b", "tit', None, "not JSON"),
    "a number": ("7", None, "not a JSON object"),
    "deep nesting": ("[" * 100_000, None, "nested too deeply"),
    "no id": ({"title": "T"}, None, "no readable id"),
    "an empty id": ({"id": "", "title": "T"}, None, "no id"),
    "no title": ({"id": "b"}, None, "no readable title"),
    "a blank title": (issue("b", title=" "), None, "title is empty"),
    "half a character": (issue("b", title="\ud83d"), None, "title"),
    "a long description": (issue("b", description="x" * (limits.TEXT_BYTES + 1)), None, "1 MB"),
    "an id twice": (issue("a", title="Other"), None, "line 1"),
    "an id twice, with other links": (issue("a", after="z"), None, "line 1"),
    "a long title": (issue("b", title="x" * 501), "todo", "too long"),
    "a long id": (issue("b" * 65), "todo", "respelt"),
    "an id with a space": (issue("b c"), "todo", "respelt"),
    "priority 5": (issue("b", priority=5), "todo", "priority '5'"),
    "too many labels": (issue("b", labels=[str(n) for n in range(1001)]), "todo", "1000"),
    "a bad time": (issue("b", created_at="yesterday"), "todo", "times"),
    "a bad time to wait for": (issue("b", defer_until="soon"), "backlog", "wait for"),
    "a status of the team's": (issue("b", status="review"), "backlog", "--status 'review=todo'"),
    "a status as a list": (issue("b", status=[]), "backlog", "status"),
    "an edge to nowhere": (issue("b", dependencies=[{}]), "backlog", "dependencies"),
    "another kind of wait": (
        issue("b", dependencies=[{"depends_on_id": "a", "type": "waits-for"}]),
        "backlog",
        "'waits-for'",
    ),
    "a template": (issue("b", is_template=True), "backlog", "templates"),
    "a comment without text": (issue("b", status="closed", comments=[{}]), "done", "comments"),
}


@pytest.mark.parametrize(("line", "status", "cause"), ODD_LINES.values(), ids=ODD_LINES)
def test_an_odd_line_is_named_and_the_rest_is_imported(loopx, line, status, cause):
    (warning,) = load(loopx, issue("a"), "", line, issue("z"))["warnings"]
    assert "line 3)" in warning
    assert cause in warning
    found = {key: todo["status"] for key, todo in loopx.rows("todos").items()}
    assert (found.pop("a"), found.pop("z")) == ("todo", "todo")
    assert list(found.values()) == ([status] if status else [])


def test_a_merge_conflict_or_a_file_of_only_odd_lines_is_refused(loopx):
    assert "line 2 of" in refused(loopx, issue("a"), "<<<<<<< HEAD", issue("b"))["message"]
    assert "line 1 of" in refused(loopx, {"id": "a"}, {"id": "b"})["message"]


def test_a_respelt_id_keeps_its_links(loopx):
    load(loopx, issue("a", after=["é 1"]), issue("é 1"), issue("è 1"))
    (blocker,) = loopx.todo("a")["blocked_by"]
    assert (loopx.todo(blocker)["title"], len(loopx.rows("todos"))) == ("Do é 1", 3)


def test_a_line_that_breaks_later_frees_nothing_that_waits_for_it(loopx):
    load(loopx, issue("a"), issue("b", after="a"))
    load(loopx, issue("a", title=""), issue("b", after="a"))
    assert loopx.ready() == ["a"]


def test_every_text_is_kept_and_every_other_field_named(loopx):
    texts = {"description": "Slow.", "design": "Cache", "acceptance_criteria": "Fast", "notes": "N"}
    others = {"assignee": "kim", "owner": "", "comment_count": 2, "close_reason": "Shipped"}
    assert load(loopx, issue("a", **texts, **others))["warnings"] == [
        "fields that a todo doesn't have were left out: 'assignee'"
    ]
    assert loopx.todo("a")["description"] == (
        "Slow.\n\n## Design\n\nCache\n\n## Acceptance criteria\n\nFast\n\n## Notes\n\nN"
    )
    assert [note["text"] for note in loopx.rows("notes").values()] == ["Closed: Shipped"]


@pytest.mark.parametrize("status", ["open", "deferred"])
def test_a_deferred_issue_waits_until_its_time(loopx, status):
    load(loopx, issue("a", status=status, defer_until="2030-01-02T00:00:00Z"))
    assert loopx.ready() == []
    assert loopx.todo("a")["resume_when"] == "at:2030-01-02T00:00:00.000Z"
    load(loopx, issue("a"))
    assert loopx.ready() == ["a"]


def test_a_flag_says_what_a_status_means(loopx):
    records = [issue("a", status="Shipped"), issue("b", status="qa")]
    assert not load(loopx, *records, flags="--status shipped=done --status qa=todo")["warnings"]
    assert (loopx.todo("a")["status"], loopx.ready()) == ("done", ["b"])
    assert "'soon'" in loopx.fails(2, "import issues.jsonl --status qa=soon")["message"]


def test_the_children_of_a_blocked_issue_are_pointed_out(loopx):
    (warning,) = load(loopx, issue("a", after="b"), issue("b"), issue("c", under="a"))["warnings"]
    assert warning.endswith("as they did in Beads (c): 1")


LISTED = [issue(key, issue_type="task") for key in "pb"]
SHOWN = issue("a", issue_type="task", parent="p") | {
    "dependencies": [LISTED[1] | {"dependency_type": "blocks"}]
}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([SHOWN, *LISTED], indent=2),
        json.dumps([SHOWN, *LISTED]),
        json.dumps({"schema_version": 1, "data": [SHOWN, *LISTED]}, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in [SHOWN, *LISTED]),
    ],
    ids=["indented", "on one line", "in an envelope", "through jq"],
)
def test_what_bd_prints(loopx, text):
    assert loopx("import", loopx.file("out.json", text))["created"] == 3
    assert (loopx.todo("a")["parent_id"], loopx.todo("a")["blocked_by"]) == ("p", ["b"])


def test_a_bad_file_is_named(loopx, monkeypatch):
    assert "is empty" in refused(loopx, " ")["message"]
    assert "nowhere.jsonl" in loopx.fails(2, "import nowhere.jsonl")["message"]
    assert "directory" in loopx.fails(2, "import .")["message"]
    (loopx.directory / "old.jsonl").write_bytes(b'{"id": "a", "title": "Caf\xe9"}')
    assert "UTF-8" in loopx.fails(2, "import old.jsonl")["message"]
    monkeypatch.setattr(limits, "IMPORT_BYTES", limits.MB)
    assert "limit of 1 MB" in refused(loopx, issue("a"), " " * limits.MB)["message"]


SAVED = {
    "with a byte-order mark": lambda text: f"\ufeff{text}",
    "on Windows": lambda text: text.replace("\n", "\r\n"),
    "on an old Mac": lambda text: text.replace("\n", "\r"),
    "without a last newline": str.rstrip,
    "with blank lines and indents": lambda text: text.replace("\n", " \n\n\t"),
    "twice over": lambda text: text * 2,
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_as_users_save_it(loopx, save):
    records = [issue("a", title="Café\u2028\x85🙂", after="b"), issue("b")]
    text = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    (loopx.directory / "saved file.txt").write_bytes(save(text).encode())
    assert counts(loopx("import 'saved file.txt' --format beads")) == (2, 0, 0, 0)
    assert not load(loopx, *records)["changed"]


def test_standard_input(loopx):
    process = loopx.spawn("import -", stdin=subprocess.PIPE)
    out, _ = process.communicate(json.dumps(issue("a")))
    assert out == "Imported into goal g: 1 created, 0 updated, 0 unchanged, 0 skipped\n"


def test_a_change_that_met_a_held_todo_is_taken_after_its_release(loopx):
    load(loopx, issue("a"))
    run = loopx.claim("a")
    load(loopx, issue("a", status="closed"))
    loopx(f"release a --run {run}")
    load(loopx, issue("a", status="closed"))
    assert loopx.todo("a")["status"] == "done"
