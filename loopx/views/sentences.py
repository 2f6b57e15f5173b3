"""A commit as a sentence, such as "ada finished fix-parser". Its rows say what it was about."""

from collections.abc import Callable
from typing import NamedTuple

from loopx.kernel.model.actors import Actor
from loopx.kernel.model.reasons import format_list
from loopx.kernel.model.records import NoteKind, Status, TaskClass
from loopx.views import chores
from loopx.views.chores import Rows
from loopx.views.text import counted_records
from loopx_state import Commit, Fields


class _Form(NamedTuple):
    words: str
    """With the fields of the record that it is about, and `{keys}` for all such records."""
    ledger: str = "todos"
    fits: Callable[[Fields], object] = lambda record: True


def _is_gate(todo: Fields) -> bool:
    return bool(todo["task_class"] == TaskClass.USER_GATE)


def _with(*statuses: Status) -> Callable[[Fields], bool]:
    return lambda todo: todo["status"] in statuses and not _is_gate(todo)


def _todo(words: str, *statuses: Status) -> list[_Form]:
    return [_Form(words, "todos", _with(*statuses or Status))]


def _gate(words: str) -> list[_Form]:
    return [_Form(words, "todos", _is_gate)]


def _on(ledger: str, words: str) -> list[_Form]:
    return [_Form(words, ledger)]


_FORMS: dict[str, list[_Form]] = {
    "import": [_Form("imported {keys}")],
    "goal add": _on("goals", "added the goal {keys}"),
    "goal close": _on("goals", "closed the goal {keys}"),
    "goal reopen": _on("goals", "opened the goal {keys} again"),
    "goal remove": _on("goals", "removed the goal {keys}"),
    "todo add": _todo("added {key}"),
    "todo edit": _todo("edited {key}"),
    "todo assign": [
        _Form("gave {key} to {claimed_by}"),
        _Form("gave {key} to {assignee_user}"),
        _Form("left {key} for any agent"),
    ],
    "todo cancel": _todo("cancelled {keys}", Status.CANCELLED),
    "todo reopen": _todo("opened {key} again"),
    "todo park": _todo("parked {key}"),
    "todo unpark": _todo("took {key} out of the backlog"),
    "todo depend": _todo("gave {key} a blocker"),
    "todo undepend": _todo("took a blocker off {key}"),
    "claim": [
        _Form("claimed {todo_id}", "leases", lambda lease: "released_at" not in lease),
        *_todo("claimed {key}", Status.IN_PROGRESS),
    ],
    "renew": _on("runs", "renewed run {key}"),
    "release": _todo("released {key}"),
    "done": [
        _Form("finished {keys}", "todos", _with(Status.DONE)),
        _Form("handed in {keys}", "todos", _with(Status.IN_REVIEW)),
        _Form(
            "was refused {todo_id}: {name}", "notes", lambda note: note["kind"] == NoteKind.RETURN
        ),
    ],
    "guard": _on("notes", "was refused {todo_id}: {name}"),
    "check": _on("check_runs", "ran the checks"),
    "finalize": _todo("said that the files of {key} are saved"),
    "handoff": _on("notes", "handed off {todo_id}"),
    "block": _todo("blocked {key}"),
    "unblock": _todo("unblocked {key}"),
    "hold": _on("holds", "put {keys} on hold"),
    "unhold": _on("holds", "lifted the hold on {keys}"),
    "comment": _on("notes", "commented on {todo_id}"),
    "doc put": _on("notes", "wrote revision {revision} of {name} on {todo_id}"),
    "attach": _on("notes", "attached {name} to {todo_id}"),
    "gate open": [*_gate("asked {key}: {title}"), *_todo("asked about {keys}")],
    "gate approve": _gate("approved {key}: {title}"),
    "gate answer": _gate("answered {key}: {title}"),
    "gate reject": _gate("rejected {key}: {title}"),
    "authority grant": _on("grants", "granted {scope} in the goal {goal_id}"),
    "authority revoke": [_Form("revoked {keys}", "grants"), _Form("revoked an approval of {keys}")],
    "review approve": _on("notes", "approved the work on {todo_id}"),
    "review request-changes": _on("notes", "asked for changes to {todo_id}"),
    "reward": _on("rewards", "rated run {run_id} {verdict}"),
    "plan propose": _on("plans", "proposed a plan for {key}"),
    "plan accept": _on("plans", "accepted the plan for {key}"),
    "plan reject": _on("plans", "rejected the plan for {key}"),
    "plan decompose": _on("decompositions", "split {todo_id} into todos"),
    "propose": [_Form("proposed {keys}"), _Form("found nothing more to do", "no_followups")],
    "routine add": _on("routines", "added the routine {key}"),
    "routine remove": _on("routines", "removed the routine {key}"),
    "agent add": _on("agents", "added the agent {keys}"),
    "agent set": _on("agents", "set up the agent {keys}"),
    "agent retire": _on("agents", "retired the agent {keys}"),
    "mode set": [
        _Form("set the agent {key} to {mode}", "agents"),
        _Form("set the goal {key} to {mode}", "goals"),
        _Form("let the goal {key} go on", "allowances"),
    ],
    "budget set": _on("budgets", "set the budget of {key}"),
    "quota set": _on("goals", "set the quota of the goal {key}"),
    "config set": [_Form("set {key} to {value}", "settings"), _Form("reset {key}", "settings")],
    "run start": _on("runs", "started run {key}"),
    "run finish": [
        _Form("ended run {key}", "runs", lambda run: "ended_at" in run),
        _Form("reported on run {key}", "runs"),
    ],
    "run cancel": _on("runs", "cancelled run {key}"),
    "run snooze": _on("runs", "snoozed run {key}"),
    "run continue": _on("runs", "gave run {key} more time"),
    "run dismiss": _on("runs", "dismissed the silence of run {key}"),
    "recovery resolve": _on("actions", "resolved {key}: {reason}"),
    "watch": _on("watches", "changed the watch on {key}"),
    "monitor add": _on("monitors", "added the monitor {key}"),
    "monitor arm": _on("monitors", "armed the monitor of {key}"),
    "monitor poll": _on("monitors", "polled the monitor {key}"),
    "monitor retire": [
        _Form("retired the monitor {key}", "monitors"),
        _Form("retired the monitor {key}"),
    ],
    "wake ack": _on("wakes", "saw a notice about {todo_id}"),
    "event emit": [_Form("emitted the event {key}", "events"), _Form("resumed {keys}")],
    "repo add": _on("repositories", "registered the repository {key}"),
    "repo set": _on("repositories", "changed the repository {key}"),
    "repo remove": _on("repositories", "removed the repository {key}"),
    "undo": _on("todos", "asked to undo {undoes}"),
    "extension enable": _on("extensions", "enabled the extension {key}"),
    "extension disable": _on("extensions", "disabled the extension {key}"),
    "clock": [_Form("saw the grant {keys} expire", "grants"), _Form("resumed {keys} on time")],
    "repository names": _on("clones", "noted the remotes of {keys}"),
    "outbox": [
        _Form("failed to send a message through {provider}: {error}", "outbox"),
        _Form(
            "sent a message through {provider}",
            "outbox",
            lambda m: m["state"] in ("delivered", "sent_unverified"),
        ),
        _Form("dropped a message for {provider}", "outbox", lambda m: m["state"] == "dropped"),
        _Form("began to send a message through {provider}", "outbox", lambda m: "holder" in m),
        _Form("queued a message for {provider}", "outbox"),
    ],
}
"""By command. The first form that some row fits, and has the fields for, is used."""

_WITHOUT_ROWS = {"init": "created the workspace", "verify --repair": "repaired the store"}
_BY_ITSELF = ("heartbeat", "land", "recover")
"""What these do depends on what they find, so each row is told."""


def of(commit: Commit, rows: Rows, changes: str) -> str:
    """`changes` lists its rows, for a command that has no words here, such as a plug-in's."""
    actor, command = Actor(**commit.actor), commit.command
    is_automatic = command in (*_BY_ITSELF, "clock", "outbox", "repository names")
    who = actor.agent or actor.user or ("loopx" if is_automatic else "someone")
    if command in _BY_ITSELF:
        deed = "; ".join(chores.told(commit, rows))
    else:
        filled = (_filled(form, commit, rows) for form in _FORMS.get(command, ()))
        deed = _WITHOUT_ROWS.get(command) or next(filter(None, filled), "")
    return f"{who} {deed or f'ran {command}' + (f', which changed {changes}' if changes else '')}"


def _filled(form: _Form, commit: Commit, rows: Rows) -> str | None:
    read = rows(form.ledger)
    fitting = [row for row in read if row.record is None or form.fits(row.record)]
    if not fitting:
        return None
    count, keys = commit.ledgers[form.ledger].rows, format_list(row.key for row in fitting)
    if len(fitting) == len(read) < count:
        keys = counted_records(count, form.ledger)
    try:
        return form.words.format_map(
            {**(fitting[0].record or {}), "key": fitting[0].key, "keys": keys}
        )
    except KeyError:
        return None
