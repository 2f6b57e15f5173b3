"""A table's repository, reviewer, authority, scope and check columns."""

import pytest

from projects import Project

HEADER = "id,title,Repo,Reviewers,Authority,Scope,Check\n"


@pytest.fixture
def load(loopx):
    Project(loopx).register()

    def load(*rows, flags="--user kim"):
        loopx.file("plan.csv", HEADER + "".join(f"{row}\n" for row in rows))
        return loopx(f"import plan.csv {flags}")

    return load


def test_all_five_are_read(loopx, load):
    cells = '"user:kim, agent:ada",publish,"docs/; src/*.{c,h}","make a, b\nmake c | tee"'
    assert load(f"a,A,acme/app,{cells}")["warnings"] == [
        "loopx will run `make a, b` for a",
        "loopx will run `make c | tee` for a",
    ]
    expected = {
        "task_repository": "acme/app",
        "reviewers": ["user:kim", "agent:ada"],
        "decision_scope": "publish",
        "required_write_scopes": ["docs", "src/*.{c,h}"],
        "checks": ["make a, b", "make c | tee"],
    }
    assert {name: loopx.todo("a")[name] for name in expected} == expected
    assert (loopx.ready(), len(loopx.gates())) == ([], 1)
    assert not loopx("import plan.csv")["changed"]


@pytest.mark.parametrize("flags", ["", "--agent ada", "--dry-run"])
def test_a_new_check_is_shown_and_needs_a_person(loopx, load, flags):
    loopx.file("plan.csv", f"{HEADER}a,A,,,,,make b\n")
    assert "`make b` for a" in loopx.fails(4, f"import plan.csv {flags}")["message"]


def test_only_a_person_widens_a_scope(loopx, load):
    load("a,A,,,,docs/,")
    load("a,A,,,,,", flags="")
    assert loopx.todo("a")["required_write_scopes"] == ["docs"]


@pytest.mark.parametrize("cells", [",kim,,,", ",,a b,,", ",,,../up,", "acme/none,,,,make"])
def test_a_row_with_a_bad_cell_is_parked_until_it_is_mended(loopx, load, cells):
    assert "a is parked" in load(f"a,A,{cells}", "b,B")["warnings"][0]
    assert loopx.ready() == ["b"]
    load("a,A,,,,docs/,", "b,B")
    assert sorted(loopx.ready()) == ["a", "b"]


def test_columns_that_only_share_a_name_are_pointed_out(loopx, load):
    scope, check = load("a,A,,,,MVP,x", flags="")["warnings"]
    assert ("only paths" in scope, "ticks" in check) == (True, True)
    load("a,A,,,,MVP,x", "b,B,,Kim,,MVP,", flags="--column Scope=labels --column reviewers=none")
    assert (loopx.todo("b")["labels"], "b" in loopx.ready()) == (["MVP"], True)


def test_a_cell_that_goes_bad_costs_a_todo_none_of_its_bounds(loopx, load):
    load("a,A,,,publish,docs/,")
    load("a,A,,,publish,../up,")
    todo = loopx.todo("a")
    assert (todo["status"], todo["required_write_scopes"]) == ("backlog", ["docs"])
    assert todo["decision_scope"] == "publish"


def test_a_person_changes_a_reviewed_todo_but_no_tick_finishes_it(loopx, load):
    load("a,A,,user:kim,,,")
    load("a,A,,user:pat,,,")
    loopx("import --user kim", loopx.file("plan.csv", "id,title,status\na,A,done\n"))
    assert (loopx.todo("a")["status"], loopx.todo("a")["reviewers"]) == ("todo", ["user:pat"])


def test_a_check_that_isnt_taken_is_not_announced(load):
    unfit, unknown = load("a,A,acme/none,,,,make", "b,B,acme/none", flags="")["warnings"]
    assert ("a is parked" in unfit, "(b in acme/none)" in unknown) == (True, True)
