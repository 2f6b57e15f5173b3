import pytest

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.records import Status, Todo
from loopx.kernel.workspace import Workspace

HELD = ["claim t --agent ada --run r"]
PATHS = {
    "ready": [],
    "a live run": HELD,
    "an armed monitor": [*HELD, "monitor arm t --run r --in 1h"],
    "a reviewer": [
        "todo edit t --reviewer agent:bob --user kim",
        *HELD,
        "done --run r --evidence ok",
    ],
    "an open gate": ["gate open Q --for t --agent ada"],
    "a named owner": [*HELD, "block t --run r --owner agent:bob --action Look"],
    "the board": [*HELD, "block t --run r --owner board --action Look"],
    "a hold": ["mode set paused --agent-name ada --user kim", "hold t --reason wait --user kim"],
    "a paused goal": ["mode set paused --goal g --user kim"],
    "a live blocker": ["todo add b --id b", "todo depend t --on b --agent ada"],
    "a person's blocker": [
        "todo add b --id b --assign-user kim",
        "todo depend t --on b --agent ada",
    ],
    "a deferred blocker": [
        "todo add b --id b --resume-when later",
        "todo depend t --on b --agent ada",
    ],
    "being a person's": ["todo assign t --assign-user kim --user kim"],
    "being parked": ["todo park t --agent ada"],
    "a wait for finalize": [*HELD, "done --run r --evidence ok --finalize-pending"],
}
LAPSING = {"ready", "a reviewer", "a named owner", "a live blocker", "a wait for finalize"}
BLOCKER = ["todo add b --id b", "todo depend t --on b --agent ada"]
DEAD_ENDS = {
    "cancelled": ([*BLOCKER, "todo cancel b"], "b"),
    "parked": ([*BLOCKER, "todo park b"], "b"),
    "mode": (["mode set monitor_only --agent-name ada --user kim"], "t"),
    "agent_retired": (["agent retire ada --user kim"], "t"),
    "capability": (["todo edit t --needs gpu --agent ada"], "t"),
}


@pytest.fixture
def t(loopx):
    loopx.add("t", "--assign-agent ada")


@pytest.mark.parametrize("path", PATHS)
def test_each_path_is_live_and_those_that_rest_on_an_agent_lapse(loopx, t, path):
    for line in PATHS[path]:
        loopx(line)
    assert (loopx("why t")["live"], loopx.section("stranded")) == (True, {})
    if path in ("a live run", "an armed monitor"):
        return
    loopx.wait("23h59m")
    assert loopx("why t")["live"]
    loopx.wait("1m")
    why = loopx("why t")
    assert why["live"] is (path not in LAPSING)
    assert [*loopx.section("stranded")] == ([why["stranded_leaf"]] if path in LAPSING else [])


@pytest.mark.parametrize("code", DEAD_ENDS)
def test_what_is_no_path_is_named_with_the_command_that_mends_it(loopx, t, code):
    lines, leaf = DEAD_ENDS[code]
    for line in lines:
        loopx(line)
    loopx("comment t 'I promise to come back to this' --agent ada")
    why = loopx("why t")
    assert (why["live"], why["ready"], why["stranded_leaf"]) == (False, False, leaf)
    assert code in [reason["code"] for reason in why["reasons"]]
    assert "t" in loopx.section("stranded") and "t" in loopx.section("needs_you")
    loopx(why["next_command"].removeprefix("loopx ").replace("NAME", "bob"), "--user", "kim")
    assert loopx("why t")["live"]


def test_any_write_of_the_agent_keeps_its_paths_from_lapsing(loopx, t):
    for _ in range(3):
        loopx.wait("20h")
        loopx("todo add Note --allow-duplicate --backlog --agent ada")
        assert loopx("why t")["live"]
    loopx.wait("20h")
    loopx("todo add Other --backlog --agent bob")
    loopx.wait("4h")
    assert (
        "agent ada, but that agent has written nothing for 1d"
        in loopx("why t")["reasons"][0]["detail"]
    )


def test_a_wait_counts_from_when_it_began(loopx, t):
    loopx.add("b", "--assign-user kim")
    loopx("todo depend t --on b --user kim")
    loopx.wait("9d")
    loopx("done b --user kim")
    loopx.wait("23h")
    assert loopx("why t")["live"]
    loopx.add("new", "--assign-agent ada")
    loopx.wait("1h")
    assert ([*loopx.section("stranded")], loopx("status")["totals"]["stranded"]) == (["t"], 1)


def test_a_time_that_has_come_unrecorded_lapses_too(loopx):
    loopx.add("t", "--resume-when at:2030-01-02T00:00Z")
    loopx.wait("47h")
    assert loopx("why t")["live"]
    loopx.wait("1h")
    assert [*loopx.section("stranded")] == [loopx("why t")["stranded_leaf"]] == ["t"]


def test_unowned_work_needs_some_agent_that_could_take_it(bare):
    bare("goal add G")
    bare.add("t")
    assert bare("why t")["next_command"] == "loopx agent add NAME"
    assert ([*bare.section("stranded")], bare.section("needs_you")) == (["t"], {})
    bare("agent add ada")
    bare.wait("20h")
    bare("agent add bob")
    bare.wait("20h")
    assert bare("why t")["live"]


def test_the_first_stranded_leaf_is_found_past_live_ones_and_drawn(loopx):
    loopx.add("fine")
    loopx.add("first", "--backlog")
    loopx.add("second", "--backlog")
    loopx.add("middle", "--blocked-by fine --blocked-by first --blocked-by second")
    loopx.add("top", "--blocked-by fine --blocked-by middle")
    assert loopx.text("why top").splitlines() == [
        "top is stuck: top",
        "|- waits for fine (todo): fine",
        "`- waits for middle (todo): middle",
        "   `- waits for first (backlog): first",
        "      `- it is parked",
        "To fix it: loopx todo unpark first",
    ]


def test_a_hundred_thousand_links(loopx):
    with Workspace(loopx.home, loopx.clock).transaction(Actor(), "test") as tx:
        tx.put(Todo("t0", "Leaf", "g", tx.now, Status.CANCELLED))
        for n in range(1, 100_001):
            tx.put(Todo(f"t{n}", "Link", "g", tx.now, blocked_by=(f"t{n - 1}",)))
    page = loopx.text("why t100000")
    assert "99,995 more links" in page and page.endswith("loopx todo reopen t0\n")
    assert ([*loopx.section("stranded")], loopx("recover")["changed"]) == (["t1"], False)


def test_diamonds_are_walked_once(loopx):
    with Workspace(loopx.home, loopx.clock).transaction(Actor(), "test") as tx:
        for n in range(200):
            below = (f"a{n - 1}", f"b{n - 1}") if n else ()
            for side in "ab":
                tx.put(Todo(f"{side}{n}", "Rung", "g", tx.now, blocked_by=below))
    assert loopx("why a199")["live"]


@pytest.mark.parametrize(
    "stop", ["mode set paused --user kim --agent-name", "agent retire --user kim"]
)
def test_unowned_work_needs_a_person_once_no_agent_is_left(loopx, stop):
    loopx.add("t")
    loopx(f"{stop} ada")
    loopx(f"{stop} bob")
    command = loopx.section("needs_you")["t"]["command"]
    loopx(command.removeprefix("loopx ").replace("NAME", "cy"), "--user", "kim")
    assert loopx("why t")["live"]


def test_why_wraps(loopx):
    loopx("todo add --id a --backlog", "word " * 60)
    loopx("todo add --id b --blocked-by a", "word " * 60)
    assert max(map(len, loopx.text("why b").splitlines())) <= 80
