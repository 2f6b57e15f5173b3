"""Tables, checklists and gh's JSON, as people and programs write them."""

import json
import subprocess
from pathlib import Path

import pytest

from loopx.importers import checklists, formats
from loopx.kernel.model.errors import BadInput

FIELDS = ("title", "status", "priority", "description", "parent_id", "blocked_by")


def todos(loopx, name, text, *fields):
    loopx("import", loopx.file(name, text))
    rows = loopx.rows("todos")
    return {key: tuple(todo.get(f) for f in fields or FIELDS) for key, todo in rows.items()}


@pytest.fixture
def read(tmp_path):
    def read(text, name="backlog"):
        (tmp_path / name).write_bytes(text.encode())
        return formats.read(str(tmp_path / name))

    return read


def outline(backlog):
    """Each entry's title, status and parent's title."""
    titles = {key: entry.title for key, entry in backlog.entries.items()}
    return [(e.title, e.status, *map(titles.get, e.parents)) for e in backlog.entries.values()]


TABLE = """\
id,title,description,status,priority,parent,blocked_by
1,Ship the café,"Two, ""big""
parts",todo,1,,
2,Write docs,,done,2,1,
3,Test,,backlog,0,1,"2,4"
4,Rest,,,,,2
"""


def test_a_table(loopx):
    assert todos(loopx, "plan.csv", TABLE) == {
        "1": ("Ship the café", "todo", 1, 'Two, "big"\nparts', None, None),
        "2": ("Write docs", "done", 2, None, "1", None),
        "3": ("Test", "backlog", 0, None, "1", ["2", "4"]),
        "4": ("Rest", "todo", 2, None, None, ["2"]),
    }


def delimited(mark):
    return TABLE.replace(",", mark).replace(f"Two{mark}", "Two,").replace(f"2{mark}4", "2,4")


HEADER, BODY = TABLE.split("\n", 1)
UNTIDY_TABLES = {
    "semicolons": delimited(";"),
    "tabs": delimited("\t"),
    "Excel's mark and line ends": "\ufeff" + TABLE.replace("\n", "\r\n"),
    "Excel's hint": "sep=;\n" + delimited(";"),
    "any case and spacing": f" ID ,TITLE,Description ,Status,Priority, Parent,Blocked By\n{BODY}",
    "other headings": f"Key,Task,Notes,State,Prio,Parent ID,Depends on\n{BODY}",
    "a title above": f"Summary,,,,,,\nOwner,Pat\n,,,,,,\n{TABLE}",
    "empty rows": TABLE.replace("\n2,", "\n\n,,,,,,\n  \n2,") + ",,,\n",
    "empty columns": TABLE.replace(",,\n2", ",,,,,\n2"),
    "short rows": TABLE.replace("todo,1,,", "todo,1"),
    "a total": TABLE + "Total,,,,3,,\n",
    "a second page": TABLE.replace("\n3,", f"\n\ufeff{HEADER}\n3,"),
    "a repeated row": TABLE + "4,Rest,,,,,2\n",
    "aligned": TABLE.replace('parts",', 'parts"  , ').replace(',"2,4"', ', "2,4" '),
    "a wrapped title": TABLE.replace("Write docs", '"Write\n\xa0docs "'),
    "words": TABLE.replace("todo,1", "In Progress,High").replace("done,2", "✅,P2 - Medium"),
    "accents as macOS has them": TABLE.replace("é", "e\u0301"),
    "wide letters": TABLE.replace("todo,1", "\uff54\uff4f\uff44\uff4f,\uff11"),
    "no value": TABLE.replace("Rest,,,,,", "Rest,,-,None,N/A,"),
    "floats": f'{HEADER}\n1.0,Ship the café,"Two, ""big""\nparts",todo,1.0,,\n'
    '2.0,Write docs,,done,2.0,1.0,\n3.0,Test,,backlog,0.0,1.0,"2,4"\n4.0,Rest,,,,,2.0\n',
    "links by title": TABLE.replace('1,"2,4"', "ship the cafe\u0301,Write docs; #4"),
    "links with spaces": TABLE.replace('"2,4"', "2 4"),
    "pasted from a chat": f"```csv\n{TABLE}```\n",
}


@pytest.mark.parametrize("text", UNTIDY_TABLES.values(), ids=UNTIDY_TABLES)
def test_an_untidy_table_is_the_clean_one(read, text):
    assert text != TABLE
    assert read(text).entries == read(TABLE).entries


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("My list\ntitle\nShip, then rest\nTask\n", ["Ship, then rest", "Task"]),
        ('title\tstatus\n"Save" is grey\topen\n', ['"Save" is grey']),
        ("title,status\n'=SUM is wrong,\n", ["=SUM is wrong"]),
        ("Task,Status\nShip,Done\nTitle,Done\n", ["Ship", "Title"]),
        ('title,description\nShip,"Steps:\n- [ ] one"\n', ["Ship"]),
    ],
)
def test_cells_that_look_like_something_else(read, text, titles):
    assert [entry.title for entry in read(text).entries.values()] == titles


@pytest.mark.parametrize(
    ("yes", "no"), [("TRUE", "FALSE"), ("Y", "Not done"), ("1", "0"), ("1/2/26", "50%")]
)
def test_a_column_of_ticks_or_times_is_a_status(loopx, yes, no):
    todos(loopx, "plan.csv", "id,title,completed\na,A,\nb,B,\n")
    found = todos(loopx, "plan.csv", f"id,title,completed\na,A,{yes}\nb,B,{no}\n", "status")
    assert found == {"a": ("done",), "b": ("todo",)}


def test_the_ids_of_an_outline_are_kept(read):
    entries = read("id,title,parent\n1.0,A,\n1.1,B,1.0\n1.10,C,1\n").entries
    assert {key: e.parents for key, e in entries.items()} == {
        "1.0": (),
        "1.1": ("1.0",),
        "1.10": ("1.0",),
    }


def test_what_a_table_leaves_out_is_said(read):
    assert read("Plan\ntitle,priorty,name,,spare\nShip,1,Kim,x,\nTotal,1\n").warnings == [
        "columns were left out: 'priorty', 'name', one without a heading; "
        "--column HEADING=FIELD reads one",
        "rows above the header were left out (row 1): 1",
        "totals and remarks were left out (row 4): 1",
    ]


def test_every_column_of_text_is_in_the_description(read):
    (entry,) = read("title,Notes,Description\nShip,Ask Kim,By Friday\n").entries.values()
    assert entry.description == "By Friday\n\n## Notes\n\nAsk Kim"


GERMAN = (
    'Nr;Aufgabe;Name;Zustand;Text\n7;Packen;Kim;Erledigt;"Erst:\n- [ ] Kiste"\n8;Senden;;Offen;\n'
)


@pytest.mark.parametrize("name", ["plan.csv", "plan.txt"])
def test_headings_in_another_language_need_a_flag(loopx, name):
    loopx.file(name, GERMAN.replace("Name", "Wer"))
    assert "--column HEADING=title" in loopx.fails(2, f"import {name}")["hint"]
    loopx.file(name, GERMAN)
    flags = "--column nr=id --column Aufgabe=title --column Zustand=status --status erledigt=done"
    assert loopx(f"import {name} {flags}")["warnings"] == [
        "columns were left out: 'Name', 'Text'; --column HEADING=FIELD reads one",
        "items are parked, if open, because the status 'Offen' is unknown; "
        "try --status 'Offen=todo' (row 3): 1",
    ]
    loopx(f"import {name} {flags} --status offen=todo")
    found = {key: (todo["title"], todo["status"]) for key, todo in loopx.rows("todos").items()}
    assert found == {"7": ("Packen", "done"), "8": ("Senden", "todo")}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--column title", "HEADING=FIELD"),
        ("--column status=colour", "no field 'colour'"),
        ("--column Farbe=labels", "no column 'Farbe'"),
        ("--column id=title --format beads", "only for the format csv"),
    ],
)
def test_a_flag_that_doesnt_fit_is_refused(bare, flags, cause):
    bare.file("plan.csv", TABLE)
    assert cause in bare.fails(2, f"import plan.csv {flags}")["message"]


JIRA = """\
Summary,Issue key,Issue id,Issue Type,Status,Priority,Resolution,Created,Labels,Labels,\
Inward issue link (Blocks),Outward issue link (Blocks),Comment,Parent,Status Category
Checkout,SHOP-1,10001,Epic,Polishing,Highest,,01/Feb/26 9:05 AM,web,pay,,,,,In Progress
Pay,SHOP-2,10002,Task,To Do,Medium,,,,,OPS-9,,02/Feb/26 1:00 PM;kim;Soon; I hope,10001,To Do
Choose,SHOP-3,10003,Task,Live,Lowest,Done,,,,,SHOP-2,,"10,001",Done
Fax,SHOP-4,10004,Task,Closed,Someday,Won't Do,,,,,,,10001.0,Done
"""


@pytest.mark.parametrize("text", [JIRA, JIRA.replace("Issue ", "Work item ")])
def test_jira(loopx, text):
    fields = ("status", "priority", "labels", "parent_id", "blocked_by")
    assert todos(loopx, "Jira.csv", text, *fields) == {
        "SHOP-1": ("todo", 0, ["web", "pay"], None, None),
        "SHOP-2": ("todo", 2, None, "SHOP-1", ["SHOP-3"]),
        "SHOP-3": ("done", 4, None, "SHOP-1", None),
        "SHOP-4": ("cancelled", 2, None, "SHOP-1", None),
    }
    (note,) = loopx.rows("notes").values()
    assert (note["author"], note["text"]) == ("imported:kim", "Soon; I hope")
    assert loopx("import Jira.csv")["warnings"] == [
        f"columns were left out: {text.split(',')[3]!r}; --column HEADING=FIELD reads one",
        "items with the unknown priority 'Someday' got the default (row 5): 1",
        "dependencies on missing or skipped records were left out (SHOP-2 on OPS-9): 1",
    ]


LINEAR = """\
ID,Team,Title,Description,Status,Priority,Labels,Created,Started,Completed,Canceled,Archived,\
Parent issue,Blocked by
ENG-1,Eng,Login,'- a list,In Review,Urgent,"auth, web",2026-02-01T10:00:00.000Z,,,,,,"ENG-2, ENG-3"
ENG-2,Eng,Reset,,Live,No priority,,Mon Feb 02 2026 07:00:00 GMT+0700 (ICT),,2026-02-03,,,ENG-1,
ENG-3,Eng,Logout,,Triage,Low,,,,,,,,
ENG-4,Eng,Old,,Todo,High,,,,,,2026-02-03T10:00:00.000Z,,
"""


def test_linear(loopx):
    assert todos(loopx, "export.csv", LINEAR) == {
        "ENG-1": ("Login", "todo", 0, "- a list", None, ["ENG-2", "ENG-3"]),
        "ENG-2": ("Reset", "done", 2, None, "ENG-1", None),
        "ENG-3": ("Logout", "backlog", 3, None, None, None),
    }
    assert loopx.todo("ENG-1")["labels"] == ["auth", "web"]
    assert loopx.todo("ENG-2")["created_at"] == "2026-02-02T00:00:00.000Z"


CHECKLIST = """\
- [ ] Ship
  - [x] Write docs
  - [ ] Test
    - [-] Fax
- [ ] Rest
"""
OUTLINE = [
    ("Ship", "todo"),
    ("Write docs", "done", "Ship"),
    ("Test", "todo", "Ship"),
    ("Fax", "cancelled", "Test"),
    ("Rest", "todo"),
]
UNTIDY_CHECKLISTS = {
    "clean": CHECKLIST,
    "tabs": CHECKLIST.replace("  ", "\t"),
    "four spaces": CHECKLIST.replace("  ", "    "),
    "stars": CHECKLIST.replace("- [", "* ["),
    "numbers": CHECKLIST.replace("- [", "1. ["),
    "cramped": CHECKLIST.replace("- [ ] ", "-[]").replace("[x]", "[X]"),
    "loose": CHECKLIST.replace("\n", "  \r\n\r\n"),
    "a slip": CHECKLIST.replace("- [ ] Rest", " - [ ] Rest"),
    "indented as a whole": "".join(f"    {line}" for line in CHECKLIST.splitlines(True)),
    "quoted": "".join(f"> {line}" for line in CHECKLIST.splitlines(True)),
    "struck out": CHECKLIST.replace("[-] Fax", "[ ] ~~Fax~~"),
    "among prose": f"---\ntitle: x\n---\n# Task\n\nSee [x](y).\n\n{CHECKLIST}- [ ]\n\nThe end\n",
    "with examples": f"```\n- [ ] No\n```\n<!--\n- [ ] No\n-->\n{CHECKLIST}",
}


@pytest.mark.parametrize("text", UNTIDY_CHECKLISTS.values(), ids=UNTIDY_CHECKLISTS)
def test_a_checklist(read, text):
    assert outline(read(text)) == OUTLINE


def test_a_checklists_notes_sections_and_order(loopx):
    long = "Make the page that lists the orders of a customer load in under"
    text = f"# Now\n- [ ] Zip\n  Use:\n  - gzip\n- [ ] {long}\n  a second\n# Later\n- [ ] Act\n"
    found = todos(loopx, "TODO.md", text, "title", "description", "labels")
    assert [found[key] for key in loopx.ready()] == [
        ("Zip", "Use:\n- gzip", ["Now"]),
        (f"{long} a second", None, ["Now"]),
        ("Act", None, ["Later"]),
    ]


def test_a_bullet_without_a_box_is_skipped_and_named(read):
    backlog = read("- Web\n  - [ ] Ship\n- [ ] Rest\n")
    assert outline(backlog) == [("Ship", "todo"), ("Rest", "todo")]
    assert backlog.warnings == ["list items without a box were left out (line 1): 1"]


def test_marks(loopx):
    text = "- [~] Half\n- [/] Begun\n- [?] Maybe\n- [o] Round\n- [P] is no box\n\nThe end\n"
    assert list(todos(loopx, "TODO.md", text, "status").values()).count(("backlog",)) == 2
    assert [loopx.todo(key)["title"] for key in loopx.ready()] == ["Half", "Begun"]
    report = loopx("import TODO.md --status [?]=todo --status [o]=done")
    assert report["warnings"] == [
        "list items without a box were left out (line 5): 1",
        "lines of text outside the items were left out (line 7): 1",
        "[~] was read as open work; --status '[~]=cancelled' drops it (line 1): 1",
    ]
    loopx("import TODO.md --status [?]=todo --status [~]=cancelled")
    assert [loopx.todo(key)["title"] for key in loopx.ready()] == ["Begun", "Maybe"]


MORE = "and then some more " * 30 + "at last"


@pytest.mark.parametrize(
    ("text", "title", "description"),
    [
        (f"Fix a.py, e.g. its loop. Next {MORE}", "Fix a.py, e.g. its loop.", f"Next {MORE}"),
        (f"重构工作台外壳并组织分区。{MORE}", "重构工作台外壳并组织分区。", MORE),
        (MORE, "and then some more " * 5 + "and…", MORE),
    ],
    ids=["a sentence", "Chinese", "no sentence"],
)
def test_a_long_item_goes_on_in_its_description(read, text, title, description):
    (entry,) = read(f"- [ ] {text}\n  A note\n").entries.values()
    assert (entry.title, entry.description) == (title, f"{description}\n\nA note")


def link(number, repository="acme/shop"):
    return {"number": number, "url": f"https://github.com/{repository}/issues/{number}"}


ISSUES = [
    link(3)
    | {
        "title": "Pay",
        "body": "a\r\nb",
        "state": "OPEN",
        "labels": [{"name": "priority: high"}, {"name": "minor"}],
        "parent": link(1),
        "blockedBy": {"nodes": [link(2), link(1, "acme/other")], "totalCount": 2},
        "comments": [{"author": {"login": "kim"}, "body": "Soon"}],
    },
    link(2) | {"title": "Fax", "state": "CLOSED", "stateReason": "NOT_PLANNED", "parent": None},
    link(1) | {"title": "Plan", "state": "CLOSED", "stateReason": "COMPLETED"},
]


def test_github(loopx):
    assert todos(loopx, "issues.json", ISSUES) == {
        "gh-3": ("Pay", "todo", 1, "a\nb", "gh-1", ["gh-2"]),
        "gh-2": ("Fax", "cancelled", 2, None, None, None),
        "gh-1": ("Plan", "done", 2, None, None, None),
    }
    assert [note["author"] for note in loopx.rows("notes").values()] == ["imported:kim"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + json.dumps(ISSUES, indent=2),
        json.dumps(ISSUES[:2]) + "\n" + json.dumps(ISSUES[1:]),
        "\n".join(map(json.dumps, ISSUES)),
        json.dumps(ISSUES).replace('"Pay"', '" Pay\xa0"'),
    ],
    ids=["indented", "appended", "one a line", "padded"],
)
def test_untidy_issues_are_the_clean_ones(read, text):
    assert read(text).entries == read(json.dumps(ISSUES)).entries


def test_an_issue_on_two_pages_is_no_fault(read):
    listing = read(json.dumps(ISSUES[:2]) + "\n" + json.dumps(ISSUES[1:]))
    assert not listing.skipped and listing.warnings == read(json.dumps(ISSUES)).warnings


def test_ghs_default_limit_is_pointed_out(read):
    issues = [{"number": n, "title": "T"} for n in range(1, 31)]
    assert "--limit" in read(json.dumps(issues)).warnings[0]
    assert not read(json.dumps(issues[1:])).warnings


def test_a_table_may_be_as_wide_as_excels(read):
    text = "title" + ",labels" * 16_383 + "\nA,near" + "," * 16_382 + "far\nB\n"
    assert [entry.labels for entry in read(text).entries.values()] == [("near", "far"), ()]


ODD_ROWS = {
    "no title": ("2,,done", None, "title is empty"),
    "a bare comma": ("2,B, C,,,,x", None, "more cells"),
    "an id twice": ("1,A,done", None, "also in row 2"),
    "another's id": ("1,B", "todo", "1 is another's"),
    "a bad id": ("a b,B", "todo", "respelt"),
    "a status": ("2,B,dnoe", "backlog", "'dnoe'"),
    "a priority": ("2,B,,P5", "todo", "'P5'"),
    "an unknown blocker": ("2,B,,,,Z", "backlog", "'Z'"),
    "a shared title": ("2,B,,,,A", "backlog", "row 2 and row 4"),
    "a long title": (f"2,{'x' * 501}", "todo", "too long"),
}


@pytest.mark.parametrize(("row", "status", "cause"), ODD_ROWS.values(), ids=ODD_ROWS)
def test_an_odd_row_is_named_and_the_rest_is_imported(loopx, row, status, cause):
    found = todos(
        loopx, "plan.csv", f"id,title,status,prio,parent,blockers\n1,A\n{row}\n3,A\n", "status"
    )
    assert (found.pop("1"), found.pop("3")) == (("todo",), ("todo",))
    assert list(found.values()) == ([(status,)] if status else [])
    again = loopx("import plan.csv")
    (warning,) = again["warnings"]
    assert ("(row 3" in warning, cause in warning, again["changed"]) == (True, True, False)


def test_an_unknown_parent_and_a_second_one_are_left_out(loopx):
    loopx.file("plan.csv", "id,title,parent\na,A,7\nb,B,\nc,C,a;b\n")
    unknown, second = loopx("import plan.csv")["warnings"]
    assert ("a on '7'" in unknown, "c under b" in second) == (True, True)
    assert (loopx.ready(), loopx.todo("c")["parent_id"]) == (["a", "b", "c"], "a")


def test_a_row_that_was_parked_for_a_slip_goes_on_once_that_is_mended(loopx):
    todos(loopx, "plan.csv", "id,title,blocked_by\na,A,\nb,B,z\n")
    found = todos(loopx, "plan.csv", "id,title,blocked_by\na,A,\nb,B,a\n", "status", "blocked_by")
    assert found["b"] == ("todo", ["a"])


def test_an_odd_issue_is_named_and_the_rest_is_imported(read):
    odd = [{"title": "A"}, {"number": 8, "title": "B", "state": "odd", "milestone": {"title": "M"}}]
    backlog = read(json.dumps([*odd, ISSUES[2]]))
    assert outline(backlog) == [("B", "backlog"), ("Plan", "done")]
    named = ["number (item 1)", "(gh-8 in item 2)", "'milestone'"]
    assert all(map(str.__contains__, backlog.warnings, named))
    assert len(backlog.warnings) == len(named)


REFUSED = {
    "no title": ("csv", "id,title\n\n2,\n", "row 3", "title is empty"),
    "no title column": ("csv", "id,status,type\n1,todo,Task\n2,done,Bug\n", "no header", "title"),
    "only a header": ("csv", "title,id\n", "no rows", "header"),
    "too wide": ("csv", "title" + ",labels" * 20_000 + "\nA" * 20_000, "row 1", "limit of 16384"),
    "a bare comma": ("csv", "title,status\nA, B,done\n", "row 2", "more cells"),
    "an open quote": ("csv", 'title,status\n"A,done\nB,done\n', "row 2", "never closed"),
    "a quote closed later": ("csv", 'title,id\n"A,1\n"B",2\n', "row 2", "double quote"),
    "two titles": ("csv", "title,Title\nA,B\n", "row 2", "columns differ"),
    "a cycle": ("csv", "title,blocked_by\nA,B\nB,A\n", "row 2", "'A' -> 'B' -> 'A'"),
    "a long cell": ("csv", f"title,notes\nA,{'x' * 2**21}\n", "row 2", "1 MB"),
    "UTF-16": ("csv", "\0".join("title\nA\n"), "line 1", "UTF-8"),
    "a workbook": ("xlsx", "PK", "workbook", "xlsx"),
    "no item": ("md", "# Plan\n- one\n", "no checklist item", ".md"),
    "one task of Task Master": ("md", "# Task ID: 1\n- [ ] A\n", "Task Master", "one task"),
    "an open fence": ("md", "- [ ] A\n\n```\n- [ ] B\n", "line 3", "never closed"),
    "no number": ("json", '[{"title": "A"}]', "item 1", "number"),
    "unknown JSON": ("json", '{\n"cards": []}', "is JSON", "whose"),
    "two repositories": ("json", [ISSUES[2], link(2, "a/b") | {"title": "B"}], "item 2", "a/b"),
    "cut short": ("json", json.dumps(ISSUES)[:-9], "line 1", "not JSON"),
    "no issues": ("json", "[]", "no issues", ".json"),
    "deep nesting": ("json", "[" * 100_000, "nested", "deeply"),
    "prose": ("txt", "Dear team,\nhello\n", "no backlog", "header row"),
}


@pytest.mark.parametrize(("suffix", "text", "place", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_the_place_and_the_cause(bare, suffix, text, place, cause):
    bare.file(f"plan.{suffix}", text)
    message = bare.fails(2, f"import plan.{suffix}")["message"]
    assert place in message
    assert cause in message


@pytest.mark.parametrize("size", ["lines", "characters"])
def test_a_checklist_has_limits_of_length(read, size):
    more = "\n" * checklists.LINES if size == "lines" else "x" * checklists.CHARACTERS
    with pytest.raises(BadInput, match="limit of"):
        read(CHECKLIST + more, "plan.md")


def test_a_given_format_beats_the_name(loopx):
    loopx.file("plan.md", TABLE)
    loopx.fails(2, "import plan.md")
    assert loopx("import plan.md --format csv")["created"] == 4


def test_a_pipe_is_recognised_and_meets_its_todos_again(loopx):
    for text, counts in [(CHECKLIST, "5 created"), (f"{CHECKLIST}- [ ] More\n", "1 created")]:
        assert counts in loopx.spawn("import -", stdin=subprocess.PIPE).communicate(text)[0]


@pytest.mark.parametrize("language", ["csv", "markdown", "json"])
def test_the_manuals_examples(loopx, language):
    page = (Path(__file__).parents[2] / "docs" / "plan-work.md").read_text()
    example = page.partition(f"```{language}\n")[2].partition("```")[0]
    report = loopx("import", loopx.file("example", example))
    assert (report["created"] > 1, report["warnings"]) == (True, [])
