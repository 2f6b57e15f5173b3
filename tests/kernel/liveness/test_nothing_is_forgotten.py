"""Random histories, and the promise that has to hold at the end of each."""

import json
import random
import shutil

import pytest

from loopx.kernel.liveness.next_steps import Liveness
from loopx.kernel.workspace import Workspace

AGENTS = ["ada", "bob"]
TODOS = [f"t{n}" for n in range(7)]
ADDING = [
    "",
    "--assign-agent {agent}",
    "--blocked-by {other}",
    "--blocked-by {other} --assign-agent {agent}",
    "--parent {other}",
    "--assign-user kim",
    "--authority publish",
    "--needs gpu",
    "--reviewer agent:{agent}",
    "--resume-when todo_done:{other}",
    "--scope src",
]
BY_A_RUN = [
    "done {todo} --evidence ok",
    "done {todo} --evidence ok --finalize-pending",
    "release {todo}",
    "handoff {todo} --summary same --next same --to {agent}",
    "block {todo} --on {other}",
    "block {todo} --owner agent:{agent} --action help",
    "block {todo} --owner board --action help",
    "monitor arm {todo} --in 20m --max-attempts 1 --on-exhausted {policy}",
    "monitor arm {todo} --in 20m --timeout 30m --on-exhausted {policy}",
    "gate open Why --for {todo}",
    "run finish {run}",
    "run finish {run} --status failed",
]
BY_ANYONE = [
    *["claim {todo} --agent {agent}", "claim --agent {agent}"] * 4,
    "review request-changes {todo} --comment no --agent {agent}",
    "review approve {todo} --agent {agent}",
    "comment {todo} @{agent} --user kim",
    "recover",
    *(
        f"{line} --user kim"
        for line in (
            "todo cancel {todo}",
            "todo park {todo}",
            "todo reopen {todo}",
            "todo depend {todo} --on {other}",
            "todo assign {todo} --assign-agent {agent}",
            "release {todo} --force --keep-owner",
            "hold {todo} --reason wait",
            "unhold {todo}",
            "watch {todo}",
            "gate reject {gate} --reason no",
            "mode set paused --agent-name {agent}",
            "mode set active --agent-name {agent}",
            "agent retire {agent} --user kim",
            "agent add {agent}",
        )
    ),
]


def attempt(loopx, line):
    code, out, _ = loopx.raw(line, "--json")
    assert code <= 5, (line, out)
    return json.loads(out)


def live_through(loopx, seed):
    chance = random.Random(seed)

    def filled(line, todo, run=None):
        return line.format(
            todo=todo,
            run=run,
            other=chance.choice(TODOS),
            agent=chance.choice(AGENTS),
            gate=chance.choice(loopx.gates() or ["none"]) if "{gate}" in line else None,
            policy=chance.choice(["wake_owner", "create_recovery_issue", "escalate_to_board"]),
        )

    for todo in TODOS:
        if not attempt(loopx, filled(f"todo add {todo} --id {todo} {chance.choice(ADDING)}", todo))[
            "ok"
        ]:
            loopx.add(todo)
    for _ in range(chance.randrange(10, 50)):
        claimed = attempt(loopx, filled(chance.choice(BY_ANYONE), chance.choice(TODOS)))
        if (run := claimed.get("run_id")) and chance.random() < 0.8:
            attempt(
                loopx,
                filled(f"{chance.choice(BY_A_RUN)} --run {run}", claimed["todo"]["todo_id"], run),
            )
        if chance.random() < 0.2:
            loopx.wait(chance.choice(["20m", "50m", "2h", "25h"]))


def open_todos(loopx):
    return [
        t for t in loopx("todo list --limit 0")["todos"] if t["status"] not in ("done", "cancelled")
    ]


@pytest.mark.parametrize("seed", range(40))
def test_after_one_recover_all_open_work_is_live_or_in_front_of_a_person(loopx, seed):
    live_through(loopx, seed)
    loopx("recover")
    assert not loopx("recover")["changed"]
    assert all(loopx.should_run(agent)["decision"] != "repair" for agent in AGENTS)
    status = loopx("status")
    shown = {item["todo_id"] for item in status["stranded"]}
    assert len(shown) == status["totals"]["stranded"]
    assert "run_lost" not in {item["kind"] for item in status["stranded"]}
    with Workspace(loopx.home, loopx.clock).read() as state:
        for todo in open_todos(loopx):
            path, chain = Liveness(state).trace(todo["todo_id"])
            assert path.live or shown & set(chain), (todo, path)
            assert not (path.live and todo["todo_id"] in shown), (todo, path)
    shutil.rmtree(loopx.home / "cache")
    assert loopx("status") == status


def do_as_told(loopx, agent):
    """An agent that knows nothing but what should-run and its wakes say."""
    answer = loopx.should_run(agent)
    command = answer["next_command"].removeprefix("loopx ")
    if answer["decision"] == "wake":
        for wake in loopx(command)["wakes"]:
            for verb, reason in [
                ("review approve", "review_requested"),
                ("unblock", "unblock_requested"),
            ]:
                if reason in wake["reasons"]:
                    attempt(loopx, f"{verb} {wake['todo_id']} --agent {agent}")
            loopx(f"wake ack {wake['wake_id']} --agent {agent}")
    elif answer["should_run"] and (
        run := loopx(command.replace("RESULT", "changed")).get("run_id")
    ):
        loopx(f"done --run {run} --evidence ok")
    return answer["should_run"]


def do_as_shown(loopx):
    """A person who knows nothing but what status says, and who lifts their own holds."""
    status = loopx("status")
    for item in status["needs_you"] + status["stranded"] + status["running"] + status["waiting"]:
        command = item.get("command", "").removeprefix("loopx ")
        if item["kind"] == "hold":
            command = f"unhold {item['todo_id']}"
        elif command.startswith("todo show"):  # a rejection: cancel, change or grant
            command = f"todo cancel {item['todo_id']}"
        if command:
            name = "kim" if "user:NAME" in command else "cy"
            attempt(loopx, f"{command.replace('NAME', name)} --user kim")


@pytest.mark.parametrize("seed", range(100, 130))
def test_doing_only_what_loopx_asks_finishes_everything(loopx, seed):
    """The paths are real: this needs no word from `why`, so it would catch a false `live`."""
    live_through(loopx, seed)
    loopx("agent add cy")
    for _ in range(30):
        loopx("recover")
        acted = [do_as_told(loopx, agent) for agent in [*AGENTS, "cy"]]
        if not any(acted):
            do_as_shown(loopx)
            loopx.wait("13h")
        left = [t for t in open_todos(loopx) if t["status"] != "backlog" or "resume_when" in t]
        if not left:
            break
    assert left == []
