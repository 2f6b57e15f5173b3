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
    assert read("title,priorty\nShip,1\nTotal,1\n").warnings == [
        "unknown columns were left out: 'priorty'",
        "totals and remarks were left out: row 3",
    ]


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
        "rows with the unknown priority 'Someday' got the default: 1",
        "dependencies on missing or skipped records were left out: 1",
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


def test_ghs_default_limit_is_pointed_out(read):
    issues = [{"number": n, "title": "T"} for n in range(1, 31)]
    assert "--limit" in read(json.dumps(issues)).warnings[0]
    assert not read(json.dumps(issues[1:])).warnings


def test_a_table_may_be_as_wide_as_excels(read):
    text = "title" + ",labels" * 16_383 + "\nA,near" + "," * 16_382 + "far\nB\n"
    assert [entry.labels for entry in read(text).entries.values()] == [("near", "far"), ()]


REFUSED = {
    "no title": ("csv", "id,title\n1,A\n\n2,\n", "row 4", "title is empty"),
    "no title column": ("csv", "id,status,type\n1,todo,Task\n2,done,Bug\n", "no header", "title"),
    "only a header": ("csv", "title,id\n", "no rows", "header"),
    "too wide": ("csv", "title" + ",labels" * 20_000 + "\nA" * 20_000, "row 1", "limit of 16384"),
    "a bare comma": ("csv", "title,status\nA, B,done\n", "row 2", "more cells"),
    "an open quote": ("csv", 'title,status\n"A,done\nB,done\n', "row 2", "never closed"),
    "a quote closed later": ("csv", 'title,id\n"A,1\n"B",2\n', "row 2", "double quote"),
    "a status": ("csv", "title,status\nA,dnoe\n", "row 2", "'dnoe'"),
    "a priority": ("csv", "title,priority\nA,P5\n", "row 2", "'P5'"),
    "two titles": ("csv", "title,Title\nA,B\n", "row 2", "columns differ"),
    "an id twice": ("csv", "id,title\n1,A\n1,B\n", "row 3", "also in row 2"),
    "a bad id": ("csv", "id,title\na b,A\n", "row 2", "'a b'"),
    "an unknown blocker": ("csv", "title,blocked_by\nA,Z\n", "row 2", "'Z'"),
    "an unknown parent": ("csv", "id,title,parent\n1,A,7\n", "row 2", "'7'"),
    "a shared title": ("csv", "title,parent\nA,\nA,\nB,A\n", "row 4", "row 2 and row 3"),
    "two parents": ("csv", "title,parent\nA,\nB,\nC,A;B\n", "row 4", "one parent"),
    "a cycle": ("csv", "title,blocked_by\nA,B\nB,A\n", "row 2", "'A' -> 'B' -> 'A'"),
    "a long title": ("csv", f"title\n{'x' * 501}\n", "row 2", "500"),
    "a long cell": ("csv", f"title,notes\nA,{'x' * 2**21}\n", "row 2", "1 MB"),
    "UTF-16": ("csv", "\0".join("title\nA\n"), "line 1", "UTF-8"),
    "a workbook": ("xlsx", "PK", "workbook", "xlsx"),
    "no item": ("md", "# Plan\n- one\n", "no checklist item", ".md"),
    "a box": ("md", "- [ ] A\n- [?] B\n", "line 2", "[?]"),
    "an open fence": ("md", "- [ ] A\n\n```\n- [ ] B\n", "line 3", "never closed"),
    "no number": ("json", '[{"title": "A"}]', "item 1", "number"),
    "a state": ("json", '[{"number": 1, "title": "A", "state": "odd"}]', "item 1", "'odd'"),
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
    page = (Path(__file__).parents[2] / "docs" / "import.md").read_text()
    example = page.partition(f"```{language}\n")[2].partition("```")[0]
    report = loopx("import", loopx.file("example", example))
    assert (report["created"] > 1, report["warnings"]) == (True, [])
