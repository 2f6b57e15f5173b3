"""What people have allowed, kept from their calls: a grant that loopx invents is not here."""

from collections import defaultdict
from datetime import timedelta

from simulation.model.facts import time


def covers(granted, scope):
    return granted in (scope, scope.partition(":")[0])


class Permissions:
    def __init__(self, facts):
        self._facts = facts
        self._grants = {}
        """When each ends, if ever, by goal and scope."""
        self._once = defaultdict(set)
        self._holds = set()

    def hear(self, change):
        """Take in a call that was committed."""
        args, todos = change.call.args, self._facts.todos
        for old, todo in change.of("todos"):
            if change.call.name == "propose" and "source_id" not in old:
                self._inherit(todo)
        for _, grant in change.of("grants") if change.call.name == "clock" else ():
            if "expires_at" in grant:  # the clock was ahead when it was given
                key = grant["goal_id"], grant["scope"]
                self._grants[key] = min(self._grants[key], time(grant["expires_at"]))
        match change.call.name if change.call.who.is_person else None:
            case "grant":
                lasting = args["minutes"] and change.at + timedelta(minutes=args["minutes"])
                self._grants[args["goal"], args["scope"]] = lasting
            case "revoke":
                self._revoke(args["goal"], args["scope"])
            case "gate approve":
                self._approve(todos[args["gate"]], args["standing"], change)
            case "reopen":
                self._once.pop(args["todo"], None)
            case "hold":
                self._holds.add(args["todo"])
            case "unhold":
                self._holds.discard(args["todo"])

    def _inherit(self, todo):
        """The upkeep of a product isn't approved twice."""
        source = self._facts.todos.get(todo.get("source_id"), {})
        if "products" in source and source.get("claimed_by") == todo.get("claimed_by"):
            self._once[todo["todo_id"]] |= self._once[source["todo_id"]]

    def _approve(self, gate, standing, change):
        for scope in gate.get("authority", ()):
            if standing:
                self._grants[gate["goal_id"], scope] = None
                continue
            for todo in map(change.before, self._facts.todos):
                if gate["todo_id"] in todo.get("gates", ()):
                    self._once[todo["todo_id"]].add(scope)

    def _revoke(self, goal_id, scope):
        for key in [key for key in self._grants if key[0] == goal_id and covers(scope, key[1])]:
            del self._grants[key]
        for todo_id, approved in self._once.items():
            if goal_id in self._facts.goal_chain(self._facts.todos[todo_id]["goal_id"]):
                approved -= {once for once in approved if covers(scope, once)}

    def allows(self, todo, scope, now):
        goals = self._facts.goal_chain(todo["goal_id"])
        standing = (
            s for (g, s), end in self._grants.items() if g in goals and not (end and end <= now)
        )
        return any(covers(given, scope) for given in (*standing, *self._once[todo["todo_id"]]))

    def lacking(self, todo, now):
        return [scope for scope in todo.get("authority", ()) if not self.allows(todo, scope, now)]

    def is_on_hold(self, todo):
        return not self._holds.isdisjoint(self._facts.lineage(todo["todo_id"]))
