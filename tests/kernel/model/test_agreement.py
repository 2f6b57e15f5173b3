"""Random histories, after which every way of asking what is ready must give the rules' answer."""

import json
import random
import shutil
from collections import Counter

import pytest

from harness import needs_file_store

AGENTS = {"ada": {"gpu"}, "bob": set()}
IDS = [f"t{n}" for n in range(12)]
VERDICTS = ("approve", "request-changes")
OPTIONS = [
    *(f"--scope {scope}" for scope in ("src", "src/a", "docs")),
    *("--needs gpu", "--authority publish", "--assign-agent bob", "--assign-user kim"),
    *("--reviewer agent:bob", "--reviewer user:kim", "--priority 0", "--priority 3"),
]


class History:
    """Makes random moves, and keeps for itself the facts that a todo's JSON doesn't show."""

    def __init__(self, loopx, seed):
        self.loopx, self.random = loopx, random.Random(seed)
        self.holds, self.live, self.stopped, self.dropped = set(), set(), set(), Counter()
        loopx("agent add ada --capability gpu")
        loopx("goal add Sub --id sub --parent g")
        loopx("config set max_runs 99 --user kim")
        for n, todo_id in enumerate(IDS):
            flags = [f"--goal {self.random.choice(['g', 'sub'])}"]
            flags += self.random.sample(OPTIONS, self.random.randint(1, 2))
            if sum("assign" in flag for flag in flags) > 1:
                flags.pop()
            for edge in ("parent", "blocked-by"):
                if n and self.random.random() < 0.2:
                    flags.append(f"--{edge} {self.random.choice(IDS[:n])}")
            loopx.add(todo_id, " ".join(flags))

    def todos(self):
        return {todo["todo_id"]: todo for todo in self.loopx("todo list --limit 0")["todos"]}

    def attempt(self, line):
        code, out, _ = self.loopx.raw(line, "--json")
        assert code in (0, 1, 2, 3, 4), (line, out)
        return json.loads(out) if code == 0 else None

    def step(self):
        todos = self.todos()
        moves = [self.claim] * 3 + [self.work] * 3 + [self.decide] * 3 + [self.steer] * 2
        self.random.choice([*moves, self.hold, self.set_mode, self.lose_runs])(todos)

    def running(self, todos):
        return [todo for todo in todos.values() if todo.get("checkout_run_id") in self.live]

    def claim(self, todos):
        agent = self.random.choice([*AGENTS])
        if ready := self.expected(todos, agent):
            self.live.add(self.loopx.claim(self.random.choice(ready), agent))

    def work(self, todos):
        if not (running := self.running(todos)):
            return self.claim(todos)
        todo, other = self.random.choice(running), self.random.choice(IDS)
        lines = ["done T --evidence ok"] * 3 + ["done T --evidence ok --finalize-pending"]
        lines += ["gate open Why? --for T"]
        if not self.dropped[todo["todo_id"]]:
            lines += [f"block T --on {other}", "block T --owner board --action help", "release T"]
            lines += ["handoff T --summary a --next b --to bob"]
        line = self.random.choice(lines)
        self.dropped[todo["todo_id"]] += not line.startswith(("done", "gate"))
        return self.attempt(f"{line.replace('T', todo['todo_id'])} --run {todo['checkout_run_id']}")

    def decide(self, todos):
        lines = []
        for key, todo in todos.items():
            if reviewer := todo.get("reviewer"):
                actor = "--agent bob" if reviewer == "agent:bob" else "--user kim"
                lines += [f"review {v} {key} {actor} --comment x" for v in VERDICTS]
            if todo["task_class"] == "user_gate" and todo["status"] == "todo":
                lines += [f"gate {v} {key} --user kim" for v in ("approve", "reject --reason no")]
            if todo.get("finalize_pending"):
                lines.append(f"finalize {key} --user kim")
            if "route" in todo:
                lines.append(f"unblock {key} --user kim")
        if lines:
            self.attempt(self.random.choice(lines))

    def steer(self, _):
        a, b = self.random.sample(IDS, 2)
        lines = [f"todo {verb} {a}" for verb in ("cancel", "reopen", "park", "unpark")]
        lines += [f"todo depend {a} --on {b}", f"todo edit {a} --parent {b}", f"done {a}"]
        self.attempt(f"{self.random.choice(lines)} --user kim")

    def hold(self, _):
        todo_id = self.random.choice(sorted(self.holds) * 4 + IDS)
        line = f"unhold {todo_id}" if todo_id in self.holds else f"hold {todo_id} --reason wait"
        if self.attempt(f"{line} --user kim"):
            self.holds ^= {todo_id}

    def set_mode(self, _):
        name = self.random.choice(sorted(self.stopped) or ["sub", "bob"])
        mode = "active" if self.stopped else self.random.choice(["paused", "monitor_only"])
        self.loopx(f"mode set {mode} --{'goal' if name == 'sub' else 'agent-name'} {name} --user k")
        self.stopped ^= {name}

    def lose_runs(self, todos):
        lost = [todo["todo_id"] for todo in self.running(todos)]
        if not any(self.dropped[todo_id] for todo_id in lost):
            self.dropped.update(lost)
            self.live.clear()
            self.loopx.wait("46m")

    def expected(self, todos, agent):
        leased = [s for t in self.running(todos) for s in t.get("required_write_scopes", ())]

        def is_held(todo):
            parent = todos.get(todo.get("parent_id"))
            return todo["todo_id"] in self.holds or bool(parent and is_held(parent))

        def is_ready(todo):
            scopes = todo.get("required_write_scopes", ())
            return (
                todo["status"] in ("todo", "in_progress")
                and todo.get("checkout_run_id") not in self.live
                and todo.get("claimed_by", agent) == agent
                and ("claimed_by" in todo or f"agent:{agent}" not in todo.get("reviewers", ()))
                and "assignee_user" not in todo
                and all(
                    todos[key]["status"] == "done" and not todos[key].get("finalize_pending")
                    for key in todo.get("blocked_by", ())
                )
                and not is_held(todo)
                and not any(todos[gate]["status"] == "todo" for gate in todo.get("gates", ()))
                and set(todo.get("decision_scope", "").split()) <= set(todo.get("approved", ()))
                and set(todo.get("required_capabilities", ())) <= AGENTS[agent]
                and not self.stopped & {agent, todo["goal_id"]}
                and not any(a.startswith(b) or b.startswith(a) for a in scopes for b in leased)
            )

        return sorted((i for i in IDS if is_ready(todos[i])), key=lambda i: todos[i]["priority"])


def claim_in_a_copy(loopx, line):
    copy = shutil.copytree(loopx.home, loopx.directory / "copy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOOPX_HOME", str(copy))
        claimed = loopx(line)["todo"]["todo_id"]
    shutil.rmtree(copy)
    return claimed


def check_agreement(loopx, agent, expected):
    assert loopx.ready(f"--agent {agent}") == expected
    for wake in loopx(f"wake list --agent {agent}")["wakes"]:
        loopx(f"wake ack {wake['wake_id']} --agent {agent}")
    answer = loopx.should_run(agent)
    if answer["decision"] == "repair":  # a first loss: it is as ready after recovery as before
        assert not expected or claim_in_a_copy(loopx, f"claim --agent {agent}") == expected[0]
        assert loopx("recover")["changed"] and loopx.ready(f"--agent {agent}") == expected
        answer = loopx.should_run(agent)
    if expected:
        assert (answer["decision"], answer["todo"]["todo_id"]) == ("advance", expected[0])
        assert claim_in_a_copy(loopx, f"claim --agent {agent}") == expected[0]
    else:
        assert not answer["should_run"]
        loopx(f"claim --agent {agent}", exit=1)
    for todo_id in IDS:
        if todo_id in expected:
            assert claim_in_a_copy(loopx, f"claim {todo_id} --agent {agent}") == todo_id
        elif f"agent:{agent}" not in loopx.todo(todo_id).get("reviewers", ()):  # it may ask
            assert loopx.raw(f"claim {todo_id} --agent {agent}")[0] in (3, 4)


def answers(loopx):
    lines = ["status", "todo list --ready", "todo list"]
    lines += [f"{verb} --agent {a}" for verb in ("quota should-run", "wake list") for a in AGENTS]
    lines += [f"{verb} {todo_id}" for verb in ("context", "thread") for todo_id in IDS]
    found = {line: loopx.raw(line, "--json") for line in lines}
    assert all(code in (0, 1) for code, *_ in found.values())
    return found


@needs_file_store
@pytest.mark.parametrize("seed", range(4))
def test_the_ready_list_should_run_and_claim_agree_with_or_without_the_cache(loopx, seed):
    history = History(loopx, seed)
    for n in range(1, 37):
        history.step()
        if n % 6 == 0:
            agent = [*AGENTS][n // 6 % 2]
            check_agreement(loopx, agent, history.expected(history.todos(), agent))
    before = answers(loopx)
    shutil.rmtree(loopx.home / "cache")
    assert answers(loopx) == before


@pytest.mark.parametrize(
    ("flags", "path", "then", "words", "next_step"),
    [
        ("", "a", "", "queued to land on main", "landing"),
        ("--reviewer user:kim", "a", "", "waiting for its checks", "landing"),
        ("--reviewer user:kim", "a", "land", "in review with user:kim", "review"),
        ("--reviewer agent:bob", "a", "land", "in review with agent:bob", "agent"),
        ("", "AGENTS.md", "land", "waits for gate", "gate"),
        ("", "a", "hold t --reason Wait --user kim", "on hold", "hold"),
    ],
)
def test_status_why_and_claim_agree_on_each_stage(project, flags, path, then, words, next_step):
    loopx = project.loopx
    project.register()
    project.submit("t", {path: "fine"}, flags)
    if then:
        loopx(then)
    why, item = loopx("why t"), (loopx.section("waiting") | loopx.section("needs_you"))["t"]
    assert (why["live"], why["path"]["code"]) == (True, next_step)
    assert words in item["detail"] and any(words in reason["detail"] for reason in why["reasons"])
    assert loopx.ready() == [] and loopx.fails(3, "claim t --agent ada")
