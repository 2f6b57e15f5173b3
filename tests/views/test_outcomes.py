"""What came of a run, as `run list`, `run show` and the thread say it."""

import pytest

from loopx.views.text import dollars


def outcomes(loopx):
    return [run["outcome"] for run in reversed(loopx("run list")["runs"])]


def start(loopx, todo_id="a", agent="ada"):
    """A run that outlives the todo that it holds."""
    run = loopx(f"run start --agent {agent}")["run_id"]
    loopx(f"claim {todo_id} --run {run}")
    return run


def test_an_outcome_follows_work_through_the_queue(project):
    loopx = project.loopx
    project.register()
    project.submit("a", {"a.txt": "broken"})
    assert outcomes(loopx) == ["queued to land on main"]
    project.land()
    project.submit("a", {"a.txt": "mended"})
    project.land()
    returned = "returned: `sh check.sh` failed with exit 1"
    assert outcomes(loopx) == [returned, "landed"]

    first = loopx("run list")["runs"][-1]
    assert first["status"] == "succeeded"
    for command in ("run list", "thread a"):
        assert returned in loopx.text(command) and "succeeded" not in loopx.text(command)
    assert loopx.text(f"run show {first['run_id']}").startswith(
        f"Run {first['run_id']}: {returned}"
    )
    loopx("undo a --reason 'too slow' --user kim")
    project.land()
    assert outcomes(loopx) == [returned, "landed, then undone"]


@pytest.mark.parametrize(
    ("commands", "outcome"),
    [
        ([], "ended without reporting"),
        (["done a --evidence ok"], "finished"),
        (["release a"], "gave it back"),
        (["handoff a --summary half --next rest"], "handed off"),
        (["handoff a --summary half --next rest --to bob"], "handed off to bob"),
        (["gate open Which? --for a"], "asked a question"),
        (["gate open Which? --for a", "block a"], "asked a question"),
        (["block a --on b"], "blocked by b"),
        (["block a --owner board --action 'find the key'"], "blocked on a person"),
        (["todo cancel a"], "cancelled its todo"),
    ],
)
def test_a_run_that_exits_well_is_told_by_what_it_did(loopx, commands, outcome):
    loopx.add("a")
    loopx.add("b")
    run = start(loopx)
    for command in commands:
        loopx(f"{command} --run {run}")
    assert outcomes(loopx) == ["running"]
    loopx(f"run finish {run}")
    assert outcomes(loopx) == [outcome]


@pytest.mark.parametrize(
    ("commands", "outcome"),
    [
        (["run finish R --status failed --summary 'exit 3'"], "failed: exit 3"),
        (["run finish R --retry-after 1h"], "hit a rate limit"),
        (["run cancel R --user kim"], "cancelled by user:kim"),
        (["release a --force --user kim", "run finish R"], "lost its todo: taken away by user:kim"),
        (["todo cancel a --user kim", "run finish R"], "lost its todo: cancelled by user:kim"),
    ],
)
def test_a_run_that_is_cut_short(loopx, commands, outcome):
    loopx.add("a")
    run = start(loopx)
    for command in commands:
        loopx(command.replace(" R", f" {run}"))
    assert outcomes(loopx) == [outcome]


def test_a_later_run_gives_an_earlier_one_no_credit(loopx):
    loopx.add("a")
    loopx.claim("a")
    loopx.wait("1d")
    assert outcomes(loopx) == ["lost: its deadline passed"]
    loopx.finish("a")
    assert outcomes(loopx) == ["timed out: its deadline passed", "finished"]


def test_a_review_decides_an_outcome(loopx):
    loopx.add("a", "--reviewer user:kim")
    loopx.finish("a")
    assert outcomes(loopx) == ["in review with user:kim"]
    loopx("review request-changes a --comment 'no tests' --user kim")
    loopx.finish("a")
    loopx("review approve a --user kim")
    assert outcomes(loopx) == ["returned: user:kim asked for changes", "finished"]


def test_what_costs_something_never_reads_as_free():
    amounts = (0, 0.000012, 0.004, 0.0099, 0.00999, 0.01, 0.126, 1234.5)
    assert " ".join(map(dollars, amounts)) == (
        "$0.00 $0.000012 $0.004 $0.0099 $0.01 $0.01 $0.13 $1,234.50"
    )
