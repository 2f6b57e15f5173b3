"""The answers that an entry of the inbox takes, and what each of them does."""

from collections.abc import Iterator
from shlex import quote
from typing import NamedTuple

from loopx.kernel.model.actors import agent_in, user_in
from loopx.kernel.model.records import Action, Run, Todo, Wake
from loopx.kernel.model.state import State
from loopx.kernel.notices import alerts
from loopx.kernel.notices.alerts import About
from loopx.kernel.todos import gates, readiness
from loopx.views.items import Item

GAP = "TEXT"
"""Stands in a command for the words that a person has to put in."""


class Choice(NamedTuple):
    name: str
    """With `target`, it tells `operations.answers` what to do."""
    label: str
    effect: str
    command: str
    """The same at a terminal."""
    target: str
    asks: str = ""
    """What it needs in words, if it needs any."""
    takes_note: bool = False
    """It passes on words, but can do without."""

    @property
    def option(self) -> str:
        """The number of the gate's option that it chooses, if it chooses one."""
        return self.name.removeprefix("option") if self.name.startswith("option") else ""


class _Kind(NamedTuple):
    label: str
    effect: str
    command: str
    asks: str = ""
    takes_note: bool = False


_KINDS = {
    "approve": _Kind("Approve", "The todos that wait for it go on.", "gate approve {}", "", True),
    "answer": _Kind(
        "Answer", "The agent goes on, with your words.", "gate answer {} TEXT", "Your answer"
    ),
    "reject": _Kind(
        "Reject",
        "Its todos stay stopped until you cancel or change them.",
        "gate reject {} --reason TEXT",
        "Why",
    ),
    "pass": _Kind(
        "Approve", "It goes to its next reviewer, or lands.", "review approve {}", "", True
    ),
    "request_changes": _Kind(
        "Request changes",
        "It goes back to its agent, with your words.",
        "review request-changes {} --comment TEXT",
        "What to change",
    ),
    "accept_plan": _Kind("Accept", "Its agent may split it up as planned.", "plan accept {}"),
    "reject_plan": _Kind(
        "Reject", "Its agent writes another plan.", "plan reject {} --reason TEXT", "Why"
    ),
    "unblock": _Kind("Unblock", "Its agent goes on with it.", "unblock {}", "", True),
    "done": _Kind("Done", "It counts as your finished work.", "done {}", "", True),
    "resolve": _Kind(
        "Try again", "The same agent gets it again, afresh.", "recovery resolve {}", "", True
    ),
    "release": _Kind(
        "Give to any agent",
        "It goes back among the ready todos, for whichever agent is free.",
        "recovery resolve {} --release",
    ),
    "assign": _Kind(
        "Give to an agent",
        "That agent takes it over.",
        "todo assign {} --assign-agent NAME",
        "The agent's name",
    ),
    "cancel": _Kind("Cancel the todo", "Nobody works on it any more.", "todo cancel {}", "", True),
    "grant": _Kind("Grant", "Every todo of its goal is allowed that, until you revoke it.", ""),
    "continue": _Kind("Wait", "You are asked again in half an hour.", "run continue {}"),
    "stop": _Kind("Stop the run", "Its todo is tried again, or comes to you.", "run cancel {}"),
    "reply": _Kind("Reply", "Whoever asked is told.", "comment {} TEXT", "Your reply"),
    "acknowledge": _Kind("Dismiss", "It leaves the inbox.", "wake ack {}"),
    "review_myself": _Kind(
        "Review it myself", "You replace its reviewers.", "todo edit {} --reviewer user:NAME"
    ),
    "recover": _Kind("Recover", "It is tried again, or comes to you.", "recover"),
    "undepend": _Kind("Go on without", "It no longer waits for what was cancelled.", ""),
    "unpark": _Kind("Unpark its blocker", "What it waits for becomes ready.", "todo unpark {}"),
    "resume": _Kind("Resume the agent", "It gets work again.", "mode set active --agent-name {}"),
}
_RESOLVING = {
    About.ALLOWANCE: ("Go on", "Its runs are counted from zero again."),
    About.FAILING: ("Resume the agent", "It gets work again."),
    About.OUTBOX: ("Try again", "What failed is sent again."),
}
_NOTED = ("Dismiss", "It leaves the inbox. If its cause is still there, you are told again.")


def of(state: State, item: Item, version: str) -> list[Choice]:
    """The likeliest comes first. With none, the entry's own command is all there is."""
    user = user_of(state, item) or (state.actor.user if state.actor.is_person else None)
    ending = f" --seen {item.todo_id}:{version}" + (f" --user {quote(user)}" if user else "")
    offered = _offered(state, item, state.get(Todo, item.todo_id))
    return [choice._replace(command=choice.command + ending) for choice in offered]


def user_of(state: State, item: Item) -> str | None:
    """The one person who can answer it."""
    todo = state.get(Todo, item.todo_id)
    return user_in(todo.reviewer or "") if todo and item.kind == "review" else None


def _choice(name: str, target: str, command: str = "") -> Choice:
    kind = _KINDS[name]
    typed = command or f"loopx {kind.command.format(target)}"
    return Choice(name, kind.label, kind.effect, typed, target, kind.asks, kind.takes_note)


def _offered(state: State, item: Item, todo: Todo | None) -> Iterator[Choice]:
    key, last_word = item.todo_id, item.command.rpartition(" ")[2]
    if item.command.startswith("loopx recovery resolve"):
        yield from _of_alert(state.require(Action, last_word), todo)
    elif item.kind == "mention":
        yield _choice("reply", state.require(Wake, key).todo_id)
        yield _choice("acknowledge", key)
    elif item.command.startswith("loopx run continue"):
        yield from (
            _choice(name, state.require(Run, last_word).key) for name in ("continue", "stop")
        )
    elif todo and item.kind == "gate":
        yield from _of_gate(state, todo)
    elif todo and item.kind == "plan":
        yield from (_choice("accept_plan", key, item.command), _choice("reject_plan", key))
    elif todo and item.kind == "review":
        yield from (_choice("pass", key), _choice("request_changes", key))
    elif todo and item.kind == "assigned":
        yield from (_choice("done", key), _choice("assign", key))
    elif todo and todo.is_open:
        yield from _of_stuck(state, item, todo)


def _of_gate(state: State, gate: Todo) -> Iterator[Choice]:
    for number, option in enumerate(gate.options, 1):
        command = f"loopx gate answer {gate.key} --option {number}"
        yield Choice(f"option{number}", option, _KINDS["answer"].effect, command, gate.key)
    if not gate.options:
        yield _choice("approve", gate.key)
    if gate.is_question:
        yield _choice("answer", gate.key)
    no = _choice("reject", gate.key)
    is_protected = any(gates.is_about_protected_files(gate, t) for t in gates.waiting(state, gate))
    yield no._replace(effect=_KINDS["request_changes"].effect) if is_protected else no


def _of_alert(alert: Action, todo: Todo | None) -> Iterator[Choice]:
    resolve = _choice("resolve", alert.key)
    if todo and todo.is_work and alerts.blocks(alert, todo):
        yield from (resolve, _choice("release", alert.key), _choice("cancel", todo.key))
    elif todo and alerts.blocks(alert, todo):
        yield resolve
    else:
        label, effect = _RESOLVING.get(About(alerts.about(alert)[0]), _NOTED)
        yield resolve._replace(label=label, effect=effect)


def _of_stuck(state: State, item: Item, todo: Todo) -> Iterator[Choice]:
    key, (verb, _, last_word) = todo.todo_id, item.command.removeprefix("loopx ").rpartition(" ")
    is_refused = todo.route is not None and todo.route.gate_id is not None
    needs = next((r for r in readiness.unmet(state, todo) if r.code == "authority"), None)
    if needs and (is_refused or item.kind == "authority"):
        yield _choice("grant", key, needs.hint)
    elif todo.route and (verb == "unblock" or not agent_in(todo.route.owner)):
        yield _choice("unblock", key)
    elif verb.startswith("todo undepend"):
        yield _choice("undepend", key, item.command)
    elif verb in _BY_COMMAND:
        yield _choice(_BY_COMMAND[verb], last_word)
    elif item.command == "loopx recover":
        yield _choice("recover", key)
    elif item.command.endswith("--reviewer user:NAME"):
        yield _choice("review_myself", key)
    elif item.command.endswith("--assign-agent NAME") or todo.claimed_by:
        yield _choice("assign", key)
    if todo.is_work:
        yield _choice("cancel", key)


_BY_COMMAND = {
    "wake ack": "acknowledge",
    "todo unpark": "unpark",
    "mode set active --agent-name": "resume",
}
