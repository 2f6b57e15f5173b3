"""A table, a checklist or a list of issues meets its own todos again, and no other file's."""

import pytest


def load(loopx, text, name="plan.md", flags=""):
    loopx.file(name, text)
    return loopx(f"import {name} {flags}")


def counts(report):
    return tuple(report[name] for name in ("created", "updated", "unchanged"))


def checklist(*titles):
    return "".join(f"- [ ] {title}\n" for title in titles)


def ids(loopx, title):
    return [key for key, todo in loopx.rows("todos").items() if todo["title"] == title]


PLAN = """\
- [ ] Web
  - [ ] Test
  - [ ] Fix the login page
- [ ] API
  - [ ] Test
- [ ] Announce
  On the blog.
"""
EDITS = {
    "none": PLAN,
    "saved otherwise": "\ufeff" + PLAN.replace("- ", "* ").replace("\n", " \r\n"),
    "reordered": PLAN[PLAN.index("- [ ] API") :] + PLAN[: PLAN.index("- [ ] API")],
    "ticked": PLAN.replace("[ ]", "[x]"),
    "a parent renamed": PLAN.replace("Web", "Site"),
    "respelt": PLAN.replace("login page", "loggin page"),
    "retitled": PLAN.replace("Announce", "Tell everyone"),
    "moved": PLAN.replace("  - [ ] Fix", "- [ ] Fix"),
    "in sections": "# A\n" + PLAN.replace("- [ ] API", "# B\n- [ ] API"),
}


@pytest.mark.parametrize("text", EDITS.values(), ids=EDITS)
def test_an_edit_makes_no_twin_and_undoes_nothing(loopx, text):
    load(loopx, PLAN)
    done = [ids(loopx, "Test")[0], *ids(loopx, "Fix the login page")]
    for key in done:
        loopx.finish(key)
    before = loopx.rows("todos")
    assert load(loopx, text)["created"] == 0
    after = loopx.rows("todos")
    assert [after[key] for key in done] == [before[key] for key in done]
    assert {k: t.get("parent_id") for k, t in after.items()} == {
        k: t.get("parent_id") for k, t in before.items()
    }
    assert not load(loopx, text)["changed"]


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("Release 1.1", "Release 1.2"),
        ("Fix login", "Fix logout"),
        ("Install the app", "Uninstall the app"),
        ("Test the new shop", "Test the new shop again"),
        ("Copy red to blue", "Copy blue to red"),
    ],
)
def test_new_work_is_not_taken_for_work_that_is_done(loopx, was, now):
    load(loopx, checklist(was, "Rest"))
    loopx.finish(*ids(loopx, was))
    assert counts(load(loopx, checklist(now, "Rest"))) == (1, 0, 1)


def test_a_guess_and_a_loss_are_said(loopx):
    load(loopx, checklist("Fix login", "Rest"))
    (login,), (rest,) = ids(loopx, "Fix login"), ids(loopx, "Rest")
    assert load(loopx, checklist("Fix the login form"))["warnings"] == [
        f"items were taken for earlier ones, reworded (line 1 for {login}): 1",
        f"todos that the file no longer has stay open ({rest}): 1",
    ]
    assert counts(load(loopx, checklist("Fix the login form", "Rest"))) == (0, 0, 2)


def test_of_two_equal_items_the_one_that_left_is_the_one_that_was_done(loopx):
    assert load(loopx, checklist("Call", "Call"))["created"] == 2
    loopx.finish(loopx.ready()[0])
    load(loopx, "- [x] Call\n")
    assert loopx.ready() == []


def test_a_dry_run_reports_the_same_and_writes_nothing(bare):
    before = bare.ledgers()
    dry = load(bare, PLAN, flags="--dry-run")
    assert bare.ledgers() == before
    assert dry == load(bare, PLAN) | {"changed": False}


def test_a_row_may_get_an_id_later(loopx):
    load(loopx, "title\nShip\nTest\n", "plan.csv")
    for expected in [(0, 1, 1), (0, 0, 2)]:
        report = load(loopx, "id,title,blocked_by\n,Ship,t\nt,Test,\n", "plan.csv")
        assert counts(report) == expected
    assert loopx.ready() == ids(loopx, "Test")


def test_a_row_may_name_one_that_was_deleted(loopx):
    load(loopx, "title,blocked_by\nShip,Test\nTest,\n", "plan.csv")
    assert counts(load(loopx, "title,blocked_by\nShip,Test\n", "plan.csv")) == (0, 0, 1)


def test_a_column_that_is_left_out_changes_nothing(loopx):
    full = "id,title,notes,status,priority,labels,parent,blocked_by\na,A,Text,later,0,x,b,b\nb,B\n"
    load(loopx, full, "plan.csv")
    loopx("todo edit a --description Mine --user pat")
    for text in ("id,title\na,A\nb,B\n", full):
        assert not load(loopx, text, "plan.csv")["changed"]


def test_ids_that_moved_to_other_rows_are_refused(loopx):
    load(loopx, "id,title\n1,Ship\n2,Test\n", "plan.csv")
    loopx.file("plan.csv", "id,title\n1,Plan\n2,Ship\n3,Test\n")
    error = loopx.fails(2, "import plan.csv")
    assert (error["code"], error["message"][:5]) == ("renumbered", "row 3")


def test_a_file_may_be_moved_or_copied(loopx):
    load(loopx, PLAN)
    assert counts(load(loopx, PLAN, "copy.md")) == (0, 0, 6)
    (loopx.directory / "plan.md").unlink()
    report = load(loopx, PLAN.replace("- [ ] Announce", "- [ ] More\n- [x] Announce"), "new.md")
    assert counts(report) == (1, 1, 5)
    assert "taken for plan.md" in report["warnings"][0]


def test_other_files_and_goals_have_their_own_todos(loopx):
    load(loopx, checklist("Test", "Draw"), "web.md")
    assert load(loopx, checklist("Test", "Serve"), "api.md")["created"] == 2
    loopx("goal add Other --id h")
    assert load(loopx, checklist("Test", "Draw"), "app.md", "--goal h")["created"] == 2
    assert load(loopx, checklist("Quite new"), "app.md")["goal_id"] == "h"


def test_a_file_that_may_be_a_version_of_another_has_to_say(loopx):
    load(loopx, checklist("Test", "Ship", "Draw"), "web.md")
    loopx.file("api.md", checklist("Test", "Ship", "Serve"))
    assert "--source web.md or --source api.md" in loopx.fails(2, "import api.md")["hint"]
    assert loopx("import api.md --source web.md --dry-run")["created"] == 1
    assert loopx("import api.md --source api.md")["created"] == 3
    assert not loopx("import api.md")["changed"]


def test_a_table_with_ids_is_not_silently_taken_for_a_checklist(loopx):
    load(loopx, checklist("Test", "Ship", "Draw"))
    loopx.file("api.csv", "id,title\n1,Test\n2,Ship\n3,Serve\n")
    assert loopx.fails(2, "import api.csv")["code"] == "ambiguous_source"


def test_a_later_export_shares_the_todos_of_its_keys(loopx):
    load(loopx, "Issue key,Summary\nS-1,Ship\nS-2,Test\nS-3,Draw\n", "one.csv")
    later = "Issue key,Summary,Status\nS-3,Draw,Done\nS-4,Serve,\nS-5,Rest,\n"
    assert counts(load(loopx, later, "two.csv")) == (2, 1, 0)


def test_the_same_ids_for_other_work_need_a_source(loopx):
    load(loopx, "id,title\n1,Ship\n2,Test\n", "web.csv")
    loopx.file("api.csv", "id,title,blocked_by\n1,Serve,2\n2,Plan,\n")
    assert "row 2 of api.csv: the id 1" in loopx.fails(3, "import api.csv")["message"]
    loopx("import api.csv --source api")
    assert loopx.todo("api-1")["blocked_by"] == ["api-2"]
    assert not loopx("import api.csv")["changed"]


def test_an_id_that_was_made_here_is_a_conflict(loopx):
    loopx.add("mine")
    loopx.file("plan.csv", "id,title\nmine,mine\n")
    assert loopx.fails(3, "import plan.csv")["code"] == "id_taken"


def test_each_repository_has_its_own_numbers(loopx):
    def issues(name, title):
        return [{"number": 1, "title": title, "url": f"https://github.com/acme/{name}/issues/1"}]

    for name, title in [("web", "Draw"), ("api", "Serve"), ("web", "Paint"), ("api", "Answer")]:
        load(loopx, issues(name, title), "issues.json")
    titles = {key: todo["title"] for key, todo in loopx.rows("todos").items()}
    assert titles == {"gh-1": "Paint", "api-gh-1": "Answer"}
