"""Real processes that share one workspace."""

import json
import random
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from harness import RECORDED, needs_recorded_data
from loopx.kernel.workspace import Workspace
from processes import popen

SERVE = """
import json, sys
from loopx.cli.app import run
run(["config", "get", "--json"])
for line in sys.stdin:
    run([*json.loads(line), "--json"])
"""


class Worker:
    """A process that runs one command after another, and so pays for its imports once."""

    def __init__(self, name):
        self.name = name
        self.process = popen(
            [sys.executable, "-c", SERVE], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )

    def send(self, line):
        self.process.stdin.write(json.dumps(shlex.split(line)).encode() + b"\n")

    def receive(self):
        """The next answer, or None if the process died first."""
        line = self.process.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def __call__(self, line):
        self.send(line)
        answer = self.receive()
        assert answer["ok"], answer
        return answer


def start_workers(loopx, count):
    loopx.use_real_clock()
    for n in range(count):
        loopx(f"agent add w{n}")
    team = [Worker(f"w{n}") for n in range(count)]
    assert all(worker.receive()["ok"] for worker in team)
    return team


def at_once(work, team):
    with ThreadPoolExecutor(len(team)) as pool:
        return list(pool.map(work, team))


def versions(loopx, ledger):
    return [json.loads(line) for line in loopx.ledgers()[f"{ledger}.jsonl"].split(b"\n")[:-1]]


def test_sixteen_processes_race_for_one_todo(loopx):
    loopx.use_real_clock()
    loopx.add("prize")
    for n in range(16):
        loopx(f"agent add w{n}")
    with Workspace(loopx.home).store.write():  # so that they start together
        racers = [loopx.spawn(f"claim prize --agent w{n} --json") for n in range(16)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(racer.returncode for racer in racers) == [0] + [3] * 15
    (won,) = (answer for answer in answers if answer["ok"])
    assert all(won["run_id"] in a["error"]["message"] for a in answers if a is not won)
    assert loopx.todo("prize")["checkout_run_id"] == won["run_id"]
    assert list(loopx.rows("runs")) == [won["run_id"]]
    assert len(loopx.rows("leases")) == 1
    loopx("verify")


def test_processes_that_init_at_once_make_one_workspace(bare):
    shutil.rmtree(bare.home)
    racers = [bare.spawn("init --json") for _ in range(4)]
    answers = [json.loads(racer.communicate()[0]) for racer in racers]
    assert sorted(answer["changed"] for answer in answers) == [False, False, False, True]
    assert bare("verify")["commits"] == 1


def test_writers_killed_under_load_lose_nothing_acknowledged(loopx):
    def work_until_killed(worker):
        """Each kill lands wherever its victim has got to, while the others write on."""
        chance, acknowledged = random.Random(worker.name), []
        for n in range(20):
            todo = f"{worker.name}-{n}"
            worker.send(f"todo add {todo} --id {todo}")
            worker.send(f"claim {todo} --agent {worker.name} --run r{todo}")
            worker.send(f"done {todo} --run r{todo} --evidence ok")
        for _ in range(chance.randrange(3, 40)):
            acknowledged.append(worker.receive())
        with suppress(subprocess.TimeoutExpired):
            worker.process.wait(chance.uniform(0, 0.02))
        worker.process.kill()
        return acknowledged + list(iter(worker.receive, None))

    acknowledged = at_once(work_until_killed, start_workers(loopx, 10))

    loopx.add("afterwards")
    assert loopx("verify")["uncommitted_bytes"] == 0
    todos, runs = loopx.rows("todos"), loopx.rows("runs")
    progress = ["todo", "in_progress", "done"].index
    for answer in (answer for answers in acknowledged for answer in answers):
        assert answer["ok"], answer
        told = answer["todo"]
        assert progress(todos[told["todo_id"]]["status"]) >= progress(told["status"])
    leases = {lease["todo_id"]: lease for lease in loopx.rows("leases").values()}
    for key, todo in todos.items():
        assert (f"r{key}" in runs) == (key in leases) == (todo["status"] != "todo")
        assert ("released_at" in leases.get(key, {})) == (todo["status"] == "done")
    listed = loopx("todo list --limit 0")["todos"]
    assert {t["todo_id"]: t["status"] for t in listed} == {k: t["status"] for k, t in todos.items()}


def drain(loopx):
    """Let 8 processes finish every open todo, check the order, and return how many there were."""
    waiting = {key: todo for key, todo in loopx.rows("todos").items() if todo["status"] == "todo"}

    def work(worker):
        claimed = []
        while (answer := worker(f"claim --agent {worker.name}"))["todo"]:
            claimed.append(answer["todo"]["todo_id"])
            worker(f"done {claimed[-1]} --run {answer['run_id']} --evidence ok")
        return claimed

    shares = at_once(work, start_workers(loopx, 8))
    assert sorted(key for share in shares for key in share) == sorted(waiting)
    assert sum(map(bool, shares)) > 1

    reached = {}
    for row in versions(loopx, "todos"):
        reached.setdefault((row["key"], row["record"]["status"]), row["commit"])
    for key, todo in waiting.items():
        assert reached[key, "in_progress"] < reached[key, "done"]
        for blocker in todo.get("blocked_by", ()):
            assert reached[blocker, "done"] < reached[key, "in_progress"]
    assert len(loopx.rows("runs")) == len(waiting)
    assert loopx.ready() == []
    loopx("verify")
    return len(waiting)


def made_up_backlog(loopx, size):
    chance = random.Random(7)
    records = [
        {
            "id": f"t{n}",
            "title": f"Step {n % 9}",
            "priority": chance.randrange(5),
            "status": "closed" if n % 10 == 9 else "open",
            "dependencies": [
                {"depends_on_id": f"t{earlier}", "type": "blocks"}
                for earlier in chance.sample(range(n), min(n, chance.randrange(4)))
            ],
        }
        for n in range(size)
    ]
    chance.shuffle(records)
    return loopx.file("backlog.jsonl", "\n".join(map(json.dumps, records)))


def test_eight_processes_drain_a_graph_in_dependency_order(loopx):
    loopx("import", made_up_backlog(loopx, 100))
    assert drain(loopx) == 90


@needs_recorded_data
def test_eight_processes_drain_the_recorded_backlog(loopx):
    assert loopx("import", RECORDED / "beads-export.jsonl")["created"] == 704
    assert len(loopx.ready()) == 60
    assert drain(loopx) == 298


QUESTIONS = [
    *("status", "log --limit 0", "log --todo held", "verify", "config get", "quota show"),
    *("todo list --limit 0", "todo list --ready --limit 0", "todo show held", "gate list"),
    *("goal list", "goal show g", "agent list", "agent show ada", "authority list"),
    *("monitor list", "wake list --agent bob", "quota should-run --agent bob"),
]


@pytest.mark.parametrize("form", ["", "--json"])
def test_deleting_the_cache_changes_no_answer(loopx, form):
    loopx("import", made_up_backlog(loopx, 30))
    for key in loopx.ready()[:3]:
        loopx.finish(key)
    loopx.add("held", "--scope 'src/**'")
    loopx.claim("held")
    loopx.add("gated", "--assign-agent bob")
    loopx("gate open 'May I?' --for gated --agent bob")
    loopx.add("deferred", "--resume-when todo_done:held")
    loopx("authority grant publish --goal g --user pat")
    loopx("quota set --goal g --slots 50 --user pat")
    loopx("config set run_ttl 2h --user pat")
    loopx("goal add Mistake --id gone")
    loopx("goal remove gone --user pat")
    for question in QUESTIONS:
        before = loopx.raw(f"{question} {form}")
        assert before[0] in (0, 1), before
        shutil.copytree(loopx.home / "cache", loopx.directory / "kept", dirs_exist_ok=True)
        shutil.rmtree(loopx.home / "cache")
        assert loopx.raw(f"{question} {form}") == before
        # Each question is first put to the index that grew commit by commit.
        shutil.copytree(loopx.directory / "kept", loopx.home / "cache", dirs_exist_ok=True)
