"""The model of delivery: it sees every commit of the ledgers, and every move of the target."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

from simulation.model import checks, promises
from simulation.model.calls import require
from simulation.model.git import tree_of
from simulation.model.judge import Model

CHECKED = "the target only points at checked commits"
ONCE = "nothing lands twice"
LANDED = "nothing is done that hasn't landed"
STOPPED = "what was stopped doesn't land"
RECORDED = "what has landed becomes done"
APPROVED = "an approval never covers new work"
STAGES = "every change of stage is in the table"

_IN_FLIGHT = ("checking", "review", "queued")


class _Standing(NamedTuple):
    """The ledgers as a host last had them locked. What comes later is too late for its landing."""

    repository: dict
    todos: dict
    held: set


def stage(todo):
    return todo.get("delivery", {}).get("stage")


class DeliveryModel(Model):
    def __init__(self, directory, is_alive, git, allowed_moves):
        super().__init__(directory, is_alive)
        self.git, self._allowed_moves = git, allowed_moves
        self.stage_changes = Counter()
        self._passed = defaultdict(set)
        """The commands that have really passed, by tree."""
        self._standing = {}
        self._handed_in = {}
        """The commit that each todo last handed in, or None for no change."""
        self._approvals, self._allowances = defaultdict(list), defaultdict(list)
        """By todo, the work that a reviewer approved, and that a person let through a gate."""
        self._landings = {}
        """The step that landed each todo, until that is opened again."""

    @property
    def repository(self):
        (only,) = self.facts.ledgers["repositories"].values()
        return only

    def promises(self):
        return (
            promises.one_live_holder,
            promises.only_ready_work_starts,
            DeliveryModel._hear,
            DeliveryModel._judge_todos,
        )

    def see_pass(self, command, files):
        self._passed[tree_of(files)].add(command)

    def see_lock_released(self, host):
        todos = dict(self.facts.todos)
        held = {key for key, todo in todos.items() if self.permissions.is_on_hold(todo)}
        self._standing[host] = _Standing(self.repository, todos, held)

    def judge_move(self, host, old, new):
        git, then = self.git, self._standing[host]
        require(CHECKED, git.contains(new, old), f"{new} drops {old}")
        asked = {*then.repository.get("checks", ())}
        for step in git.steps(old, new):
            key = git.commits[step].lands
            require(ONCE, key not in self._landings, f"{key} has landed already")
            self._landings[key] = step
            self._judge_step(then, step, then.todos[key])
            asked |= {*then.todos[key].get("checks", ())}
        missing = asked - self._passed[tree_of(git.files(new))]
        require(CHECKED, not missing, f"{sorted(missing)} never passed on {new}")

    def _judge_step(self, then, step, todo):
        key, (parent, *_, commit) = todo["todo_id"], self.git.commits[step].parents
        require(STOPPED, key not in then.held, f"{key} was on hold")
        require(STOPPED, then.repository["land"] == "merge", "nothing was to land")
        for status in (todo["status"], self.facts.todos[key]["status"]):
            require(STOPPED, status == "in_review", f"{key} landed while it was {status}")
        require(STOPPED, commit == self._handed_in[key], f"{commit} of {key} was withdrawn")
        self._require_approved(todo)
        changed = self.git.changed(parent, step)
        by_an_agent = any(who.startswith("agent:") for who in todo.get("executors", ()))
        if checks.PROTECTED in changed and ("undoes" not in todo or by_an_agent):
            is_allowed = self._work(key) in self._allowances[key]
            require(APPROVED, is_allowed, f"nobody let {commit} of {key} change a protected path")
        if "prove" in todo:
            written = self.git.changed(todo["delivery"]["base"], commit)
            has_test = any(path.startswith(checks.TESTS) for path in written)
            require(CHECKED, has_test, f"{key} has no test to prove it")

    def _work(self, todo_id):
        return self.git.work(todo_id, self._handed_in[todo_id])

    def _require_approved(self, todo):
        key = todo["todo_id"]
        given = self._approvals[key].count(self._work(key))
        require(APPROVED, given >= len(todo.get("reviewers", ())), f"{key} has {given} approvals")

    def _hear(self, change):
        args = change.call.args
        match change.call.name:
            case "submit":
                self._handed_in[args["todo"]] = args["work"].commit if args["changes"] else None
            case "undo":
                for old, todo in change.of("todos"):
                    if not old:
                        self._handed_in[todo["todo_id"]] = args["revert"]
            case "review approve":
                self._approvals[args["todo"]].append(self._work(args["todo"]))
            case "gate approve":
                for key in self._handed_in:
                    if args["gate"] in change.before(key).get("gates", ()):
                        self._allowances[key].append(self._work(key))

    def _judge_todos(self, change):
        for todo in change.moved_to("done"):
            if todo["task_class"] != "user_gate":
                self._judge_done(todo)
        for old, todo in change.of("todos"):
            key = todo["todo_id"]
            is_undone = stage(todo) == "undone" != stage(old)
            if is_undone or (old.get("status") == "done" != todo["status"]):
                self._landings.pop(key, None)
            if key in self._landings:
                is_on_course = stage(todo) in (*_IN_FLIGHT, "landed")
                require(RECORDED, is_on_course, f"{key} is on the target, yet {todo['status']}")
            if stage(old) != stage(todo):
                self._judge_stage(change.call, key, stage(old), stage(todo))
                if stage(todo) == "queued":
                    self._require_approved(todo)

    def _judge_done(self, todo):
        key = todo["todo_id"]
        commit = self._handed_in[key]
        if stage(todo) == "landed":
            step = todo["delivery"]["landed_commit"]
            require(LANDED, step == self._landings.get(key), f"{step} didn't land {key}")
            return
        self._require_approved(todo)
        if stage(todo) == "on_branch":
            require(LANDED, self.repository["land"] == "none", f"{key} was left on its branch")
            require(RECORDED, key not in self._landings, f"{key} is on the target")
        else:
            require(LANDED, not commit, f"{key} is {stage(todo)}, and handed in {commit}")

    def _judge_stage(self, call, key, old, new):
        """One commit can make two moves: a submission's, or those of a batch with its revert."""
        self.stage_changes[old, new] += 1
        between = ["checking"] if call.name in ("submit", "undo") else []
        between += ["landed"] if (old, new) == ("queued", "undone") else []
        for here, there in pairwise([old, *between, new]):
            is_listed = there in self._allowed_moves[here] if here else there == "checking"
            require(STAGES, is_listed, f"{key} went from {here} to {there}")
