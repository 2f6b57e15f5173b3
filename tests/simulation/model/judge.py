"""The model: it hears each call and its outcome, reads the ledgers, and holds both to account."""

from collections import Counter, defaultdict

from simulation.model import effects, promises
from simulation.model.calls import NOBODY, Call, require
from simulation.model.facts import Facts
from simulation.model.ledgers import KEPT, Ledgers
from simulation.model.permissions import Permissions

NO_TRACE = "a refusal changes nothing"

_REFUSED_WITH_CONSEQUENCES = ("claim", "monitor arm")
"""The first keeps the recovery that it applied, and the second the policy of a spent monitor."""
_NEVER_REMOVED = ("todos", "runs", "notes", "leases", "wakes", "decompositions")


class Change:
    """One commit: the call that made it, and its records before and after."""

    def __init__(self, facts, commit, call):
        self.call, self.at = call, commit.at
        self._facts = facts
        self._old = {(name, key): facts.ledgers[name].get(key, {}) for name, key, _ in commit.rows}
        self._pairs = facts.apply(commit)

    def of(self, ledger):
        return self._pairs.get(ledger, ())

    def before(self, key, ledger="todos"):
        return self._old.get((ledger, key), self._facts.ledgers[ledger].get(key, {}))

    def claims(self):
        return [
            (old, todo)
            for old, todo in self.of("todos")
            if todo.get("checkout_run_id") not in (None, old.get("checkout_run_id"))
        ]

    def moved_to(self, *statuses):
        moved = (todo for old, todo in self.of("todos") if old.get("status") != todo["status"])
        return [todo for todo in moved if todo["status"] in statuses]


class Model:
    def __init__(self, directory, is_alive):
        self.ledgers = Ledgers(directory)
        self.facts = Facts(is_alive)
        self.permissions = Permissions(self.facts)
        self.workers = defaultdict(set)
        """Who has held each todo."""
        self.children = defaultdict(set)
        """The keys made so far for each todo and revision of its plan."""
        self.decomposed = set()
        self.fruitless = Counter()
        """The heartbeat's runs in each goal since anything that could be progress."""
        self._committed = set()
        list(self.ledgers.news())

    def promises(self):
        return promises.OF_EVERY_COMMIT

    def label(self, who):
        agent = self.facts.runs.get(who.run, {}).get("agent", who.agent)
        return agent and f"agent:{agent}"

    def judge(self, call, outcome):
        """Returns whether the call was committed, which a killed caller can't know."""
        commits = 0
        for commit in self.ledgers.news():
            is_clock = commit.command == "clock"
            self._take(Change(self.facts, commit, Call("clock", NOBODY, {}) if is_clock else call))
            commits += not is_clock
        if outcome.fate != "killed":
            require(KEPT, commits >= outcome.wrote, "the ledgers lack its commit")
            require(NO_TRACE, commits <= outcome.wrote, "it committed, and didn't say so")
        if outcome.fate == "refused" and commits:
            require(NO_TRACE, call.name in _REFUSED_WITH_CONSEQUENCES, "it was committed")
        # The repeat of an old call is told yes, whatever has happened since.
        if outcome.accepted and (commits or _gist(call) not in self._committed):
            require(KEPT, effects.is_in_effect(self, call, outcome.answer), "it had no effect")
        if commits:
            self._committed.add(_gist(call))
        return bool(commits)

    def _take(self, change):
        for ledger in _NEVER_REMOVED:
            require(KEPT, all(new for _, new in change.of(ledger)), f"{ledger} lost a record")
        self.permissions.hear(change)
        for promise in self.promises():
            promise(self, change)
        for _, todo in change.claims():
            self.workers[todo["todo_id"]].add(f"agent:{todo['claimed_by']}")


def _gist(call):
    return call.name, call.args.get("todo") or call.args.get("title"), call.who.run
