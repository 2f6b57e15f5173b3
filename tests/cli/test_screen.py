import re

import pytest

HOSTILE = "find \x1b]0;title\x07\x1b[2J\x9b1m\x08 [red]me[/] " + "and more " * 12
VIEWS = ["inbox --list", "search find", "status"]


@pytest.fixture
def hostile(terminal, loopx):
    """The text, wherever these views show one."""
    loopx("goal add --id sub --parent g", HOSTILE)
    loopx("todo add --id t --goal g --reviewer user:maria --description", HOSTILE, HOSTILE)
    loopx("comment t --user maria", HOSTILE)
    loopx("todo add --id next --goal g --blocked-by t", HOSTILE)
    loopx("gate open --for next --agent ada", HOSTILE)
    loopx(f"done t --run {loopx.claim('t')} --evidence", HOSTILE)
    return loopx


@pytest.mark.parametrize("line", VIEWS)
def test_a_screen_gets_colours_80_columns_and_no_control_from_users(terminal, hostile, line):
    screen = terminal(line)
    assert screen.finish() == 0
    rest, colours = re.subn(r"\x1b\[[0-9;]+m", "", screen.raw.decode())
    assert colours and not re.search(r"[\x00-\x09\x0e-\x1f\x7f-\x9f]", rest)
    assert r"\x1b[2J\x9b1m\x08 [red]me[/]" in rest
    prose = [line for line in rest.splitlines() if not line.startswith("  $ loopx ")]
    assert max(map(len, prose)) <= 80  # a command stays on one line, so that it can be copied


@pytest.mark.parametrize("line", VIEWS)
def test_no_color_and_a_pipe_get_no_escape_at_all(terminal, hostile, line):
    screen = terminal(line, NO_COLOR="1")
    assert screen.finish() == 0
    for page in (screen.raw.decode(), hostile.text(line)):
        assert "[red]me[/]" in page and not set("\x1b\x9b\x07\x08") & set(page)
