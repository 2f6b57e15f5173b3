import shlex
import signal

from hypothesis import given, settings
from hypothesis import strategies as st

from loopx.views.hold_ups import _count_behind

ASKS = "[q]uit? "


def gate(loopx, todo_id, question="May I?"):
    loopx.add(todo_id)
    return loopx(f"gate open --for {todo_id} --agent ada", question)["todo"]["todo_id"]


def review(loopx, todo_id):
    loopx.add(todo_id, "--reviewer user:maria")
    loopx.finish(todo_id, flags="--product https://example.test/pr/1")


def plan(loopx, todo_id, text="Step one"):
    loopx.add(todo_id)
    run = loopx.claim(todo_id)
    loopx(f"plan propose {todo_id} {loopx.file('plan.md', text)} --run {run}")
    return run


def one_of_each(loopx):
    """They hold up five todos, four, three, two and one. Returns the gate's id."""
    loopx.add("sign", "--assign-user maria")
    loopx.add("keys")
    loopx(f"block keys --run {loopx.claim('keys')} --owner user:maria --action 'Open the vault'")
    review(loopx, "patch")
    plan(loopx, "move")
    key = gate(loopx, "drop")
    for count, blocker in enumerate(["keys", "move", "patch", "drop"], 1):
        for number in range(count):
            loopx.add(f"{blocker}-{number}", f"--blocked-by {blocker}")
    return key


def test_the_most_blocking_comes_first_with_its_context(loopx):
    key = one_of_each(loopx)
    items = loopx("inbox")["items"]
    assert [(item["todo_id"], item["kind"], item["holds_up"]) for item in items] == [
        (key, "gate", 5),
        ("patch", "review", 4),
        ("move", "plan", 3),
        ("keys", "blocked", 2),
        ("sign", "assigned", 1),
    ]
    page = loopx.text("inbox")
    for context in ("holds up 5 todos", "example.test/pr/1", "| Step one", "Open the vault"):
        assert context in page
    assert [line[4:] for line in page.splitlines() if line.startswith("  $ ")] == [
        choice["command"] for item in items for choice in item["choices"]
    ]
    assert all(item["command"] == item["choices"][0]["command"] for item in items)


def test_the_commands_that_it_gives_empty_it(loopx):
    one_of_each(loopx)
    loopx.add("old")
    loopx.add("after", "--blocked-by old")
    loopx("todo cancel old --user maria")
    found = loopx("inbox")
    assert found["total"] == loopx("status")["totals"]["needs_you"] == 6
    for item in found["items"]:
        loopx("", *shlex.split(item["command"])[1:], "--user", "maria")
    assert loopx.text("inbox") == "Nothing waits for you\n"


def test_a_goal_and_a_limit_narrow_it(loopx):
    key = one_of_each(loopx)
    loopx("goal add Other --id other")
    loopx.add("elsewhere", "--goal other --assign-user maria")
    assert [item["todo_id"] for item in loopx("inbox --goal other")["items"]] == ["elsewhere"]
    assert [item["todo_id"] for item in loopx("inbox --limit 1")["items"]] == [key]
    assert "1 of 6 shown" in loopx.text("inbox --limit 1")


@settings(max_examples=100)
@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9))), st.sets(st.integers(0, 9)))
def test_a_todo_that_waits_by_several_ways_counts_once(pairs, keys):
    edges = [(todo, awaited) for todo, awaited in sorted(pairs) if todo > awaited]

    def behind(key):
        return {far for todo, awaited in edges if awaited == key for far in {todo, *behind(todo)}}

    counts = _count_behind(edges, keys)
    assert {key: counts[key] for key in keys} == {key: len(behind(key)) for key in keys}


def test_a_person_confirms_once_and_answers_each_kind(terminal, loopx):
    key = one_of_each(loopx)
    screen = terminal("inbox")
    screen.answer(ASKS, "what?")
    screen.answer(ASKS, "a")
    screen.answer("Go on as maria? [y/N]: ", "y")
    for keys in ("approve", "A", "u", "d"):
        screen.answer(ASKS, keys)
    assert screen.finish() == 0 and screen.text.endswith("Nothing waits for you\n")
    assert loopx.rows("todos")[key]["decided_by"] == "user:maria"
    statuses = [loopx.todo(todo_id)["status"] for todo_id in ("patch", "keys", "sign")]
    assert statuses == ["done", "todo", "done"]
    assert "Accepted the plan of move" in screen.text


def test_a_refusal_takes_a_reason_and_a_pasted_one_answers_nothing_else(terminal, loopx):
    key = one_of_each(loopx)
    screen = terminal("inbox --user maria")
    for reason in ("", "Keep it\r\ra\ra"):
        screen.answer(ASKS, "r")
        screen.answer("goes back): ", reason)
    for reason in ("Add a test", "Too big"):
        screen.answer(ASKS, "r")
        screen.answer("goes back): ", reason)
    screen.answer(ASKS, "q")
    assert screen.finish() == 0
    assert loopx.rows("todos")[key]["decision"] == "rejected"
    written = b"".join(loopx.ledgers().values())
    assert all(words in written for words in (rb"Keep it\n\na\na", b"Add a test", b"Too big"))
    assert loopx.todo("patch")["status"] != "done"


def test_skipping_declining_and_interrupting_write_nothing(terminal, loopx):
    gate(loopx, "one")
    gate(loopx, "two")
    before = loopx.ledgers()
    screen = terminal("inbox")
    screen.answer(ASKS, "")
    screen.answer(ASKS, "a")
    screen.answer("[y/N]: ", "n")
    assert screen.finish() == 0 and "Still waiting: 2" in screen.text
    screen = terminal("inbox --user maria")
    screen.answer(ASKS, "n")
    screen.answer("goes back): ", "ok\rcaf\udce9")
    screen.expect("not valid UTF-8")
    screen.expect(ASKS)
    screen.process.send_signal(signal.SIGINT)
    screen.answer("", "")  # readline sees a signal that came with its prompt only at the next key
    assert screen.finish() == 130 and loopx.ledgers() == before


def test_what_changed_since_it_was_shown_is_shown_again(terminal, loopx):
    run = plan(loopx, "move")
    screen = terminal("inbox --user maria")
    screen.expect("Step one")
    loopx(f"plan propose move {loopx.file('plan.md', 'Drop everything')} --run {run}")
    screen.answer(ASKS, "a")
    shown = screen.answer(ASKS, "s")
    assert "move has changed since it was shown" in shown and "Drop everything" in shown
    assert screen.finish() == 0 and loopx("inbox")["items"][0]["revision"] == 2


def test_nobody_is_asked_what_is_not_theirs_to_answer(terminal, loopx):
    review(loopx, "patch")
    for flags in ("--agent ada", "--list", "--user omar --all"):
        screen = terminal(f"inbox {flags}")
        assert screen.finish() == 0 and "user:maria" in screen.text and ASKS not in screen.text
