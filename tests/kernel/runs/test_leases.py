import re
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loopx.kernel.model import scopes


def overlap(first, second):
    return bool(scopes.overlap(scopes.parse([first]), scopes.parse([second])))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("src", "src/deep/file.py"),
        ("./src//a/", "src/./a/b"),
        ("src\\a", "src/a"),
        ("SRC/a", "src/A"),
        ("caf\u00e9", "cafe\u0301"),
        (".", "anything"),
        ("src/*.py", "src/a*"),
        ("src/**/test_*.py", "src/a/b/*_x.py"),
        ("src/**.py", "src/a/b.py"),
        ("src/*.{py,md}", "src/*.md"),
        ("src/[a-c].py", "src/[c-e].py"),
        ("app/[id]/page.tsx", "app/????/page.tsx"),
        ("app/[id]/page.tsx", "app/[id]"),
        ("[a-c][]", "b[]"),
        ("[c-a!x]", "b"),
    ],
)
def test_these_overlap(first, second):
    assert overlap(first, second) and overlap(second, first)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("src/*.py", "src/*.md"),
        ("src", "src2"),
        ("src/a*", "src/b*"),
        ("src/**", "docs/**"),
        ("*.py", "src/a.py"),
        ("src/[a-c].py", "src/[d-f].py"),
        ("src/?.py", "src/ab.py"),
        ("{src,lib}/a", "docs/a"),
    ],
)
def test_these_do_not(first, second):
    assert not overlap(first, second) and not overlap(second, first)


@pytest.mark.parametrize(
    ("scope", "path", "is_allowed"),
    [("[^a]", "b", True), ("[[^x]", "^", True), ("[[^x]", "!", False), ("[^]", "^", False)],
)
def test_a_caret_negates_only_at_the_start_of_a_class(scope, path, is_allowed):
    assert scopes.allow([scope], path) == is_allowed == overlap(scope, path)


PIECES = {"a": "a", "b": "b", "*": "[^/]*", "?": "[^/]", "[ab]": "[ab]", "[!a]": "[^a/]"}
PIECES |= {"{a,bb}": "(a|bb)"}
NAMES = ["".join(letters) for size in (1, 2, 3) for letters in product("ab", repeat=size)]
PATHS = ["/".join(names) + "/" for depth in (1, 2, 3) for names in product(NAMES, repeat=depth)]

segments = st.just(["**"]) | st.lists(st.sampled_from([*PIECES]), min_size=1, max_size=2)
patterns = st.lists(segments, min_size=1, max_size=3)
spellings = st.tuples(st.sampled_from(["", "./"]), st.sampled_from(["/", "//", "/./", "\\"]))


def spelled(pattern, spelling=("", "/")):
    return spelling[0] + spelling[1].join(map("".join, pattern))


def covered(pattern):
    """By brute force: every small path that the pattern matches, or lies below one that it does."""
    expression = "".join(
        "([^/]+/)*" if "".join(segment) == "**" else "".join(map(PIECES.get, segment)) + "/"
        for segment in pattern
    )
    return set(filter(re.compile(expression).match, PATHS))


@settings(max_examples=600)
@given(patterns, spellings, patterns, spellings)
def test_a_real_overlap_is_never_missed(first, first_spelling, second, second_spelling):
    if covered(first) & covered(second):
        assert overlap(spelled(first, first_spelling), spelled(second, second_spelling))


@settings(max_examples=300)
@given(
    *[st.lists(st.lists(st.sampled_from("ab?"), min_size=1, max_size=3), min_size=1, max_size=3)]
    * 2
)
def test_no_overlap_is_invented_where_brute_force_sees_every_path(first, second):
    assert overlap(spelled(first), spelled(second)) == bool(covered(first) & covered(second))


@settings(max_examples=600)
@given(patterns, patterns)
def test_within_never_lets_a_scope_widen(inner, outer):
    if scopes.within(scopes.parse([spelled(inner)]), scopes.parse([spelled(outer)])):
        assert covered(inner) <= covered(outer)


@pytest.mark.parametrize(
    "scope", ["/etc", "../x", "a/../b", "C:\\x", "~/x", "{..,a}/b", "", "{a,b}" * 7, "a" * 301]
)
def test_bad_scopes(loopx, scope):
    assert "scope" in loopx.fails(2, "todo add Work --scope", scope)["message"]


def test_live_leases_in_one_repository_never_overlap_even_across_goals(loopx):
    loopx("goal add Other --id other")
    loopx.add("held", "--goal g --repository Acme/App --scope src")
    loopx.add("ssh", "--goal other --repository git@github.com:acme/app.git --scope src/a.py")
    loopx.add("https", "--goal g --repository https://github.com/acme/app/ --scope '**'")
    loopx.add("docs", "--goal g --repository acme/app --scope docs")
    loopx.add("elsewhere", "--goal g --repository acme/lib --scope src")
    loopx.add("unscoped", "--goal g --repository acme/app")
    run = loopx.claim("held")
    assert loopx.ready() == ["docs", "elsewhere", "unscoped"]
    assert "held" in loopx.fails(3, "claim ssh --agent bob")["message"]
    assert set(loopx.section("waiting")) == {"ssh", "https"}
    loopx(f"release --run {run}")
    assert loopx.claim("ssh", "bob")


def test_taking_a_lost_runs_paths_fences_it(loopx):
    loopx.add("t", "--scope src")
    loopx.add("u", "--scope src/a")
    lost = loopx.claim("t")
    assert loopx.should_run("bob")["retry_after_seconds"] == 45 * 60
    loopx.wait("45m")
    loopx.claim("u", "bob")
    loopx.fails(3, f"renew --run {lost}")
    assert loopx.fails(3, "claim t --agent ada")["code"] == "scope_overlap"


def test_changing_a_running_todos_scopes_moves_its_lease(loopx):
    loopx.add("t", "--scope src")
    loopx.add("u", "--scope docs")
    loopx.add("v", "--scope lib")
    loopx.claim("t")
    loopx.claim("u", "bob")
    loopx.fails(3, "todo edit t --scope docs/a --user kim")
    loopx("todo edit t --scope lib --user kim")
    loopx.fails(3, "claim v --agent bob")


def test_credentials_in_a_repository_are_refused_unprinted(loopx):
    error = loopx.fails(2, "todo add Work --repository https://ada:hunter2@example.test/a/b")
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    ("first", "second", "overlaps"),
    [
        ("**/*.py", "docs/*.md", False),
        ("**/*.py", "README.md", False),
        ("src/**/*.ts", "src/**/*.css", False),
        ("docs/*.md", "**/tests", False),
        ("**/*.py", "docs", True),
        ("**/*.py", "docs/conf.py", True),
        ("**/*.py", "docs/*", True),
        ("**/*.py", "conf.d", True),
        ("**/*.cs", "*.Tests", True),
        ("**/*.ts", "three.js", True),
        ("App/*.lproj", "**/*.json", True),
        ("notes.md", "notes.md/a.py", True),
    ],
)
def test_a_pattern_for_files_covers_nothing_below_them(first, second, overlaps):
    assert bool(scopes.overlap([first], [second])) is overlaps
    assert bool(scopes.overlap([second], [first])) is overlaps
