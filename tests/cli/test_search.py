import pytest


def found(loopx, *arguments):
    return [todo["todo_id"] for todo in loopx("search", *arguments)["todos"]]


def test_titles_come_first_then_open_work_then_the_newest(loopx):
    for key in ("older", "newer", "finished"):
        loopx(f"todo add 'The Parser' --id {key}")
    loopx.finish("finished")
    loopx.add("described", "--description 'a parser of sorts'")
    loopx.add("discussed")
    loopx.add("unrelated")
    loopx("comment discussed 'Blame the PARSER' --user maria")
    assert found(loopx, "parser") == ["newer", "older", "finished", "described", "discussed"]
    (match,) = loopx("search blame")["todos"][0]["matches"]
    assert (match["field"], match["author"]) == ("comment", "user:maria")
    assert "comment by user:maria: Blame the PARSER" in loopx.text("search blame")
    assert "2 of 5 shown" in loopx.text("search parser --limit 2")


def test_every_text_must_be_there_and_quotes_keep_a_phrase(loopx):
    loopx("todo add 'red fox' --id both")
    loopx("todo add fox --id apart --description red")
    loopx("todo add red --id half")
    assert found(loopx, "red", "fox") == ["both", "apart"]
    assert found(loopx, "red fox") == ["both"]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Straße", "STRASSE"),
        ("cafe\u0301", "CAF\u00c9"),
        ("caf\u00e9", "cafe\u0301"),
        ("İstanbul", "istanbul"),
        ("two\n  lines", "two lines"),
        ("日本語", "本"),
        ('say "C:\\temp"', '"c:\\temp"'),
        ("100% a_b .*", "% a_b .*"),
    ],
)
def test_text_is_found_however_it_was_spelt(loopx, written, typed):
    loopx("todo add T --id t --description", f"{'x' * 60} {written} {'y' * 60}")
    loopx.add("other")
    (todo,) = loopx("search", typed)["todos"]
    (match,) = todo["matches"]
    assert match["excerpt"].startswith("...x") and match["excerpt"].endswith("y...")


@pytest.mark.parametrize("typed", ["%", "_", ".*", "todo_id", "advancement", "' OR 1 --", "former"])
def test_patterns_other_fields_and_former_titles_match_nothing(loopx, typed):
    loopx("todo add former --id t")
    loopx("todo edit t --title present")
    assert loopx.text("search", typed) == "Nothing found\n"


def test_goals_are_found_and_narrow_it(loopx):
    loopx("goal add 'Ship docs' --id sub --parent g")
    loopx("todo add 'ship it' --id top --goal g")
    loopx("todo add 'ship that' --id below --goal sub")
    assert [goal["goal_id"] for goal in loopx("search ship")["goals"]] == ["g", "sub"]
    assert found(loopx, "ship", "--goal", "sub") == ["below"]


@pytest.mark.parametrize("texts", [[" "], ["x" * 501], ["x"] * 21])
def test_nothing_or_too_much_is_refused(loopx, texts):
    assert "to search for" in loopx.fails(2, "search", *texts)["message"]
