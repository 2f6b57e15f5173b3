"""Gates: questions that only a person can answer, each holding back the todos that need it."""

from collections.abc import Sequence

from loopx.kernel.model import limits
from loopx.kernel.model.actors import BOARD
from loopx.kernel.model.errors import BadInput, Conflict, Refused
from loopx.kernel.model.lists import distinct
from loopx.kernel.model.records import (
    Decision,
    NoteKind,
    Route,
    Status,
    TaskClass,
    Todo,
    WakeReason,
    replace,
)
from loopx.kernel.model.state import State, Transaction
from loopx.kernel.notices import wakes
from loopx.kernel.todos import authority, blocking, dependencies, statuses, thread

DIFF = "diff"
"""The document in which loopx keeps what a finished todo would publish."""

_QUOTED = 200


def open_gate(
    tx: Transaction,
    question: str,
    todo_ids: Sequence[str],
    scope: str | None = None,
    options: Sequence[str] = (),
) -> Todo:
    """Open a gate for some todos. A question that one of them has asked is not asked again."""
    limits.title(question, "the question")
    scopes = (authority.parse_scope(scope),) if scope is not None else ()
    todos = [dependencies.require_changeable(tx, todo_id) for todo_id in todo_ids]
    offered = _options(options, scopes)
    gate = _asked(tx, todos, question, scopes, offered)
    if gate and gate.decision is Decision.REJECTED:
        raise Refused(
            f"{gate.decided_by} has already rejected that: {gate.reason}",
            f"loopx todo show {gate.todo_id}",
            "gate_rejected",
        )
    if gate is None:
        _refuse_if_granted(tx, todos, scopes)
        gate = create(tx, question, todos[0].goal_id, todos[0].priority, scopes)
        gate = tx.put(replace(gate, is_question=not scopes, options=offered))
    for todo in todos if gate.is_open else ():
        # Asking about a scope says that the todo needs it, so the answer is enforced.
        attach(tx, replace(todo, authority=distinct(*todo.authority, *scopes)), gate)
    return gate


def _options(typed: Sequence[str], scopes: tuple[str, ...]) -> tuple[str, ...]:
    options = distinct(*(limits.token(option, "an option") for option in typed))
    limits.at_most(limits.OPTIONS, options, "options")
    if options and scopes:
        raise BadInput("a gate for a --scope takes a yes or a no, so it can have no --option")
    return options


def _refuse_if_granted(state: State, todos: Sequence[Todo], scopes: tuple[str, ...]) -> None:
    """A rejection takes no grant back, so the person's no wouldn't hold."""
    for todo in todos if scopes else ():
        if not authority.lacks(state, todo, scopes[0]):
            raise Conflict(
                f"{todo.todo_id} already has the permission {scopes[0]}",
                "go on, or ask without --scope",
                "still_granted",
            )


def _asked(
    state: State,
    todos: Sequence[Todo],
    question: str,
    scopes: tuple[str, ...],
    options: tuple[str, ...],
) -> Todo | None:
    """The gate that has this question before a person, or that has settled it for these todos."""
    for gate in state.todos(key for todo in todos for key in reversed(todo.gates)):
        is_alike = (gate.authority, gate.options) == (scopes, options)
        same = is_alike and bool(scopes or gate.title == question)
        settled = all(gate.todo_id in t.gates and not authority.missing(state, t) for t in todos)
        if same and (gate.is_open or gate.decision is Decision.REJECTED or settled):
            return gate
    return None


def create(
    tx: Transaction, question: str, goal_id: str, priority: int, scopes: tuple[str, ...] = ()
) -> Todo:
    return tx.put(
        Todo(
            tx.new_id(Todo, "gate"),
            question,
            goal_id,
            tx.now,
            task_class=TaskClass.USER_GATE,
            priority=priority,
            created_by=tx.actor.label,
            authority=scopes,
        )
    )


def attach(tx: Transaction, todo: Todo, gate: Todo) -> Todo:
    return tx.put(replace(todo, gates=distinct(*todo.gates, gate.todo_id)))


def detach(tx: Transaction, todo: Todo, gate: Todo) -> Todo:
    todo = tx.put(replace(todo, gates=tuple(key for key in todo.gates if key != gate.todo_id)))
    _withdraw_if_unneeded(tx, gate)
    return todo


def leave_open_gates(tx: Transaction, todo: Todo) -> Todo:
    for gate in tx.todos(todo.gates):
        if gate.is_open:
            todo = detach(tx, todo, gate)
    return todo


def refusals(state: State, todo: Todo) -> list[Todo]:
    """The gates that refused a todo a scope. They stand for what an agent derives from it too."""
    return [g for g in state.todos(todo.gates) if g.authority and g.decision is Decision.REJECTED]


def open_in_goal(state: State, goal_id: str) -> list[Todo]:
    partition = "queue_state = 'gate' AND owner = '' AND goal_id = ?"
    return state.find(Todo, f"key IN (SELECT key FROM queue WHERE {partition})", goal_id)


def waiting(state: State, gate: Todo) -> list[Todo]:
    return state.todos_listing("awaits", gate.todo_id)


def _withdraw_if_unneeded(tx: Transaction, gate: Todo) -> None:
    if gate.is_open and not tx.value(
        "SELECT 1 FROM todos_awaits WHERE value = ? LIMIT 1", gate.key
    ):
        unneeded = replace(gate, withdrawn=True, reason="nothing waits for it any more")
        statuses.move(tx, unneeded, Status.CANCELLED)


def reconcile(tx: Transaction, todo: Todo) -> Todo:
    """Give a todo one gate for each scope that it lacks, and none for a scope that it doesn't."""
    if not (todo.is_open and todo.is_work and (todo.authority or todo.gates)):
        return todo
    before, lacking = todo, authority.missing(tx, todo)
    asked: dict[str, Todo] = {}
    for gate in tx.todos(todo.gates):
        if gate.authority and (gate.is_open or gate.decision is Decision.REJECTED):
            if gate.authority[0] in lacking:
                asked[gate.authority[0]] = gate
                continue
            if todo.route and todo.route.gate_id == gate.todo_id:
                todo = replace(todo, route=None)
            todo = detach(tx, todo, gate)
    for scope in lacking:
        if scope not in asked:
            needed = _own_gate(tx, todo, scope) if todo.is_public else _gate_for(tx, todo, scope)
            todo = attach(tx, todo, needed) if needed else todo
        elif asked[scope].decision is Decision.REJECTED and not todo.route:
            todo = block_on_decider(tx, todo, asked[scope])
    return todo if todo == before else blocking.resume_if_clear(tx, todo, WakeReason.GATE_APPROVED)


def _gate_for(tx: Transaction, todo: Todo, scope: str) -> Todo:
    """Todos of one goal that lack the same scope share a gate, so that nobody is asked twice."""
    for gate in open_in_goal(tx, todo.goal_id):
        if gate.authority == (scope,) and not gate.source_id:
            return gate
    return create(tx, f"Allow {scope}?", todo.goal_id, todo.priority, (scope,))


def _own_gate(tx: Transaction, todo: Todo, scope: str) -> Todo | None:
    """What goes public is asked about by itself, once there is a diff to show."""
    blockers = tx.todos(todo.blocked_by)
    if not all(blocker.unblocks_dependants for blocker in blockers):
        return None
    notes = (n for b in blockers for n in thread.newest(tx, b.todo_id, NoteKind.DOCUMENT, 5))
    diff = next((note.text for note in notes if note.name == DIFF and not note.author), "")
    gate = create(tx, f"Allow {scope}?", todo.goal_id, todo.priority, (scope,))
    return tx.put(replace(gate, description=diff, source_id=todo.todo_id))


def is_about_protected_files(gate: Todo, todo: Todo) -> bool:
    delivery = todo.delivery if todo.is_in_flight else None
    return bool(delivery and delivery.gate_id == gate.key and delivery.protected)


def block_on_decider(tx: Transaction, todo: Todo, gate: Todo) -> Todo:
    last_resort = f"grant {gate.authority[0]}" if gate.authority else "unblock it"
    action = f"cancel or change this, or {last_resort} (rejected: {gate.reason[:_QUOTED]})"
    todo = blocking.enter(
        tx, todo, Route(gate.decided_by or BOARD, action, gate.decided_by or "", gate.todo_id)
    )
    wakes.wake_owner(tx, todo, WakeReason.GATE_REJECTED, gate.reason)
    return todo


def command(gate: Todo) -> str:
    """How a person lets its todos go on."""
    if gate.options:
        return f"loopx gate answer {gate.todo_id} --option N"
    return f"loopx gate approve {gate.todo_id}"
